"""Looks over a program's equations before XLA gets them: refuses what would be too costly, and cuts long chains.

XLA fuses a chain of cheap operations into each of its users. That takes time quadratic in the chain's length, and
exponential where the chain moves elements about, as a stencil does. It fuses across `optimization_barrier`, but not
across a loop.
"""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal, jaxprs_in_params

from rewardsmith.rewards.program.state import current, limit_held, spend_primitives, spend_work

_LONGEST_CHAIN = 128
_ELEMENTS_PER_PRIMITIVE = 8
_MOVES = dict.fromkeys(("concatenate", "dynamic_slice", "gather", "pad", "rev", "scatter", "slice", "transpose"), 16)
"""How many links of a chain these count as."""
_KERNELS = {
    **dict.fromkeys(("div", "rem"), 4),
    **dict.fromkeys(("reduce_and", "reduce_max", "reduce_min", "reduce_or", "reduce_prod", "reduce_sum"), 4),
    **dict.fromkeys(("argmax", "argmin", "cumprod", "cumsum", "dot_general", "gather", "sort"), 12),
    "scatter": 100,
}
"""How many primitives these count as, since XLA compiles each apart from its neighbours."""


def staged(evaluate: Callable[[], Any]) -> Any:
    """What `evaluate` gives: arrays in tuples and dicts. It closes over its inputs, which are JAX arrays."""
    outline = None

    def leaves() -> list[Any]:
        nonlocal outline
        found: list[Any] = []
        outline = _map_arrays(lambda leaf: found.append(leaf) or leaf, evaluate())  # type: ignore[func-returns-value]
        return found

    closed = jax.make_jaxpr(leaves)()
    _charge(closed)
    results = iter(_replay(closed))
    return _map_arrays(lambda _: jnp.asarray(next(results)), outline)


def _map_arrays(function: Callable[[Any], Any], tree: Any) -> Any:
    """Unlike `jax.tree.map`, this keeps the order of a dict."""
    if isinstance(tree, dict):
        return {key: _map_arrays(function, value) for key, value in tree.items()}
    if isinstance(tree, tuple):
        return tuple(_map_arrays(function, item) for item in tree)
    return function(tree) if isinstance(tree, jax.Array) else tree


def _variables(atoms: Any) -> list[Any]:
    return [atom for atom in atoms if not isinstance(atom, Literal)]


def _charge(closed: ClosedJaxpr) -> None:
    """Count the arrays that depend on the data, since each is made again for every transition of a batch."""
    jaxpr = closed.jaxpr
    spend_primitives(sum(_size(equation)[0] for equation in jaxpr.eqns))
    inputs = zip(jaxpr.constvars, closed.consts, strict=True)
    sizes = {variable: value.size for variable, value in inputs if isinstance(value, jax.Array)}
    uses = Counter(_variables([*jaxpr.outvars, *(atom for equation in jaxpr.eqns for atom in equation.invars)]))
    held = most = given = sum(sizes.values())
    work = 0
    for equation in jaxpr.eqns:
        made = {variable: variable.aval.size for variable in equation.outvars}
        if sources := [variable for variable in _variables(equation.invars) if variable in sizes]:
            sizes |= made
            held, work = held + sum(made.values()), work + sum(made.values())
            most = max(most, held)
            uses.subtract(sources)
            held -= sum(sizes[variable] for variable in {*sources, *made} if not uses[variable])
        elif _size(equation)[0] >= _KERNELS["sort"]:
            # XLA works out what depends only on constants as it compiles, with a slow interpreter.
            spend_primitives(sum(made.values()) // _ELEMENTS_PER_PRIMITIVE)
    limit_held(most, given)
    spend_work(work, given)


def _size(equation: JaxprEqn) -> tuple[int, int]:
    """The number of primitives in an equation, and the length of the longest chain through it."""
    inner = [_sizes_within(jaxpr) for jaxpr in jaxprs_in_params(equation.params)] if equation.params else []
    own = _MOVES.get(equation.primitive.name, 1)
    if not inner:
        return _KERNELS.get(equation.primitive.name, 1), own
    return sum(count for count, _ in inner), own - 1 + max(length for _, length in inner)


@lru_cache(maxsize=1024)
def _sizes_within(jaxpr: Jaxpr) -> tuple[int, int]:
    total, chains = 0, dict[Any, int]()
    for equation in jaxpr.eqns:
        count, length = _size(equation)
        total += count
        chains |= dict.fromkeys(equation.outvars, length + _longest_chain(equation, chains))
    return total, max(chains.values(), default=0)


def _longest_chain(equation: JaxprEqn, chains: dict[Any, int]) -> int:
    return max((chains.get(variable, 0) for variable in _variables(equation.invars)), default=0)


def _replay(closed: ClosedJaxpr) -> list[Any]:
    jaxpr, earlier = closed.jaxpr, current().budget.chains
    values = dict(zip(jaxpr.constvars, closed.consts, strict=True))
    chains = {variable: earlier[id(value)][0] for variable, value in values.items() if id(value) in earlier}

    def read(atom: Any) -> Any:
        return atom.val if isinstance(atom, Literal) else values[atom]

    for equation in jaxpr.eqns:
        primitive = equation.primitive
        results = primitive.bind(*map(read, equation.invars), **primitive.get_bind_params(equation.params))
        length = _size(equation)[1] + _longest_chain(equation, chains)
        for variable, value in zip(equation.outvars, results if primitive.multiple_results else [results], strict=True):
            too_long = length > _LONGEST_CHAIN and isinstance(value, jax.core.Tracer)
            values[variable], chains[variable] = (_cut(value), 0) if too_long else (value, length)
    for variable in _variables(jaxpr.outvars):
        # Holding the value keeps its id from being reused.
        earlier[id(values[variable])] = (chains.get(variable, 0), values[variable])
    return [read(atom) for atom in jaxpr.outvars]


@jax.jit
def _cut(value: Any) -> Any:
    """`value`, from a loop that swaps it out and back. XLA would unroll a loop of one round."""
    return jax.lax.scan(lambda pair, _: (pair[::-1], None), (value, jnp.zeros_like(value)), length=2)[0][0]
