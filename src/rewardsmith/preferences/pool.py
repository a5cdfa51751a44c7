"""A data set together with its labels."""

from pathlib import Path

import numpy as np

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.data.preferences import DATABASE, Pair, Preferences
from rewardsmith.data.trajectories import Dataset
from rewardsmith.preferences.clips import Clips
from rewardsmith.preferences.pairing import least_sure, random_pairs
from rewardsmith.preferences.proxy import FEWEST_DECIDED, Labels, fit_proxy, member_scores
from rewardsmith.preferences.teachers import Teacher
from rewardsmith.rewards.models import Model
from rewardsmith.tasks.task import Task

RANDOM_FIRST = 50
"""So many pairs are drawn at random, and each later batch is half of the labels so far, so refits stay few."""
FITTED_AT = "fitted_at"
"""The fact that lists how many pairs there were each time that a proxy chose the next batch."""


class Pool:
    """`folder` holds the data set `dataset`. The labels are there too, unless `store` says otherwise."""

    def __init__(self, folder: Path, dataset: Dataset, task: Task, store: Preferences | None = None) -> None:
        self.folder, self.clips = folder, Clips(task, dataset.teams())
        self.store = store or Preferences(folder / DATABASE)
        if len(self) < 2:
            raise RewardsmithError(f"{folder} has one episode, and a pair takes two; collect more")
        if any(not 0 <= clip < len(self) for pair in self.store.pairs() for clip in (pair.left, pair.right)):
            raise RewardsmithError(f"{self.store.path} has labels for episodes that are not in {folder}")

    def __len__(self) -> int:
        return len(self.clips.lengths)

    def refill(self, wanted: int) -> list[Pair]:
        """The pairs that wait. If there are none and fewer than `wanted` have labels, the next batch is queued."""
        asked = self.store.pairs()
        if len(asked) < wanted and all(pair.choice for pair in asked):
            count, groups = min(wanted - len(asked), max(RANDOM_FIRST, len(asked) // 2)), np.arange(len(self))
            labels = Labels.of(asked)
            if len(asked) < RANDOM_FIRST or np.count_nonzero(labels.signs) < FEWEST_DECIDED:
                self.store.queue(random_pairs(groups, asked, count))
            else:
                earlier = [size for size in self._fitted_at() if size != str(len(asked))]
                scores = member_scores(fit_proxy(self.clips, labels, len(earlier)), self.clips)
                self.store.note({FITTED_AT: " ".join([*earlier, str(len(asked))])})
                self.store.queue(least_sure(scores, groups, asked, count))
        return self.store.waiting()

    def proxy(self, labels: Labels) -> Model:
        """The proxy for `labels`. It is the same however often the labelling was stopped."""
        return fit_proxy(self.clips, labels, len(self._fitted_at()))

    def _fitted_at(self) -> list[str]:
        return self.store.facts().get(FITTED_AT, "").split()

    def ask(self, teacher: Teacher) -> None:
        """Have `teacher` label the pairs that wait."""
        if waiting := self.store.waiting():
            choices = teacher.choose(self.clips, waiting)
            self.store.answer({pair.id: choice for pair, choice in zip(waiting, choices, strict=True)}, teacher.source)
