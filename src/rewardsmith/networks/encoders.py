"""Observations and actions as vectors, for networks that are fitted to a data set and stored without their task."""

import math
from typing import Annotated, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from pydantic import Field, PositiveFloat, model_validator

from rewardsmith.core.transition import Tree
from rewardsmith.core.validation import Strict
from rewardsmith.networks.features import flat_size, flatten
from rewardsmith.networks.layers import MLP

MOST_CATEGORIES = 32
MOST_NUMBERS = 2**22
SMALLEST_CATEGORY_SPREAD = 0.3
PATCHES_ACROSS = 9

Code = Annotated[int, Field(gt=-(2**31), lt=2**31)]


class Part(Strict):
    """One array of an observation, or an action. All its cells share the statistics of the last axis."""

    shape: tuple[Annotated[int, Field(ge=1)], ...]
    bounds: tuple[tuple[Code, Code], ...] = ()  # of each entry on the last axis, if its values are categories
    mean: tuple[float, ...] = (0.0,)
    spread: tuple[PositiveFloat, ...] = (1.0,)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.bounds and (len(self.bounds) != (self.shape or (1,))[-1] or any(a > b for a, b in self.bounds)):
            raise ValueError("the bounds do not fit the shape")
        if math.prod(self.shape) > MOST_NUMBERS or self.cells * self.channels > MOST_NUMBERS:
            raise ValueError(f"an array may have at most {MOST_NUMBERS:,} entries")
        if not {len(self.mean), len(self.spread)} <= {1, self.channels}:
            raise ValueError("the statistics do not fit the shape")
        return self

    @classmethod
    def fit(cls, space: spaces.Space, rows: np.ndarray) -> "Part":
        """The part for an array space, standardised on `rows`. Integers with few values are categories."""
        part = cls(shape=space.shape or (), bounds=_bounds(space))
        values = np.asarray(jax.vmap(part.read)(rows), np.float64).reshape(-1, part.channels)
        spread = np.maximum(values.std(0), SMALLEST_CATEGORY_SPREAD) if part.bounds else values.std(0)
        spread = np.where(spread > 1e-6, spread, 1.0)
        return part.model_copy(update={"mean": tuple(values.mean(0).tolist()), "spread": tuple(spread.tolist())})

    @property
    def cells(self) -> int:
        """The rows of what `read` gives."""
        return math.prod(self.shape[:-1])

    @property
    def channels(self) -> int:
        """The columns of what `read` gives."""
        return flat_size(self._space(), one_hot=True) // self.cells

    def read(self, array: Tree) -> Tree:
        """[cells, channels]. The clip tames values far outside the data."""
        values = flatten(self._space(), array, one_hot=True).reshape(self.cells, -1)
        mean, spread = (np.array([row], np.float32) for row in (self.mean, self.spread))
        return jnp.clip((values - mean) * (1 / spread), -10, 10)

    def _space(self) -> spaces.Space:
        if not self.bounds:
            return spaces.Box(-np.inf, np.inf, self.shape)
        low, high = np.array(self.bounds, np.int64).T
        if not self.shape:
            return spaces.Discrete(high[0] - low[0] + 1, start=low[0])
        return spaces.Box(np.broadcast_to(low, self.shape), np.broadcast_to(high, self.shape), dtype=np.int64)


def _bounds(space: spaces.Space) -> tuple[tuple[int, int], ...]:
    if isinstance(space, spaces.Discrete):
        return ((int(space.start), int(space.start + space.n - 1)),)
    if isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.Box) and np.dtype(space.dtype).kind in "iu":
        low, high = space.low, space.high
    else:
        return ()
    low, high = (bound.reshape(-1, (space.shape or (1,))[-1]) for bound in (low, high))
    bounds = tuple(zip(low.min(0).tolist(), high.max(0).tolist(), strict=True))
    return bounds if all(last - first < MOST_CATEGORIES for first, last in bounds) else ()


class GridEncoder(eqx.Module):
    """Each feature is what a cell holds times where the cell is, pooled over the grid.

    All cells share the first factor, and the second starts smooth. So a few labels are enough, and what is learnt
    about a thing in one place holds in the others. A picture's cells are patches of its pixels.
    """

    what: MLP
    where: MLP
    exceptions: Tree  # [cells, features]: what the smooth factor misses
    part: Part = eqx.field(static=True)

    def __init__(self, part: Part, size: int, *, rng: np.random.Generator) -> None:
        self.part = part
        (rows, height), (columns, width) = self._patches()
        self.what = MLP((height * width * part.channels, size // 2), "relu", 1.0, rng=rng)
        self.where = MLP((4, 16, size // 2), "tanh", 1.0, rng=rng)
        self.exceptions = np.zeros((rows * columns, size // 2), np.float32)

    def __call__(self, array: Tree) -> Tree:
        (rows, height), (columns, width) = self._patches()
        image = self.part.read(array).reshape(*self.part.shape[:2], -1)
        image = jnp.pad(image, ((0, rows * height - image.shape[0]), (0, columns * width - image.shape[1]), (0, 0)))
        cells = image.reshape(rows, height, columns, width, -1).swapaxes(1, 2).reshape(rows * columns, -1)
        places = np.stack(np.meshgrid(np.linspace(-1, 1, rows), np.linspace(-1, 1, columns), indexing="ij"), -1)
        places = np.concatenate([places, 2 * np.abs(places) - 1], -1).reshape(-1, 4).astype(np.float32)
        features = jax.nn.relu(self.what(cells)) * jax.nn.sigmoid(2 * (self.where(places) + self.exceptions))
        return jnp.concatenate([features.max(0), features.sum(0) / math.sqrt(len(cells))])

    def _patches(self) -> list[tuple[int, int]]:
        """For each side of the image, the number of patches and their length."""
        lengths = [1 if self.part.bounds else -(-side // PATCHES_ACROSS) for side in self.part.shape[:2]]
        return [(-(-side // length), length) for side, length in zip(self.part.shape, lengths, strict=False)]


class DenseEncoder(eqx.Module):
    """One layer on all of an array's entries."""

    layer: MLP
    part: Part = eqx.field(static=True)

    def __init__(self, part: Part, size: int, *, rng: np.random.Generator) -> None:
        self.layer, self.part = MLP((part.cells * part.channels, size), "relu", 1.0, rng=rng), part

    def __call__(self, array: Tree) -> Tree:
        return jax.nn.relu(self.layer(self.part.read(array).ravel()))


def encoder_for(part: Part, size: int, *, rng: np.random.Generator) -> GridEncoder | DenseEncoder:
    """The encoder that suits `part`. It gives `size` features, which must be even."""
    return (GridEncoder if len(part.shape) == 3 else DenseEncoder)(part, size, rng=rng)
