"""One step of a reward on a batch of environments that reset themselves, in pure JAX."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from rewardsmith.core.errors import TaskError
from rewardsmith.core.transition import Entry, Transition, Tree, View
from rewardsmith.rewards.interface import Payment, RewardFunction
from rewardsmith.rewards.shaping import ends
from rewardsmith.wrappers.terms import Terms


class State(NamedTuple):
    """Every leaf has a row for each environment."""

    view: View  # what the next action answers
    memory: Tree  # the reward's own state, such as its history


class Outcome(NamedTuple):
    """What a simulator gives for one step."""

    action: Tree
    obs: Tree  # after any reset
    info: dict[str, Entry]
    task_reward: Tree
    terminated: Tree
    truncated: Tree
    final_obs: Tree | None  # before any reset, or None if it is lost
    final_info: dict[str, Entry] | None


class Result(NamedTuple):
    """What a step comes to."""

    reward: Tree  # the training reward: NaN where it is in trouble
    payment: Payment
    lost: dict[str, Tree]  # by the name of an argument that the reward needs and that is None: the rows that need it
    trouble: Tree  # whether any row is in trouble


def start(terms: Terms, view: View, action: Tree) -> State:
    """The state at `view`, the first of every episode."""
    function, entry = _bind(terms, view.obs, action)
    return State(view, jax.vmap(lambda first: function.init(first))(_seen(view, entry)))


def restart(state: State, rows: Tree, obs: Tree, info: dict[str, Entry]) -> State:
    """`state`, with new episodes in `rows`. A reward's memory starts afresh by itself at step 0."""
    old = state.view
    _check_like(obs, old.obs, "obs")
    view = View(_select(rows, obs, old.obs), _merge(rows, info, old.info), jnp.where(rows, 0, old.step), old.agent)
    return State(view, state.memory)


def advance(terms: Terms, state: State, outcome: Outcome) -> tuple[State, Result]:
    """The next state, and what `outcome` earns."""
    before, ended = state.view, outcome.terminated | outcome.truncated
    _check_like(outcome.obs, before.obs, "obs")
    function, entry = _bind(terms, before.obs, outcome.action)
    shown = View(
        outcome.obs, _merge(np.ones(len(ended), bool), outcome.info, before.info), before.step + 1, before.agent
    )
    after = shown
    if outcome.final_obs is not None:
        _check_like(outcome.final_obs, before.obs, "final_obs")
        after = after._replace(obs=_select(ended, outcome.final_obs, shown.obs))
    if outcome.final_info is not None:
        after = after._replace(info=_merge(ended, outcome.final_info, shown.info))
    flags = outcome.task_reward, outcome.terminated, outcome.truncated
    transition = Transition(_seen(before, entry), outcome.action, _seen(after, entry), *flags)
    memory, payments = function.pay(state.memory, jax.tree.map(lambda leaf: leaf[None], transition))
    payment = jax.tree.map(lambda leaf: leaf[0], payments)

    lost = {}
    # A potential is 0 after an ending, whatever the last view was.
    is_potential = terms.reward.kind == "potential"
    if terms.bootstraps or not is_potential:
        needing = ended & ~ends(transition, terms.bootstraps) if is_potential else ended
        for part, final in (("obs", outcome.final_obs), ("info", outcome.final_info)):
            if final is None and _reads(function, memory, transition, part):
                lost[f"final_{part}"] = needing
    reward = function.total(outcome.task_reward, payment.value, terms.scale)
    bad = ~jnp.isfinite(reward)
    for marks in (*payment.faults.values(), *lost.values()):
        bad |= marks != 0
    following = State(shown._replace(step=jnp.where(ended, 0, shown.step)), memory)
    return following, Result(jnp.where(bad, jnp.nan, reward), payment, lost, bad.any())


def _bind(terms: Terms, obs: Tree, action: Tree) -> tuple[RewardFunction, str | None]:
    if isinstance(action, dict | tuple):
        raise TaskError("a reward takes the actions as one array")
    discrete = not jnp.issubdtype(action.dtype, jnp.floating)
    action_space = spaces.MultiDiscrete(np.ones(action.shape[1:], int)) if discrete else _space(action)
    return terms.bind(_space(obs), action_space, from_arrays=True)


def _space(rows: Tree) -> spaces.Space:
    if isinstance(rows, dict):
        return spaces.Dict({key: _space(part) for key, part in rows.items()})
    return spaces.Tuple(map(_space, rows)) if isinstance(rows, tuple) else spaces.Box(0, 1, rows.shape[1:])


def _seen(view: View, entry: str | None) -> View:
    return view if entry is None else view._replace(obs=view.obs[entry])


def _check_like(obs: Tree, first: Tree, name: str) -> None:
    found, expected = (jax.tree.map(jnp.shape, tree) for tree in (obs, first))
    if found != expected:
        raise TaskError(f"{name} has the shape {found}, but the first observations had {expected}")


def _select(rows: Tree, chosen: Tree, other: Tree) -> Tree:
    return jax.tree.map(lambda a, b: jnp.where(rows.reshape(-1, *[1] * (a.ndim - 1)), a, b), chosen, other)


def _merge(rows: Tree, chosen: dict[str, Entry], other: dict[str, Entry]) -> dict[str, Entry]:
    """`_select`, where a key that one side lacks is marked as missing there."""
    merged = {}
    for key, entry in (other | chosen).items():
        missing = jax.tree.map(jnp.zeros_like, entry)
        if key in other and other[key].value.shape != entry.value.shape:
            raise TaskError(f"info[{key!r}] changed its shape from {other[key].value.shape} to {entry.value.shape}")
        merged[key] = _select(rows, chosen.get(key, missing), other.get(key, missing))
    return merged


def _reads(function: RewardFunction, memory: Tree, transition: Transition, part: str) -> bool:
    """Whether the payment may depend on `part` of the view after the step."""
    if part == "info":
        # A lost `info` may have had keys that no other step has, so the trace cannot tell.
        return function.info_keys is not None
    memory, one = jax.tree.map(lambda leaf: leaf[0], (memory, transition))
    traced = jax.make_jaxpr(lambda obs: function.step(memory, one._replace(after=one.after._replace(obs=obs)))[1])
    jaxpr = traced(one.after.obs).jaxpr
    used = {id(variable) for equation in jaxpr.eqns for variable in equation.invars} | set(map(id, jaxpr.outvars))
    return any(id(variable) in used for variable in jaxpr.invars)
