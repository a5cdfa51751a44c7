"""A replay buffer: the latest transitions, in arrays of a fixed size."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from rewardsmith.core.transition import Tree


class Replay(NamedTuple):
    """A ring of rows."""

    rows: Tree  # every leaf is [capacity, ...]
    added: Tree  # int32; it falls back by a capacity where it would pass two, so it never overflows

    @classmethod
    def empty(cls, row: Tree, capacity: int) -> "Replay":
        """A buffer for rows like `row`."""
        return cls(jax.tree.map(lambda leaf: jnp.zeros((capacity, *jnp.shape(leaf))), row), jnp.int32(0))

    @property
    def capacity(self) -> int:
        """The most rows that it holds."""
        return len(jax.tree.leaves(self.rows)[0])

    def add(self, rows: Tree, kept: Tree) -> "Replay":
        """With those of `rows` that are `kept`, in place of the oldest."""
        places = jnp.where(kept, (self.added + kept.cumsum() - 1) % self.capacity, self.capacity)
        stored = jax.tree.map(lambda old, new: old.at[places].set(new, mode="drop"), self.rows, rows)
        added = self.added + kept.sum()
        return Replay(stored, added - self.capacity * (added >= 2 * self.capacity))

    def places(self, key: Tree, shape: tuple[int, ...]) -> Tree:
        """Rows to `take`, drawn uniformly."""
        return jax.random.randint(key, shape, 0, jnp.clip(self.added, 1, self.capacity))

    def take(self, places: Tree) -> Tree:
        """The rows at `places`."""
        return jax.tree.map(lambda leaf: leaf.at[places].get(mode="promise_in_bounds"), self.rows)
