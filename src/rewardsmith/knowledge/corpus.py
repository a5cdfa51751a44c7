"""A data set as a table of moments, from which windows are sampled and captioned."""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property
from itertools import accumulate

import jax
import numpy as np

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import digest
from rewardsmith.core.spaces import leaves
from rewardsmith.core.transition import Tree
from rewardsmith.data.trajectories import Dataset
from rewardsmith.networks.encoders import Part
from rewardsmith.networks.scorers import Step
from rewardsmith.rewards.shaping import HISTORY
from rewardsmith.tasks.captions import Captioner, ValueCaptioner
from rewardsmith.tasks.task import Task

SEGMENT = HISTORY + 1
"""The observations in a segment of `HISTORY` steps."""

POOL = 20_000
HELD_OUT = 5
"""One in this many is held out."""


class Corpus:
    """A row is one observation, with the action that led to it. The task's rewards are in no caption."""

    def __init__(self, dataset: Dataset, task: Task, seed: int, background: str | None = None) -> None:
        self.task, self.seed, self._episodes = task, seed, dataset.episodes
        lengths = np.array([len(episode.actions) + 1 for episode in dataset.episodes])
        self.obs = jax.tree.map(lambda *parts: np.concatenate(parts), *(episode.obs for episode in dataset.episodes))
        self.captioner, self._captioned = task.captioner.recorded(self.obs, self._info)
        self.background = background or _background(self.captioner)
        self.actions = np.concatenate([np.insert(episode.actions, 0, 0, axis=0) for episode in dataset.episodes])
        self.first = np.repeat(np.cumsum(lengths) - lengths, lengths)
        self.step = np.arange(len(self.first)) - self.first
        floats = [leaf for leaf in jax.tree.leaves((self.obs, self.actions)) if leaf.dtype.kind == "f"]
        if not all(np.isfinite(leaf).all() for leaf in floats):
            raise RewardsmithError("the data set has NaN or infinity among its observations or actions")
        # Teammates see the same states, so a team is held out whole.
        sizes = [len(team) for team in dataset.teams()] if task.agents > 1 else [1] * len(lengths)
        stretch, rows = np.repeat(np.repeat(np.arange(len(sizes)), sizes), lengths), np.arange(len(self.first))
        # With too few episodes to spare whole ones, the end of the table is held out.
        self.held_out = (stretch if len(sizes) >= HELD_OUT else rows * HELD_OUT // len(rows)) % HELD_OUT == HELD_OUT - 1
        if not all(self.step[side].any() for side in (self.held_out, ~self.held_out)):
            raise RewardsmithError(f"the data set has only {(self.step > 0).sum()} steps; collect more")

    @cached_property
    def digest(self) -> str:
        """A name for the content."""
        arrays = jax.tree.leaves((self.obs, self.actions, self.step.astype(np.int32)))
        return digest(*(np.ascontiguousarray(array).data for array in arrays), length=16)

    def rng(self, purpose: str) -> np.random.Generator:
        """Each purpose has its own stream, so that drawing more for one changes nothing for another."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def uniform(self, count: int, purpose: str, held_out: bool = False) -> np.ndarray:
        """Up to `count` different rows that end a step, from the training episodes or the held-out ones."""
        return self.rng(purpose).permutation(np.flatnonzero((self.step > 0) & (self.held_out == held_out)))[:count]

    def informative(self, count: int, purpose: str) -> np.ndarray:
        """`count` training rows, favouring rare captions reached by steps that changed something.

        A larger `count` only adds rows at the end. They repeat only when the pool runs out.
        """
        (rows, weights), rng = self._pool, self.rng(purpose)
        orders = [np.argsort(rng.exponential(size=len(rows)) / weights) for _ in range(-(-count // len(rows)))]
        return rows[np.concatenate(orders)[:count]]

    def window_rows(self, rows: np.ndarray, window: int) -> np.ndarray:
        """[rows, window]: each row after those before it, padded with its episode's first."""
        return np.maximum(rows[..., None] + np.arange(1 - window, 1), self.first[rows][..., None])

    def windows(self, rows: np.ndarray, window: int) -> Step:
        """What a scorer is given at each row."""
        index = self.window_rows(rows, window)
        return Step(self._obs_at(index), self.actions[index], self.step[index] > 0)

    def captions(self, rows: np.ndarray) -> list[str]:
        """The caption of each row's observation."""
        distinct, places = np.unique(rows, return_inverse=True)
        texts = self.captioner.states(jax.tree.map(lambda leaf: leaf[distinct], self._captioned))
        return [texts[place] for place in places.ravel()]

    def segments(self, rows: np.ndarray) -> list[str]:
        """The steps that lead to each row, in words."""
        index = self.window_rows(rows, SEGMENT)
        captions = np.array(self.captions(index), object).reshape(index.shape)
        return [self._narrate(dict(zip(own, texts, strict=True))) for own, texts in zip(index, captions, strict=True)]

    def parts(self) -> tuple[tuple[Part, ...], Part]:
        """How a network reads this data's observations and actions."""
        rows = self.uniform(POOL // 10, "statistics")
        layout = jax.tree.leaves(leaves(self.task.observation_space))
        observation = tuple(map(Part.fit, layout, jax.tree.leaves(self._obs_at(rows))))
        return observation, Part.fit(self.task.action_space, self.actions[rows])

    def return_spread(self, gamma: float) -> float:
        """The standard deviation of the task's discounted return from a step onward."""
        backwards = (episode.rewards[::-1].tolist() for episode in self._episodes)
        returns = [list(accumulate(rewards, lambda later, reward: reward + gamma * later)) for rewards in backwards]
        return float(np.concatenate(returns).std())

    @cached_property
    def _pool(self) -> tuple[np.ndarray, np.ndarray]:
        rows = self.uniform(POOL, "pool")
        captions = np.array(self.captions(self.window_rows(rows, SEGMENT)), object).reshape(len(rows), SEGMENT)
        counts = Counter(captions[:, -1])
        rarity = np.array([counts[caption] for caption in captions[:, -1]]) ** -0.5
        changes = (captions[:, 1:] != captions[:, :-1]).sum(1)
        return rows, rarity * (0.25 + changes)

    def _info(self, key: str) -> np.ndarray:
        if key not in self._episodes[0].info:
            raise RewardsmithError(f"the data set lacks info[{key!r}], from which {self.task.name} is captioned")
        return np.concatenate([episode.info[key].value for episode in self._episodes])

    def _obs_at(self, rows: np.ndarray) -> Tree:
        return jax.tree.map(lambda leaf: leaf[rows], self.obs)

    def _narrate(self, captions: dict[int, str]) -> str:
        lines, previous = [], None
        for row, caption in captions.items():
            if previous is None:
                lines.append(f"start: {caption}")
            else:
                change = "no change" if caption == previous else self.captioner.change(previous, caption)
                lines.append(f"{self.captioner.action(self.actions[row])}: {change}")
            previous = caption
        return "\n".join(lines)


def _background(captioner: Captioner) -> str:
    """A task's description tells its aim and its rewards, so only its sections on the two spaces are kept."""
    if not isinstance(captioner, ValueCaptioner):
        return captioner.background
    sections = re.split(r"(?m)^(?=#+ )", captioner.description)
    kept = "".join(section for section in sections if re.match(r"(?i)#+ (observation|action)", section))
    lines = [line for line in kept.splitlines() if not re.search(r"(?i)reward|terminat|\bgoal is", line)]
    return replace(captioner, description=re.sub(r"([ -])\1{2,}", r"\1", "\n".join(lines))).background
