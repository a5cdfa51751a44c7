"""Learner settings for Crafter."""

from typing import Any

from rewardsmith.tasks.babyai import presets as babyai

NETWORK = ("one_hot", "convolutions", "shared", "hidden", "normalize_obs")

SYMBOLIC: dict[str, Any] = {
    "steps": 500_000,
    "envs": 32,
    "rollout_steps": 64,
    # Making a world costs as much as fifty steps.
    "reset_pool": 8,
    "epochs": 2,
    "minibatches": 4,
    "learning_rate": 4e-3,
    "gae_lambda": 0.9,
    "entropy": 0.001,
    "one_hot": True,
    "shared": (64,),
    "hidden": (64,),
    "activation": "relu",
    "normalize_obs": True,
    "normalize_reward": False,
    "normalize_advantage": False,
    "reward_scale": 10.0,
    "curve_points": 50,
    "eval_episodes": 16,
    "final_episodes": 128,
}

# The paper's network: that of Mnih et al. (2015), with a layer of their own for actor and critic.
PIXELS: dict[str, Any] = SYMBOLIC | {
    "learning_rate": 5e-4,
    "convolutions": (32, 64, 64),
    "kernels": (8, 4, 3),
    "strides": (4, 2, 1),
    "padding": False,
    "shared": (512,),
    "hidden": (512,),
    "normalize_obs": False,
}

# One convolution that reads each tile by itself.
TILES: dict[str, Any] = {
    "learning_rate": SYMBOLIC["learning_rate"],
    "convolutions": (16,),
    "kernels": (7,),
    "strides": (7,),
    "shared": (64,),
    "hidden": (64,),
    "normalize_obs": True,
}

# Table III of "Improving Sample Efficiency of Reinforcement Learning with Background Knowledge from Large Language
# Models" differs from BabyAI's only in the size of a batch.
PAPER: dict[str, Any] = {name: value for name, value in babyai.PAPER.items() if name not in NETWORK} | {
    "steps": 2_000_000,
    "envs": 16,
    "rollout_steps": 256,
    "reset_pool": 64,
}
