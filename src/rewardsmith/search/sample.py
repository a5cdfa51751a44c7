"""Random play on a task. It tells a model what the signals look like, and gives a reward its first test."""

from functools import cached_property

import jax
import numpy as np

from rewardsmith.core.errors import RewardError, TaskError
from rewardsmith.core.transition import Transition, Tree
from rewardsmith.networks.layers import flat_size
from rewardsmith.rewards.audit import Evidence, Finding, audit
from rewardsmith.rewards.interface import raise_for
from rewardsmith.rewards.signals import Scope, as_number, join_keys
from rewardsmith.rewards.storage import Reward
from rewardsmith.tasks.task import Host, Task
from rewardsmith.training.advantages import running_returns
from rewardsmith.training.evaluation import measure
from rewardsmith.training.jobs import bind, trainer_for
from rewardsmith.training.settings import Settings

HOST_ENVS, FUSED_ENVS = 12, 48
FEWEST_STEPS, MOST_STEPS = 400, 1000
MOST_NUMBERS = 2**25


class Sample:
    """Making one tests the task itself, so that a broken environment is never blamed on a reward."""

    def __init__(self, task: Task, gamma: float) -> None:
        self.task, self.gamma = task, gamma
        envs = HOST_ENVS if isinstance(task.engine, Host) else FUSED_ENVS
        self._trainer = trainer_for(task, Settings(envs=envs))
        wanted = np.clip(2 * (task.episode_length or MOST_STEPS), FEWEST_STEPS, MOST_STEPS)
        self._steps = int(np.clip(MOST_NUMBERS // (envs * task.agents * flat_size(task.observation_space)), 8, wanted))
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

    def _wander(self) -> tuple[Evidence, dict[str, np.ndarray]]:
        transitions, _, active = self._trainer.wander(self._steps, self._info_keys)
        shown = {"an observation": transitions.after.obs, "a reward": transitions.task_reward}
        for what, tree in shown.items():
            if not all(np.isfinite(leaf[active]).all() for leaf in jax.tree.leaves(tree)):
                raise TaskError(f"the environment gave NaN or infinity as {what}, on random actions")
        values, measures, faults = jax.device_get(jax.jit(jax.vmap(jax.vmap(self._read)))(transitions))
        raise_for({origin: codes[active].max() for origin, codes in faults.items()})
        for name, value in (*values.items(), *measures.items()):
            if not all(np.isfinite(leaf[active]).all() for leaf in jax.tree.leaves(value)):
                raise TaskError(f"the task's {name!r} is NaN or infinite on random actions")
        evidence = Evidence(transitions, active, measures["score"], self.task.measures["score"].over)
        return evidence, jax.tree.map(lambda leaf: leaf[active], values)

    def _read(self, transition: Transition) -> tuple[dict[str, Tree], dict[str, Tree], dict[str, Tree]]:
        scope = Scope(self.task.vocabulary, transition)
        values = {name: scope[name] for name in self._names}
        for name in self.task.vocabulary.events:
            as_number(values[name], f"the event {name!r}", TaskError)
        measures, faults = measure(self.task, transition)
        return values, measures, scope.faults | faults
