"""The fatal findings: a reward that raises, or is not a finite number."""

import jax
import numpy as np

from rewardsmith.core.errors import RewardError, TaskError
from rewardsmith.rewards.audit.findings import Finding, show
from rewardsmith.rewards.audit.ledger import Ledger
from rewardsmith.rewards.interface import raise_for


def fault(ledger: Ledger) -> Finding | None:
    """The program would raise in CPython."""
    try:
        raise_for({origin: codes[np.argmax(codes != 0)] for origin, codes in ledger.faults.items()})
    except RewardError as error:
        failed = np.flatnonzero(np.any(list(ledger.faults.values()), axis=0))
        message = (
            f"{str(error).rstrip('.')}. The program fails on {len(failed):,} of {ledger.steps.count:,} transitions. "
            "Guard that line, so that it works on every state."
        )
        return Finding("fault", message, show(ledger, failed), fatal=True)
    return None


def non_finite(ledger: Ledger) -> Finding | None:
    """The value or a component is NaN or infinite."""
    steps = ledger.steps
    if not np.isfinite([steps.task_reward, steps.scores]).all():
        raise TaskError(f"the task's own reward or score is NaN or infinite under {steps.origin}")
    broken = [name for name, paid in ledger.components.items() if not np.isfinite(paid).all()]
    failed = np.flatnonzero(~np.isfinite([ledger.value, *ledger.components.values()]).all(0))
    if not len(failed):
        return None
    observations = jax.tree.leaves((steps.transitions.before.obs, steps.transitions.after.obs))
    if not all(np.isfinite(steps.pick(leaf, failed[0])).all() for leaf in observations):
        cause = "The observation itself is not finite there: read only its finite entries, or use np.nan_to_num."
    else:
        cause = (
            "Look for a division by zero, the log or root of a number that is not positive, or an exp that "
            "overflows float32, and clip its argument or add a small constant."
        )
    what = f"The component {broken[0]!r}" if broken and len(ledger.components) > 1 else "The reward"
    message = f"{what} is NaN or infinite on {len(failed):,} of {steps.count:,} transitions. {cause}"
    return Finding("non_finite", message, show(ledger, failed), fatal=True)
