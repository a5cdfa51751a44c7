import numpy as np
import pytest

from rewardsmith.api.configuring import configure
from rewardsmith.data.trajectories import Episode
from rewardsmith.preferences.clips import Clips


@pytest.fixture(scope="session")
def make_clips():
    """Clips that stay at the given places in the corridor. Each is paid its `returns` on its last step."""
    task = configure("toy_envs:Corridor").task

    def make(places, lengths, returns=None):
        clips = []
        for index, (place, length) in enumerate(zip(places, lengths, strict=True)):
            rewards = np.zeros(length, np.float32)
            rewards[-1] = 0 if returns is None else returns[index]
            obs = np.full((length + 1, 1), place, np.float32)
            clips.append([Episode(obs, np.zeros(length, np.int32), rewards, False, True, {}, 0, (7, index))])
        return Clips(task, clips)

    return make
