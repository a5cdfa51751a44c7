"""What ranks the candidates of a race. By default it is the task's own score, and never the designed reward."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rewardsmith.search.candidates import Candidate, ending, standing
from rewardsmith.search.prompts import render
from rewardsmith.training.checkpoints import Record
from rewardsmith.training.jobs import Job

POINTS_SHOWN = 6
LEAST_NOISE = 0.05
"""As a share of what the best candidate gained over training: a race's few seeds can't resolve less."""


class Referee(Protocol):
    """It sees rewards before they are trained, and runs after each stage."""

    def screen(self, field: list[Candidate]) -> list[Candidate]:
        """The candidates that are worth training. The rest get their fates."""

    def watch(self, runs: Sequence[tuple[Candidate, list[Job]]], stage: str) -> None:
        """Take note of the policies that the jobs have just left."""

    def rank(self, field: list[Candidate], early: bool) -> list[Candidate]:
        """Best first. `early` says that their runs are not over."""

    def results(self, best: Candidate, unshaped: Callable[[], Record]) -> str:
        """What the model is told of how `best` did."""

    def warnings(self, candidates: list[Candidate]) -> list[str]:
        """What must be known before the winner is trusted."""


@dataclass(frozen=True)
class ScoreReferee:
    """With `revising`, the user asked for a change, so the previous reward wins only if it is clearly better."""

    revising: bool = False
    reads_goal: bool = True  # random proposals don't, so they say nothing about it

    def screen(self, field: list[Candidate]) -> list[Candidate]:
        return field

    def watch(self, runs: Sequence[tuple[Candidate, list[Job]]], stage: str) -> None:
        pass

    def rank(self, field: list[Candidate], early: bool) -> list[Candidate]:
        order = ranked(field, early)
        if early or not order:
            return order
        least = order[0].standing - noise(order)
        level = [one for one in order if one.standing >= least]
        if "prefer" in order[0].records[0].measures:
            leaders = sorted(level, key=lambda one: -standing(one.records, "prefer"))
        else:
            leaders = sorted(level, key=lambda one: self.revising and not one.round)
        return leaders + order[len(level) :]

    def results(self, best: Candidate, unshaped: Callable[[], Record]) -> str:
        records = best.records
        measures = {name: _outline([record.measures[name] for record in records]) for name in records[0].measures}
        score = measures.pop("score")
        findings = [finding.message for finding in best.findings]
        own = _outline([unshaped().measures["score"]])
        return describe_results(best, score=score, unshaped=own, metrics=measures, findings=findings)

    def warnings(self, candidates: list[Candidate]) -> list[str]:
        first = [one.records for one in candidates if one.round == 1 and one.records]
        if not self.reads_goal or sum(map(_got_worse, first)) <= 0.75 * len(first):
            return []
        return [
            "The goal and the score seem to disagree: most rewards proposed for this goal left the agent worse at "
            "the task than it was untrained. The winner was chosen by the score, so it may not serve the goal. "
            "Give the task a score that measures the goal or, if the runs were too short to learn, more --steps"
        ]


def ranked(candidates: list[Candidate], early: bool) -> list[Candidate]:
    """Best first, by the score. In `early` ranking, `progress` and `prefer` count equally. Ties go to the quicker."""
    if not candidates:
        return []
    measures = [name for name in ("score", "progress", "prefer") if name in candidates[0].records[0].measures]
    standings = np.array([[standing(one.records, name) for one in candidates] for name in measures])
    ranks = np.sign(standings[:, :, None] - standings[:, None]).sum(-1)  # rivals beaten, less those lost to
    first = ranks.sum(0) if early else ranks[0]

    def key(index: int) -> tuple[float, ...]:
        return first[index], *(rank[index] for rank in ranks), standing(candidates[index].records, "score", 1.0)

    return [candidates[index] for index in sorted(range(len(candidates)), key=key, reverse=True)]


def noise(order: list[Candidate]) -> float:
    """How far a standing may lie below the first by chance: two standard errors of the first's, or `LEAST_NOISE`."""
    records = order[0].records
    scores = ending(records, "score")
    samples = scores.mean(1) if len(scores) > 1 else scores[0]
    error = samples.std(ddof=1) / np.sqrt(len(samples)) if len(samples) > 1 else 0.0
    gain = scores.mean() - np.mean([record.measures["score"][0] for record in records])
    return max(2 * float(error), LEAST_NOISE * float(gain))


def describe_results(best: Candidate, **measured: object) -> str:
    """What was `measured` of `best`, with what its components paid."""
    records = best.records
    return render(
        "results",
        proxy=best.proxy,
        components={name: _outline([one.components[name][1:] for one in records]) for name in records[0].components},
        **measured,
    )


def _got_worse(records: list[Record]) -> bool:
    measure = "progress" if "progress" in records[0].measures else "score"
    return standing(records, measure) < float(np.mean([record.measures[measure][0] for record in records]))


def _outline(curves: list[list[float]]) -> list[float]:
    """The mean of the curves, averaged over a few stretches."""
    mean = np.mean(curves, axis=0)
    return [float(stretch.mean()) for stretch in np.array_split(mean, min(POINTS_SHOWN, len(mean)))]
