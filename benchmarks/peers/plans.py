"""What a contender is asked to do, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np

from rewardsmith.api.configuring import Setup, configure
from rewardsmith.api.loading import load
from rewardsmith.core.transition import Tree


@dataclass(frozen=True)
class Plan:
    """Runs of `updates` updates, with a learning rate that would reach 0 after `schedule` updates."""

    task: str
    seeds: Sequence[int]
    updates: int
    schedule: int
    every: int  # the updates between two points of the curve
    settings: dict[str, Any] = field(default_factory=dict)
    reward: str | None = None
    vmap: bool = False  # over the seeds of one process, which otherwise take turns
    scored: bool = True

    @cached_property
    def setup(self) -> Setup:
        return configure(self.task, self.settings)

    def load_reward(self):
        return load(self.reward) if self.reward else None


class Snapshot(NamedTuple):
    """A peer's networks, each a list of (weights [in, out], biases)."""

    actor: list[tuple[Tree, Tree]]
    critic: list[tuple[Tree, Tree]]
    trunk: Sequence[tuple[Tree, Tree]] = ()
    moments: tuple[Tree, Tree] | None = None  # the observations' mean and variance


class Outcome(NamedTuple):
    """One seed's result."""

    policies: list  # a `Snapshot` or one of our policies for each point of the curve, or for the last alone
    curve: list[float] | None = None  # the score at each point, from a peer that keeps only its last policy


def dense_layers(parameters: dict) -> list[tuple[Tree, Tree]]:
    """The layers of a Flax module, in the order in which it made them."""
    return [(layer["kernel"], layer["bias"]) for _, layer in sorted(parameters.items())]


def compile_over_seeds(train: Callable[[Tree], Tree], plan: Plan) -> Callable[[], list[Tree]]:
    """Compile `train(key)` now. The result runs it for each seed."""
    keys = np.stack([jax.random.PRNGKey(seed) for seed in plan.seeds])
    if not plan.vmap:
        alone = jax.jit(train).lower(keys[0]).compile()
        return lambda: [jax.device_get(alone(key)) for key in keys]
    together = jax.jit(jax.vmap(train)).lower(keys).compile()
    return lambda: rows(jax.device_get(together(keys)))


def rows(tree: Tree) -> list[Tree]:
    """`tree`, split along its first axis."""
    arrays, structure = jax.tree.flatten(tree)
    return [jax.tree.unflatten(structure, row) for row in zip(*arrays, strict=True)]
