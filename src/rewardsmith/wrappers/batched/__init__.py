"""A reward on batches of JAX arrays or torch tensors, for simulators such as Brax, Isaac Lab and ManiSkill."""

from rewardsmith.wrappers.batched.reward import BatchedReward, Paid
from rewardsmith.wrappers.batched.stepping import State

__all__ = ["BatchedReward", "Paid", "State"]
