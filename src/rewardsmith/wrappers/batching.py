"""Telling a batched simulator from one environment. Each resets in its own way, which a wrapper cannot guess."""

from typing import Any, NoReturn

import gymnasium
import numpy as np

from rewardsmith.core.errors import TaskError

USE_BATCHED = "use rs.load(REWARD).batched(gamma=...), and call that after each step"


def refuse_batches(evidence: str) -> NoReturn:
    """Stop, and name the call that does take batches."""
    raise TaskError(f"wrap cannot follow the episodes of this batched environment ({evidence}): {USE_BATCHED}")


def is_tensor(value: Any) -> bool:
    """Whether `value` is an array of some library other than NumPy."""
    return hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray | np.generic)


def refuse_if_batched(env: gymnasium.Env) -> None:
    """Isaac Lab's and ManiSkill's environments are a `gymnasium.Env`, however many they hold."""
    if not env.has_wrapper_attr("num_envs"):
        return
    count = env.get_wrapper_attr("num_envs")
    # A batch of one is fine under a wrapper that takes the batch axis away, as ManiSkill's CPUGymWrapper does.
    single = getattr(env.unwrapped, "single_action_space", env.action_space)
    if count != 1 or single.shape != env.action_space.shape:
        refuse_batches(f"it is a gymnasium.Env with num_envs = {count}")


def refuse_batch_of_rewards(reward: Any) -> None:
    """The last sign of a batch, where the spaces hold the batch axis too."""
    if (is_tensor(reward) and reward.ndim) or (isinstance(reward, np.ndarray) and reward.size > 1):
        refuse_batches(f"it gave rewards of shape {tuple(reward.shape)}")
