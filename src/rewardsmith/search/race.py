"""Successive halving: all candidates train a little, and the better ones go on from their checkpoints."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from rewardsmith.core.errors import RewardError
from rewardsmith.rewards.storage import Reward
from rewardsmith.search.candidates import Candidate
from rewardsmith.search.refereeing import Referee
from rewardsmith.training.checkpoints import Record
from rewardsmith.training.jobs import Job
from rewardsmith.training.runner import Runner

SHARES, NO_RACE = (0.25, 0.5, 1.0), (1.0,)
KEPT = 0.4
FEWEST_KEPT = 2
"""Early curves often rank the wrong way round, so a race never narrows to one before its end."""


def survivors(entrants: int) -> int:
    """How many go on to the next stage."""
    return min(entrants, max(FEWEST_KEPT, math.ceil(KEPT * entrants)))


def runs_in_race(entrants: int, seeds: int, shares: tuple[float, ...], resumes: bool = True) -> float:
    """The training that a race takes, in whole runs. Without `resumes`, each stage starts its runs afresh."""
    total = done = 0.0
    for share in shares[:-1]:
        total += entrants * (share - done)
        entrants, done = survivors(entrants), share * resumes
    return total + entrants * (seeds - done)


@dataclass(frozen=True)
class Race:
    """It sees only jobs: reward, seed and budget in, curve out."""

    runner: Runner
    job: Callable[[str, Reward | None, int], Job]  # from a name, a reward and a seed
    seeds: list[int]  # the early stages use only the first
    referee: Referee
    shares: tuple[float, ...] = SHARES

    def run(self, entrants: list[Candidate], label: str) -> list[Candidate]:
        """The candidates that reach the end. The rest get their fates."""
        field = entrants if self.shares == NO_RACE else self.referee.screen(entrants)
        for stage, share in enumerate(self.shares, 1):
            seeds = self.seeds if share == 1 else self.seeds[:1]
            runs = [
                (one, [replace(self.job(one.name, one.reward, seed), share=share) for seed in seeds]) for one in field
            ]
            jobs = [job for _, own in runs for job in own]
            results = iter(self.runner.run(jobs, f"{label}, stage {stage}, {len(field)} in the race"))
            for one in field:
                own = [next(results) for _ in seeds]
                if failures := [result for result in own if isinstance(result, RewardError)]:
                    one.fate, one.detail = "failed", str(failures[0])
                else:
                    one.records = [result for result in own if isinstance(result, Record)]
            self.referee.watch([run for run in runs if run[0].fate is None], f"{label}, stage {stage}")
            field = self.referee.rank([one for one in field if one.fate is None], early=share < 1)
            kept = len(field) if share == 1 else survivors(len(field))
            for place, one in enumerate(field[kept:], kept + 1):
                one.fate, one.detail = "outraced", f"number {place} of {len(field)} after {share:.0%} of the steps"
            field = field[:kept]
        # A fault may show only late in training. If that ends all the leaders, the rest race again.
        reserves = [] if field else [one for one in entrants if one.fate in ("outraced", "screened")]
        for one in reserves:
            one.fate = None
        return self.run(reserves, label) if reserves else field

    def unshaped(self) -> Record:
        """The task's own curve, which a model is shown beside its reward's."""
        return self.runner.finish([self.job("none", None, self.seeds[0])], "the unshaped task")[0]
