"""Agents with different spaces, shown to a reward through one pair of spaces.

The observation is a dict with an entry for each group. An agent's own group holds its own observation, and any other
that of the group's first agent that has one. The action is an integer if every group's is, and else a padded vector.
The exported file's `_Team` mirrors this.
"""

import copy
import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
from gymnasium import spaces

from rewardsmith.core.errors import TaskError
from rewardsmith.core.spaces import ARRAY_SPACES, leaves


class Group(NamedTuple):
    """The agents that share both spaces, and so a policy."""

    name: str
    agents: dict[int, Any]  # the name of each, by its index
    observation_space: spaces.Space
    action_space: spaces.Space

    @property
    def action_size(self) -> int:
        """The numbers in one action."""
        return math.prod(self.action_space.shape or ())

    def streams(self, count: int, agents: int) -> np.ndarray:
        """Which of `count` streams are its own, where each environment has `agents` in a row."""
        return np.arange(count).reshape(-1, agents)[:, list(self.agents)].ravel()


class Team:
    """The agents of a PettingZoo environment. With one group, it changes no space, observation or action."""

    def __init__(self, env: Any) -> None:
        self.groups = _groups(env)
        self.mixed = len(self.groups) > 1
        self.group_of = {name: group for group in self.groups for name in group.agents.values()}
        self.observation_space, self.action_space = self.groups[0][2:]
        if self.mixed:
            self.observation_space = spaces.Dict({group.name: group.observation_space for group in self.groups})
            self.action_space = _joint_actions(self.groups)
        self._latest: dict[str, Any] = {}

    def show(self, obs: Mapping[Any, Any], first: bool = False) -> Mapping[Any, Any]:
        """The observation in `observation_space` for each agent of `obs`. `first` says that an episode starts."""
        if not self.mixed:
            return obs
        for group in self.groups:
            if shown := [obs[name] for name in group.agents.values() if name in obs]:
                self._latest[group.name] = copy.deepcopy(shown[0])
            elif first:
                layout = leaves(group.observation_space)
                self._latest[group.name] = jax.tree.map(lambda space: np.zeros(space.shape, space.dtype), layout)
        return {name: self._latest | {group.name: obs[name]} for name, group in self.group_of.items() if name in obs}

    def joint_action(self, name: Any, action: Any) -> Any:
        """The agent's own `action`, in `action_space`."""
        if not self.mixed or isinstance(self.action_space, spaces.Discrete):
            return action
        group, joint = self.group_of[name], np.zeros(self.action_space.shape or (), np.float32)
        if np.size(action) != group.action_size:
            raise TaskError(f"the action {action!r:.80} of {name!r} does not fit the space {group.action_space}")
        joint[: group.action_size] = np.ravel(action)
        return joint

    def own_action(self, name: Any, action: Any) -> Any:
        """The inverse of `joint_action`."""
        if not self.mixed or isinstance(self.action_space, spaces.Discrete):
            return action
        group = self.group_of[name]
        if not isinstance(space := group.action_space, spaces.Box):
            return int(action[0])
        return action[: group.action_size].reshape(space.shape).astype(space.dtype).clip(space.low, space.high)


def _groups(env: Any) -> tuple[Group, ...]:
    groups: list[Group] = []
    for index, name in enumerate(env.possible_agents):
        own = env.observation_space(name), env.action_space(name)
        if same := [group for group in groups if group[2:] == own]:
            same[0].agents[index] = name
        else:
            groups.append(Group(re.sub(r"[_-]?\d+$", "", str(name)), {index: name}, *own))
    if len({group.name for group in groups if group.name.isidentifier()}) < len(groups):
        return tuple(group._replace(name=f"group_{index}") for index, group in enumerate(groups))
    return tuple(groups)


def _joint_actions(groups: tuple[Group, ...]) -> spaces.Space:
    for group in groups:
        if not isinstance(group.action_space, ARRAY_SPACES):
            raise TaskError(f"the action space {group.action_space} is not supported: an action must be one array")
    discrete = [group.action_space for group in groups if isinstance(group.action_space, spaces.Discrete)]
    if len(discrete) < len(groups):
        return spaces.Box(-np.inf, np.inf, (max(group.action_size for group in groups),))
    start = min(int(space.start) for space in discrete)
    return spaces.Discrete(max(int(space.start + space.n) for space in discrete) - start, start=start)
