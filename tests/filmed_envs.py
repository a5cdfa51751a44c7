"""Environments to label, which tests name as `filmed_envs:NAME`."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Slider(gymnasium.Env):
    """A bar that moves. It is paid for being far to the right, and its episodes differ in length."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
    observation_space, action_space = spaces.Box(-50, 50, (1,)), spaces.Discrete(2)

    def __init__(self, render_mode=None, seeded=True):
        self.render_mode, self.seeded = render_mode, seeded

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = (self.np_random if self.seeded else np.random.default_rng()).uniform(-10, 10, 1).astype("f")
        self.left = self.np_random.integers(4, 9)
        return self.place, {}

    def step(self, action):
        self.place, self.left = self.place + np.float32(2 * action - 1), self.left - 1
        return self.place, float(self.place[0]), False, bool(self.left <= 0), {}

    def render(self):
        picture = np.zeros((24, 40, 3), np.uint8)
        picture[:, int(self.place[0]) + 20] = 255
        return picture
