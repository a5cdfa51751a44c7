"""Clips: the episodes that a teacher compares, as one table of states."""

from collections.abc import Sequence
from functools import cached_property
from typing import cast

import jax
import numpy as np

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.spaces import leaves
from rewardsmith.core.transition import Transition, Tree
from rewardsmith.data.trajectories import Episode
from rewardsmith.networks.encoders import Part
from rewardsmith.networks.scorers import Step
from rewardsmith.rewards.interface import raise_for
from rewardsmith.tasks.task import Task
from rewardsmith.training.evaluation import tally

Clip = Sequence[Episode]
"""The episodes of the agents that played together."""

STATISTICS_ROWS = 20_000
MOST_PADDING = 4


class Clips:
    """Nothing is padded in the table, so a clip's score does not depend on the other clips' lengths."""

    def __init__(self, task: Task, clips: Sequence[Clip], seed: int = 0) -> None:
        self.task, self.clips, self.seed = task, clips, seed
        self.episodes = [episode for clip in clips for episode in clip]
        self.owners = np.repeat(np.arange(len(clips)), [len(clip) for clip in clips])  # the clip of each episode
        self.lengths = np.array([sum(len(episode.rewards) for episode in clip) for clip in clips])
        self.starts = np.cumsum(self.lengths) - self.lengths
        self._draws = self.rng("steps")

    @cached_property
    def obs(self) -> Tree:
        """The observation after each step."""
        obs = jax.tree.map(
            lambda *parts: np.concatenate([part[1:] for part in parts]), *(one.obs for one in self.episodes)
        )
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(obs)):
            raise RewardsmithError("the data set has NaN or infinity among its observations")
        return obs

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def steps(self, rows: np.ndarray) -> Step:
        """What a scorer is given for these rows of the table."""
        return Step(jax.tree.map(lambda leaf: leaf[rows], self.obs), None, None)

    def draw_from(self, position: int) -> None:
        """Let `windows` go on as if it had drawn `position` states so far."""
        self._draws = self.rng("steps")
        cast(np.random.PCG64, self._draws.bit_generator).advance(position)

    def windows(self, clips: np.ndarray, window: int) -> Step:
        """`window` states of each of `clips`, one drawn from each equal stretch of it."""
        places = (np.arange(window) + self._draws.random((len(clips), window))) / window
        return self.steps(self.starts[clips, None] + (places * self.lengths[clips, None]).astype(int))

    def parts(self) -> tuple[tuple[Part, ...], Part]:
        """How a network reads these observations and actions."""
        rows = self.rng("statistics").integers(self.lengths.sum(), size=STATISTICS_ROWS)
        layout = jax.tree.leaves(leaves(self.task.observation_space))
        observation = tuple(map(Part.fit, layout, jax.tree.leaves(self.steps(rows).obs)))
        return observation, Part.fit(self.task.action_space, self.episodes[0].actions)

    @cached_property
    def streams(self) -> tuple[Transition, np.ndarray]:
        """The episodes side by side as [time, episode], and which entries took place."""
        lengths = np.array([len(episode.rewards) for episode in self.episodes])
        times = np.arange(lengths.max())[:, None]
        rows = np.cumsum(lengths) - lengths + np.minimum(times, lengths - 1)
        table = jax.tree.map(lambda *parts: np.concatenate(parts), *(one.transitions() for one in self.episodes))
        return jax.tree.map(lambda leaf: leaf[rows], table), times < lengths

    def means(self, values: np.ndarray) -> np.ndarray:
        """One value for each episode, as the mean over each clip's agents."""
        return np.bincount(self.owners, values) / np.bincount(self.owners)

    @cached_property
    def measures(self) -> dict[str, np.ndarray]:
        """The task's own measures of each clip, whatever reward its policy was trained on."""
        # Clips go side by side, so a few long ones are taken apart from the rest.
        if self.lengths.max() > MOST_PADDING * self.lengths.mean():
            sides = [
                np.flatnonzero((self.lengths > self.lengths.max() / MOST_PADDING) == long) for long in (False, True)
            ]
            parts = [Clips(self.task, [self.clips[place] for place in side.tolist()]).measures for side in sides]
            back = np.argsort(np.concatenate(sides))
            return {name: np.concatenate([part[name] for part in parts])[back] for name in parts[0]}
        total = jax.device_get(jax.jit(tally, static_argnums=0)(self.task, None, *self.streams))
        raise_for(jax.tree.map(np.max, total.faults))
        return {name: self.means(values) for name, values in total.per_stream(self.task).items()}
