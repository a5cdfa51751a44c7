"""Lists, tuples, sets and dicts: reading them, and changing them on one path."""

from collections.abc import Callable, Iterable
from typing import Any

from rewardsmith.core.errors import unknown
from rewardsmith.rewards.program.arithmetic import arithmetic
from rewardsmith.rewards.program.arrays import as_integer, as_scalar, static_integer
from rewardsmith.rewards.program.conditions import both, given, negate, without
from rewardsmith.rewards.program.faults import Fault
from rewardsmith.rewards.program.paths import UNREACHED, call, check, choose, fault_if, known, select, truth, under
from rewardsmith.rewards.program.sequences import (
    Picker,
    contains,
    count,
    equal,
    iterate,
    pack,
    sort,
    unpack,
)
from rewardsmith.rewards.program.state import (
    ALWAYS,
    NEVER,
    Condition,
    current,
    failure,
    limit_length,
    refusal,
    spend_steps,
)
from rewardsmith.rewards.program.values import (
    Array,
    Case,
    Mapping,
    Ragged,
    Sequence,
    Stream,
    Value,
    box,
    describe,
)


def keyed(iterable: Value, key: Value) -> tuple[list[Case], list[Value]]:
    """The items of an iterable, and what `key` gives for each."""
    cases = list(iterate(iterable, ordered=key is not None))
    keys = [item if key is None else under(present, call, key, item) for present, item in cases]
    reached = [position for position, value in enumerate(keys) if value is not UNREACHED]
    return [cases[position] for position in reached], [keys[position] for position in reached]


def sorted_list(iterable: Value, /, *, key: Value = None, reverse: Value = False) -> Sequence:
    return Sequence(list, sort(*keyed(iterable, key), bool(static_integer(reverse, "reverse"))))


def position_in(index: Value, total: Value) -> Value:
    """An index counted from the start, with a fault if it is out of range."""
    index = known(index) if isinstance(known(index), int) else as_integer(index)
    if isinstance(index, int) and isinstance(total, int):
        if not -total <= index < total:
            raise failure(Fault.INDEX, f"index {index} is out of range for length {total}")
        return index % total
    (low, high), (fewest, most) = box(index).bounds, box(total).bounds
    if most == 0:
        raise failure(Fault.INDEX)
    data, size = box(index).data, box(total).data
    if low < -fewest or high >= fewest:
        check((data < -size) | (data >= size), Fault.INDEX)
    return index if low >= 0 else Array(data + size * (data < 0))


def sequence_item(sequence: Sequence, index: Value) -> Value:
    if sequence.kind is set:
        raise failure(Fault.TYPE, "a set cannot be indexed; use a list")
    cases = sequence.cases if sequence.dense else list(iterate(sequence))
    if isinstance(index, slice):
        return Sequence(sequence.kind, _slice(cases, index))
    as_scalar(index)
    position = position_in(index, len(cases) if cases is sequence.cases else count(cases))
    if not isinstance(position, int):
        return Picker([item for _, item in pack(cases)]).pick(position.data)
    if position >= len(cases):
        raise failure(Fault.INDEX)
    return (cases if cases is sequence.cases else pack(cases))[position][1]


def static_slice(index: slice) -> slice | None:
    parts = [known(part) for part in (index.start, index.stop, index.step)]
    return None if any(isinstance(part, Array) for part in parts) else slice(*parts)


def within_slice(position: Value, index: slice, total: Value) -> Value:
    """Whether a slice that depends on the data, or on a length that does, includes `position`."""
    if known(index.step) not in (None, 1):
        raise refusal("a slice with a step needs bounds and a length that do not depend on the data; use a mask")
    inside: Value = True
    for symbol, bound in ((">=", index.start), ("<", index.stop)):
        if bound is not None:
            edge = as_integer(as_scalar(bound))
            if edge.bounds[0] < 0:
                edge = Array(edge.data + box(total).data * (edge.data < 0))
            inside = arithmetic("&", inside, arithmetic(symbol, position, edge))
    return inside


def _slice(cases: list[Case], index: slice) -> list[Case]:
    fixed = static_slice(index)
    if fixed in (slice(None), slice(None, None, -1)) or (fixed and all(present == ALWAYS for present, _ in cases)):
        return cases[fixed or index]
    if fixed and all(part is None or part >= 0 for part in (fixed.start, fixed.stop, fixed.step)):
        return pack(cases)[fixed]
    total = count(cases)
    return [
        (both(present, truth(within_slice(position, index, total))), item)
        for position, (present, item) in enumerate(pack(cases))
    ]


