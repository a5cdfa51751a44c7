"""Building blocks. They take a batch on any leading axes."""

import itertools
import math
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.spaces import is_picture, leaves
from rewardsmith.core.transition import Tree

ACTIVATIONS = {"tanh": jnp.tanh, "relu": jax.nn.relu}
MOST_LEVELS = 256


class MLP(eqx.Module):
    """Dense layers with PPO's usual orthogonal start. Weights are [in, out], which multiplies fastest on a CPU."""

    weights: list[Tree]
    biases: list[Tree]
    activation: str = eqx.field(static=True)

    def __init__(self, sizes: tuple[int, ...], activation: str, last_gain: float, *, rng: np.random.Generator) -> None:
        shapes = list(itertools.pairwise(sizes))
        gains = [np.sqrt(2)] * (len(shapes) - 1) + [last_gain]
        self.weights = [orthogonal(shape, gain, rng) for shape, gain in zip(shapes, gains, strict=True)]
        self.biases = [np.zeros(size, np.float32) for size in sizes[1:]]
        self.activation = activation

    def __call__(self, features: Tree) -> Tree:
        rows = features.reshape(-1, features.shape[-1])
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            rows = ACTIVATIONS[self.activation](rows @ weight + bias)
        return (rows @ self.weights[-1] + self.biases[-1]).reshape(*features.shape[:-1], -1)


def orthogonal(shape: tuple[int, int], gain: float, rng: np.random.Generator) -> np.ndarray:
    """A random matrix whose rows or columns, whichever are fewer, are orthogonal and of length `gain`."""
    left, _, right = np.linalg.svd(rng.standard_normal(shape), full_matrices=False)
    return (gain * left @ right).astype(np.float32)


def flatten(space: spaces.Space, obs: Tree, one_hot: bool = False) -> Tree:
    """Observations as vectors: discrete parts one-hot, with `one_hot` integer Boxes too, and pictures from 0 to 1."""
    parts = []
    for part_space, part in zip(jax.tree.leaves(leaves(space)), jax.tree.leaves(obs), strict=True):
        flat = part.reshape(*part.shape[: part.ndim - len(part_space.shape)], -1)
        if isinstance(part_space, spaces.Discrete | spaces.MultiDiscrete):
            counts = np.ravel(part_space.n if isinstance(part_space, spaces.Discrete) else part_space.nvec)
            shifted = flat - np.ravel(part_space.start)
            parts += [jax.nn.one_hot(shifted[..., index], count) for index, count in enumerate(counts)]
        elif levels := _levels(part_space, one_hot):
            channels, values = levels
            cells = flat.reshape(*flat.shape[:-1], -1, (part_space.shape or (1,))[-1])
            parts.append((cells[..., channels] == values).reshape(*flat.shape[:-1], -1).astype(jnp.float32))
        elif is_picture(part_space.shape, part_space.dtype):
            parts.append(flat.astype(jnp.float32) * (1 / 255))
        else:
            parts.append(flat.astype(jnp.float32))
    return jnp.concatenate(parts, axis=-1)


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
    """If `space` is a Box to encode, the channel (the index on its last axis) and the value of each indicator.

    All cells share a channel's levels, so an image stays an image. A constant channel gets no indicator.
    """
    if not (one_hot and isinstance(space, spaces.Box) and np.dtype(space.dtype).kind in "iu"):
        return None
    if is_picture(space.shape, space.dtype):
        return None
    low, high = (bound.reshape(-1, (space.shape or (1,))[-1]) for bound in (space.low, space.high))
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


class Moments(NamedTuple):
    """A running mean and variance."""

    mean: Tree
    variance: Tree
    count: Tree

    @classmethod
    def start(cls, shape: tuple[int, ...] = ()) -> "Moments":
        """Moments that change nothing until they have seen data."""
        return cls(np.zeros(shape, np.float32), np.ones(shape, np.float32), np.zeros((), np.float32))

    def update(self, rows: Tree, counted: Tree) -> "Moments":
        """Take in the `rows` that are `counted`, by the pairwise formula of Chan, Golub and LeVeque."""
        added = counted.sum()
        weights = counted / jnp.maximum(added, 1)
        mean = weights @ rows
        share = added / jnp.maximum(self.count + added, 1)
        shift = mean - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * (weights @ (rows - mean) ** 2)
        return Moments(self.mean + share * shift, variance, self.count + added)

    def standardize(self, rows: Tree) -> Tree:
        """Rows with mean 0 and variance 1. The clip tames an input that had been constant until now."""
        return jnp.clip((rows - self.mean) * jax.lax.rsqrt(self.variance + 1e-8), -10, 10)
