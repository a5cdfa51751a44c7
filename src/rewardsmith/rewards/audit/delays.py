"""Whether a reward makes it pay to put off a success, or to hurry into a failure.

Waiting one step before an ending that pays F gains `staying - (1 - gamma) * F`. Shaping adds (gamma - 1) * phi to
`staying` and -phi to F, so it drops out.
"""

import numpy as np

from rewardsmith.rewards.audit.endings import Endings
from rewardsmith.rewards.audit.findings import Finding, largest, show
from rewardsmith.rewards.audit.ledger import Ledger

NEARLY_ALWAYS = 0.9
MOSTLY = 0.5
FLAT = 0.5
"""The range of a gain, as a share of its least value, under which it is a bonus and not a potential's slope."""


def _waiting(ledger: Ledger, ending: np.ndarray) -> np.ndarray:
    """The gain from waiting on each step, before an ending that pays `ending`."""
    return ledger.staying - (1 - ledger.gamma) * ending


def living_bonus(ledger: Ledger, endings: Endings) -> Finding | None:
    """Going on is paid better than a success."""
    if endings.finishing is None or endings.finish_may_pay_more:
        return None
    gain = _waiting(ledger, endings.finishing)
    seen, origin = len(endings.successes) > 0, ledger.steps.origin.capitalize()
    if np.mean(gain > ledger.noise) < NEARLY_ALWAYS:
        return None
    # Shaping that leaves phi(s') in place at an ending is right if phi is 0 at the goal, which was not seen.
    if not seen and ledger.is_shaping and np.nanmax(gain) - np.nanmin(gain) > FLAT * np.nanmin(gain):
        return None
    step, finish = np.nanmedian(ledger.staying), np.nanmedian(endings.finishing)
    worth = f"{step / (1 - ledger.gamma):.3g}" if ledger.gamma < 1 else "more than any bonus"
    if seen:
        verdict = f"while finishing pays {finish:.3g}. A learner will put off finishing."
    else:
        verdict = (
            f"while the same steps pay {finish:.3g} with `terminated` set. {origin} never finished, but the "
            "task charges for time, so finishing seems to be the goal. Unless the real finish pays more, a learner "
            "will put it off."
        )
    message = (
        f"A step that achieves nothing pays {step:.3g}, so never finishing is worth {worth} at discount "
        f"{ledger.gamma:g}, {verdict} Subtract a constant so that steps pay at most 0, or pay more for finishing."
    )
    ordinary = np.flatnonzero(ledger.steps.ordinary)
    return Finding(
        "living_bonus", message, show(ledger, [*endings.successes[:1], *ordinary[:: len(ordinary) // 3 + 1]])
    )


def early_ending(ledger: Ledger, endings: Endings) -> Finding | None:
    """A failure is paid better than going on, and than any success that was seen."""
    if endings.failing is None:
        return None
    gain = _waiting(ledger, endings.failing)
    # If no step ever pays, no good state makes up for the others.
    never_pays = ledger.total[ledger.steps.ordinary].max() <= 0
    if np.mean(gain < -ledger.noise) < (MOSTLY if never_pays else NEARLY_ALWAYS):
        return None
    failed, succeeded = (ledger.returns[ledger.steps.episode[ends]] for ends in (endings.failures, endings.successes))
    if len(succeeded) and succeeded.max() >= failed.max():
        return None
    step, failure = np.nanmedian(ledger.staying), np.nanmedian(endings.failing)
    if len(succeeded):
        verdict = (
            f"The best-paid failure returned {failed.max():.3g} and the best-paid success {succeeded.max():.3g}, "
            "so a learner will likely fail on purpose."
        )
    elif endings.success_may_be_unseen:
        verdict = (
            f"{ledger.steps.origin.capitalize()} never scored. "
            "Unless success repays the difference, a learner will fail on purpose."
        )
    else:
        verdict = "A learner will fail as early as it can."
    kind, mend = (
        ("living_cost", "Add a constant so that steps pay at least 0, or charge more for failing than for going on.")
        if step < -ledger.noise
        else ("failure_pays", "Pay the bonus on success only: `terminated` is also true on failure.")
    )
    message = (
        f"Going on pays {step:.3g} a step, while an ending that is bad for the task's score pays {failure:.3g} "
        f"once. {verdict} {mend}"
    )
    return Finding(kind, message, show(ledger, endings.failures[largest(failed)]))
