"""What the rest of rewardsmith knows about a task."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from gymnasium import spaces
from PIL.Image import Image

from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.core.transition import Tree, View
from rewardsmith.rewards.signals import Quantity, Vocabulary, join_keys
from rewardsmith.rewards.storage import Reward
from rewardsmith.tasks.captions import Captioner, ValueCaptioner, describe_groups
from rewardsmith.tasks.teams import Group


class Simulator(Protocol):
    """One environment as pure JAX functions. Whatever is per agent has the agents on its first axis."""

    def reset(self, key: Tree) -> Tree:
        """A first state."""

    def step(self, state: Tree, actions: Tree) -> tuple[Tree, Tree, Tree, Tree]:
        """The next state, each agent's reward, and whether the episode terminated and was truncated."""

    def view(self, state: Tree) -> View:
        """What each agent is shown."""

    def draw(self, state: Tree) -> Image:
        """A picture of a state that is held in NumPy arrays."""


class Outcomes(NamedTuple):
    """What some environments of a `Pool` show, in new arrays with one row for each."""

    obs: np.ndarray  # float32
    reward: np.ndarray  # float32
    terminated: np.ndarray
    truncated: np.ndarray
    info: dict[str, np.ndarray]  # float32; the same keys on every step


class Pool(Protocol):
    """Many environments of one agent each, stepped in one call. Each is the environment that `Host.make` gives."""

    def reset(self, rows: np.ndarray) -> Outcomes:
        """Start the next episode in the environments `rows`."""

    def step(self, actions: np.ndarray, rows: np.ndarray) -> Outcomes:
        """Take one action in each of `rows`, none of which has ended its episode."""

    def close(self) -> None:
        """Release the environments."""


@dataclass(frozen=True)
class Host:
    """An environment that is stepped from Python."""

    make: Callable[..., Any]  # keyword arguments, such as `render_mode`, go to the environment
    info: Mapping[str, np.ndarray]  # a sample of each numeric `info` entry that was seen
    source: str = ""  # changes when the user edits the environment, so that runs on the old one are not resumed
    pool: Callable[[list[int]], Pool] | None = None  # a faster way to many environments, given a seed for each


@dataclass(frozen=True)
class Measure:
    """One number for an episode: a quantity reduced over its steps, then averaged over its agents."""

    quantity: Quantity
    over: Literal["sum", "last", "any", "mean"]
    smoothing: float | None = None  # if set, the curve also gets an exponential moving average with this weight


@dataclass(frozen=True, eq=False)
class Task:
    """Spaces are one agent's; with `groups`, they are the joint ones of `teams.Team`."""

    spec: TaskSpec
    description: str
    engine: Simulator | Host
    observation_space: spaces.Space
    action_space: spaces.Space
    agents: int
    episode_length: int | None
    vocabulary: Vocabulary
    measures: Mapping[str, Measure]  # "score", perhaps "progress", and whatever else is worth a curve
    defaults: Mapping[str, Any] = field(default_factory=dict)  # settings that suit it
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # named settings, laid over the defaults
    own_captioner: Captioner | None = None
    compiles_slowly: bool = False  # its rollout is then compiled apart from the learner, once for all rewards
    rewards: Mapping[str, Reward] = field(default_factory=dict)  # its own, by the name that `--reward` takes
    groups: tuple[Group, ...] = ()  # empty where all agents share their spaces
    masked: bool = False  # whether its agents obey an action mask

    @property
    def captioner(self) -> Captioner:
        """Its own captioner, or else one that gives its observation's numbers."""
        description = self.description
        if self.groups:  # under such a heading, it stays in the prompts that keep only what is said of the spaces
            description += f"\n\n## Observations and actions by group\n{describe_groups(self.groups)}"
        return self.own_captioner or ValueCaptioner(description, self.observation_space, self.action_space)

    @property
    def name(self) -> str:
        """The name of its environment."""
        return self.spec.env

    @property
    def info_keys(self) -> frozenset[str] | None:
        """What its measures read from `info`, as in `RewardFunction`."""
        return join_keys(measure.quantity.info_keys for measure in self.measures.values())

    @property
    def shown_keys(self) -> frozenset[str] | None:
        """The `info_keys` that keep all the `info` that was seen, and all that its measures and vocabulary read."""
        names = [*self.vocabulary.signals, *self.vocabulary.events]
        return join_keys([frozenset(), self.info_keys, self.vocabulary.info_keys(names)])

    # Copies of a task in one worker are equal, so they share compiled code.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Task) and (self.vocabulary, self.spec) == (other.vocabulary, other.spec)

    def __hash__(self) -> int:
        return hash(self.vocabulary)
