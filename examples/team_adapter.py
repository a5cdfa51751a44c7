"""A Gymnasium environment whose spaces and reward are tuples, one entry for each agent, as a PettingZoo Parallel one.

Copy this file beside your task.toml, and there set `env = "team_adapter:Team"` and `kwargs = { name = "package:Id" }`.
"""

import gymnasium
from pettingzoo import ParallelEnv


class Team(ParallelEnv):
    """All agents end their episode together."""

    def __init__(self, name, **settings):
        self.env = gymnasium.make(name, disable_env_checker=True, **settings)
        self.metadata = self.env.metadata
        self.possible_agents = [f"agent_{index}" for index in range(len(self.env.action_space))]

    def observation_space(self, agent):
        return self._each(self.env.observation_space)[agent]

    def action_space(self, agent):
        return self._each(self.env.action_space)[agent]

    def reset(self, seed=None, options=None):
        obs, info = self.env.reset(seed=seed, options=options)
        self.agents = list(self.possible_agents)
        return self._each(obs), self._all(info)

    def step(self, actions):
        obs, rewards, terminated, truncated, info = self.env.step(tuple(actions[agent] for agent in self.agents))
        if terminated or truncated:
            self.agents = []
        return self._each(obs), self._each(rewards), self._all(terminated), self._all(truncated), self._all(info)

    def _each(self, values):
        return dict(zip(self.possible_agents, values, strict=True))

    def _all(self, value):
        return dict.fromkeys(self.possible_agents, value)
