"""Keeping the proxy right about trained policies: it is tested on their episodes, and taught more where it fails."""

import json
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import FORMAT, read_json, write_atomic
from rewardsmith.data.preferences import Pair
from rewardsmith.data.trajectories import Dataset, Episode, has_dataset, read_dataset, write_dataset
from rewardsmith.llm import BudgetSpent
from rewardsmith.preferences.clips import Clip, Clips
from rewardsmith.preferences.pairing import least_sure, random_pairs
from rewardsmith.preferences.pool import Pool
from rewardsmith.preferences.proxy import Labels, fit_proxy, member_scores
from rewardsmith.preferences.teachers import Teacher
from rewardsmith.rewards.models import RECORD, Model, read_model
from rewardsmith.tasks import registry

EPISODES = 16
"""Of each policy."""
PROBED = 0.25
"""The share of a check's labels that test the proxy. The rest are asked for only if it fails."""
TRUSTED = 0.85
"""A teacher who errs one time in ten agrees with a perfect proxy on 0.9 of the pairs."""
POLICIES = "policies.json"
"""Names the policies whose episodes a check's data set holds, in order."""

Players = Mapping[str, Callable[[], Sequence[Episode]]]
"""For each policy's name, what plays `EPISODES` episodes of it."""


class LabelsPending(RewardsmithError):
    """Pairs wait for a person."""

    exit_code = 3


class Lesson(NamedTuple):
    """Clips, and the labels of some pairs of them."""

    clips: Clips
    pairs: list[Pair]


class Check(NamedTuple):
    """What one test of the proxy showed."""

    name: str
    tested: int  # labels that prefer one side
    accuracy: float  # on those, before the proxy had seen any of these episodes
    labels: int


class Checker:
    """Each check is a data set in `folder`, with its labels and the proxy that came of it, so a rerun repeats none."""

    def __init__(
        self, first: Lesson, folder: Path, teacher: Teacher | None, labels: int, facts: dict[str, str]
    ) -> None:
        """Without a `teacher`, a person is asked. A check takes at most `labels`, and its page is told the `facts`."""
        self.lessons, self.folder, self.teacher, self.labels, self.facts = [first], folder, teacher, labels, facts
        self.task = first.clips.task
        self.checks: list[Check] = []
        self.cut_short: BudgetSpent | None = None  # set once a cap has cost a model teacher some labels
        self.proxy = self.first = self._fitted(folder / "start")

    def check(self, name: str, key: str, players: Players) -> list[Clips]:
        """The clips of each policy. `key` names their folder."""
        task, folder = self.task, self.folder / key
        if not has_dataset(folder):
            dataset = Dataset(task.spec, self._episodes(players))
            write_atomic(folder / POLICIES, json.dumps({"format": FORMAT, "policies": list(players)}))
            write_dataset(folder, dataset, task.observation_space, task.action_space, name, task.groups)
        pool = Pool(folder, read_dataset(folder), task)
        if self.labels:
            self._teach(pool, name)
        self.lessons.append(Lesson(pool.clips, pool.store.labelled()))
        if self.labels:
            self.proxy = self._fitted(folder)
        return [Clips(task, pool.clips.clips[start : start + EPISODES]) for start in range(0, len(pool), EPISODES)]

    def _episodes(self, players: Players) -> list[Episode]:
        """A search that resumes with more candidates finds the earlier ones trained further, so theirs are copied."""
        held = {
            policy: (path.parent, place * EPISODES)
            for path in sorted(self.folder.glob(f"*/{POLICIES}"))
            if has_dataset(path.parent)
            for place, policy in enumerate(read_json(path, "delete it and run the command again")["policies"])
        }
        teams = cache(lambda folder: read_dataset(folder).teams())
        episodes: list[Episode] = []
        for policy, play in players.items():
            if policy in held:
                folder, start = held[policy]
                episodes += [episode for team in teams(folder)[start : start + EPISODES] for episode in team]
            else:
                episodes += play()
        return episodes

    def _teach(self, pool: Pool, name: str) -> None:
        groups, store = np.arange(len(pool)) // (EPISODES if len(pool) > EPISODES else 1), pool.store
        probe = random_pairs(groups, [], max(1, round(PROBED * self.labels)))
        if not store.pairs():
            store.note(self.facts | {"queued_only": "1"})
            store.queue(probe)
        self._ask(pool, f"The proxy has not been tested on the policies of {name}")
        tested, scores = Labels.of(store.pairs()[: len(probe)]), member_scores(self.proxy, pool.clips)
        accuracy = tested.accuracy(tested.margins(scores.mean(1)))
        if accuracy < TRUSTED and len(asked := store.pairs()) == len(probe):
            store.queue(least_sure(scores, groups, asked, self.labels - len(probe)))
        self._ask(pool, f"The proxy agrees with {accuracy:.0%} of your labels on the policies of {name}")
        self.checks.append(Check(name, int(np.count_nonzero(tested.signs)), accuracy, len(store.labelled())))

    def _ask(self, pool: Pool, reason: str) -> None:
        if self.teacher:
            try:
                pool.ask(self.teacher)
            except BudgetSpent as error:
                self.cut_short = error
        elif waiting := pool.store.waiting():
            named = ["--task", self.task.name] if registry.imports_code(self.task.spec) else []
            command = shlex.join(["rewardsmith", "label", str(pool.folder), *named])
            raise LabelsPending(
                f"{reason}. Label {len(waiting)} pairs with `{command}`, then run this command again. To search "
                "with only the labels that you have, add --set check_labels=0 and choose another --out"
            )

    def _fitted(self, folder: Path) -> Model:
        """The proxy for all labels so far."""
        if not (folder / "proxy" / RECORD).exists():
            clips: list[Clip] = []
            parts = []
            for lesson in self.lessons:
                parts.append(Labels.of(lesson.pairs, len(clips)))
                clips += lesson.clips.clips
            fit_proxy(Clips(self.task, clips), Labels(*map(np.concatenate, zip(*parts, strict=True)))).write(
                folder / "proxy"
            )
        return read_model(folder / "proxy")
