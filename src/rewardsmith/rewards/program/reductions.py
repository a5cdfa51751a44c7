"""NumPy's reductions and orderings, on arrays of fixed and of data-dependent length."""

import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np

from rewardsmith.rewards.program.arithmetic import arithmetic, unary
from rewardsmith.rewards.program.arrays import (
    FIXED_LENGTH_HINT,
    as_array,
    as_rows,
    convert,
    count_rows,
    elementwise,
    guard_overflow,
    hull,
    packed,
    static_integer,
    static_integers,
    unify,
)
from rewardsmith.rewards.program.faults import Fault
from rewardsmith.rewards.program.paths import check, known
from rewardsmith.rewards.program.state import NEVER, failure, refusal, spend_elements, spend_operations
from rewardsmith.rewards.program.values import BOOL, FLOAT, INT, INT32, Array, Data, Ragged, Value, backend

Reducer = Callable[[Array, Data | None, Any, bool], Array]
"""Takes the array, a mask of its shape or None, the axis and keepdims."""


def _reduce(reducer: Reducer, value: Value, axis: Value, keepdims: Value) -> Value:
    array, axes, keep = as_rows(value), static_integers(axis, "axis"), bool(static_integer(keepdims, "keepdims"))
    if isinstance(array, Array):
        return reducer(array, None, axes, keep)
    rows = array.rows
    if axes is not None and 0 not in np.lib.array_utils.normalize_axis_tuple(axes, rows.ndim):
        return Ragged(reducer(rows, None, axes, keep), array.mask)
    spend_operations(4)
    mask = jnp.broadcast_to(array.mask.reshape(-1, *[1] * (rows.ndim - 1)), rows.shape)
    return reducer(Array(jnp.asarray(rows.cast(rows.kind, jnp)), bounds=hull([rows])), mask, axes, keep)


def _filled(data: Data, mask: Data | None, neutral: Any) -> Data:
    return data if mask is None else jnp.where(mask, data, neutral)


def _sum(array: Array, mask: Data | None, axis: Any, keepdims: bool) -> Array:
    def total(at_least: int) -> Data:
        return _filled(unify([array], at_least)[1][0], mask, 0).sum(axis, keepdims=keepdims)

    result = total(INT)
    if array.kind == FLOAT:
        return Array(result)
    terms = array.size // max(result.size, 1)
    bounds = (min(array.bounds[0], 0) * terms, max(array.bounds[1], 0) * terms)
    return Array(result, bounds=guard_overflow(result, bounds, lambda: total(FLOAT)))


def _product(array: Array, mask: Data | None, axis: Any, keepdims: bool) -> Array:
    def total(at_least: int) -> Data:
        return _filled(unify([array], at_least)[1][0], mask, 1).prod(axis, keepdims=keepdims)

    result = total(INT)
    if array.kind == INT:
        guard_overflow(result, None, lambda: total(FLOAT))
    return Array(result)


def _terms(array: Array, mask: Data | None, axis: Any, keepdims: bool) -> Data:
    if mask is not None:
        return mask.sum(axis, keepdims=keepdims)
    axes = range(array.ndim) if axis is None else np.lib.array_utils.normalize_axis_tuple(axis, array.ndim)
    return math.prod(array.shape[each] for each in axes)


def _mean(array: Array, mask: Data | None, axis: Any, keepdims: bool) -> Array:
    return Array(_sum(convert(array, FLOAT), mask, axis, keepdims).data / _terms(array, mask, axis, keepdims))


def _variance(a: Value, axis: Value = None, *, ddof: Value = 0, keepdims: Value = False) -> Value:
    def reducer(array: Array, mask: Data | None, axes: Any, keep: bool) -> Array:
        squares = arithmetic("**", arithmetic("-", array, _mean(array, mask, axes, True)), 2)
        freedom = _terms(array, mask, axes, keep) - static_integer(ddof, "ddof")
        return Array(_sum(squares, mask, axes, keep).data / (freedom * (freedom > 0)))

    return _reduce(reducer, a, axis, keepdims)


def _beyond(array: Array, largest: bool) -> Any:
    """A value that no element is above, or below."""
    return (largest, INT32[largest], math.inf if largest else -math.inf)[array.kind]


