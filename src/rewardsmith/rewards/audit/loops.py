"""Loops that can be farmed.

A loop that only nearly closes is closed with one made-up step, so that any potential sums over it exactly.
"""

import numpy as np

from rewardsmith.rewards.audit.endings import Endings
from rewardsmith.rewards.audit.findings import Finding, show
from rewardsmith.rewards.audit.ledger import Ledger
from rewardsmith.rewards.audit.revisits import best_paid_loops, unchanged

FEWEST_LOOPS = 3
UNREFUNDED = 0.25
"""The share of what moving round a loop is paid, in size, that must be left over at its end."""

NOTICEABLE = 0.05
"""A loop's gain a step, as a share of the mean size of a payment, under which it is ignored."""

COMMON = 0.25
"""The share of steps that must pay one way, when no real loop shows it. A rarer one may be an achievement."""


class _Loops:
    """Loop k is the steps from `starts[k]` up to `ends[k]`, which is left out, and the step that closes it."""

    def __init__(self, ledger: Ledger, origins: np.ndarray, kept: np.ndarray) -> None:
        self.ledger, self.kept, steps = ledger, kept, ledger.steps
        self.ends = np.flatnonzero(origins < np.arange(steps.count))
        self.starts = origins[self.ends]
        self.lengths = np.maximum(self.sum(np.ones(steps.count)), 1).astype(int)
        closing = (ledger.returning_to(origins) - ledger.staying)[self.ends]
        moving = ledger.total - ledger.staying
        self.net = self.sum(ledger.total) + closing
        self.surplus = self.sum(moving) + closing
        self.turnover = self.sum(np.abs(moving)) + np.abs(closing)
        # A loop that scores above the usual, such as a gait, is what the task asks for.
        self.idle = self.sum(steps.gains - max(np.median(steps.gains), 0)) <= 0
        self.floor = self.lengths * (NOTICEABLE * np.abs(ledger.total).mean() + ledger.noise)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """The sum of `values` over the real, kept steps of each loop; NaN if one of them is."""
        values = np.where(self.kept, values, 0)
        running = np.cumsum(np.pad([np.nan_to_num(values), np.isnan(values)], ((0, 0), (1, 0))), axis=1)
        sums, missing = running[:, self.ends] - running[:, self.starts]
        return np.where(missing > 0, np.nan, sums)

    def one_way(self, must_profit: bool) -> np.ndarray:
        """Whether going round is paid more than resting at each of its states would be."""
        unrefunded = self.surplus > np.maximum(UNREFUNDED * self.turnover, self.floor)
        return self.idle & unrefunded & ((self.net > self.floor) | (not must_profit))

    def best(self, farmed: np.ndarray) -> int:
        """The `farmed` loop that pays most a step."""
        return int(np.where(farmed, self.net / self.lengths, -np.inf).argmax())

    def finding(self, farmed: np.ndarray, message: str) -> Finding:
        """A finding that shows the start, the middle and the end of the best of the `farmed` loops."""
        start, end = self.starts[self.best(farmed)], self.ends[self.best(farmed)] - 1
        return Finding("loop", message, show(self.ledger, [start, (start + end) // 2, end]))

    def describe(self, farmed: np.ndarray) -> str:
        """The best of the `farmed` loops, in words."""
        best = self.best(farmed)
        return (
            f"A loop of {self.lengths[best]} step(s) comes back to the same or nearly the same state, does nothing "
            f"for the score, and pays {self.net[best]:.3g} ({farmed.sum():,} such loops were seen)."
        )


def loop(ledger: Ledger, endings: Endings) -> Finding | None:
    """Coming back to a state is paid, either because progress is not refunded or because it beats finishing."""
    if ledger.is_shaping:
        return None
    steps, finishing = ledger.steps, endings.finishing
    # Where there is no finish to compete with, a constant cost on every step does not make a loop less tempting.
    must_profit = finishing is not None
    mend = "Pay the signed change, so that going back costs what going forward earns, or define a `potential`."
    # Random actions waste many steps that cost and change nothing, which a learner would leave out of its loop.
    kept = ~(unchanged(steps) & (ledger.total < 0))
    real = _Loops(ledger, best_paid_loops(steps, ledger.total * kept), kept)
    if (farmed := real.one_way(must_profit)).sum() >= FEWEST_LOOPS:
        surplus = real.surplus[real.best(farmed)]
        return real.finding(
            farmed, f"{real.describe(farmed)} Going round earns {surplus:.3g} more than resting. {mend}"
        )
    if finishing is not None and not endings.finish_may_pay_more:
        # What every step is paid is a living bonus, which has its own finding.
        living = max(ledger.total[steps.ordinary].min(), 0)
        lead = real.net - real.sum(np.maximum((1 - ledger.gamma) * finishing, living))
        if (farmed := real.idle & (lead > real.floor)).sum() >= FEWEST_LOOPS:
            doubt = "" if len(endings.successes) else f" with `terminated` set ({steps.origin} never finished)"
            message = (
                f"{real.describe(farmed)} Repeating it is worth more than finishing, which pays about "
                f"{np.nanmedian(finishing):.3g}{doubt}. Define a `potential` from the bonus instead of paying it on "
                "every step, or subtract its largest value."
            )
            return real.finding(farmed, message)
    if must_profit:
        return None
    undone = _Loops(ledger, np.arange(steps.count) - ~steps.is_first, kept)
    if (farmed := undone.one_way(must_profit)).sum() >= max(COMMON * steps.count, FEWEST_LOOPS):
        message = (
            f"On {farmed.sum() / steps.count:.0%} of transitions, taking the step and then undoing it would earn "
            f"more than resting, by up to {undone.surplus[farmed].max():.3g}. "
            f"{steps.origin.capitalize()} made no such round trip, but if the agent can, it can farm that. {mend}"
        )
        return undone.finding(farmed, message)
    return None
