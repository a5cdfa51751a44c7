"""The transitions that an audit looks at, and the same as one row of steps."""

from functools import cached_property
from typing import NamedTuple

import jax
import numpy as np

from rewardsmith.core.errors import TaskError
from rewardsmith.core.transition import Transition, Tree

RANDOM, RECORDED = "random actions", "recorded play"


class Evidence(NamedTuple):
    """Experience of a task. Each stream starts at an episode's start, and runs on through resets."""

    transitions: Transition  # NumPy, [time, stream]
    active: Tree  # [time, stream] bool
    scores: Tree  # [time, stream]: the value of the task's score on each step
    over: str  # how those make an episode's score: "sum", "last", "any" or "mean"
    origin: str = RANDOM  # what findings call it


class Steps:
    """The active transitions, stream after stream, so that an episode is a run of neighbouring indices."""

    def __init__(self, evidence: Evidence) -> None:
        self.transitions: Transition = jax.tree.map(np.asarray, evidence.transitions)
        self.over, self.origin = evidence.over, evidence.origin
        self.stream, self.time = np.nonzero(np.asarray(evidence.active).T)
        self.count = len(self.time)
        if not self.count:
            raise TaskError("the task gave no transitions to audit the reward on")
        self.scores = self.pick(evidence.scores).astype(float)
        self.task_reward = self.pick(self.transitions.task_reward).astype(float)
        self.terminated = self.pick(self.transitions.terminated)
        self.ordinary = ~self.terminated
        self.number = self.pick(self.transitions.before.step)
        self.is_first = (self.number == 0) | (np.diff(self.stream, prepend=-1) != 0)
        self.episode = np.cumsum(self.is_first) - 1
        self.firsts = np.flatnonzero(self.is_first)
        self.lasts = np.append(self.firsts[1:], self.count) - 1
        self.complete = (self.terminated | self.pick(self.transitions.truncated))[self.lasts]

    def pick(self, array: Tree, index: Tree = slice(None)) -> np.ndarray:
        """The entries of `array` [time, stream, ...] at the steps `index`."""
        return np.asarray(array)[self.time[index], self.stream[index]]

    def place(self, array: np.ndarray, values: Tree) -> np.ndarray:
        """A copy of `array` [time, stream, ...] with `values` at the steps."""
        placed = array.copy()
        placed[self.time, self.stream] = values
        return placed

    def per_episode(self, values: np.ndarray) -> np.ndarray:
        """The sum of `values` over each episode."""
        return np.add.reduceat(values, self.firsts)

    @cached_property
    def gains(self) -> np.ndarray:
        """What each step adds to its episode's score. For a mean, that is its lead over the usual step."""
        if self.over == "sum":
            return self.scores
        if self.over == "mean":
            return self.scores - np.median(self.scores)
        if self.over == "any":
            hits = np.cumsum(self.scores != 0)
            earlier = (hits - (self.scores != 0))[self.firsts][self.episode]
            return ((self.scores != 0) & (hits - earlier == 1)).astype(float)
        return np.where(self.is_first, 0.0, np.diff(self.scores, prepend=0.0))

    @cached_property
    def episode_scores(self) -> np.ndarray:
        """The score of each episode."""
        if self.over == "last":
            return self.scores[self.lasts]
        if self.over == "mean":
            return self.per_episode(self.scores) / (self.lasts - self.firsts + 1)
        return self.per_episode(self.gains)
