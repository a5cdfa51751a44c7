"""Iterating, counting, comparing and sorting, where the data decides which items are there."""

from collections.abc import Iterable, Iterator

import jax.numpy as jnp
import numpy as np
from jax import lax

from rewardsmith.rewards.program.arithmetic import OPERATORS, arithmetic
from rewardsmith.rewards.program.arrays import (
    as_array,
    as_rows,
    count_rows,
    hull,
    stack,
    view_of,
    with_length,
)
from rewardsmith.rewards.program.conditions import (
    any_of,
    boolean_of,
    both,
    condition_of,
    either,
    given,
    negate,
    without,
)
from rewardsmith.rewards.program.faults import Fault
from rewardsmith.rewards.program.paths import UNREACHED, check, choose, fault_if, known, select, spread, truth, under
from rewardsmith.rewards.program.state import (
    ALWAYS,
    NEVER,
    Condition,
    current,
    failure,
    limit_length,
    refusal,
    spend_operations,
    spend_steps,
)
from rewardsmith.rewards.program.values import (
    BOOL,
    FLOAT,
    INT,
    PYTHON_NUMBERS,
    Array,
    Case,
    Choice,
    Data,
    Function,
    Mapping,
    Ragged,
    Sequence,
    Stream,
    Value,
    box,
    describe,
    is_scalar,
    is_traced,
)

NUMERIC = (*PYTHON_NUMBERS, Array, Ragged)


def iterate(value: Value, ordered: bool = True) -> Iterator[Case]:
    """Each possible item, with the condition that it is there. `ordered` says that the consumer depends on order."""
    for present, item in _cases(value, ordered):
        spend_steps()
        if (present := given(present, current().active)) != NEVER:
            yield present, item


def _cases(value: Value, ordered: bool) -> Iterator[Case]:
    if isinstance(value, Choice):
        for guard, case in value.cases:
            items = under(guard, lambda inner: list(iterate(inner, ordered)), case)
            yield from ((both(guard, present), item) for present, item in ([] if items is UNREACHED else items))
    elif isinstance(value, Sequence):
        if ordered and value.kind is set:
            raise refusal("the order of a set's items is not defined; use a list, or sorted(...)")
        length = len(value.cases)
        for position in range(length + 1):
            if len(value.cases) != length:
                raise refusal("a list changes length while a loop runs over it; loop over a copy")
            yield from value.cases[position : position + 1]
    elif isinstance(value, Mapping):
        yield from [(present, key) for present, key, _ in value.entries]
    elif isinstance(value, Stream):
        if value.used and not value.reusable:
            raise refusal("an iterator is used twice; store it with list(...)")
        value.used = True
        yield from value.produce()
    elif isinstance(value, Ragged):
        for position, (_, row) in enumerate(_cases(value.rows, ordered)):
            yield condition_of(Array(_row(value.mask, position)).data), row
    elif isinstance(value, Array) and value.shape:
        limit_length(value.shape[0])
        yield from ((ALWAYS, _row_view(value, position)) for position in range(value.shape[0]))
    elif isinstance(value, str):
        yield from ((ALWAYS, character) for character in value)
    else:
        raise failure(Fault.TYPE, f"cannot loop over or unpack {describe(value)}")


def _row(data: Data, position: int) -> Data:
    return lax.index_in_dim(data, position, keepdims=False) if is_traced(data) else data[position]


def _row_view(array: Array, position: int) -> Array:
    return view_of(array, lambda data: _row(data, position))


def count(cases: list[Case]) -> Value:
    doubtful = [boolean_of(present) for present, _ in cases if present != ALWAYS]
    if not doubtful:
        return len(cases)
    certain = len(cases) - len(doubtful)
    spend_operations(len(doubtful))
    return Array(jnp.sum(jnp.stack(doubtful), dtype=jnp.int32) + certain, ALWAYS, (certain, len(cases)))


def length(value: Value) -> Value:
    if isinstance(value, Array) and value.shape:
        return value.shape[0]
    if isinstance(value, Ragged):
        return count_rows(value)
    if isinstance(value, Sequence | Mapping | str) or (isinstance(value, Stream) and value.reusable):
        return count(list(iterate(value, ordered=False)))
    raise failure(Fault.TYPE, f"{describe(value)} has no len()")


