"""Gymnasium spaces and `info` dicts as trees of 32-bit arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from rewardsmith.core.errors import TaskError
from rewardsmith.core.transition import Tree

ARRAY_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiBinary, spaces.MultiDiscrete)
SMALLEST_PICTURE = 32  # a side; a smaller array of bytes is more likely a grid of codes


def narrow(dtype: Any) -> np.dtype:
    """The type that rewards see: bool, int32 (so that small integers don't wrap around) or float32."""
    return np.dtype({"b": np.bool_, "i": np.int32, "u": np.int32, "f": np.float32}[np.dtype(dtype).kind])


def is_picture(shape: tuple[int, ...] | None, dtype: Any) -> bool:
    """Whether such an array is [height, width, channels] of bytes, which stay bytes until a network reads them."""
    return dtype == np.uint8 and shape is not None and len(shape) == 3 and min(shape[:2]) >= SMALLEST_PICTURE


def leaves(space: spaces.Space) -> Tree:
    """The array spaces within `space`, in dicts and tuples. A Dict's other parts, such as text, are left out."""
    if isinstance(space, ARRAY_SPACES):
        return space
    if isinstance(space, spaces.Tuple):
        return tuple(leaves(part) for part in space)
    if isinstance(space, spaces.Dict):
        usable = (*ARRAY_SPACES, spaces.Dict, spaces.Tuple)
        if parts := {key: leaves(part) for key, part in sorted(space.items()) if isinstance(part, usable)}:
            return parts
    raise TaskError(f"the space {space} is not supported: use Box, Discrete, or a Dict or Tuple of them")


def stack(layout: Tree, items: list[Any]) -> Tree:
    """Copy `items`, each a sample of the spaces `layout` (from `leaves`), into arrays with one row each."""
    if isinstance(layout, dict):
        return {key: stack(part, [item[key] for item in items]) for key, part in layout.items()}
    if isinstance(layout, tuple):
        return tuple(stack(part, [item[index] for item in items]) for index, part in enumerate(layout))
    rows = np.array(items, narrow(layout.dtype))
    if rows.shape[1:] != layout.shape:
        raise TaskError(f"the environment gave an observation of shape {rows.shape[1:]} for the space {layout}")
    return rows


def signature(observation_space: spaces.Space, action_space: spaces.Space) -> str:
    """What a reward depends on in one agent's spaces: their structure and shapes, but not their bounds."""
    return f"obs {_outline(leaves(observation_space))}, action {_outline(leaves(action_space))}"


def _outline(layout: Tree) -> str:
    if isinstance(layout, dict):
        return "{" + ", ".join(f"{key}: {_outline(part)}" for key, part in layout.items()) + "}"
    if isinstance(layout, tuple):
        return "(" + ", ".join(map(_outline, layout)) + ")"
    return f"Discrete({layout.n})" if isinstance(layout, spaces.Discrete) else f"Array{list(layout.shape)}"


def numeric(value: Any) -> np.ndarray | None:
    """A 32-bit copy of `value`, if it is a number or an array of numbers. An integer too large for that is a float."""
    if isinstance(value, list | tuple) and value and all(isinstance(item, int | float | np.number) for item in value):
        value = np.array(value)
    if not isinstance(value, int | float | np.generic | np.ndarray):
        return None
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        return None
    narrowed = array.astype(narrow(array.dtype))
    return array.astype(np.float32) if array.dtype.kind in "iu" and (narrowed != array).any() else narrowed


def numeric_entries(info: Mapping[Any, Any]) -> dict[str, np.ndarray]:
    """The `numeric` entries at the top level of `info`."""
    return {key: array for key, value in info.items() if isinstance(key, str) and (array := numeric(value)) is not None}


def widest(*arrays: np.ndarray) -> np.ndarray:
    """The first array whose type holds them all: an entry that starts as the integer 0 may go on as a float."""
    return max(arrays, key=lambda array: "bif".index(array.dtype.kind))
