"""What defines one robot task, and the parts that the definitions share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rewardsmith.core.transition import Tree
from rewardsmith.rewards.signals import Quantity, Scope
from rewardsmith.tasks.task import Measure

DENSE = "simulator_reward"
"""The `info` key of the simulator's own reward. It is not in `Host.info`, so no model hears of it."""
SUCCESS = "success"

SIMULATORS_REWARD = f'def reward(info):\n    return info["{DENSE}"]\n'


@dataclass(frozen=True)
class Body:
    """A simulation in envpool, whose observation is flattened and whose actions run from -1 to 1."""

    envpool_id: str
    scene: str  # its MuJoCo file, within envpool's assets
    observations: int
    actions: int
    camera: int = -1
    additions: str = ""  # MuJoCo elements to add to the scene when it is drawn
    needs_visuals: bool = False  # even when it is not drawn
    options: Mapping[str, Any] = field(default_factory=dict)
    judges: bool = False  # its `info` tells of success


@dataclass(frozen=True)
class Robot:
    """Quantities take NumPy or JAX arrays with any leading axes, so that the environment can pay by them too."""

    description: str
    body: Body
    signals: Mapping[str, Quantity]  # the task pays 1 on each step on which the one called `success` holds
    score: Measure
    progress: Measure
    episode_length: int
    steps: int
    expert: str = SIMULATORS_REWARD


def observed(description: str, where: int | slice) -> Quantity:
    """A part of the observation."""
    return Quantity(description, lambda at: at["obs"][..., where])


def arrays(at: Scope) -> Any:
    """NumPy or `jax.numpy`, whichever holds the observation."""
    return at["obs"].__array_namespace__()


def length(vector: Tree) -> Tree:
    """The Euclidean norm along the last axis."""
    return (vector**2).sum(-1) ** 0.5


def distance(description: str, first: str, second: str) -> Quantity:
    """The distance between two signals."""
    return Quantity(description, lambda at: length(at[first] - at[second]))


def mean_of(description: str, compute: Callable[[Scope], Tree]) -> Measure:
    """The mean over an episode's steps."""
    return Measure(Quantity(description, compute), "mean")
