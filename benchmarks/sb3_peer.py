"""Our learner and Stable-Baselines3's, with the same settings, each in this process with one thread.

The clock covers building the environments, compiling and training. Both are then scored on the same number of
episodes; ours is inside its clock.
"""

import os

from rewardsmith.training import workers

os.environ.update(workers.ENVIRONMENT)
workers.configure_jax()

import tempfile
import time
from pathlib import Path

from peers.sb3_ppo import ACTIVATIONS, ppo_arguments
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.vec_env import VecNormalize

from rewardsmith.reporting.statistics import describe, difference
from rewardsmith.training.jobs import Job, train

COLUMNS = ["Ours, steps/s", "SB3, steps/s", "Ratio", "Our score", "SB3's score", "Difference"]


def ours(setup, reward, seed: int) -> tuple[float, float]:
    """The seconds and the score."""
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        job = Job(setup.task, setup.settings, reward, seed, setup.budget.steps, Path(folder))
        train([job], lambda steps: None)
        return time.perf_counter() - began, job.stored().final["score"]


def theirs(setup, make_envs, score, seed: int) -> tuple[float, float]:
    """The same for SB3. `make_envs(seed)` gives its VecEnv, and `score(model, env)` judges the result."""
    settings, began = setup.settings, time.perf_counter()
    env = make_envs(seed)
    if settings.normalize_obs:
        env = VecNormalize(env, norm_reward=settings.normalize_reward, gamma=settings.gamma)
    shared = {
        "learning_rate": lambda remaining: settings.learning_rate * (max(remaining, 0) if settings.anneal else 1),
        "gamma": settings.gamma,
        "policy_kwargs": {"net_arch": list(settings.hidden), "activation_fn": ACTIVATIONS[settings.activation]},
        "seed": seed,
        "device": "cpu",
    }
    if settings.algo == "ppo":
        model = PPO("MlpPolicy", env, **ppo_arguments(settings), **shared)
    else:
        model = SAC(
            "MlpPolicy",
            env,
            buffer_size=settings.buffer_size,
            learning_starts=settings.learning_starts,
            batch_size=settings.replay_batch,
            tau=settings.tau,
            train_freq=settings.rollout_steps,
            gradient_steps=round(settings.updates_per_step * settings.batch),
            ent_coef=f"auto_{settings.temperature}",
            **shared,
        )
    model.learn(setup.budget.steps)
    seconds = time.perf_counter() - began
    env.training = False
    return seconds, score(model, env)


def cells(setup, our_runs, their_runs) -> list[str]:
    """A table's cells, for `COLUMNS`."""
    (our_seconds, our_scores), (their_seconds, their_scores) = (
        zip(*our_runs, strict=True),
        zip(*their_runs, strict=True),
    )
    speeds = [setup.budget.steps * len(seconds) / sum(seconds) for seconds in (our_seconds, their_seconds)]
    scores = describe(our_scores), describe(their_scores), str(difference(our_scores, their_scores))
    return [*(f"{speed:,.0f}" for speed in speeds), f"{speeds[0] / speeds[1]:.1f}x", *scores]


def show(*row: str) -> None:
    print("|", " | ".join(row), "|", flush=True)
