"""Observations as vectors: discrete parts one-hot, with `one_hot` integer Boxes too, and pictures from 0 to 1."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.spaces import is_picture, leaves
from rewardsmith.core.transition import Tree

MOST_LEVELS = 256


def flatten(space: spaces.Space, obs: Tree, one_hot: bool = False) -> Tree:
    """A vector for each observation of a batch on any leading axes."""
    return encode(space, entries(space, obs), one_hot, -1)


def entries(space: spaces.Space, obs: Tree) -> list[Tree]:
    """Each part of the observations, with its entries on the last axis."""
    pairs = zip(jax.tree.leaves(leaves(space)), jax.tree.leaves(obs), strict=True)
    return [part.reshape(*part.shape[: part.ndim - len(own.shape)], -1) for own, part in pairs]


def encode(space: spaces.Space, parts: list[Tree], one_hot: bool, axis: int) -> Tree:
    """The vectors, along `axis`, of `parts` that have their entries on that axis."""
    encoded = []
    for own, part in zip(jax.tree.leaves(leaves(space)), parts, strict=True):
        if levels := _levels(own, one_hot):
            (channels, values), at = levels, axis % part.ndim
            before, after = part.shape[:at], part.shape[at + 1 :]
            cells = part.reshape(*before, -1, _channels(own), *after)
            tested = cells[..., channels, *(slice(None) for _ in after)]
            part = (tested == values.reshape(-1, *(1 for _ in after))).reshape(*before, -1, *after)
        encoded.append(part.astype(jnp.float32) * (1 / 255 if is_picture(own.shape, own.dtype) else 1))
    return jnp.concatenate(encoded, axis)


def _channels(space: spaces.Space) -> int:
    """The entries of one cell. A Box has a cell at each index but the last, and any other space is one cell."""
    shape = space.shape or (1,)
    return shape[-1] if isinstance(space, spaces.Box) else math.prod(shape)


def flat_size(space: spaces.Space, one_hot: bool = False) -> int:
    """The length of what `flatten` gives."""
    return sum(math.prod(_encoded_shape(part, one_hot)) for part in jax.tree.leaves(leaves(space)))


def image_shape(space: spaces.Space, one_hot: bool = False) -> tuple[int, ...]:
    """What `flatten` gives, as [height, width, channels]."""
    first, *others = jax.tree.leaves(leaves(space))
    if others or not isinstance(first, spaces.Box) or len(first.shape) != 3:
        raise RewardsmithError(f"`convolutions` needs one Box of [height, width, channels] to observe, not {space}")
    return _encoded_shape(first, one_hot)


def _encoded_shape(space: spaces.Space, one_hot: bool) -> tuple[int, ...]:
    if not isinstance(space, spaces.Box):
        return (spaces.flatdim(space),)
    levels = _levels(space, one_hot)
    return (*space.shape[:-1], len(levels[0])) if levels else space.shape


def _levels(space: spaces.Space, one_hot: bool) -> tuple[np.ndarray, np.ndarray] | None:
    """If `space` is encoded one-hot, the channel and the value of each indicator of a cell.

    All cells of a Box share a channel's levels, so an image stays an image. A constant channel gets no indicator.
    """
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        ranges = [start + np.arange(count) for start, count in zip(np.ravel(space.start), counts, strict=True)]
        return np.repeat(np.arange(len(counts)), counts), np.concatenate(ranges)
    if not (one_hot and isinstance(space, spaces.Box) and np.dtype(space.dtype).kind in "iu"):
        return None
    if is_picture(space.shape, space.dtype):
        return None
    low, high = (bound.reshape(-1, _channels(space)) for bound in (space.low, space.high))
    bounds = list(zip(low.min(0).tolist(), high.max(0).tolist(), strict=True))
    if any(last - first >= MOST_LEVELS for first, last in bounds):
        raise RewardsmithError(f"`one_hot` takes at most {MOST_LEVELS} values for each entry, and {space} has more")
    pairs = [
        (channel, value)
        for channel, (first, last) in enumerate(bounds)
        if first < last
        for value in range(first, last + 1)
    ]
    channels, values = np.array(pairs, np.int32).reshape(-1, 2).T
    return (channels, values) if pairs else None
