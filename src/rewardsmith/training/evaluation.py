"""The task's own measures of whole episodes. No designed reward takes part."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from rewardsmith.core.errors import TaskError
from rewardsmith.core.transition import Transition, Tree
from rewardsmith.rewards.signals import LAST_ACTION, Scope, as_number
from rewardsmith.tasks.task import Task
from rewardsmith.training.settings import Settings

UNKNOWN_EPISODE_LIMIT = 5_000

COMBINE: dict[str, Callable[[Tree, Tree], Tree]] = {
    "sum": jnp.add,
    "mean": jnp.add,
    "last": lambda total, value: value,
    "any": lambda total, value: jnp.maximum(total, value != 0),
}


def episode_limit(task: Task, settings: Settings) -> int:
    """The steps after which an evaluation episode is stopped, so that one that never ends still gets a score."""
    return settings.episode_limit or task.episode_length or UNKNOWN_EPISODE_LIMIT


def measure(task: Task, transition: Transition, last_action: Tree = None) -> tuple[dict[str, Tree], dict[str, Tree]]:
    """The value of each measure on one transition, and the faults in computing them."""
    scope = Scope(task.vocabulary, transition)
    scope[LAST_ACTION] = transition.action if last_action is None else last_action
    values = {
        name: as_number(measure.quantity.compute(scope), f"the task's {name}", TaskError)
        for name, measure in task.measures.items()
    }
    return values, scope.faults


class Tally(NamedTuple):
    """Running totals of one episode in each stream."""

    totals: dict[str, Tree]
    steps: Tree
    ended: Tree
    faults: dict[str, Tree]
    action: Tree  # the latest

    @classmethod
    def start(cls, task: Task, transition: Transition) -> "Tally":
        """An empty tally, for streams with the shapes of `transition` [stream]."""
        shapes = jax.eval_shape(jax.vmap(lambda one: measure(task, one)), transition)
        totals, faults = jax.tree.map(lambda shape: np.zeros(shape.shape, shape.dtype), shapes)
        streams = transition.terminated.shape
        action = np.zeros(transition.action.shape, transition.action.dtype)
        return cls(totals, np.zeros(streams, np.int32), np.zeros(streams, bool), faults, action)

    def add(self, task: Task, transition: Transition, active: Tree) -> "Tally":
        """Count one step of each stream that is `active` and has not ended."""
        active = active & ~self.ended
        last_action = jax.vmap(jnp.where)(self.steps > 0, self.action, transition.action)
        values, faults = jax.vmap(partial(measure, task))(transition, last_action)
        totals = {
            name: jnp.where(active, COMBINE[task.measures[name].over](total, values[name]), total)
            for name, total in self.totals.items()
        }
        faults = jax.tree.map(lambda old, new: jnp.where(active & (old == 0), new, old), self.faults, faults)
        ended = self.ended | (active & (transition.terminated | transition.truncated))
        return Tally(totals, self.steps + active, ended, faults, transition.action)

    def per_stream(self, task: Task) -> dict[str, Tree]:
        """Each measure of each stream's episode."""
        steps = self.steps + (self.steps == 0)
        return {
            name: total / steps if task.measures[name].over == "mean" else total for name, total in self.totals.items()
        }

    def result(self, task: Task) -> "Evaluation":
        """The means over the agents that took part in each episode, and then over the episodes."""
        took_part = (self.steps > 0).reshape(-1, task.agents)
        measures = {
            name: values.reshape(took_part.shape).mean(1, where=took_part).mean()
            for name, values in self.per_stream(task).items()
        }
        return Evaluation(measures, ((self.steps > 0) & ~self.ended).any(), jax.tree.map(jnp.max, self.faults))


def tally(task: Task, total: Tally | None, transitions: Transition, active: Tree) -> Tally:
    """`total`, or else an empty tally, with the steps of `transitions` [time, stream] added."""
    if total is None:
        total = Tally.start(task, jax.tree.map(lambda leaf: leaf[0], transitions))
    return jax.lax.scan(lambda so_far, row: (so_far.add(task, *row), None), total, (transitions, active))[0]


class Evaluation(NamedTuple):
    """How a policy did."""

    measures: dict[str, Tree]
    cut_short: Tree  # whether the episode limit stopped any episode
    faults: dict[str, Tree]
