"""A policy's actions on host environments, from one compiled call for each group of agents."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jax.flatten_util import ravel_pytree

from rewardsmith.core.transition import Tree
from rewardsmith.networks.policy import Agent, Masked, Policy
from rewardsmith.training.teams import TeamAgent, split

Act = Callable[[Tree, np.ndarray | None, Tree], tuple[Tree, np.ndarray]]
"""From the streams' observations, masks and noise to their choices and actions."""


class Actor:
    """For agents that share a policy, which has the shapes of `like`."""

    def __init__(self, agent: Agent, like: Policy) -> None:
        self.agent, self.like = agent, like
        self._noise = jax.jit(agent.head.noise, static_argnums=1)
        # A compiled call costs more for each array that goes in or out, so the policy goes in as one.
        self._pack = jax.jit(lambda policy: ravel_pytree(policy)[0])
        self._act = jax.jit(self._packed_act)

    def noise(self, key: Tree, steps: int, streams: int) -> Tree:
        """The randomness for `steps` steps, with time first."""
        return np.asarray(self._noise(key, (steps, streams)))

    def bind(self, policy: Policy, greedy: bool = False) -> Act:
        """How `policy` acts."""
        packed = self._pack(policy)

        def act(obs: Tree, mask: np.ndarray | None, noise: Tree) -> tuple[Tree, np.ndarray]:
            choice, action = np.asarray(self._act(packed, obs, mask, None if greedy else noise))
            return choice if mask is None else Masked(choice, mask), action

        return act

    def _packed_act(self, packed: Tree, obs: Tree, mask: Tree | None, noise: Tree | None) -> Tree:
        choice = self.agent.choose(ravel_pytree(self.like)[1](packed), obs, noise, mask)
        return jnp.stack([choice, self.agent.head.action(choice).reshape(choice.shape)])


class TeamActor:
    """As `Actor`. Noise and choices are tuples, with each group's on that group's streams alone."""

    def __init__(self, agent: TeamAgent, like: Policy) -> None:
        self.task, self.members = agent.task, list(map(Actor, agent.members, split(like)))

    def noise(self, key: Tree, steps: int, streams: int) -> Tree:
        """As in `Actor`."""
        return tuple(
            member.noise(jax.random.fold_in(key, index), steps, len(group.streams(streams, self.task.agents)))
            for index, (group, member) in enumerate(zip(self.task.groups, self.members, strict=True))
        )

    def bind(self, policy: Policy, greedy: bool = False) -> Act:
        """As in `Actor`. The actions are in the task's joint space."""
        task, acts = (
            self.task,
            [member.bind(own, greedy) for member, own in zip(self.members, split(policy), strict=True)],
        )
        dtype = np.int32 if isinstance(task.action_space, spaces.Discrete) else np.float32
        width = max(group.action_size for group in task.groups)

        def act(obs: Tree, mask: np.ndarray | None, noise: Tree) -> tuple[Tree, np.ndarray]:
            streams, choices = len(jax.tree.leaves(obs)[0]), []
            actions: Any = np.zeros((streams, width), dtype)
            for group, own_act, own_noise in zip(task.groups, acts, noise, strict=True):
                rows, space = group.streams(streams, task.agents), group.action_space
                own_mask = mask[rows, : space.n] if mask is not None and isinstance(space, spaces.Discrete) else None
                choice, action = own_act(row(obs[group.name], rows), own_mask, own_noise)
                actions[rows, : group.action_size] = action.reshape(len(rows), -1)
                choices.append(choice)
            return tuple(choices), actions

        return act


def row(tree: Tree, index: Any) -> Tree:
    """`index` on the first axis of each array."""
    return tree[index] if isinstance(tree, np.ndarray) else jax.tree.map(lambda leaf: leaf[index], tree)
