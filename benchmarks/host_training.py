"""Our PPO beside Stable-Baselines3's on Gymnasium environments, scored with sampled actions. See sb3_peer.py."""

import argparse
from functools import partial

import sb3_peer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from rewardsmith.api.configuring import configure

SETTINGS = {
    "our defaults": {},
    "SB3's defaults, 8 environments": {
        **{"envs": 8, "rollout_steps": 2048, "epochs": 10, "minibatches": 256, "learning_rate": 3e-4},
        **{"anneal": False, "entropy": 0, "normalize_obs": False, "normalize_reward": False},
    },
}
CASES = [("CartPole-v1", "our defaults"), ("Pendulum-v1", "our defaults"), ("Acrobot-v1", "our defaults")]
CASES += [("CartPole-v1", "SB3's defaults, 8 environments")]


def score(model, env) -> float:
    return evaluate_policy(model, env, 32, deterministic=False)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=196_608)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    sb3_peer.show("Environment", "Settings", *sb3_peer.COLUMNS)
    for name, preset in CASES:
        setup = configure(name, SETTINGS[preset] | {"curve_points": 1}, steps=arguments.steps, seeds=arguments.seeds)
        envs = partial(make_vec_env, name, setup.settings.envs)
        runs = [(sb3_peer.ours(setup, None, seed), sb3_peer.theirs(setup, envs, score, seed)) for seed in setup.seeds]
        sb3_peer.show(name, preset, *sb3_peer.cells(setup, *zip(*runs, strict=True)))


if __name__ == "__main__":
    main()
