"""ManiSkill 3's PickCube on the CPU, as a task. It needs `pip install mani-skill` and a Vulkan driver.

rewardsmith train maniskill_pick_cube:make --steps 5000 --seeds 1 --out runs/maniskill
"""

import gymnasium
import mani_skill.envs  # noqa: F401  (registers the environments)
from mani_skill.utils.wrappers.gymnasium import CPUGymWrapper


def make(render_mode=None, reward_mode="normalized_dense"):
    """One environment, with NumPy arrays in place of torch tensors and no batch axis."""
    env = gymnasium.make(
        "PickCube-v1",
        obs_mode="state",
        reward_mode=reward_mode,
        render_mode=render_mode,
        sim_backend="cpu",
        render_backend="cpu",
    )
    return CPUGymWrapper(env)
