"""An environment in words, for prompts that name no task."""

import abc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from rewardsmith.core.spaces import leaves
from rewardsmith.core.transition import Tree
from rewardsmith.tasks.teams import Group

SEPARATOR = "; "
MOST_VALUES = 128


class Captioner(abc.ABC):
    """Words for one agent's observations and actions."""

    @property
    @abc.abstractmethod
    def background(self) -> str:
        """The environment, how its observation is laid out and coded, and its actions."""

    @property
    def layout(self) -> str:
        """What only a program needs to know, if `background` leaves it out."""
        return ""

    def recorded(self, obs: Tree, info: Callable[[str], Tree]) -> tuple["Captioner", Tree]:
        """The captioner for recorded steps, and the batch that it reads. `info` gives their entries by key."""
        return self, obs

    @property
    def shortening(self) -> str:
        """A sentence that explains `change`, if the captioner has its own."""
        return ""

    def change(self, previous: str, caption: str) -> str:
        """A `caption` that differs from the `previous` one, shortened where that loses nothing."""
        head, _, last = caption.rpartition(SEPARATOR)
        return f"{head}; ..." if head and previous.endswith(SEPARATOR + last) else caption

    @abc.abstractmethod
    def state(self, obs: Tree) -> str:
        """A short, regular caption of one observation."""

    def states(self, obs: Tree) -> list[str]:
        """`state` for each row of a batch."""
        arrays, structure = jax.tree.flatten(jax.device_get(obs))
        return [self.state(jax.tree.unflatten(structure, row)) for row in zip(*arrays, strict=True)]

    @abc.abstractmethod
    def action(self, action: Tree) -> str:
        """A caption of one action."""

    @property
    def phrases(self) -> Sequence[str]:
        """All the parts that captions are made of. Empty if captions don't come from a fixed list."""
        return ()

    def phrase_ids(self, obs: Tree) -> Tree:
        """int32 [fixed length], padded with -1: the `phrases` of one observation's caption, in pure JAX."""
        return jnp.zeros(0, jnp.int32)

    def join(self, ids: Tree) -> str:
        """The caption that `phrase_ids` stands for."""
        phrases = self.phrases
        return SEPARATOR.join([phrases[index] for index in np.asarray(ids).tolist() if index >= 0])


@dataclass(frozen=True)
class ValueCaptioner(Captioner):
    """Captions for any environment: its observation's numbers, under the names that a program reads them by."""

    description: str
    observation_space: spaces.Space
    action_space: spaces.Space

    @property
    def background(self) -> str:
        parts = [f"- `{name}` is {_layout(space)}." for name, space in _named(leaves(self.observation_space))]
        lines = [self.description, "The observation:", *parts, f"An action is {_layout(self.action_space)}."]
        return "\n".join(lines).strip()

    @property
    def layout(self) -> str:
        name, _ = _named(leaves(self.observation_space))[0]
        if name == "obs":
            return ""
        return (
            "`past_obs` has the same entries as `obs`, and each of its arrays has time as a further, first axis. "
            f"So `past_{name}[-1]` is what `{name}` was one step before."
        )

    def state(self, obs: Tree) -> str:
        usable = _within(leaves(self.observation_space), obs)
        return SEPARATOR.join(f"{name} = {_values(part)}" for name, part in _named(usable))

    def action(self, action: Tree) -> str:
        return f"action {_values(action)}"


@dataclass(frozen=True)
class InfoCaptioner(ValueCaptioner):
    """For observations that can't be put in words, such as pictures: recorded steps are captioned from their `info`."""

    inner: Captioner  # it reads a dict of the entries `keys`
    keys: tuple[str, ...]

    @property
    def layout(self) -> str:
        return self.background

    def recorded(self, obs: Tree, info: Callable[[str], Tree]) -> tuple[Captioner, Tree]:
        return self.inner, {key: info(key) for key in self.keys}

    def action(self, action: Tree) -> str:
        return self.inner.action(action)


def describe_groups(groups: Sequence[Group]) -> str:
    """What each group observes and does, and how that shows in `obs` and `action`."""
    discrete = all(isinstance(group.action_space, spaces.Discrete) for group in groups)
    lines = []
    for group in groups:
        agents = ", ".join(f"{name} (agent_index {index})" for index, name in group.agents.items())
        parts = _named({group.name: leaves(group.observation_space)})
        observes = "; ".join(f"`{name}`, {_layout(space)}" for name, space in parts)
        part = "[0]" if isinstance(group.action_space, spaces.Discrete) else f"[0:{group.action_size}]"
        action = f"`action{'' if discrete else part}`, {_layout(group.action_space)}"
        lines.append(f"- The group {group.name!r} is {agents}. It observes {observes}. Its action is {action}.")
    lines.append(
        "`obs` has every group's entry for every agent. The entry of the agent's own group is its own observation. "
        "Any other is the observation of that group's first agent that is still playing, or else the last one seen, "
        "or zeros. A policy sees only its own entry. `action` is the agent's own"
        + ("." if discrete else ", flattened into a vector of floats and padded with zeros.")
    )
    return "\n".join(lines)


def _within(layout: Tree, obs: Tree) -> Tree:
    """The arrays of `obs` that `layout` has. An observation straight from an environment may hold text too."""
    if isinstance(layout, dict):
        return {key: _within(part, obs[key]) for key, part in layout.items()}
    if isinstance(layout, tuple):
        return tuple(_within(part, obs[index]) for index, part in enumerate(layout))
    return np.asarray(obs)


def _named(tree: Tree) -> list[tuple[str, Any]]:
    return [("obs" + jax.tree_util.keystr(path), leaf) for path, leaf in jax.tree.leaves_with_path(tree)]


def _layout(space: spaces.Space) -> str:
    if isinstance(space, spaces.Discrete):
        return f"an integer from {space.start} to {space.start + space.n - 1}"
    array = f"an array of shape {space.shape} of {'floats' if np.dtype(space.dtype).kind == 'f' else 'integers'}"
    if isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.Box):
        low, high = space.low, space.high
    else:
        low, high = np.array(0), np.array(1)
    low, high = (bound.min() if bound.min() == bound.max() else bound for bound in (low, high))
    return f"{array}, from {_values(low)} to {_values(high)}"


def _values(values: Tree) -> str:
    array = np.asarray(values)
    if array.size > MOST_VALUES:
        return f"{array.size} values from {_values(array.min())} to {_values(array.max())}, mean {array.mean():.3g}"
    if array.ndim:
        return "[" + ", ".join(map(_values, array)) + "]"
    return f"{array:.3g}" if array.dtype.kind == "f" else str(int(array))
