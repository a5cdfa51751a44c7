"""A reward and the terms on which it is paid: plain data, so that wrappers pickle and Gymnasium can record them."""

import math
import numbers
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

from rewardsmith.core.errors import RewardError, RewardsmithError, TaskError
from rewardsmith.core.spaces import ARRAY_SPACES, signature
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.rewards.interface import RewardFunction
from rewardsmith.rewards.signals import Vocabulary
from rewardsmith.rewards.storage import Reward
from rewardsmith.tasks import registry


@dataclass(frozen=True)
class Terms:
    """`gamma`, `scale` and `bootstraps` are those of `wrap`."""

    reward: Reward
    task: TaskSpec | None
    gamma: float
    scale: float
    bootstraps: bool
    info: Mapping[str, np.ndarray] = field(default_factory=dict, compare=False)  # samples, if the task was built

    def bind(
        self, observation_space: spaces.Space, action_space: spaces.Space, from_arrays: bool = False
    ) -> tuple[RewardFunction, str | None]:
        """The reward for one agent with these spaces, and the entry of the observation that it reads, if only one.

        Spaces that were made `from_arrays` cannot tell how many values a Discrete one has.
        """
        if not isinstance(action_space, ARRAY_SPACES):
            raise TaskError(f"the action space {action_space} is not supported: a reward takes an action as one array")
        vocabulary, expected = registry.describe(self.task) if self.task else (Vocabulary(), None)
        if expected and from_arrays:
            expected = re.sub(r"Discrete\(\d+\)", "Array[]", expected)
        entry = self._match(expected, observation_space, action_space) if expected else None
        return self.function(vocabulary, action_space), entry

    def function(self, vocabulary: Vocabulary, action_space: spaces.Space) -> RewardFunction:
        """The reward on `vocabulary`, which is that of the task."""
        try:
            return self.reward.bind(vocabulary, action_space=action_space, gamma=self.gamma, bootstraps=self.bootstraps)
        except RewardError as error:
            if self.task is None and any(f"unknown {kind}" in str(error) for kind in ("signal", "event")):
                raise RewardError(
                    f"{error}\nSignals and events come from a task, and this reward names none: "
                    "pass task= (--task on the command line), with a task's name or the path of its task.toml"
                ) from error
            raise

    def attributes(self, function: RewardFunction) -> list[str]:
        """The keys of `info` for the task's attributes that `function` reads."""
        return [key for key in self.task.attribute_keys if key in (function.info_keys or ())] if self.task else []

    def _match(self, expected: str, observation_space: spaces.Space, action_space: spaces.Space) -> str | None:
        found = signature(observation_space, action_space)
        if found == expected:
            return None
        parts = observation_space.items() if isinstance(observation_space, spaces.Dict) else ()
        fits = [
            key for key, part in parts if isinstance(part, ARRAY_SPACES) and signature(part, action_space) == expected
        ]
        if len(fits) == 1:
            return fits[0]
        advice = (
            f"The entries {', '.join(map(repr, fits))} all fit, so reduce the observation to the right one"
            if fits
            else "Wrap it before anything changes its observations or actions, or pass task= for another task"
        )
        raise TaskError(
            f"the spaces don't match: the reward's task {self.task and self.task.env!r} has {expected}, "
            f"but this environment has {found}. {advice}"
        )


def refuse_attributes(keys: list[str], why: str) -> None:
    """Stop if a reward reads any attribute, where the value just after a step can't be had."""
    if keys:
        raise TaskError(
            f"this reward reads the attribute {keys[0]}, but {why}. Wrap each single environment, or have the "
            "environment put the value in `info` and make the attribute a signal that reads it there"
        )


def checked_settings(reward: Reward, gamma: Any, scale: Any, bootstraps: Any) -> tuple[float, float, bool]:
    """A caller's `gamma`, `scale` and `bootstraps`, as `Terms` holds them."""
    if gamma is None and getattr(reward, "kind", None) == "potential":
        raise RewardsmithError(
            "this reward is a potential, paid as gamma * potential(next) - potential(current), which keeps the best "
            "policy only with your learner's discount: pass it, as in gamma=0.99"
        )
    if gamma is not None and not (_is_number(gamma) and 0 <= gamma <= 1):
        raise RewardsmithError(f"gamma must be a number from 0 to 1, not {gamma!r:.80}")
    if not _is_number(scale):
        raise RewardsmithError(f"scale must be a finite number, not {scale!r:.80}")
    return 1.0 if gamma is None else float(gamma), float(scale), bool(bootstraps)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
