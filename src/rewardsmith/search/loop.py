"""Rounds of proposing and racing. The best so far always stays in."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from rewardsmith.core.errors import RewardError
from rewardsmith.llm import LLM, BudgetSpent
from rewardsmith.rewards.patch import Patch
from rewardsmith.rewards.programs import Program
from rewardsmith.search.candidates import Candidate, Feedback, Proposer
from rewardsmith.search.race import NO_RACE, Race
from rewardsmith.training.checkpoints import Record

REASONS_SHOWN = 8

Result = TypeVar("Result")


class NoReward(RewardError):
    """Every candidate of a search was rejected, or failed in training."""


@dataclass
class Search:
    """Everything in it follows from stored replies and checkpoints, so running it again repeats no work."""

    proposer: Proposer
    race: Race
    llm: LLM | None
    candidates: list[Candidate] = field(default_factory=list)
    finalists: list[Candidate] = field(default_factory=list)  # trained in full, best first
    warnings: list[str] = field(default_factory=list)
    unshaped: list[Record] = field(default_factory=list)
    wish: str = ""  # the change that the user asks for

    @property
    def records(self) -> list[Record]:
        """Every run that the search made."""
        return [*self.unshaped, *(record for one in self.candidates for record in one.records)]

    def start_from(self, previous: Candidate) -> None:
        """Train a reward that the user has in full, so that it is the one to beat."""
        self.candidates.append(previous)
        self.finalists = replace(self.race, shares=NO_RACE).run([previous], "the previous reward")
        if not self.finalists:
            raise RewardError(f"the reward that --from names can't be trained on: {previous.detail}")

    def run(self, rounds: int, count: int) -> None:
        """Fill in the candidates and the finalists."""
        referee = self.race.referee
        for number in range(1, rounds + 1):
            try:
                feedback = self._feedback(number) if self.finalists else None
                self.race.runner.console.print(f"round {number}: proposing and checking rewards")
                proposed = self.proposer.propose(count, feedback)
            except BudgetSpent as error:
                if number == 1:
                    raise
                self.warnings.append(f"The search stopped after round {number - 1}: {error}")
                break
            finally:
                if self.llm:
                    self.llm.release()
            self.finalists += self.race.run(self._enter(proposed, number), f"round {number}")
            self.finalists = referee.rank(self.finalists, early=False)
            if not any(one.round for one in self.finalists) and not self._repeats_previous():
                reasons = [*dict.fromkeys(f"- {one.detail}" for one in self.candidates if one.round)][:REASONS_SHOWN]
                raise NoReward("\n".join(["none of the model's rewards could be trained on:", *reasons]))
            if self.proposer.cut_short:
                self.warnings.append(
                    f"The search stopped with only some replies of round {number}: {self.proposer.cut_short}"
                )
                break
        self.warnings[:0] = referee.warnings(self.candidates)

    def confirm(self, attempt: Callable[[Candidate], Result]) -> Result:
        """What `attempt` makes of the best finalist. One whose reward fails in it gives way to the next."""
        best, *rest = self.finalists
        try:
            result = attempt(best)
        except RewardError as error:
            if not rest:
                raise
            best.fate, best.detail, self.finalists = "failed", f"on the fresh seeds: {error}", rest
            return self.confirm(attempt)
        best.fate, best.detail = "winner", "the best of those trained in full"
        for place, one in enumerate(rest, 2):
            one.fate, one.detail = "outraced", f"number {place} of the {len(self.finalists)} trained in full"
        if not best.round:
            self.warnings.append("No revision did better than the previous reward, so the reward is unchanged")
        return result

    def _repeats_previous(self) -> bool:
        return bool(self.finalists) and any(one.fate == "duplicate" for one in self.candidates)

    def _enter(self, proposed: list[Candidate], number: int) -> list[Candidate]:
        """Name the candidates, and give those that have not been raced before."""
        first = {_content(one): one for one in reversed(self.candidates)}
        for index, one in enumerate(proposed, 1):
            one.name, one.round = f"r{number}-{index}", number
            twin = first.setdefault(_content(one), one)
            if twin is not one and one.fate is None:
                one.fate, one.detail = "duplicate", f"the same as {twin.name}"
            self.candidates.append(one)
        return [one for one in proposed if one.fate is None]

    def _feedback(self, number: int) -> Feedback:
        dropped = [one for one in self.candidates if one.records and one.fate == "outraced"]
        dropped.sort(key=lambda one: (one.records[0].steps[-1], one.standing), reverse=True)
        results = self.race.referee.results(self.finalists[0], self._unshaped)
        return Feedback(number, self.finalists + dropped, results, self.wish)

    def _unshaped(self) -> Record:
        self.unshaped = [self.race.unshaped()]
        return self.unshaped[0]


def _content(candidate: Candidate) -> str | None:
    """The reward without the task that a stored one records."""
    reward = candidate.reward
    return replace(reward, task=None).text() if isinstance(reward, Patch | Program) else None