class Picker:
    """Picks from `items` by a data-dependent position, with one gather where the items are alike."""

    def __init__(self, items: list[Value]) -> None:
        spend_steps(len(items))
        self.items = items
        self.table: Array | None = None
        self.fields: list[Picker] | None = None
        if all(map(is_scalar, items)):
            self.boxed = [box(item) for item in items]
            if len({(item.python, item.kind == BOOL) for item in self.boxed}) == 1:
                self.table = stack(self.boxed)
        elif all(isinstance(item, Sequence) and item.kind is tuple and item.dense for item in items):
            rows = [[field for _, field in item.cases] for item in items]
            if len(set(map(len, rows))) == 1:
                self.fields = [Picker(list(column)) for column in zip(*rows, strict=True)]

    def pick(self, position: Data) -> Value:
        if self.fields is not None:
            return Sequence.of(tuple, [field.pick(position) for field in self.fields])
        if self.table is None:
            guards = [truth(Array(position == index)) for index in range(len(self.items))]
            return choose(list(zip(guards, self.items, strict=True)))
        spend_operations(2)
        data = lax.dynamic_index_in_dim(self.table.cast(self.table.kind, jnp), position, keepdims=False)
        mixed = self.table.kind == FLOAT and any(item.mixed or item.kind != FLOAT for item in self.boxed)
        return Array(data, self.boxed[0].python, hull([self.table]), mixed)


def pack(cases: list[Case], keys: Iterable[Data] = ()) -> list[Case]:
    """The same items with no gaps, so that position in the list is position in Python; in order of `keys`, if any."""
    keys = list(keys)
    if not keys and all(present == ALWAYS for present, _ in cases[:-1]):
        return cases
    spend_operations(10 + len(cases))
    absent = ~jnp.stack([boolean_of(present) for present, _ in cases])
    order = jnp.lexsort([*reversed(keys), absent])
    total, items = count(cases), Picker([item for _, item in cases])
    return [(below(position, total), items.pick(_row(order, position))) for position in range(len(cases))]


def below(position: int, total: Value) -> Condition:
    low, high = box(total).bounds
    return ALWAYS if position < low else NEVER if position >= high else truth(arithmetic("<", position, total))


def unpack(value: Value, expected: int) -> list[Value]:
    if isinstance(value, Choice):
        value = spread(lambda case: Sequence.of(tuple, unpack(case, expected)), value)
    if isinstance(value, Ragged):
        value = with_length(value, expected)
    cases = list(iterate(value))
    total = count(cases)
    if len(cases) < expected or (isinstance(total, int) and total != expected):
        raise failure(Fault.LENGTH, f"cannot unpack {len(cases)} values into {expected} names")
    fault_if(truth(arithmetic("!=", total, expected)), Fault.LENGTH)
    return [item for _, item in pack(cases)[:expected]]


def fixed_items(value: Value) -> list[Value]:
    cases = list(iterate(value))
    if any(present != ALWAYS for present, _ in cases):
        raise refusal("the number of items here must not depend on the data; index the ones you need")
    return [item for _, item in cases]


def sort(cases: list[Case], keys: list[Value], reverse: bool) -> list[Case]:
    """A stable sort by numbers, or by tuples of them."""
    rows = [[known(part) for part in (fixed_items(key) if isinstance(key, Sequence) else [key])] for key in keys]
    if all(isinstance(part, (*PYTHON_NUMBERS, str)) for row in rows for part in row):
        return [cases[position] for position in sorted(range(len(cases)), key=rows.__getitem__, reverse=reverse)]
    if len(set(map(len, rows))) > 1 or not all(is_scalar(part) for row in rows for part in row):
        raise refusal("only numbers and tuples of numbers can be sorted by the data; pass key= to pick the number")
    columns = []
    for parts in zip(*rows, strict=True):
        column = stack([box(part) for part in parts])
        data = column.cast(column.kind, jnp)
        if column.kind == FLOAT:
            check(jnp.isnan(data) & jnp.stack([boolean_of(present) for present, _ in cases]), Fault.UNORDERED)
        columns.append(data if not reverse else -data if column.kind == FLOAT else ~data)
    return pack(cases, columns)


