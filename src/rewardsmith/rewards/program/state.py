"""The state of one evaluation, and the counted limits that keep it short."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np

from rewardsmith.rewards.program.faults import Failure, Fault, ProgramError

MAX_SOURCE_LENGTH = 100_000
MAX_NESTING = 120
MAX_CALL_DEPTH = 20
MAX_STEPS = 300_000
MAX_OPERATIONS = 15_000
MAX_LENGTH = 10_000
MAX_INTEGER_BITS = 1024
MAX_ARRAY_SIZE = 2**20
MAX_ELEMENTS = 2**25
MAX_PRIMITIVES = 15_000
# For arrays that depend on the data: a fixed allowance, and one for each element of the arguments.
MAX_HELD = (2**14, 16)
MAX_WORK = (2**20, 1024)

_OPERATIONS_PER_NEW_SHAPE = 60
_VECTORISE = "shorten the loops, or replace them with NumPy operations on whole arrays"


class Condition(NamedTuple):
    """A conjunction of atoms, which are traced booleans: bit sets of those that hold and those that do not."""

    yes: int
    no: int


ALWAYS = Condition(0, 0)
NEVER = Condition(1, 1)  # atom 0 is reserved for this contradiction


@dataclass
class Budget:
    """What has been spent. Expressions that are compiled together share one."""

    shapes: set[tuple[int, ...]] = field(default_factory=set)
    chains: dict[int, tuple[int, Any]] = field(default_factory=dict)  # by id of a result; see `staging`
    steps: int = 0
    operations: int = 0
    primitives: int = 0
    elements: int = 0
    work: int = 0
    most_given: int = 0


@dataclass
class Trace:
    """Both sides of a data-dependent branch run, each with `active` saying when CPython would be there."""

    budget: Budget
    line: int = 1
    active: Condition = ALWAYS
    loading: bool = False  # module-level statements are running
    faults: list[tuple[Condition, int]] = field(default_factory=list)
    last_failure: Failure | None = None
    calls: list[object] = field(default_factory=list)
    local_names: dict[object, list[str]] = field(default_factory=dict)  # by function node
    atoms: list[Any] = field(default_factory=lambda: [None])  # a traced boolean, or the Condition it abbreviates
    abbreviations: dict[Condition, int] = field(default_factory=dict)
    abbreviation_bits: int = 0
    booleans: dict[Condition, Any] = field(default_factory=dict)
    routes: dict[int, tuple[int, Any]] = field(default_factory=dict)  # by id of a traced array; see `chains`


_TRACE: ContextVar[Trace] = ContextVar("trace")
current = _TRACE.get


@contextmanager
def tracing(budget: Budget) -> Iterator[Trace]:
    """Start an evaluation, out of which only `ProgramError` escapes."""
    trace = Trace(budget)
    token = _TRACE.set(trace)
    try:
        with np.errstate(all="ignore"), jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
            yield trace
    except ProgramError:
        raise
    except Failure as error:
        raise ProgramError(str(error)) from None
    except RecursionError:
        raise refusal("the program or its data is nested too deeply; flatten it") from None
    except Exception as error:
        # NumPy and JAX find shape mismatches and bad arguments, and their first line says it well enough.
        reason = str(error).partition("\n")[0][:300]
        raise refusal(f"{type(error).__name__}: {reason}; check the shapes and the arguments") from error
    finally:
        _TRACE.reset(token)


def refusal(message: str) -> ProgramError:
    return ProgramError(f"line {current().line}: {message}")


def failure(kind: Fault, message: str | None = None) -> Failure:
    return Failure(current().line, kind, message or kind.value)


def spend_steps(count: int = 1) -> None:
    budget = current().budget
    budget.steps += count
    if budget.steps > MAX_STEPS:
        raise refusal(f"the program takes more than {MAX_STEPS:,} steps, or never ends; {_VECTORISE}")


def spend_operations(count: int = 1) -> None:
    budget = current().budget
    budget.operations += count
    if budget.operations > MAX_OPERATIONS:
        raise refusal(f"the program unrolls to more than {MAX_OPERATIONS:,} array operations; {_VECTORISE}")


def spend_operation_on(shape: tuple[int, ...]) -> None:
    """JAX caches its work by shape, so an operation on a new one takes far longer."""
    shapes = current().budget.shapes
    spend_operations(1 if shape in shapes else _OPERATIONS_PER_NEW_SHAPE)
    shapes.add(shape)


def spend_elements(count: int) -> None:
    budget = current().budget
    budget.elements += count
    if budget.elements > MAX_ELEMENTS:
        raise refusal(f"the program's arrays hold more than {MAX_ELEMENTS:,} elements in all; use fewer or smaller")


def spend_primitives(count: int) -> None:
    budget = current().budget
    budget.primitives += count
    if budget.primitives > MAX_PRIMITIVES:
        raise refusal(f"the program compiles to more than {MAX_PRIMITIVES:,} primitives; {_VECTORISE}")


def spend_work(count: int, given: int) -> None:
    budget = current().budget
    budget.work, budget.most_given = budget.work + count, max(budget.most_given, given)
    if budget.work > (limit := MAX_WORK[0] + MAX_WORK[1] * budget.most_given):
        raise refusal(f"the program computes more than {limit:,} elements from its arguments; use smaller arrays")


def limit_held(count: int, given: int) -> None:
    if count > (limit := MAX_HELD[0] + MAX_HELD[1] * given):
        raise refusal(f"arrays that depend on the data hold more than {limit:,} elements at once; use smaller ones")


def limit_shape(shape: Iterable[int]) -> None:
    """Call this before allocating. An empty axis counts as 1, since reducing over it brings the others back."""
    if math.prod(max(length, 1) for length in shape) > MAX_ARRAY_SIZE:
        raise refusal(f"an array would have more than {MAX_ARRAY_SIZE:,} elements; use a smaller one")


def limit_length(length: int) -> None:
    if length > MAX_LENGTH:
        raise refusal(f"a loop, list or string would have more than {MAX_LENGTH:,} items; {_VECTORISE}")


def limit_bits(bits: int) -> None:
    if bits > MAX_INTEGER_BITS:
        raise refusal(f"an integer would have more than {MAX_INTEGER_BITS} bits; use a smaller number, or a float")
