"""Environments, and a way to play them, that need no rewardsmith. As a script it plays exported files."""

import importlib.util
import json
import pickle
import sys

import gymnasium
import numpy as np
from gymnasium import spaces


class Awkward(gymnasium.Env):
    """Reuses its arrays, shows small integers and text, and fills `info` on some steps only."""

    observation_space = spaces.Dict(
        cells=spaces.Box(0, 9, (2,), np.uint8), place=spaces.Box(-9, 9, (2,), np.float64), mission=spaces.Text(9)
    )

    def __init__(self, continuous=False):
        self.action_space = spaces.Box(-1, 1, (2,)) if continuous else spaces.Discrete(3)
        self.obs = {"cells": np.zeros(2, np.uint8), "place": np.zeros(2), "mission": "go"}
        self.force = np.zeros(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._draw(), {}

    def step(self, action):
        self.steps += 1
        self.force[:] = self.np_random.normal(size=2)
        info = {"force": self.force, "note": "text"} | ({"bonus": self.steps / 2} if self.steps % 3 == 0 else {})
        return self._draw(), 0.1 * self.steps, bool(self.np_random.random() < 0.1), self.steps >= 8, info

    def _draw(self):
        self.obs["cells"][:] = self.np_random.integers(10, size=2)
        self.obs["place"][:] = self.np_random.uniform(-1, 1, 2)
        return self.obs


def make(name):
    if name == "awkward":
        return Awkward()
    if name == "continuous":
        return Awkward(continuous=True)
    if name == "autoreset":
        return gymnasium.wrappers.Autoreset(Awkward())
    if name == "view":
        image = spaces.Box(0, 9, (7, 7, 3), np.uint8, seed=0)
        env = gymnasium.wrappers.TransformObservation(
            Awkward(), lambda obs: {"image": image.sample(), "mission": "go"}, spaces.Dict(image=image)
        )
        return gymnasium.wrappers.TransformAction(env, int, spaces.Discrete(7))
    if name == "relay":
        return _relay()
    return gymnasium.make(name, max_episode_steps=25)


def _relay():
    from pettingzoo import ParallelEnv

    class Relay(ParallelEnv):
        """One agent terminates at time 2, one joins at 1, and the rest are truncated at 4."""

        metadata, possible_agents, actions = {}, ["early", "steady", "late"], spaces.Discrete(3)

        def observation_space(self, agent):
            return spaces.Box(0, 9, (1,))

        def action_space(self, agent):
            return self.actions

        def reset(self, seed=None, options=None):
            self.time, self.agents = 0, ["early", "steady"]
            return self._each(np.zeros(1, np.float32)), self._each({})

        def step(self, actions):
            self.time += 1
            self.agents = [*self.agents, *["late"] * (self.time == 1)]
            terminated = {name: name == "early" and self.time == 2 for name in self.agents}
            obs, truncated = self._each(np.full(1, self.time, np.float32)), self._each(self.time == 4)
            outcome = obs, self._each(0.1), terminated, truncated, self._each({"time": self.time})
            self.agents = [name for name in self.agents if not (terminated[name] or truncated[name])]
            return outcome

        def _each(self, value):
            return dict.fromkeys(self.agents, value)

    return Relay()


def play(env, name, steps=60):
    """The reward, the task's reward and the components of each step."""
    env.reset(seed=0)
    if name == "relay":
        outcomes = [env.step(dict.fromkeys(env.agents, time % 3)) for time in range(4)]
        paid = [(rewards[agent], infos[agent]) for _, rewards, _, _, infos in outcomes for agent in sorted(rewards)]
    else:
        env.action_space.seed(0)
        paid = []
        for step in range(steps):
            _, reward, terminated, truncated, info = env.step(env.action_space.sample())
            paid.append((reward, info))
            if (terminated or truncated) and name != "autoreset":
                env.reset()
            if step == 3 and name == "awkward":
                env = pickle.loads(pickle.dumps(env))  # noqa: S301
    return [[reward, info["task_reward"], info["reward_components"]] for reward, info in paid]


def main(cases):
    results = {"importable": [name for name in ("rewardsmith", "jax", "pettingzoo") if importlib.util.find_spec(name)]}
    for module, (name, options) in cases.items():
        try:
            results[module] = play(importlib.import_module(module).Rewarded(make(name), **options), name)
        except Exception as error:
            results[module] = f"{type(error).__name__}: {error}"
    print(json.dumps(results))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
