"""What `rs.wrap` adds to a step, in CPU microseconds: python benchmarks/wrap.py [--repeats N]

Bare and wrapped runs alternate, and each figure is the median of their differences. The environments do next to no
work, so that their own jitter does not drown the difference, and end an episode every 100 steps. The models have
the networks that `extract` and `label` fit, with untrained weights, which cost the same.
"""

import argparse
import statistics
import time

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv
from pettingzoo import ParallelEnv
from stable_baselines3.common.vec_env import DummyVecEnv

import rewardsmith as rs
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.knowledge.goals import ELLM, GOAL
from rewardsmith.knowledge.preferences import MOTIF, PREF
from rewardsmith.networks.encoders import Part
from rewardsmith.networks.scorers import Architecture
from rewardsmith.preferences import proxy
from rewardsmith.rewards.models import Model, ModelRecord

EPISODE, ENVS = 100, 64
OBSERVATIONS, ACTIONS = spaces.Box(-1, 1, (18,), np.float32), spaces.Discrete(5)
OBS = np.linspace(-1, 1, 18, dtype=np.float32)
SPREAD = TaskSpec(env="spread")

REWARD = """
def reward(distances, velocity, action, task_reward):
    near = -distances[0].min()
    effort = 0.0 if action == 0 else -0.01 * np.linalg.norm(velocity)
    return task_reward + near + effort, {"near": near, "effort": effort}
"""
READS_INFO = """
def reward(next_obs, info):
    return info["height"] - np.abs(next_obs).sum() + (10 if info["success"] else 0)
"""
POTENTIAL = """
def potential(obs, past_obs, past_actions):
    return np.linalg.norm(obs[2:4] - past_obs[0][2:4]) - 0.1 * np.sum(past_actions == 0)
"""


def model(method, recipe, outputs=1, **record):
    shape = {"network": recipe.network, "window": recipe.window, "features": recipe.features, "outputs": outputs}
    architecture = Architecture(observation=(Part(shape=OBS.shape),), action=Part(shape=(), bounds=((0, 4),)), **shape)
    return Model(ModelRecord(method=method, task=SPREAD, architecture=architecture, **record), architecture.build())


REWARDS = {
    "patch": rs.Patch({"collision": -1}, {"team_progress": 1}, {"all_covered": 5}, SPREAD),
    "reward": rs.Program(REWARD, SPREAD),
    "reward that reads info": rs.Program(READS_INFO, SPREAD),
    "potential with history": rs.Program(POTENTIAL, SPREAD),
    "pref": model("pref", PREF),
    "goal": model("goal", GOAL),
    "motif": model("motif", MOTIF),
    "ellm": model("ellm", ELLM, 2, payouts={"a goal": 1.0}),
    "proxy": model("proxy", proxy.RECIPE, proxy.MEMBERS),
}


class Idle(gymnasium.Env):
    observation_space, action_space = OBSERVATIONS, ACTIONS

    def __init__(self, steps=0):
        self.steps = steps

    def reset(self, *, seed=None, options=None):
        return OBS, {"height": 0.0, "success": False}

    def step(self, action):
        self.steps += 1
        return OBS, 0.0, False, self.steps % EPISODE == 0, {"height": 0.5, "success": False}


class IdleTeam(ParallelEnv):
    possible_agents = agents = ("a", "b", "c")

    def observation_space(self, agent):
        return OBSERVATIONS

    def action_space(self, agent):
        return ACTIONS

    def reset(self, seed=None, options=None):
        return dict.fromkeys(self.agents, OBS), dict.fromkeys(self.agents, Idle().reset()[1])

    def step(self, actions):
        return tuple(dict.fromkeys(self.agents, part) for part in Idle().step(0))


class IdleBatch:
    """A batched simulator, whose arrays are made by `array`. With a `reward`, it calls that after each step."""

    def __init__(self, array, reward=None):
        self.reward, self.steps = reward and rs.load(reward).batched(gamma=0.99), 0
        self.obs, self.zeros = array(np.tile(OBS, (ENVS, 1))), array(np.zeros(ENVS, np.float32))
        self.ends = [array(np.arange(ENVS) == step) for step in range(EPISODE)]
        self.info = {"height": self.zeros, "success": self.ends[-1]}

    def reset(self):
        if self.reward:
            self.reward.reset(self.obs, info=self.info)

    def step(self, action):
        self.steps += 1
        outcome = self.obs, self.zeros, self.ends[-1], self.ends[self.steps % EPISODE]
        if self.reward:
            paid = self.reward(action, *outcome, final_obs=self.obs, info=self.info, final_info=self.info)
            jax.block_until_ready(paid.reward)


STAGGERED = [lambda steps=steps: Idle(steps) for steps in range(ENVS)]
BATCH = np.zeros(ENVS, int)
# How to make it, its action, how many environments it holds, and whether it resets itself.
SETUPS = {
    "Gymnasium Env": (Idle, 0, 1, False),
    "PettingZoo, 3 agents": (IdleTeam, dict.fromkeys(IdleTeam.agents, 0), 1, False),
    "VectorEnv, next step": (lambda: SyncVectorEnv(STAGGERED), BATCH, ENVS, True),
    "VectorEnv, same step": (lambda: SyncVectorEnv(STAGGERED, autoreset_mode="SameStep"), BATCH, ENVS, True),
    "SB3 VecEnv": (lambda: DummyVecEnv(STAGGERED), BATCH, ENVS, True),
}
ARRAYS = {"batched, JAX": jnp.asarray, "batched, torch": torch.from_numpy}


def microseconds(env, action, autoresets):
    start = time.process_time()
    for _ in range(EPISODE):
        env.step(action)
    if not autoresets:
        env.reset()
    return 1e6 * (time.process_time() - start) / EPISODE


def overhead(bare, wrapped, action, autoresets, repeats):
    for env in (bare, wrapped):
        env.reset()
        microseconds(env, action, autoresets)  # the first step compiles
    return statistics.median(
        microseconds(wrapped, action, autoresets) - microseconds(bare, action, autoresets) for _ in range(repeats)
    )


def rows(repeats):
    """Each wrapper's name, the environments that it holds, and what it adds with each reward."""
    for name, (make, action, count, autoresets) in SETUPS.items():
        wrapped = (rs.wrap(make(), reward, gamma=0.99) for reward in REWARDS.values())
        yield name, count, [overhead(make(), env, action, autoresets, repeats) for env in wrapped]
    for name, array in ARRAYS.items():
        wrapped = (IdleBatch(array, reward) for reward in REWARDS.values())
        yield name, ENVS, [overhead(IdleBatch(array), env, array(BATCH), True, repeats) for env in wrapped]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=21)
    repeats = parser.parse_args().repeats
    print("| Microseconds added |", " | ".join(REWARDS), "|")
    print("|---" * (1 + len(REWARDS)) + "|")
    for name, count, added in rows(repeats):
        unit = "per step" if count == 1 else f"per environment of {count}"
        print(f"| {name}, {unit} |", " | ".join(f"{one / count:.1f}" for one in added), "|")


if __name__ == "__main__":
    main()
