"""Random or recorded play. It tells a model what the signals look like, and gives a reward its first test."""

from functools import cached_property

import jax
import numpy as np

from rewardsmith.core.errors import RewardError, TaskError
from rewardsmith.core.transition import Entry, Transition, Tree
from rewardsmith.networks.features import flat_size
from rewardsmith.rewards.audit import Evidence, Finding, audit
from rewardsmith.rewards.audit.evidence import RANDOM, RECORDED
from rewardsmith.rewards.interface import raise_for
from rewardsmith.rewards.signals import Scope, as_number, join_keys
from rewardsmith.rewards.storage import Reward
from rewardsmith.tasks.recorded import RecordedTask
from rewardsmith.tasks.task import Host, Task
from rewardsmith.training.advantages import running_returns
from rewardsmith.training.evaluation import measure
from rewardsmith.training.host_envs import LONGEST_KEY
from rewardsmith.training.jobs import bind, trainer_for
from rewardsmith.training.settings import Settings

HOST_ENVS, FUSED_ENVS = 12, 48
FEWEST_STEPS, MOST_STEPS = 400, 1000
MOST_NUMBERS = 2**25


class Sample:
    """Making one tests the task itself, so that a broken environment is never blamed on a reward."""

    def __init__(self, task: Task, gamma: float, most_steps: int | None = None) -> None:
        self.task, self.gamma, self._most_steps = task, gamma, most_steps
        self._recorded = _streams(task.replay()) if isinstance(task, RecordedTask) else None
        self.origin = RECORDED if self._recorded else RANDOM
        self._names = [*task.vocabulary.signals, *task.vocabulary.events]
        self._info_keys = task.shown_keys
        self._evidence, self.values = self._wander()

    @property
    def transitions(self) -> Transition:
        """The transitions that took place, with one row each."""
        return jax.tree.map(lambda leaf: leaf[self._evidence.active], self._evidence.transitions)

    @cached_property
    def return_spreads(self) -> dict[str, float]:
        """For each event, the standard deviation of its discounted sum: how far a weight of 1 moves a return."""
        transitions, active = self._evidence.transitions, self._evidence.active
        events = np.zeros((*active.shape, len(self.task.vocabulary.events)), np.float32)
        events[active] = np.stack([self.values[name].ravel() for name in self.task.vocabulary.events], axis=1)
        ended = (transitions.terminated | transitions.truncated)[..., None]
        centred = (events - events[active].mean(0)) * active[..., None]
        _, returns = running_returns(np.zeros_like(events[0]), centred, ended, self.gamma)
        return dict(zip(self.task.vocabulary.events, np.asarray(returns)[active].std(0).tolist(), strict=True))

    def audit(self, reward: Reward) -> list[Finding]:
        """What the audit finds. A reward that can't be trained on is a `RewardError`."""
        function = bind(reward, self.task, self.gamma)
        if (keys := join_keys([self._info_keys, function.info_keys])) != self._info_keys:
            self._info_keys = keys
            self._evidence, _ = self._wander()
        findings = audit(function, self._evidence, self.gamma)
        for finding in findings:
            if finding.fatal:
                raise RewardError(str(finding))
        return findings

    def _play(self) -> tuple[Transition, Tree]:
        if self._recorded:
            transitions, active = self._recorded
            return _with_keys(transitions, self._info_keys), active
        task = self.task
        envs = HOST_ENVS if isinstance(task.engine, Host) else FUSED_ENVS
        wanted = np.clip(2 * (task.episode_length or MOST_STEPS), FEWEST_STEPS, MOST_STEPS)
        if self._most_steps:
            wanted = np.clip(self._most_steps // envs, 8, wanted)
        steps = int(np.clip(MOST_NUMBERS // (envs * task.agents * flat_size(task.observation_space)), 8, wanted))
        rollout = trainer_for(task, Settings(envs=envs)).wander(steps, self._info_keys)
        return rollout.transition, rollout.active

    def _wander(self) -> tuple[Evidence, dict[str, np.ndarray]]:
        transitions, active = self._play()
        shown = {"an observation": transitions.after.obs, "a reward": transitions.task_reward}
        for what, tree in shown.items():
            if not all(np.isfinite(leaf[active]).all() for leaf in jax.tree.leaves(tree)):
                raise TaskError(f"the environment gave NaN or infinity as {what}, on {self.origin}")
        values, measures, faults = jax.device_get(jax.jit(jax.vmap(jax.vmap(self._read)))(transitions))
        raise_for({origin: codes[active].max() for origin, codes in faults.items()})
        for name, value in (*values.items(), *measures.items()):
            if not all(np.isfinite(leaf[active]).all() for leaf in jax.tree.leaves(value)):
                raise TaskError(f"the task's {name!r} is NaN or infinite on {self.origin}")
        evidence = Evidence(transitions, active, measures["score"], self.task.measures["score"].over, self.origin)
        return evidence, jax.tree.map(lambda leaf: leaf[active], values)

    def _read(self, transition: Transition) -> tuple[dict[str, Tree], dict[str, Tree], dict[str, Tree]]:
        scope = Scope(self.task.vocabulary, transition)
        values = {name: scope[name] for name in self._names}
        for name in self.task.vocabulary.events:
            as_number(values[name], f"the event {name!r}", TaskError)
        measures, faults = measure(self.task, transition)
        return values, measures, scope.faults | faults


def _streams(episodes: list[Transition]) -> tuple[Transition, Tree]:
    """Episodes end to end in streams of about one length [time, stream], and which rows are not padding."""
    lengths = [len(episode.task_reward) for episode in episodes]
    streams: list[list[int]] = [[] for _ in episodes[: min(HOST_ENVS, sum(lengths) // max(lengths))]]
    for length, end in zip(lengths, np.cumsum(lengths), strict=True):
        min(streams, key=len).extend(range(end - length, end))
    longest = max(map(len, streams))
    rows = np.transpose([np.pad(stream, (0, longest - len(stream)), "edge") for stream in streams])
    active = np.arange(longest)[:, None] < [*map(len, streams)]
    return jax.tree.map(lambda *leaves: np.concatenate(leaves)[rows], *episodes), active


def _with_keys(transitions: Transition, keys: frozenset[str] | None) -> Transition:
    """As on a live environment, an `info` key that was never seen is taken to be one number, and missing."""
    blank = Entry(np.zeros_like(transitions.task_reward), np.zeros_like(transitions.terminated))
    unseen = {key: blank for key in keys or () if len(key) <= LONGEST_KEY}
    before, after = (view._replace(info=unseen | view.info) for view in (transitions.before, transitions.after))
    return transitions._replace(before=before, after=after)