def set_sequence_item(sequence: Sequence, index: Value, value: Value) -> None:
    if sequence.kind is not list:
        raise failure(Fault.TYPE, f"{describe(sequence)} cannot be changed; use a list")
    if isinstance(index, slice) or not sequence.dense:
        raise refusal("only single items of a list of fixed length can be assigned; build a new list")
    guard, position = sequence.write_guard(), position_in(as_scalar(index), len(sequence.cases))
    for slot in [position] if isinstance(position, int) else range(len(sequence.cases)):
        sequence.cases[slot] = (ALWAYS, select(both(guard, equal(position, slot)), value, sequence.cases[slot][1]))


def _hashable(key: Value) -> Value:
    mutable = isinstance(key, Sequence) and key.kind is not tuple
    if mutable or isinstance(key, Mapping | Ragged) or (isinstance(key, Array) and key.shape):
        raise failure(Fault.TYPE, f"{describe(key)} cannot be a dict key or a set item; use tuple(...)")
    return key


def append(sequence: Sequence, item: Value, /) -> None:
    guard = sequence.write_guard()
    if sequence.kind is set:
        guard = without(guard, contains(sequence, _hashable(item)))
    if guard != NEVER:
        limit_length(len(sequence.cases) + 1)
        sequence.cases.append((guard, item))


def extend(sequence: Sequence, items: Value, /) -> None:
    for present, item in list(iterate(items, ordered=sequence.kind is not set)):
        under(present, append, sequence, item)


def make_set(items: Value = "", /) -> Sequence:
    result = Sequence(set, [])
    extend(result, items)
    return result


def _replace_items(sequence: Sequence, cases: Iterable[Case]) -> None:
    guard, cases = sequence.write_guard(), list(cases)
    if sequence.dense and all(present == ALWAYS for present, _ in cases) and len(cases) == len(sequence.cases):
        pairs = zip(cases, sequence.cases, strict=True)
        sequence.cases = [(ALWAYS, select(guard, new, old)) for (_, new), (_, old) in pairs]
        return
    kept = [(without(present, guard), item) for present, item in sequence.cases]
    sequence.cases = Sequence(list, [*kept, *((both(guard, present), item) for present, item in cases)]).cases


def _pop(sequence: Sequence, index: Value = -1, /) -> Value:
    item, cases = sequence_item(sequence, index), pack(list(iterate(sequence)))
    position = position_in(index, count(cases))
    _replace_items(sequence, [(without(here, equal(position, slot)), kept) for slot, (here, kept) in enumerate(cases)])
    return item


def _find(sequence: Sequence, item: Value) -> tuple[list[Case], list[Condition]]:
    """The items, and for each the condition that it is the first one equal to `item`."""
    cases, firsts, missing = list(iterate(sequence)), [], ALWAYS
    for present, other in cases:
        match = both(present, equal(other, item))
        firsts.append(both(missing, match))
        missing = without(missing, match)
    if missing == ALWAYS:
        raise failure(Fault.VALUE)
    fault_if(missing, Fault.VALUE)
    return cases, firsts


