"""A proposed reward, from the model's reply to its fate."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from rewardsmith.core.errors import RewardError
from rewardsmith.llm import BudgetSpent, Request
from rewardsmith.rewards.audit import Finding
from rewardsmith.rewards.storage import Reward
from rewardsmith.search.sample import Sample
from rewardsmith.training.checkpoints import Record

ENDING = 0.2
"""The share of a curve, at its end, that says where a run stands."""


@dataclass
class Candidate:
    """`reward` is None if the reply held none."""

    text: str
    reasons: str = ""
    reply: str = ""
    reward: Reward | None = None
    name: str = ""
    round: int = 1  # 0 for the reward that a search starts from
    fate: Literal["winner", "outraced", "screened", "rejected", "duplicate", "failed"] | None = (
        None  # None while it races
    )
    detail: str = ""
    findings: list[Finding] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)  # one for each seed
    proxy: float | None = None  # the mean proxy score of its latest policies' episodes

    @property
    def standing(self) -> float:
        """Its proxy score or, where no proxy judges, its score at the end of its curves."""
        return standing(self.records, "score") if self.proxy is None else self.proxy

    def check(self, sample: Sample) -> None:
        """Audit the reward, and reject it if it can't be trained on."""
        if self.reward is not None:
            try:
                self.findings = sample.audit(self.reward)
            except RewardError as error:
                self.fate, self.detail = "rejected", str(error)


def standing(records: list[Record], measure: str, share: float = ENDING) -> float:
    """The mean of `measure` over the last `share` of the curves. A peak that did not last counts for nothing."""
    return float(ending(records, measure, share).mean())


def ending(records: list[Record], measure: str, share: float = ENDING) -> np.ndarray:
    """[seeds, points]: the last `share` of the curves."""
    curves = np.array([record.measures[measure] for record in records])
    return curves[:, -max(1, round(share * curves.shape[1])) :]


@dataclass(frozen=True)
class Feedback:
    """What the races so far have shown."""

    round: int  # the one that is to come
    ranked: list[Candidate]  # all that trained, best first
    results: str  # the best one's curves and components, in words
    wish: str = ""  # the change that the user asks for


class Proposer(Protocol):
    """One way to get rewards from a model."""

    cut_short: BudgetSpent | None  # set once a cap has cost it some replies

    def opening(self, count: int, feedback: Feedback | None) -> list[Request]:
        """What the first round starts by asking."""

    def propose(self, count: int, feedback: Feedback | None) -> list[Candidate]:
        """About `count` checked candidates, along with those that were rejected on the way."""