def compare(symbol: str, left: Value, right: Value) -> Value:
    """`==`, `<` and the like, on any two values."""
    if isinstance(left, Choice) or isinstance(right, Choice):
        return spread(lambda first, second: compare(symbol, first, second), left, right)
    spend_steps()
    sides = (left, right)
    if all(isinstance(side, str) for side in sides):
        return OPERATORS[symbol](left, right)
    if all(isinstance(side, NUMERIC) for side in sides):
        return arithmetic(symbol, left, right)
    arrays = [side for side in sides if isinstance(side, Ragged) or (isinstance(side, Array) and side.python != ALWAYS)]
    if arrays and any(isinstance(side, Sequence) for side in sides):
        return arithmetic(symbol, as_rows(left), as_rows(right))
    if all(isinstance(side, Sequence) for side in sides) and left.kind is right.kind and left.kind is not set:
        return Array.of_condition(_compare_sequences(symbol, left, right))
    if symbol not in ("==", "!="):
        raise failure(Fault.TYPE, f"cannot order {describe(left)} and {describe(right)}")
    if any(isinstance(side, Function) for side in sides) and None not in sides:
        raise refusal("functions and dtypes cannot be compared; convert the array with .astype(float)")
    if describe(left) == describe(right) and left is not None:
        raise refusal(f"comparing {describe(left)} with another is not supported; compare their items")
    result = (left is right) == (symbol == "==")
    return Array(np.full(as_array(arrays[0]).shape, result)) if arrays else result


def equal(left: Value, right: Value) -> Condition:
    if isinstance(left, str) and isinstance(right, str):
        return ALWAYS if left == right else NEVER
    return truth(compare("==", left, right))


def _compare_sequences(symbol: str, left: Sequence, right: Sequence) -> Condition:
    if symbol == "!=":
        return negate(_compare_sequences("==", left, right))
    first, second = list(iterate(left)), list(iterate(right))
    tied, result = ALWAYS, NEVER
    for (here, one), (there, other) in zip(pack(first), pack(second), strict=False):
        reached = both(tied, both(here, there))
        same = under(reached, equal, one, other)
        differs = NEVER if same is UNREACHED else without(reached, same)
        if symbol != "==" and (ordered := under(differs, compare, symbol, one, other)) is not UNREACHED:
            result = either(result, both(differs, truth(ordered)))
        tied = without(tied, differs)
    return either(result, both(tied, truth(arithmetic(symbol, count(first), count(second)))))


def contains(container: Value, item: Value) -> Condition:
    if isinstance(container, str) and isinstance(item, str):
        return condition_of(item in container)
    if isinstance(container, Ragged) or (isinstance(container, Array) and container.shape):
        matches = compare("==", container, item)
        if isinstance(matches, Array):
            return truth(Array(matches.data.any()))
        return truth(Array((matches.rows.data.reshape(len(matches.mask), -1).any(1) & matches.mask).any()))
    return any_of([both(present, equal(other, item)) for present, other in iterate(container, ordered=False)])


def extreme(symbol: str, cases: list[Case], keys: list[Value], default: Value) -> Value:
    """Python's `min` (`<`) or `max` (`>`): the first item that no later one beats."""
    seen, best, best_key = NEVER, default, None
    for (present, item), key in zip(cases, keys, strict=True):
        if seen == NEVER:
            seen, best, best_key = present, item, key
            continue
        beats = under(both(present, seen), lambda *pair: truth(compare(symbol, *pair)), key, best_key)
        replace = without(present, seen if beats is UNREACHED else without(seen, beats))
        is_own_key = key is item and best_key is best
        best_key = select(replace, key, best_key)
        best = best_key if is_own_key else select(replace, item, best)
        seen = either(seen, present)
    if default is not UNREACHED:
        return select(seen, best, default)
    if seen == NEVER:
        raise failure(Fault.EMPTY)
    fault_if(negate(seen), Fault.EMPTY)
    return (
        _narrow(symbol, best, keys)
        if all(present == ALWAYS and item is key for (present, item), key in zip(cases, keys, strict=True))
        else best
    )


def _narrow(symbol: str, best: Value, items: list[Value]) -> Value:
    """`min(x, 6)` is at most 6, which lets it bound a `range`."""
    if not isinstance(best, Array) or best.kind != INT or not all(is_scalar(item) for item in items):
        return best
    lows, highs = zip(*(box(item).bounds for item in items), strict=True)
    keep = min if symbol == "<" else max
    return Array(best.data, best.python, (keep(lows), keep(highs)))
