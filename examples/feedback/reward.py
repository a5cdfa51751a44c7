import numpy as np


def reward(next_obs, action):
    # Gymnasium's own costs for the pendulum.
    parts = {
        "angle": -(np.arctan2(next_obs[1], next_obs[0]) ** 2),
        "speed": -0.1 * next_obs[2] ** 2,
        "torque": -0.001 * action[0] ** 2,
    }
    return sum(parts.values()), parts
