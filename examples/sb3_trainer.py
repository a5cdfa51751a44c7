"""Stock Stable-Baselines3 as a trainer, for a task with Dict observations and a success flag.

rewardsmith train examples/own_trainer/task.toml --out runs/maze \\
    --trainer "python examples/sb3_trainer.py examples/own_trainer/task.toml {reward} {seed} {steps} {out}"
"""

import sys
import tomllib
from pathlib import Path

import gymnasium
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import rewardsmith as rs

GAMMA = 0.99  # give rewardsmith the same, with --set gamma=
ENVS, ROLLOUT_STEPS = 8, 128
EVALUATIONS, EPISODES, FINAL_EPISODES = 4, 8, 32

task = tomllib.loads(Path(sys.argv[1]).read_text(encoding="utf-8-sig"))
reward, seed, steps, out = sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), Path(sys.argv[5])


def make(seed):
    return make_vec_env(lambda: gymnasium.make(task["env"], **task.get("kwargs", {})), ENVS, seed)


def success_rate(episodes):
    """On the task itself, so that no reward can raise its own score."""
    successes = []

    def note(scope, _):
        if scope["done"]:  # Fetch and the hands call the flag `is_success`, and the mazes `success`
            successes.append(scope["info"]["is_success" if "is_success" in scope["info"] else "success"])

    evaluate_policy(model, unshaped, episodes, callback=note)
    return float(np.mean(successes))


# Each environment takes the next seed, so runs are spaced out to share none.
first_seed = 2 * ENVS * seed
env, unshaped = make(first_seed), make(first_seed + ENVS)
if reward != "none":
    env = rs.wrap(env, reward, gamma=GAMMA)
model = PPO("MultiInputPolicy", env, gamma=GAMMA, n_steps=ROLLOUT_STEPS, batch_size=256, seed=first_seed, device="cpu")

with (out / "scores.csv").open("w") as scores:
    print(f"steps,score\n0,{success_rate(EPISODES)}", file=scores)
    for point in range(1, EVALUATIONS + 1):
        if (left := point * steps // EVALUATIONS - model.num_timesteps) > 0:
            model.learn(left, reset_num_timesteps=False)
            episodes = FINAL_EPISODES if model.num_timesteps >= steps else EPISODES
            print(f"{model.num_timesteps},{success_rate(episodes)}", file=scores)
model.save(out / "model")
