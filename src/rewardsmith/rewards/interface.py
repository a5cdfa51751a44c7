"""The one interface that every form of reward has inside rollouts and wrappers."""

import abc
from collections.abc import Mapping
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp

from rewardsmith.core.errors import RewardError, TaskError
from rewardsmith.core.transition import Transition, Tree, View
from rewardsmith.rewards.program import describe_fault

PROGRAM = "the program"
"""The origin of a fault in a reward's own code. Any other origin is one of the task's expressions."""


class Payment(NamedTuple):
    """What a reward makes of one transition."""

    value: Tree  # float32
    components: dict[str, Tree]  # float32 each
    faults: dict[str, Tree]  # int32 by origin: not 0 where CPython would have raised


class RewardFunction(eqx.Module):
    """Two pure functions, written for one agent and mapped over agents by the caller."""

    @property
    def replaces(self) -> bool:
        """Whether `value` is the whole training reward, rather than an extra on top of the task's."""
        return False

    @property
    def info_keys(self) -> frozenset[str] | None:
        """None if `info` is never read. Otherwise the keys that the code spells out, seen in the environment or not."""
        return None

    def init(self, first: View) -> Tree:
        """The state at the start of an episode."""
        return ()

    @abc.abstractmethod
    def step(self, state: Tree, transition: Transition) -> tuple[Tree, Payment]:
        """The next state, and the payment for `transition`."""

    def advance(self, state: Tree, transition: Transition) -> tuple[Tree, Payment]:
        """`step` for a stream of episodes: the state starts afresh with each, so history never crosses."""
        starts = transition.before.step == 0
        state = jax.tree.map(lambda new, old: jnp.where(starts, new, old), self.init(transition.before), state)
        return self.step(state, transition)

    def total(self, task_reward: Tree, value: Tree, scale: float = 1.0) -> Tree:
        """The training reward, with its difference from the task's multiplied by `scale`."""
        return scale * value + ((1 - scale) * task_reward if self.replaces else task_reward)

    def pay(self, states: Tree, transitions: Transition) -> tuple[Tree, Payment]:
        """`advance` over transitions [time, stream], from one state for each stream."""
        streams = jax.vmap(lambda state, transition: self.advance(state, transition))
        if jax.tree.leaves(states):
            return jax.lax.scan(streams, states, transitions)
        return states, jax.vmap(streams)(states, transitions)[1]

    def first_states(self, transitions: Transition) -> Tree:
        """The states for `pay`, where each stream of `transitions` [time, stream] starts with an episode."""
        return jax.vmap(lambda view: self.init(view))(jax.tree.map(lambda leaf: leaf[0], transitions.before))


def raise_for(faults: Mapping[str, Tree]) -> None:
    """Stop if there is a fault, and blame whichever of task and reward it is in. Codes are scalars."""
    # A broken signal may break the program that takes it, so the task's faults come first.
    for origin in sorted(faults, key=lambda origin: origin == PROGRAM):
        if code := int(faults[origin]):
            if origin == PROGRAM:
                raise RewardError(describe_fault(code))
            raise TaskError(f"the task's {origin} failed: {describe_fault(code).removeprefix('line 1: ')}")
