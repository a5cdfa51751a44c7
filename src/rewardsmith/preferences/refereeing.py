"""A referee that knows only the proxy. The task's score is recorded beside it, and takes no part."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import jax
import numpy as np

from rewardsmith.core.files import digest
from rewardsmith.core.transition import Transition, Tree
from rewardsmith.data.recording import first_episodes
from rewardsmith.data.trajectories import Episode
from rewardsmith.networks.policy import Policy
from rewardsmith.preferences.checking import EPISODES, Checker
from rewardsmith.preferences.clips import Clips
from rewardsmith.preferences.proxy import length_warning, proxy_scores
from rewardsmith.reporting.statistics import rank_correlation
from rewardsmith.rewards.storage import Reward
from rewardsmith.search.candidates import Candidate
from rewardsmith.search.race import survivors
from rewardsmith.search.refereeing import describe_results
from rewardsmith.training import checkpoints
from rewardsmith.training.checkpoints import Record
from rewardsmith.training.jobs import Job, bind, trainer_for

SCREENED_CLIPS = 64
"""From each data set."""
MOST_SCREENED_STEPS = 2**18


def play(job: Job, change: Callable[[Policy], Policy] = lambda policy: policy) -> list[Episode]:
    """`EPISODES` episodes of the policy that `job` left. They start alike for all jobs with one seed."""
    trainer = trainer_for(job.task, job.settings)
    policy = change(checkpoints.load_policy(job.folder, trainer.new_policy(0)))
    transitions, _, active, _ = trainer.play(policy, EPISODES, trainer.episode_limit, job.seed, job.task.shown_keys)
    teams = first_episodes(transitions, active, job.task.agents, trainer.episode_limit, job.seed)
    return [episode for team in teams for episode in team]


def policy_name(job: Job) -> str:
    """A name for the policy that `job` leaves, wherever the run folder moves to."""
    return f"{'/'.join(job.folder.parts[-2:])}, after {job.share:.0%}"


def check_key(name: str, folders: Sequence[Path]) -> str:
    """The folder's name for a check of the runs in `folders`, which changes with them."""
    return f"{name.replace(',', '').replace(' ', '-')}-{digest(str([folder.parts[-2:] for folder in folders]))}"


class ProxyReferee:
    """It screens rewards on stored episodes, and ranks policies by their mean proxy score."""

    def __init__(self, checker: Checker, gamma: float) -> None:
        self.checker, self.gamma = checker, gamma
        self.stages: dict[str, list[tuple[float, float]]] = {}  # each policy's proxy score and true score
        self._clips: dict[str, list[Clips]] = {}
        self._scores: dict[str, float] = {}  # by the present proxy

    def screen(self, field: list[Candidate]) -> list[Candidate]:
        kept = survivors(len(field))
        if kept == len(field):
            return field
        clips = self._stored()
        scores = proxy_scores(self.checker.proxy, clips)
        agreements = {one.name: rank_correlation(self._returns(one.reward, clips), scores) for one in field}
        order = sorted(field, key=lambda one: -np.nan_to_num(agreements[one.name]))
        for place, one in enumerate(order[kept:], kept + 1):
            one.fate = "screened"
            one.detail = (
                f"number {place} of {len(order)} before training: on {len(scores)} stored episodes, its returns "
                f"have a rank correlation of {agreements[one.name]:.2f} with the proxy"
            )
        return order[:kept]

    def watch(self, runs: Sequence[tuple[Candidate, list[Job]]], stage: str) -> None:
        if not (jobs := [job for _, own in runs for job in own]):
            return
        key = check_key(stage, [job.folder for job in jobs])
        clips = iter(self.checker.check(stage, key, {policy_name(job): partial(play, job) for job in jobs}))
        self._scores.clear()
        for one, own in runs:
            self._clips[one.name] = [next(clips) for _ in own]
        self.stages[stage] = [
            (self._score(one), float(np.mean([own.measures["score"] for own in self._clips[one.name]])))
            for one, _ in runs
        ]

    def rank(self, field: list[Candidate], early: bool) -> list[Candidate]:
        for one in field:
            one.proxy = self._score(one)
        return sorted(field, key=lambda one: -one.standing)

    def results(self, best: Candidate, unshaped: Callable[[], Record]) -> str:
        # The audit compares a reward with the task's score, so its findings are kept from the model.
        return describe_results(best, findings=[])

    def warnings(self, candidates: list[Candidate]) -> list[str]:
        warnings = length_warning(self.checker.proxy)
        if not self.checker.checks:
            warnings.append("The proxy was not tested on trained policies, and may misjudge them; see check_labels")
        if self.checker.cut_short:
            warnings.append(f"Some checks of the proxy got no labels: {self.checker.cut_short}")
        return warnings

    def _score(self, candidate: Candidate) -> float:
        if (name := candidate.name) not in self._scores:
            self._scores[name] = float(np.mean([proxy_scores(self.checker.proxy, one) for one in self._clips[name]]))
        return self._scores[name]

    def _stored(self) -> Clips:
        """Some clips of each data set, as many as fit side by side."""
        sets = [lesson.clips for lesson in self.checker.lessons]
        # The user's data may be older than a signal that needs more of `info`.
        sets = [clips for clips in sets if clips.episodes[0].info.keys() == sets[-1].episodes[0].info.keys()]
        longest = max(clips.lengths.max() for clips in sets)
        count = int(np.clip(MOST_SCREENED_STEPS // (longest * len(sets)), 4, SCREENED_CLIPS))
        chosen = [clip for clips in sets for clip in clips.clips[:: -(-len(clips.clips) // count)]]
        return Clips(self.checker.task, chosen)

    def _returns(self, reward: Reward | None, clips: Clips) -> np.ndarray:
        function, (transitions, active) = bind(reward, clips.task, self.gamma), clips.streams

        @jax.jit
        def totals(transitions: Transition) -> Tree:
            _, payment = function.pay(function.first_states(transitions), transitions)
            return function.total(transitions.task_reward, payment.value)

        return clips.means(np.where(active, totals(transitions), 0).sum(0))
