"""Our PPO and SAC beside Stable-Baselines3's on a robot task, with the simulator's dense reward. See sb3_peer.py.

SB3 runs twice: on its own DummyVecEnv, and on the batch of environments that we step, through an adapter.
The score is the mean of that reward over a step, which tells learners apart sooner than the task's own.
"""

import argparse
from functools import partial

import sb3_peer  # first, because it sets the thread counts

# isort: split
import gymnasium
import jax
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from rewardsmith.api.configuring import configure
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.rewards.programs import Program
from rewardsmith.tasks.robots.robot import DENSE
from rewardsmith.training.evaluation import tally
from rewardsmith.training.host_envs import make_envs


class Dense(gymnasium.Wrapper):
    def step(self, action):
        obs, _, terminated, truncated, info = self.env.step(action)
        return obs, info[DENSE], terminated, truncated, info


class Batched(VecEnv):
    def __init__(self, setup, seed):
        self.pool = setup.task.engine.pool([1000 * seed + index for index in range(setup.settings.envs)])
        self.rows = np.arange(setup.settings.envs, dtype=np.int32)
        super().__init__(len(self.rows), setup.task.observation_space, setup.task.action_space)

    def reset(self):
        return self.pool.reset(self.rows)[0]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        obs, _, terminated, truncated, info = self.pool.step(self.actions, self.rows)
        infos, ended = [{} for _ in self.rows], self.rows[terminated | truncated]
        for row in ended:
            infos[row] = {"terminal_observation": obs[row].copy(), "TimeLimit.truncated": not terminated[row]}
        if ended.size:
            obs[ended] = self.pool.reset(ended)[0]
        return obs, info[DENSE], terminated | truncated, infos

    def get_attr(self, name, indices=None):
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = lambda self, *arguments, **options: None


def one_by_one(setup, seed):
    return DummyVecEnv([lambda: Dense(setup.task.engine.make())] * setup.settings.envs)


def score(setup, model, env) -> float:
    task, envs = setup.task, make_envs(setup.task, setup.settings.final_episodes)
    envs.reset(list(range(10**6, 10**6 + setup.settings.final_episodes)), task.info_keys)
    steps = []
    while envs.present.any():
        action, _ = model.predict(env.normalize_obs(envs.view.obs), deterministic=True)
        steps.append(envs.step(action, restart=False))
    total = tally(task, None, *jax.tree.map(lambda *leaves: np.array(leaves), *steps))
    return float(total.result(task).measures["score"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--algo", default="ppo")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    task = TaskSpec(env=arguments.task, score={"value": f"info[{DENSE!r}]", "over": "mean"})
    setup = configure(task, {"curve_points": 1}, algo=arguments.algo, steps=arguments.steps, seeds=arguments.seeds)
    dense = Program(f"def reward(info):\n    return info[{DENSE!r}]")
    ours = [sb3_peer.ours(setup, dense, seed) for seed in setup.seeds]
    sb3_peer.show("Task", "Learner", "SB3's environments", *sb3_peer.COLUMNS)
    # SAC spends next to nothing on its environments, so it meets only the faster form.
    forms = {"batched": Batched} | ({"DummyVecEnv": one_by_one} if arguments.algo == "ppo" else {})
    for name, envs in forms.items():
        theirs = [sb3_peer.theirs(setup, partial(envs, setup), partial(score, setup), seed) for seed in setup.seeds]
        sb3_peer.show(arguments.task, arguments.algo.upper(), name, *sb3_peer.cells(setup, ours, theirs))


if __name__ == "__main__":
    main()
