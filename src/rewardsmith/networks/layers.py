"""Building blocks. They take a batch on any leading axes."""

import itertools
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from rewardsmith.core.transition import Tree

ACTIVATIONS = {"tanh": jnp.tanh, "relu": jax.nn.relu}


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
        """Take in the `rows` that are `counted`."""
        added = counted.sum()
        weights = counted / jnp.maximum(added, 1)
        mean = weights @ rows
        return self.merge(Moments(mean, weights @ (rows - mean) ** 2, added))

    def merge(self, other: "Moments") -> "Moments":
        """The moments of both sets of data, by the pairwise formula of Chan, Golub and LeVeque."""
        share = other.count / jnp.maximum(self.count + other.count, 1)
        shift = other.mean - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * other.variance
        return Moments(self.mean + share * shift, variance, self.count + other.count)

    def standardize(self, rows: Tree) -> Tree:
        """Rows with mean 0 and variance 1. The clip tames an input that had been constant until now."""
        return jnp.clip((rows - self.mean) * jax.lax.rsqrt(self.variance + 1e-8), -10, 10)