def _index(sequence: Sequence, item: Value, /) -> Value:
    cases, firsts = _find(sequence, item)
    spend_steps(len(cases) ** 2 // 16)
    return choose([(first, count(cases[:slot])) for slot, first in enumerate(firsts) if first != NEVER])


def _remove(sequence: Sequence, item: Value, /) -> None:
    cases, firsts = _find(sequence, item)
    _replace_items(sequence, [(without(here, first), kept) for (here, kept), first in zip(cases, firsts, strict=True)])


def _count_equal(sequence: Sequence, item: Value, /) -> Value:
    matches = [(both(present, equal(other, item)), other) for present, other in iterate(sequence)]
    return count(Sequence(list, matches).cases)


def _matches(mapping: Mapping, key: Value) -> list[tuple[int, Condition]]:
    _hashable(key)
    spend_steps(len(mapping.entries) // 4)
    found = [(slot, both(present, equal(other, key))) for slot, (present, other, _) in enumerate(mapping.entries)]
    return [(slot, match) for slot, match in found if match != NEVER]


def lookup(mapping: Mapping, key: Value, default: Value = UNREACHED, /) -> Value:
    active, missing, cases = current().active, ALWAYS, []
    for slot, match in _matches(mapping, key):
        if (match := given(match, active)) != NEVER:
            cases.append((match, mapping.entries[slot][2]))
            missing = without(missing, match)
    if default is not UNREACHED:
        return choose([*cases, (missing, default)] if missing != NEVER else cases)
    if not cases:
        names = [other for _, other, _ in mapping.entries if isinstance(other, str)]
        if active != ALWAYS:  # only a fault's kind is reported, and finding the nearest name is slow
            raise failure(Fault.KEY)
        raise failure(Fault.KEY, unknown("key", key, names) if isinstance(key, str) else None)
    fault_if(missing, Fault.KEY)
    return choose(cases)


def set_entry(mapping: Mapping, key: Value, value: Value) -> None:
    guard = new = mapping.write_guard()
    for slot, match in _matches(mapping, key):
        present, other, old = mapping.entries[slot]
        mapping.entries[slot] = (present, other, select(given(both(guard, match), present), value, old))
        new = without(new, match)
    if new != NEVER:
        mapping.entries.append((new, key, value))


def update(mapping: Mapping, other: Value = "", /, **entries: Value) -> None:
    for present, pair in list(iterate(_items(other) if isinstance(other, Mapping) else other)):
        under(present, lambda item: set_entry(mapping, *unpack(item, 2)), pair)
    for key, value in entries.items():
        set_entry(mapping, key, value)


def make_dict(other: Value = "", /, **entries: Value) -> Mapping:
    result = Mapping()
    update(result, other, **entries)
    return result


def _set_default(mapping: Mapping, key: Value, default: Value = None, /) -> Value:
    under(negate(contains(mapping, key)), set_entry, mapping, key, default)
    return lookup(mapping, key, default)


def _pop_entry(mapping: Mapping, key: Value, default: Value = UNREACHED, /) -> Value:
    guard, value = mapping.write_guard(), lookup(mapping, key, default)
    for slot, match in _matches(mapping, key):
        present, other, old = mapping.entries[slot]
        mapping.entries[slot] = (without(present, both(guard, match)), other, old)
    return value


def _dict_view(part: Callable[[Value, Value], Value]) -> Callable[[Mapping], Stream]:
    def view(mapping: Mapping, /) -> Stream:
        return Stream(lambda: ((here, part(key, value)) for here, key, value in _live(mapping)), reusable=True)

    return view


def _live(mapping: Mapping) -> Iterable[tuple[Condition, Value, Value]]:
    return (mapping.entries[slot] for slot in range(len(mapping.entries)))


_items = _dict_view(lambda key, value: Sequence.of(tuple, [key, value]))


def combine(symbol: str, left: Value, right: Value) -> Value:
    """`+`, `*`, `|`, `&` and `-` where a string or a container is involved."""
    kinds = [side.kind if isinstance(side, Sequence) else type(side) for side in (left, right)]
    if symbol == "*" and {str, list, tuple} & set(kinds):
        items, times = (left, right) if kinds[0] in (str, list, tuple) else (right, left)
        hint = "a decimal comma, as in 0,5, makes a tuple; " * (tuple in kinds) + "for arithmetic, use np.array"
        times = static_integer(times, f"the number of repeats of a list or tuple ({hint})")
        limit_length(len(items if isinstance(items, str) else items.cases) * times)
        return items * times if isinstance(items, str) else Sequence(items.kind, items.cases * times)
    if symbol == "+" and kinds == [str, str]:
        limit_length(len(left) + len(right))
        return left + right
    if symbol == "+" and kinds in ([list, list], [tuple, tuple]):
        return Sequence(left.kind, left.cases + right.cases)
    if symbol == "|" and kinds == [Mapping, Mapping]:
        result = make_dict(left)
        update(result, right)
        return result
    if symbol == "|" and kinds == [set, set]:
        return make_set(Sequence(list, left.cases + right.cases))
    if symbol in ("&", "-") and kinds == [set, set]:
        keep = both if symbol == "&" else without
        return Sequence(set, [(keep(present, contains(right, item)), item) for present, item in left.cases])
    raise failure(Fault.TYPE, f"{symbol} does not work on {describe(left)} and {describe(right)}")


def _copy(sequence: Sequence, /) -> Sequence:
    return Sequence(sequence.kind, sequence.cases)


METHODS: dict[type, dict[str, Any]] = {
    tuple: {"count": _count_equal, "index": _index},
    list: {
        "append": append,
        "copy": _copy,
        "count": _count_equal,
        "extend": extend,
        "index": _index,
        "pop": _pop,
        "remove": _remove,
        "reverse": lambda items, /: _replace_items(items, items.cases[::-1]),
        "sort": lambda items, /, **options: _replace_items(items, sorted_list(items, **options).cases),
    },
    set: {"add": append, "copy": _copy, "update": extend},
    Mapping: {
        "copy": lambda mapping, /: Mapping(mapping.entries),
        "get": lambda mapping, key, default=None, /: lookup(mapping, key, default),
        "items": _items,
        "keys": _dict_view(lambda key, _: key),
        "pop": _pop_entry,
        "setdefault": _set_default,
        "update": update,
        "values": _dict_view(lambda _, value: value),
    },
    str: {
        "endswith": lambda text, end, /: text.endswith(end),
        "startswith": lambda text, start, /: text.startswith(start),
    },
}
