import numpy as np


def potential(obs):
    """Nearness to the origin. The observation is the position (x, y)."""
    return -np.linalg.norm(obs)
