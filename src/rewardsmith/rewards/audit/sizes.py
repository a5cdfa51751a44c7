"""Findings about how much is paid: nothing that varies, too much, too little, or all by one component."""

import jax
import numpy as np
from jax.extend.core import Literal

from rewardsmith.rewards.audit.findings import Finding, largest, show
from rewardsmith.rewards.audit.ledger import ROUNDING, Ledger
from rewardsmith.rewards.audit.opposition import follows_score

LARGEST_PAYMENT = 1e6
SMALLEST_PAYMENT = 1e-6
DROWNING_RATIO = 50
"""Between one component's usual size and the most that all the others ever reach together."""


def constant(ledger: Ledger) -> Finding | None:
    """The reward, or what it adds to the task's, is the same on every step."""
    steps = ledger.steps
    # A constant potential still pays differently where an episode ends.
    counted = steps.ordinary if ledger.is_potential and steps.ordinary.any() else slice(None)
    value, added = ledger.value[counted], (ledger.total - steps.task_reward)[counted]
    replaces = ledger.function.replaces
    if np.ptp(value) <= ROUNDING * np.abs(value).max():
        verb, amount = "pays" if replaces else "adds", value[0]
    elif replaces and np.ptp(added) <= ledger.noise:
        verb, amount = "is the task's own plus", added[0]
    else:
        return None
    seen = f"The reward {verb} {amount + 0:.4g} on all {len(value):,} transitions"
    if _reads_the_environment(ledger):
        kind = "untriggered"
        message = (
            f"{seen}: {steps.origin} never triggered a change in it. A sparse bonus may be right, but it gives no "
            "guidance until a learner finds it by chance. Check its conditions and weights, and add a term that "
            "grows on the way to the goal."
        )
    else:
        kind = "constant"
        message = (
            f"{seen}, so it says nothing new about which states or actions are better. "
            "Add a term that depends on the state, such as progress toward the goal."
        )
    return Finding(kind, message, show(ledger, [0, steps.count // 2, steps.count - 1]))


def _reads_the_environment(ledger: Ledger) -> bool:
    """Whether anything in a transition but the task's reward flows into the value."""
    function = ledger.function
    one = jax.tree.map(lambda leaf: ledger.steps.pick(leaf, 0), ledger.steps.transitions)
    fixed = {"task_reward": one.task_reward}
    if ledger.is_potential:  # its shaping reads these, whatever the potential does
        fixed |= {"terminated": one.terminated, "truncated": one.truncated}
    traced = jax.make_jaxpr(lambda given: function.step(function.init(given.before), given._replace(**fixed))[1].value)
    jaxpr = traced(one).jaxpr
    reached = set(jaxpr.invars)
    for equation in jaxpr.eqns:
        if any(not isinstance(source, Literal) and source in reached for source in equation.invars):
            reached.update(equation.outvars)
    return not isinstance(jaxpr.outvars[0], Literal) and jaxpr.outvars[0] in reached


def extreme(ledger: Ledger) -> Finding | None:
    """Payments are too large or too small for a learner that works in float32."""
    size = np.abs(ledger.value)
    peak = size.max()
    if peak > max(LARGEST_PAYMENT, np.abs(ledger.steps.task_reward).max()):
        kind = "too_large"
        message = (
            f"A step pays as much as {peak:.3g} in size, and the median is {np.median(size):.3g}. A value loss "
            "squares that, and float32 loses small payments beside it. Scale or bound each term to about 1."
        )
    elif 0 < peak < SMALLEST_PAYMENT:
        kind = "too_small"
        message = f"No step pays more than {peak:.3g} in size, which a learner will not notice. Scale it to about 1."
    else:
        return None
    return Finding(kind, message, show(ledger, largest(size)))


def drowning(ledger: Ledger) -> Finding | None:
    """One component is usually far larger than the rest ever get. A rare bonus has a median of 0, so it is not."""
    parts = {name: np.abs(paid.astype(float)) for name, paid in ledger.components.items()}
    if not parts:
        return None
    loudest = max(parts, key=lambda name: np.median(parts[name]))
    usual = np.median(parts[loudest])
    others = {repr(name): size for name, size in parts.items() if name != loudest}
    if not ledger.function.replaces:
        others["the task's reward"] = np.abs(ledger.steps.task_reward)
    others = {name: size for name, size in others.items() if size.any()}
    rest = np.max(sum(others.values()))
    # Small regularisers beside a term that tracks the score are meant to be small.
    if not others or usual < DROWNING_RATIO * rest or follows_score(ledger.steps, ledger.components[loudest]):
        return None
    message = (
        f"The component {loudest!r} is usually {usual:.3g} in size, {usual / rest:,.0f} times the most that the rest "
        f"({', '.join(others)}) ever reach together, {rest:.3g}. A learner will see only {loudest!r}. "
        "Scale it down or the others up, to within a factor of about 10."
    )
    return Finding("drowning", message, show(ledger, largest(parts[loudest])))
