"""Turning values into arrays, and the rules that every array operation shares."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import jax.numpy as jnp
import numpy as np

from rewardsmith.rewards.program.chains import pick
from rewardsmith.rewards.program.conditions import boolean_of
from rewardsmith.rewards.program.faults import Fault
from rewardsmith.rewards.program.paths import check, known, spread
from rewardsmith.rewards.program.state import (
    ALWAYS,
    Condition,
    failure,
    limit_shape,
    refusal,
    spend_operations,
    spend_steps,
)
from rewardsmith.rewards.program.values import (
    BOOL,
    FLOAT,
    INT,
    INT32,
    PYTHON_NUMBERS,
    Array,
    Bounds,
    Choice,
    Data,
    Ragged,
    Sequence,
    Stream,
    Value,
    backend,
    box,
    describe,
    fits,
    is_traced,
)

FIXED_LENGTH_HINT = "keep the full array and mask it, as in np.where(mask, values, 0)"


def as_rows(value: Value) -> Array | Ragged:
    """`np.asarray(value)`."""
    if isinstance(value, Array | Ragged):
        return value
    if isinstance(value, PYTHON_NUMBERS):
        return box(value)
    if isinstance(value, Choice):
        merged = spread(as_rows, value)
        if isinstance(merged, Choice) and len({as_array(case).shape for _, case in merged.cases}) == 1:
            merged = spread(lambda case: convert(case, max(case.kind for _, case in merged.cases)), merged)
        if isinstance(merged, Choice):
            raise refusal("this value has a different shape on different paths; give it one shape")
        return as_rows(merged)
    if isinstance(value, Stream) and value.reusable:
        value = Sequence(list, value.produce())
    if not isinstance(value, Sequence) or value.kind is set:
        raise failure(Fault.TYPE, f"expected a number or an array, got {describe(value)}")
    spend_steps(len(value.cases) + 1)
    rows = stack([as_array(item) for _, item in value.cases])
    if value.dense:
        return rows
    return Ragged(rows, jnp.stack([boolean_of(present) for present, _ in value.cases]))


def as_array(value: Value) -> Array:
    array = as_rows(value)
    if isinstance(array, Ragged):
        raise refusal(f"this operation needs an array whose length does not depend on the data; {FIXED_LENGTH_HINT}")
    return array


def as_scalar(value: Value) -> Array:
    array = as_array(value) if isinstance(value, (*PYTHON_NUMBERS, Array)) else None
    if array is None or array.shape:
        raise failure(Fault.TYPE, f"expected one number, got {describe(value)}; index it or reduce it first")
    return array


def as_integer(value: Value) -> Array:
    """A value used as an index."""
    array = as_array(value)
    if array.kind == FLOAT and array.size and not array.mixed:
        raise failure(Fault.TYPE, "an index must be an integer, not a float; use int(...)")
    if array.mixed:
        check(array.data % 1 != 0, Fault.TYPE)
    return array if array.kind == INT else convert(array, INT)


def static_integer(value: Value, purpose: str) -> int:
    value = known(value)
    if not isinstance(value, int):
        raise refusal(f"{purpose} must be an integer that does not depend on the data; use a constant")
    return int(value)


def static_integers(value: Value, purpose: str) -> Any:
    """An axis or a shape: None, an integer or a tuple of them."""
    if isinstance(value, Sequence) and value.dense:
        return tuple(static_integer(item, purpose) for _, item in value.cases)
    return None if value is None else static_integer(value, purpose)


def hull(arrays: list[Array]) -> Bounds | None:
    if not arrays or any(array.kind == FLOAT for array in arrays):
        return None
    lows, highs = zip(*(array.bounds for array in arrays), strict=True)
    return (min(lows), max(highs))


def unify(arrays: list[Array], at_least: int = BOOL) -> tuple[Any, list[Data]]:
    """The module to compute with, and the data in one dtype."""
    module = backend(*(array.data for array in arrays))
    kind = max([at_least, *(array.kind for array in arrays)])
    return module, [array.cast(kind, module) for array in arrays]


def broadcast_shape(*arrays: Array) -> tuple[int, ...]:
    shapes = [array.shape for array in arrays if array.shape]
    try:
        shape = np.broadcast_shapes(*shapes) if shapes else ()
    except ValueError:
        raise refusal(f"shapes {' and '.join(map(str, shapes))} do not broadcast; slice them to match") from None
    limit_shape(shape)
    return shape


def stack(arrays: list[Array], axis: int = 0) -> Array:
    if not arrays:
        return Array(np.zeros(0))
    if len({array.shape for array in arrays}) > 1:
        raise refusal("the items of an array must all have one shape; use np.concatenate to join unequal parts")
    limit_shape((len(arrays), *arrays[0].shape))
    module, data = unify(arrays)
    if module is jnp:
        spend_operations(len(arrays))
    return Array(module.stack(data, axis), bounds=hull(arrays))


def convert(array: Array, kind: int, python: Condition | None = None) -> Array:
    """A copy as `kind`. Floats that no int32 can hold fault, since NumPy leaves the result undefined."""
    module = backend(array.data)
    if kind == INT and array.kind == FLOAT:
        check(~module.isfinite(array.data), Fault.NOT_FINITE)
        check(module.abs(array.data) >= 2.0**31, Fault.INTEGER_OVERFLOW)
    return Array(array.cast(kind, module), array.python if python is None else python, hull([array]))


def guard_overflow(result: Data, bounds: Bounds | None, in_floats: Callable[[], Data]) -> Bounds:
    """Fault where an integer result wrapped, which puts it far from the same calculation in floats."""
    if bounds is not None and fits(bounds):
        return bounds
    if is_traced(result):
        spend_operations(4)
        check(jnp.abs(in_floats() - result) > 2.0**30, Fault.INTEGER_OVERFLOW)
    else:
        check(np.abs(in_floats()) >= 2.0**63, Fault.INTEGER_OVERFLOW)
    return INT32


def view_of(base: Array, extract: Callable[[Data], Data]) -> Array:
    """The part of `base` that `extract` picks, sharing its memory as in NumPy."""

    def write(data: Data, guard: Condition) -> None:
        positions = extract(np.arange(base.size).reshape(base.shape))
        base.store(scatter(Array(base.data.reshape(-1)), positions, Array(data)).reshape(base.shape), guard)

    data, bounds = extract(base.data), hull([base])
    if not data.shape:
        return Array(data, bounds=bounds)
    return Array.view(data, [base], lambda: extract(base.data), write, bounds)


def scatter(array: Array, index: Any, update: Array) -> Data:
    """The data of `array` after `array[index] = update`."""
    module = backend(array.data, update.data, *(index if isinstance(index, tuple) else [index]))
    if module is jnp:
        spend_operations(6)
        if not update.shape and isinstance(index, tuple) and all(map(_is_position, index)):
            # XLA compiles a chain of scatters far more slowly than a chain of selects.
            axes = np.indices(array.shape, np.int32, sparse=True)
            mask = reduce(operator.and_, (part == axis for part, axis in zip(index, axes, strict=False)), np.True_)
            return pick(mask, update.cast(array.kind, jnp), array.cast(array.kind, jnp))
        return jnp.asarray(array.cast(array.kind, jnp)).at[index].set(update.cast(array.kind, jnp))
    data = array.data.copy()
    data[index] = update.data
    return data


def _is_position(part: Any) -> bool:
    return type(part) is int or (is_traced(part) and not part.shape)


def count_rows(ragged: Ragged) -> Array:
    return Array(jnp.sum(ragged.mask, dtype=jnp.int32), ALWAYS, (0, ragged.rows.shape[0]))


def packed(ragged: Ragged) -> Array:
    """The rows, with those that are present first."""
    spend_operations(6)
    order = jnp.argsort(~ragged.mask, stable=True)
    rows = Array(jnp.asarray(ragged.rows.cast(ragged.rows.kind, jnp))[order], bounds=hull([ragged.rows]))
    rows.frozen = True  # a change here would not reach `ragged`
    return rows


def with_length(ragged: Ragged, length: int) -> Array:
    """The rows as an ordinary array, with a fault unless there are `length` of them."""
    if length > ragged.rows.shape[0]:
        raise failure(Fault.LENGTH)
    check(count_rows(ragged).data != length, Fault.LENGTH)
    return view_of(packed(ragged), lambda data: data[:length])


def elementwise(function: Callable[..., Value], *values: Value) -> Value:
    """Apply a broadcasting function of `Array`s to values of which some may vary in length."""
    arrays = [as_rows(value) for value in values]
    ragged = [array for array in arrays if isinstance(array, Ragged)]
    fixed = [array for array in arrays if isinstance(array, Array)]
    if not ragged:
        broadcast_shape(*fixed)
        return function(*fixed)
    rank, mask = ragged[0].rows.ndim, ragged[0].mask
    lengths = [array.shape[-rank] for array in fixed if array.ndim >= rank and array.shape[-rank] != 1]
    if any(array.rows.ndim != rank for array in ragged) or (not lengths and any(a.ndim > rank for a in fixed)):
        raise refusal(f"an array whose length depends on the data cannot broadcast this way; {FIXED_LENGTH_HINT}")
    if lengths:
        return elementwise(function, *(with_length(a, lengths[0]) if isinstance(a, Ragged) else a for a in arrays))
    if all(array.mask is mask for array in ragged):
        return Ragged(elementwise(function, *(a.rows if isinstance(a, Ragged) else a for a in arrays)), mask)
    count, capacity = count_rows(ragged[0]).data, min(array.rows.shape[0] for array in ragged)
    for other in ragged[1:]:
        check(count_rows(other).data != count, Fault.LENGTH)
    aligned = [Array(packed(a).data[:capacity]) if isinstance(a, Ragged) else a for a in arrays]
    return Ragged(elementwise(function, *aligned), jnp.arange(capacity) < count)
