"""The named quantities that a task offers to rewards, and how names get their values on a transition."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import jax.numpy as jnp

from rewardsmith.core.errors import RewardError
from rewardsmith.core.transition import Transition, Tree, View

STATE_NAMES = ("obs", "info", "step_count", "agent_index")
STEP_NAMES = ("action", "next_obs", "task_reward", "terminated", "truncated")
PREVIOUS = "prev_"
LAST_ACTION = "prev_action"
"""Measures alone have this name. On an episode's first step it is that step's own action."""


@dataclass(frozen=True)
class Quantity:
    """A signal or an event: something computed from what the environment shows."""

    description: str
    compute: Callable[["Scope"], Tree]
    of_state: bool = True  # one view is enough, so a potential may take it, and it has a `prev_` form
    info_keys: frozenset[str] | None = None  # as in `RewardFunction`


@dataclass(frozen=True)
class Vocabulary:
    """A task's signals, which programs take as parameters, and its events, which patches weight."""

    key: str = ""  # equal keys mean equal quantities, which lets compiled code be reused
    signals: Mapping[str, Quantity] = field(default_factory=dict, compare=False)
    events: Mapping[str, Quantity] = field(default_factory=dict, compare=False)

    def find(self, name: str) -> Quantity | None:
        """The signal or event called `name`."""
        return self.signals.get(name) or self.events.get(name)

    def state_names(self) -> list[str]:
        """The names that have a value in a single view."""
        named = {**self.events, **self.signals}
        return [*STATE_NAMES, *(name for name, quantity in named.items() if quantity.of_state)]

    def step_names(self) -> list[str]:
        """The names that have a value on a transition."""
        previous = [PREVIOUS + name for name in self.state_names()]
        return [*STATE_NAMES, *STEP_NAMES, *self.signals, *self.events, *previous]

    def info_keys(self, names: Iterable[str], strings: frozenset[str] = frozenset()) -> frozenset[str] | None:
        """The `info_keys` of code that uses `names` and holds the string constants `strings`."""
        found = []
        for name in names:
            if quantity := self.find(name) or self.find(name.removeprefix(PREVIOUS)):
                found.append(quantity.info_keys)
            elif name.removeprefix(PREVIOUS) == "info":
                found.append(strings)
        return join_keys(found)


def join_keys(keys: Iterable[frozenset[str] | None]) -> frozenset[str] | None:
    """The `info_keys` of several pieces of code together."""
    read = [part for part in keys if part is not None]
    return frozenset().union(*read) if read else None


class Scope:
    """Values by name at one moment, computed when first asked for.

    On a transition that moment is after the step: `obs` is the latest observation, and `prev_obs` the one before.
    """

    def __init__(self, vocabulary: Vocabulary, at: View | Transition, faults: dict[str, Tree] | None = None) -> None:
        self.vocabulary = vocabulary
        self.faults = {} if faults is None else faults
        self._before = None
        view = at.after if isinstance(at, Transition) else at
        self._values: dict[str, Any] = dict(zip(STATE_NAMES, view, strict=True))
        if isinstance(at, Transition):
            self._before = Scope(vocabulary, at.before, self.faults)
            step = (at.action, view.obs, at.task_reward, at.terminated, at.truncated)
            self._values.update(zip(STEP_NAMES, step, strict=True))

    def __getitem__(self, name: str) -> Tree:
        if name not in self._values:
            if quantity := self.vocabulary.find(name):
                self._values[name] = quantity.compute(self)
            elif self._before is not None and name.startswith(PREVIOUS):
                return self._before[name.removeprefix(PREVIOUS)]
            else:
                raise KeyError(name)
        return self._values[name]

    def __setitem__(self, name: str, value: Tree) -> None:
        self._values[name] = value

    def note(self, origin: str, fault: Tree) -> None:
        """Keep the first fault of each origin."""
        if not isinstance(fault, int) or fault:
            earlier = self.faults.get(origin, 0)
            self.faults[origin] = jnp.where(earlier != 0, earlier, fault).astype(jnp.int32)


def as_number(value: Tree, what: str, error: type[Exception] = RewardError) -> Tree:
    """`value` as a float32 scalar."""
    if value is None or isinstance(value, dict | list | tuple | str):
        raise error(f"{what} must be one number, but is {'None' if value is None else 'a ' + type(value).__name__}")
    if jnp.size(value) != 1:
        raise error(f"{what} must be one number, but has the shape {jnp.shape(value)}: sum it, or take its norm")
    return jnp.asarray(value, jnp.float32).reshape(())
