"""A reward on torch tensors, on stand-ins for ManiSkill and Isaac Lab. Run: python examples/torch_simulators.py

Both reset finished environments inside `step`. They differ in whether they keep the last observation.
"""

from pathlib import Path

import torch

import rewardsmith as rs

ENVIRONMENTS, LIMIT, STEPS = 256, 20, 100


class Simulator:
    """A point must reach the origin. `final_key` is where `info` has the observations from before a reset."""

    def __init__(self, final_key):
        self.final_key = final_key

    def reset(self):
        torch.manual_seed(0)
        self.obs, self.steps = 2 * torch.rand(ENVIRONMENTS, 2) - 1, torch.zeros(ENVIRONMENTS)
        return self.obs, {}

    def step(self, action):
        self.obs += 0.05 * action
        self.steps += 1
        terminated, truncated = self.obs.norm(dim=1) < 0.1, self.steps >= LIMIT
        ended = terminated | truncated
        info = {self.final_key: self.obs.clone()} if self.final_key and ended.any() else {}
        self.obs[ended], self.steps[ended] = 2 * torch.rand(int(ended.sum()), 2) - 1, 0
        return self.obs, terminated.float(), terminated, truncated, info


def shaping_at_the_limit(env, reward):
    obs, _ = env.reset()
    reward.reset(obs)
    shaping = []
    for _ in range(STEPS):
        action = -obs / obs.norm(dim=1, keepdim=True)  # your policy
        obs, own, terminated, truncated, info = env.step(action)
        paid = reward(action, obs, own, terminated, truncated, final_obs=info.get(env.final_key))
        shaping.append((paid.reward - own)[truncated & ~terminated])
    return torch.cat(shaping).mean()


loaded = rs.load(Path(__file__).parent / "rewards" / "reach.py")

# ManiSkillVectorEnv has "final_observation". Isaac Lab has "final_obs", in releases with `cfg.compute_final_obs`.
mean = shaping_at_the_limit(Simulator("final_observation"), loaded.batched(gamma=1.0))
print(f"Each step closes 0.05. Shaping at the time limit: {mean:.3f}")

# Otherwise Isaac Lab resets before it computes observations, and the last one is lost.
try:
    shaping_at_the_limit(Simulator(None), loaded.batched(gamma=1.0))
except rs.RewardsmithError as error:
    print(f"Refused: {error}")

# A learner that treats the time limit as an ending does not need it.
mean = shaping_at_the_limit(Simulator(None), loaded.batched(gamma=1.0, bootstraps=False))
print(f"With bootstraps=False it is the distance that was left: {mean:.3f}")
