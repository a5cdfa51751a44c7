"""Gymnasium and PettingZoo environments behind one interface, with a list entry for each agent."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np

from rewardsmith.core.attributes import with_attributes
from rewardsmith.core.errors import RewardsmithError, TaskError
from rewardsmith.tasks.masks import allowed
from rewardsmith.tasks.teams import Group, Team

Outcome = tuple[Any, float, bool, bool, dict[str, Any]]
"""Observation, reward, terminated, truncated and info, as Gymnasium's `step` gives them."""


@contextmanager
def blamed(doing: str) -> Iterator[None]:
    """Report whatever the user's environment raises as the environment's fault."""
    try:
        yield
    except RewardsmithError:
        raise
    except Exception as error:
        raise TaskError(f"the environment failed {doing}: {type(error).__name__}: {error}") from error


class GymnasiumAdapter:
    """One agent. `attributes` are the keys of those to copy into `info`."""

    agents = 1
    groups: tuple[Group, ...] = ()

    def __init__(self, env: gymnasium.Env, attributes: Sequence[str] = ()) -> None:
        self.env, self.attributes = env, attributes
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.own_action_spaces = [self.action_space]

    def reset(self, seed: int | None) -> list[Outcome | None]:
        """Start an episode."""
        obs, info = self.env.reset(seed=seed)
        return [(obs, 0.0, False, False, with_attributes(info, self.env, self.attributes))]

    def step(self, actions: list[Any]) -> list[Outcome | None]:
        """Take the agent's action."""
        outcome: Any = self.env.step(actions[0])
        if self.attributes:
            outcome = (*outcome[:4], with_attributes(outcome[4], self.env, self.attributes))
        return [outcome]

    def allowed(self, agent: int, outcome: Outcome) -> np.ndarray | None:
        """The agent's action mask, if `outcome` has one."""
        return allowed(self.action_space, outcome[0], outcome[4])

    def joint_action(self, agent: int, action: Any) -> Any:
        """What `step` takes for an action in the agent's own space."""
        return action


class PettingZooAdapter:
    """The possible agents in order, with None for those that are not in the episode. Its spaces are its `Team`'s."""

    def __init__(self, env: Any, attributes: Sequence[str] = ()) -> None:
        self.env, self.attributes, self.team = env, attributes, Team(env)
        self.names = list(env.possible_agents)
        self.agents = len(self.names)
        self.groups = self.team.groups if self.team.mixed else ()
        self.observation_space, self.action_space = self.team.observation_space, self.team.action_space
        self.own_action_spaces = [self.team.group_of[name].action_space for name in self.names]

    def reset(self, seed: int | None) -> list[Outcome | None]:
        """Start an episode."""
        obs, infos = self.env.reset(seed=seed)
        obs, infos = self.team.show(obs, first=True), self._extended(infos)
        return [
            (obs[name], 0.0, False, False, infos.get(name, {})) if name in self.env.agents else None
            for name in self.names
        ]

    def step(self, actions: list[Any]) -> list[Outcome | None]:
        """Take the actions of the agents that are in the episode."""
        present = {
            name: self.team.own_action(name, action)
            for name, action in zip(self.names, actions, strict=True)
            if name in self.env.agents
        }
        obs, rewards, terminated, truncated, infos = self.env.step(present)
        obs, infos = self.team.show(obs), self._extended(infos)
        return [
            (obs[name], rewards.get(name, 0.0), terminated.get(name), truncated.get(name), infos.get(name, {}))
            if name in present or name in self.env.agents
            else None
            for name in self.names
        ]

    def allowed(self, agent: int, outcome: Outcome) -> np.ndarray | None:
        """As in `GymnasiumAdapter`."""
        group = self.team.group_of[self.names[agent]]
        return allowed(group.action_space, outcome[0][group.name] if self.groups else outcome[0], outcome[4])

    def joint_action(self, agent: int, action: Any) -> Any:
        """As in `GymnasiumAdapter`."""
        return self.team.joint_action(self.names[agent], action)

    def _extended(self, infos: dict[Any, Any]) -> dict[Any, Any]:
        if not self.attributes:
            return infos
        copies = with_attributes({}, self.env, self.attributes)
        return {name: {**infos.get(name, {}), **copies} for name in self.names}


Adapter = GymnasiumAdapter | PettingZooAdapter


def is_parallel(env: Any) -> bool:
    """Whether `env` has PettingZoo's Parallel interface, told without importing PettingZoo."""
    return hasattr(env, "possible_agents") and not hasattr(env, "agent_iter")


def adapt(env: Any, attributes: Sequence[str] = ()) -> Adapter:
    """The adapter for `env`."""
    if isinstance(env, gymnasium.Env):
        return GymnasiumAdapter(env, attributes)
    if is_parallel(env):
        return PettingZooAdapter(env, attributes)
    raise TaskError(
        f"expected one Gymnasium environment or a PettingZoo Parallel one, but got {type(env).__name__}. "
        "For PettingZoo, name `parallel_env` rather than `env`"
    )
