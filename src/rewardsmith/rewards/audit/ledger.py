"""What a reward pays on the real steps, and what it would pay on altered ones."""

from functools import cached_property

import equinox as eqx
import jax
import numpy as np

from rewardsmith.core.transition import Transition, Tree, View
from rewardsmith.rewards.audit.evidence import Steps
from rewardsmith.rewards.interface import Payment, RewardFunction
from rewardsmith.rewards.model_functions import ModelPotential
from rewardsmith.rewards.programs import ProgramFunction

ROUNDING = 1e-6
"""The error to allow in a float32 result, as a share of the largest number that went into it."""

SHAPING_RESIDUE = 0.01
"""The share of a payment that a potential may leave unexplained."""


@eqx.filter_jit
def _pay(function: RewardFunction, transitions: Transition) -> Payment:
    return function.pay(function.first_states(transitions), transitions)[1]


class Ledger:
    """Every array has one entry for each of `steps`. A probe is NaN where the reward fails on the altered step."""

    def __init__(self, function: RewardFunction, steps: Steps, gamma: float) -> None:
        self.function, self.steps, self.gamma = function, steps, gamma
        self.is_potential = isinstance(function, ProgramFunction | ModelPotential) and not function.replaces
        payment, self.total = self._settle(steps.transitions)
        self.value, self.components, self.faults = payment

    def _settle(self, transitions: Transition) -> tuple[Payment, np.ndarray]:
        payment = jax.tree.map(self.steps.pick, _pay(self.function, transitions))
        with np.errstate(invalid="ignore"):
            total = self.function.total(self.steps.pick(transitions.task_reward), payment.value.astype(float))
        return payment, total

    def probe(self, after: View, task_reward: Tree, terminated: bool) -> np.ndarray:
        """The training reward if each step had led to `after`. The shapes are the real ones, so nothing compiles."""
        real = self.steps.transitions
        payment, total = self._settle(
            real._replace(
                after=after._replace(step=real.after.step, agent=real.after.agent),
                task_reward=self.steps.place(real.task_reward, task_reward),
                terminated=np.full_like(real.terminated, terminated),
                truncated=np.zeros_like(real.truncated),
            )
        )
        return np.where(np.isfinite(total) & ~np.any(list(payment.faults.values()), axis=0), total, np.nan)

    def ending_like(self, index: int | None) -> np.ndarray:
        """The training reward if each step had ended as the step `index` did, or else just where it led."""
        steps, after = self.steps, self.steps.transitions.after
        if index is None:
            return self.probe(after, steps.task_reward, terminated=True)
        after = jax.tree.map(lambda leaf: np.broadcast_to(steps.pick(leaf, index), leaf.shape), after)
        return self.probe(after, steps.task_reward[index], terminated=True)

    def returning_to(self, indices: np.ndarray) -> np.ndarray:
        """The training reward if each step had led back to where the step at its entry of `indices` began."""
        steps = self.steps
        after = jax.tree.map(lambda leaf: steps.place(leaf, steps.pick(leaf, indices)), steps.transitions.before)
        return self.probe(after, self._running_task_reward, terminated=False)

    @cached_property
    def staying(self) -> np.ndarray:
        """The training reward if each step had changed nothing."""
        return self.probe(self.steps.transitions.before, self._running_task_reward, terminated=False)

    @cached_property
    def _running_task_reward(self) -> np.ndarray:
        """The task's reward, with the usual amount in place of what it pays for an ending."""
        steps = self.steps
        usual = np.median(steps.task_reward[steps.ordinary]) if steps.ordinary.any() else 0.0
        return np.where(steps.ordinary, steps.task_reward, usual)

    @cached_property
    def returns(self) -> np.ndarray:
        """Each episode's discounted training reward."""
        return self.steps.per_episode(self.total * self.gamma ** self.steps.number.astype(float))

    @cached_property
    def noise(self) -> float:
        """The size of payment that may be rounding alone."""
        return ROUNDING * float(np.abs(self.total).max())

    @cached_property
    def is_shaping(self) -> bool:
        """Whether what it adds to the task's reward is gamma * phi(s') - phi(s), for a phi that varies.

        Staying at s then adds (gamma - 1) * phi(s), which gives phi away.
        """
        steps, gamma = self.steps, self.gamma
        stay = self.staying - self._running_task_reward
        index = np.flatnonzero(~steps.is_first[1:] & np.isfinite(stay[:-1] + stay[1:]))
        if not len(index) or np.ptp(stay[index]) <= self.noise:
            return False
        added = (1 - gamma) * (self.total - steps.task_reward)[index]
        residue = added + gamma * stay[index + 1] - stay[index]
        return bool(np.abs(residue).mean() <= SHAPING_RESIDUE * np.abs(added).mean() + self.noise)
