"""What a program's variables hold. Python numbers, strings and None that are known at trace time stay as they are."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np

from rewardsmith.rewards.program.chains import pick
from rewardsmith.rewards.program.conditions import boolean_of, given
from rewardsmith.rewards.program.state import (
    ALWAYS,
    NEVER,
    Condition,
    current,
    limit_length,
    refusal,
    spend_elements,
    spend_operation_on,
    spend_operations,
    spend_steps,
)

Value = Any
Data = Any
"""A NumPy array if it is known at trace time, else a JAX array."""
Case = tuple[Condition, Value]
Bounds = tuple[int, int]

BOOL, INT, FLOAT = range(3)
INT32: Bounds = (-(2**31), 2**31 - 1)
PYTHON_NUMBERS = (bool, int, float)
_ELEMENTS_PER_STEP = 4096  # whoever reads a constant array may pass over all of it
_KINDS = {"b": BOOL, "i": INT, "u": INT, "f": FLOAT, "V": FLOAT}  # bfloat16 has kind V


def is_traced(data: Data) -> bool:
    return isinstance(data, jax.Array)


def backend(*data: Data) -> Any:
    """NumPy where it can do the work now, else `jax.numpy`."""
    return jnp if any(map(is_traced, data)) else np


class Mutable:
    """Changed in place under the path condition, so that aliases see what they would in CPython."""

    def __init__(self) -> None:
        trace = current()
        self.born = trace.active
        self.outlives_call = trace.loading

    def write_guard(self) -> Condition:
        """When a change made on the current path applies."""
        trace = current()
        if self.outlives_call and not trace.loading:
            raise refusal(
                "a module-level value or a default argument is changed, but a program keeps no state between calls; "
                "change a copy, or use the previous step's values"
            )
        return given(trace.active, self.born)


class Array(Mutable):
    """A NumPy array or scalar, or a Python number that depends on the data."""

    def __init__(
        self, data: Data, python: Condition = NEVER, bounds: Bounds | None = None, mixed: bool = False
    ) -> None:
        super().__init__()
        if is_traced(data):
            spend_operation_on(data.shape)
        else:
            spend_steps(2)
            data = np.asarray(data)
        spend_elements(data.size)
        self._data = data
        self._bounds = bounds
        self.shape: tuple[int, ...] = tuple(data.shape)
        self.kind = _KINDS[data.dtype.kind]
        self.python = python  # when this is a Python number, which raises where NumPy's gives inf or NaN
        self.mixed = mixed  # held as a float, though an int on some paths
        self.truth: Condition | None = None
        self._read: Callable[[], Data] | None = None
        self._write: Callable[[Data, Condition], None] | None = None
        self._views: list[Array] = []
        self.frozen = False  # whether NumPy would share its memory is unknown, so it must not change

    @classmethod
    def of_condition(cls, condition: Condition, python: Condition = ALWAYS) -> Value:
        if condition in (ALWAYS, NEVER):
            return number(np.bool_(condition == ALWAYS), python)
        array = cls(np.False_, python)
        array._data, array._read, array.truth = None, lambda: boolean_of(condition), condition
        return array

    @classmethod
    def view(
        cls,
        data: Data,
        bases: Iterable["Array"],
        read: Callable[[], Data],
        write: Callable[[Data, Condition], None],
        bounds: Bounds | None,
    ) -> "Array":
        """An array that shares memory with `bases`: it follows their changes, and passes its own on."""
        array = cls(data, bounds=bounds)
        array._read, array._write = read, write
        for base in bases:
            base._views.append(array)
        return array

    @property
    def data(self) -> Data:
        if self._data is None and self._read is not None:
            spend_operations()
            spend_elements(self.size)
            self._data = self._read()
        if self.shape and isinstance(self._data, np.ndarray):
            spend_steps(self._data.size // _ELEMENTS_PER_STEP)
        return self._data

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_view(self) -> bool:
        return self._write is not None

    @property
    def bounds(self) -> Bounds:
        """The range of an integer array. Overflow and index checks are left out where it rules them out."""
        if self.kind == BOOL:
            return (0, 1)
        if self.kind == INT and self.size and not is_traced(self.data):
            return (int(self.data.min()), int(self.data.max()))
        return self._bounds or INT32

    def cast(self, kind: int, module: Any) -> Data:
        """The data as `kind`, at the width that `module` computes in."""
        data = self.data
        if module is np:
            return data.astype((np.bool_, np.int64, np.float64)[kind], copy=False)
        if kind == INT and not is_traced(data) and not fits(self.bounds):
            raise refusal("an integer does not fit in 32 bits; write it as a float")
        dtype = (np.bool_, np.int32, np.float32)[kind]
        return data if data.dtype == dtype else data.astype(dtype)

    def store(self, data: Data, guard: Condition = ALWAYS) -> None:
        """Replace the contents on the current path, where `guard` holds too."""
        if self.frozen:
            _refuse_doubtful()
        if self._write is not None:
            self._write(data, guard)
            return
        guard = Condition(*(left | right for left, right in zip(guard, self.write_guard(), strict=True)))
        if guard.yes & guard.no:
            return
        if guard != ALWAYS:
            data = pick(boolean_of(guard), Array(data).cast(self.kind, jnp), self.cast(self.kind, jnp))
        self._data = Array(data).cast(self.kind, backend(data))
        changed = [self]
        while changed:
            array = changed.pop()
            spend_steps(len(array._views))
            if array.frozen:  # whether it follows the change is unknown, which matters only if it is read again
                array._read = _refuse_doubtful
            array._bounds = None
            for view in array._views:
                if view._data is not None:
                    view._data = None
                    changed.append(view)


def _refuse_doubtful() -> NoReturn:
    raise refusal("this array may share memory with another, and one of them changes; use a .copy() of it")


def fits(bounds: Bounds) -> bool:
    return INT32[0] <= bounds[0] and bounds[1] <= INT32[1]


def number(data: Data, python: Condition = NEVER, bounds: Bounds | None = None, mixed: bool = False) -> Value:
    """An `Array`, or a plain Python number if that is what it is known to be."""
    if python == ALWAYS and not is_traced(data):
        return np.asarray(data).item()
    return Array(data, python, bounds, mixed)


def box(value: Value) -> Array:
    """A Python number or an `Array` as an `Array`."""
    if isinstance(value, Array):
        return value
    if type(value) is int and abs(value) >= 2**63:
        return Array(float(value), ALWAYS, mixed=True)
    return Array(value, ALWAYS)


def is_scalar(value: Value) -> bool:
    return isinstance(value, PYTHON_NUMBERS) or (isinstance(value, Array) and not value.shape)


@dataclass(eq=False)
class Ragged:
    """An array whose length depends on the data: those of `rows` where `mask` is true."""

    rows: Array
    mask: Data


class Sequence(Mutable):
    """A list, tuple or set. Each item comes with the condition that it is there."""

    def __init__(self, kind: type, cases: Iterable[Case]) -> None:
        super().__init__()
        self.kind = kind
        self.cases = [case for case in cases if case[0] != NEVER]
        limit_length(len(self.cases))
        spend_steps(len(self.cases))

    @classmethod
    def of(cls, kind: type, items: Iterable[Value]) -> "Sequence":
        return cls(kind, ((ALWAYS, item) for item in items))

    @property
    def dense(self) -> bool:
        spend_steps(len(self.cases) // 16)
        return all(present == ALWAYS for present, _ in self.cases)


class Mapping(Mutable):
    """A dict, as (present, key, value) in insertion order. A key may recur, under exclusive conditions."""

    def __init__(self, entries: Iterable[tuple[Condition, Value, Value]] = ()) -> None:
        super().__init__()
        self.entries = list(entries)
        spend_steps(len(self.entries))


@dataclass(eq=False)
class Stream:
    """A lazy iterable. Items are computed on the consumer's path, so `any` and `next` stop where CPython's do."""

    produce: Callable[[], Iterable[Case]]
    reusable: bool = False  # a range or a dict's view, which also has a length
    used: bool = False


@dataclass(eq=False)
class Choice:
    """Values that no one array can hold, such as None on one path and a number on another."""

    cases: list[Case]


@dataclass(eq=False)
class Function:
    """Something a program may call: an entry of a table, or one of its own functions."""

    name: str
    call: Callable[..., Value]
    takes_choices: bool = False


@dataclass(frozen=True)
class Namespace:
    """`numpy`, `math` and the like: a name for a table, never the module itself."""

    name: str


UNBOUND = Namespace("an unassigned variable")


def describe(value: Value) -> str:
    if isinstance(value, Array):
        return f"an array of shape {value.shape}" if value.shape else "a number"
    if isinstance(value, Sequence):
        return f"a {value.kind.__name__}"
    names = {Ragged: "an array of varying length", Mapping: "a dict", Stream: "an iterator", str: "a string"}
    if isinstance(value, PYTHON_NUMBERS):
        return "a number"
    return "None" if value is None else names.get(type(value), f"a {type(value).__name__.lower()}")
