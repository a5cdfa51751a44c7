"""Boolean algebra on path conditions.

Conditions stay symbolic until a select needs one. That keeps the traced program lean, and lets the evaluator see that
an `if` and its `else` cover everything, or that `x is not None` rules a case out. The simplifications are sound but not
complete: what they miss costs only a check that never fires.
"""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rewardsmith.rewards.program.state import ALWAYS, NEVER, Condition, current, spend_operations, spend_steps

_ABBREVIATIONS_EXAMINED = 6
_STEPS_PER_ABBREVIATION = 5


def condition_of(flag: Any) -> Condition:
    """The condition that a boolean scalar, traced or not, is true."""
    if not isinstance(flag, jax.Array):
        return ALWAYS if flag else NEVER
    atoms = current().atoms
    atoms.append(flag)
    return Condition(1 << (len(atoms) - 1), 0)


def given(condition: Condition, known: Condition) -> Condition:
    """What is left of `condition` where `known` holds."""
    if condition == NEVER or condition.yes & known.no or condition.no & known.yes:
        return NEVER
    return Condition(condition.yes & ~known.yes, condition.no & ~known.no)


def both(first: Condition, second: Condition) -> Condition:
    if first == ALWAYS or second == ALWAYS:
        return second if first == ALWAYS else first
    joint = Condition(first.yes | second.yes, first.no | second.no)
    if joint.yes & joint.no:
        return NEVER
    trace = current()
    for side in (first, second):
        denied = side.no & trace.abbreviation_bits
        for _ in range(_ABBREVIATIONS_EXAMINED):
            if not denied:
                break
            atom = denied.bit_length() - 1
            denied ^= 1 << atom
            if given(trace.atoms[atom], joint) == ALWAYS:
                return NEVER
    return joint


def negate(condition: Condition) -> Condition:
    if condition in (ALWAYS, NEVER):
        return NEVER if condition == ALWAYS else ALWAYS
    trace = current()
    if (condition.yes | condition.no).bit_count() == 1:
        if condition.no & trace.abbreviation_bits:
            return trace.atoms[condition.no.bit_length() - 1]
        return Condition(condition.no, condition.yes)
    if condition not in trace.abbreviations:
        spend_steps(_STEPS_PER_ABBREVIATION)
        trace.abbreviations[condition] = 1 << len(trace.atoms)
        trace.abbreviation_bits |= 1 << len(trace.atoms)
        trace.atoms.append(condition)
    return Condition(0, trace.abbreviations[condition])


def without(first: Condition, second: Condition) -> Condition:
    """`first and not second`."""
    return NEVER if first == NEVER else both(first, negate(given(second, first)))


def either(first: Condition, second: Condition) -> Condition:
    if first == NEVER or second == NEVER:
        return second if first == NEVER else first
    common = Condition(first.yes & second.yes, first.no & second.no)
    return without(common, without(negate(given(first, common)), given(second, common)))


def any_of(conditions: Iterable[Condition]) -> Condition:
    listed = list(conditions)
    spend_steps(len(listed) // 2)
    return reduce(either, listed, NEVER)


def select_condition(guard: Condition, then: Condition, otherwise: Condition) -> Condition:
    return then if then == otherwise else either(both(guard, then), without(otherwise, guard))


def boolean_of(condition: Condition) -> Any:
    """The condition as a boolean scalar. Conjunctions share their older atoms, so most cost one operation."""
    if condition in (ALWAYS, NEVER):
        return np.bool_(condition == ALWAYS)
    trace = current()
    pending = [condition]  # an explicit stack, since a long loop makes a long chain
    while pending:
        goal = pending[-1]
        if goal in trace.booleans:
            pending.pop()
            continue
        parts = _parts(goal)
        missing = [part for part in parts if part not in trace.booleans]
        if missing:
            pending.extend(missing)
        elif parts:
            spend_operations()
            flags = [trace.booleans[part] for part in parts]
            trace.booleans[goal] = jnp.logical_and(*flags) if len(flags) == 2 else jnp.logical_not(flags[0])
        else:
            trace.booleans[goal] = trace.atoms[goal.yes.bit_length() - 1]
    return trace.booleans[condition]


def _parts(condition: Condition) -> list[Condition]:
    """Two conditions to conjoin, one to negate, or none for a plain atom."""
    bits = condition.yes | condition.no
    newest = 1 << (bits.bit_length() - 1)
    if bits != newest:
        literal = Condition(condition.yes & newest, condition.no & newest)
        return [given(condition, literal), literal]
    return [negate(condition)] if condition.no else []