def _extreme(largest: bool) -> Reducer:
    def reducer(array: Array, mask: Data | None, axis: Any, keepdims: bool) -> Array:
        if not array.size:
            raise failure(Fault.EMPTY)
        if mask is not None:
            check(~mask.any(), Fault.EMPTY)
        data = _filled(array.data, mask, _beyond(array, not largest))
        return Array((data.max if largest else data.min)(axis, keepdims=keepdims), bounds=hull([array]))

    return reducer


def _position(largest: bool) -> Callable[..., Value]:
    def reducer(array: Array, mask: Data | None, axis: Any, keepdims: bool) -> Array:
        if not array.size:
            raise failure(Fault.EMPTY)
        if mask is not None:
            check(~mask.any(), Fault.EMPTY)
        data = _filled(array.data, mask, _beyond(array, not largest))
        last = (array.size if axis is None else array.shape[axis]) - 1
        return Array((data.argmax if largest else data.argmin)(axis, keepdims=keepdims), bounds=(0, last))

    return lambda a, axis=None, *, keepdims=False: _reduce(reducer, _without_gaps(as_rows(a)), axis, keepdims)


def _without_gaps(array: Array | Ragged) -> Array | Ragged:
    if isinstance(array, Array):
        return array
    return Ragged(packed(array), jnp.arange(len(array.mask)) < count_rows(array).data)


def _logical(every: bool) -> Reducer:
    def reducer(array: Array, mask: Data | None, axis: Any, keepdims: bool) -> Array:
        data = _filled(array.cast(BOOL, backend(array.data)), mask, every)
        return Array((data.all if every else data.any)(axis, keepdims=keepdims))

    return reducer


def _median(array: Array, mask: Data | None, axis: Any, keepdims: bool) -> Array:
    if not array.size:
        return _mean(array, mask, axis, keepdims)
    module, (data,) = unify([array], FLOAT)
    spend_operations(20)
    spend_elements(4 * array.size)
    if mask is None:
        return Array(module.median(data, axis, keepdims=keepdims))
    poisoned = (jnp.isnan(data) & mask).any(axis, keepdims=keepdims)
    return Array(jnp.where(poisoned, jnp.nan, jnp.nanmedian(_filled(data, mask, jnp.nan), axis, keepdims=keepdims)))


def _reduction(reducer: Reducer) -> Callable[..., Value]:
    return lambda a, axis=None, *, keepdims=False: _reduce(reducer, a, axis, keepdims)


def _square_root(value: Value) -> Value:
    return elementwise(lambda array: Array(backend(array.data).sqrt(array.data)), value)


def norm(x: Value, ord: Value = None, axis: Value = None, keepdims: Value = False) -> Value:
    values, order = elementwise(lambda array: convert(array, FLOAT, NEVER), x), known(ord)
    rank = (values.rows if isinstance(values, Ragged) else values).ndim
    if order not in (None, "fro") and (
        (isinstance(axis, type(None)) and rank != 1) or not isinstance(order, int | float)
    ):
        raise refusal("np.linalg.norm takes a constant ord, and only for vectors; pass axis=, or flatten the array")
    if order not in (None, "fro") and isinstance(static_integers(axis, "axis"), tuple):
        raise refusal("matrix norms other than the default are not supported; pass one axis")
    if order in (None, "fro", 2):
        return _square_root(_reduce(_sum, arithmetic("*", values, values), axis, keepdims))
    sizes = unary("abs", values)
    if math.isinf(order):
        return _reduce(_extreme(order > 0), sizes, axis, keepdims)
    if order == 0:
        return _reduce(_sum, arithmetic("*", arithmetic("!=", sizes, 0), 1.0), axis, keepdims)
    return arithmetic("**", _reduce(_sum, arithmetic("**", sizes, order), axis, keepdims), 1 / order)


def _ordering(positions: bool) -> Callable[..., Value]:
    def order(a: Value, axis: Value = -1, kind: Value = None) -> Value:
        array = as_rows(a)
        spend_operations(6)
        if isinstance(array, Array):
            spend_elements(4 * array.size)
            module, along = backend(array.data), static_integers(axis, "axis")
            if positions:
                return Array(module.argsort(array.data, along, stable=True), bounds=(0, max(array.size - 1, 0)))
            return Array(module.sort(array.data, along), bounds=hull([array]))
        if array.rows.ndim != 1:
            raise refusal(f"only a vector whose length depends on the data can be sorted; {FIXED_LENGTH_HINT}")
        rows, mask = packed(array), jnp.arange(len(array.mask)) < count_rows(array).data
        ranks = jnp.lexsort([rows.data, ~mask])
        return Ragged(Array(ranks) if positions else Array(rows.data[ranks], bounds=hull([rows])), mask)

    return order


