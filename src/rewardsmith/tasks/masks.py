"""Action masks, where PettingZoo and Gymnasium put them: in a Dict observation, or in `info`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from rewardsmith.core.errors import TaskError

MASK = "action_mask"


def allowed(space: spaces.Space, obs: Any, info: Mapping[Any, Any]) -> np.ndarray | None:
    """Which actions of a Discrete `space` an agent may take, or None if it was shown no mask.

    A mask of zeros leaves the first action, as in Gymnasium's `sample`.
    """
    given = obs[MASK] if isinstance(obs, dict) and MASK in obs else info.get(MASK)
    if given is None or not isinstance(space, spaces.Discrete):
        return None
    array = np.asarray(given)
    if array.shape != (space.n,) or array.dtype.kind not in "biuf" or not ((array == 0) | (array == 1)).all():
        raise TaskError(
            f"an {MASK} for {space} must be {space.n} zeros and ones, not {given!r:.80}. "
            f"If it means something else, write `{MASK} = false` in a task.toml"
        )
    mask = array != 0
    mask[0] |= not mask.any()
    return mask