def _unique(ar: Value) -> Ragged:
    array = as_rows(ar)
    ordered = _ordering(False)(array if isinstance(array, Ragged) else Array(array.data.reshape(-1)))
    rows, mask = (ordered.rows, ordered.mask) if isinstance(ordered, Ragged) else (ordered, True)
    data = rows.cast(rows.kind, jnp)
    differs = (data[1:] != data[:-1]) & (data[:-1] == data[:-1])  # NaNs count as one value
    return Ragged(rows, jnp.concatenate([jnp.ones(min(rows.size, 1), bool), differs]) & mask)


def _running(multiply: bool) -> Callable[..., Value]:
    def accumulate(a: Value, axis: Value = None) -> Value:
        array = as_array(a)

        def running(at_least: int) -> Data:
            module, (data,) = unify([array], at_least)
            return (module.cumprod if multiply else module.cumsum)(data, static_integers(axis, "axis"))

        result = Array(running(INT))
        if array.kind == INT:
            guard_overflow(result.data, None, lambda: running(FLOAT))
        return result

    return accumulate


def _average(a: Value, axis: Value = None, weights: Value = None) -> Value:
    if weights is None:
        return _reduce(_mean, a, axis, False)
    if as_array(a).shape != as_array(weights).shape:
        raise refusal("np.average needs weights of the array's shape; write the weighted sum out")
    total = _reduce(_sum, weights, axis, False)
    check(total.data == 0, Fault.ZERO_DIVISION)
    return arithmetic("/", _reduce(_sum, arithmetic("*", as_array(a), weights), axis, False), total)


def _spread(a: Value, axis: Value = None) -> Value:
    return arithmetic("-", _reduce(_extreme(True), a, axis, False), _reduce(_extreme(False), a, axis, False))


def _ignoring_nan(reducer: Reducer, nan_if_empty: bool) -> Callable[..., Value]:
    def skipping(array: Array, mask: Data | None, axis: Any, keepdims: bool) -> Array:
        if array.kind != FLOAT:
            return reducer(array, mask, axis, keepdims)
        data = jnp.asarray(array.cast(FLOAT, jnp))
        counted = _filled(~jnp.isnan(data), mask, False)
        if not nan_if_empty:
            return reducer(Array(data), counted, axis, keepdims)
        # Where nothing is counted, reducing the NaNs themselves gives NumPy's answer.
        counted |= _filled(~counted.any(axis, keepdims=True), mask, False)
        return reducer(Array(data), counted, axis, keepdims)

    return _reduction(skipping)


REDUCTIONS: dict[str, Callable[..., Value]] = {
    "all": _reduction(_logical(every=True)),
    "amax": _reduction(_extreme(largest=True)),
    "amin": _reduction(_extreme(largest=False)),
    "any": _reduction(_logical(every=False)),
    "argmax": _position(largest=True),
    "argmin": _position(largest=False),
    "argsort": _ordering(positions=True),
    "average": _average,
    "count_nonzero": lambda a, axis=None: _reduce(_sum, arithmetic("!=", as_rows(a), 0), axis, False),
    "cumprod": _running(multiply=True),
    "cumsum": _running(multiply=False),
    "max": _reduction(_extreme(largest=True)),
    "mean": _reduction(_mean),
    "median": _reduction(_median),
    "min": _reduction(_extreme(largest=False)),
    "nanmax": _ignoring_nan(_extreme(largest=True), nan_if_empty=True),
    "nanmean": _ignoring_nan(_mean, nan_if_empty=False),
    "nanmin": _ignoring_nan(_extreme(largest=False), nan_if_empty=True),
    "nansum": _ignoring_nan(_sum, nan_if_empty=False),
    "prod": _reduction(_product),
    "ptp": _spread,
    "sort": _ordering(positions=False),
    "std": lambda a, axis=None, **options: _square_root(_variance(a, axis, **options)),
    "sum": _reduction(_sum),
    "unique": _unique,
    "var": _variance,
}
