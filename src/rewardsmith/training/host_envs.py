"""Several environments, stepped from Python and seen as streams of arrays."""

from typing import Any, cast

import jax
import numpy as np
from gymnasium import spaces

from rewardsmith.core.errors import TaskError
from rewardsmith.core.spaces import leaves, numeric, stack, widest
from rewardsmith.core.transition import Entry, Transition, Tree, View
from rewardsmith.tasks.adapters import Outcome, adapt, blamed
from rewardsmith.tasks.masks import MASK
from rewardsmith.tasks.task import Host, Outcomes, Task

LONGEST_KEY = 100


def _info_samples(host: Host, info_keys: frozenset[str] | None) -> dict[str, np.ndarray]:
    if info_keys is None:
        return {}
    # A key that random actions never showed, such as one set only on success, is taken to be one number.
    unseen = {key: np.zeros((), np.float32) for key in sorted(info_keys) if len(key) <= LONGEST_KEY}
    return unseen | dict(host.info)


class HostEnvs:
    """Gymnasium or PettingZoo environments. Each view is a copy, so an environment may reuse its arrays."""

    def __init__(self, task: Task, count: int, **kwargs: Any) -> None:
        self.host = cast(Host, task.engine)
        with blamed("to start"):
            self.adapters = [adapt(self.host.make(**kwargs), task.spec.attribute_keys) for _ in range(count)]
        own = self.adapters[0].own_action_spaces
        self.most_actions = max((int(space.n) for space in own if isinstance(space, spaces.Discrete)), default=0)
        self.masked, self.watches = task.masked, self.most_actions > 0 and task.spec.action_mask is None
        self.mask: np.ndarray | None = None  # [stream, action]: what each may do next, if the task is masked
        self.agents = task.agents
        self.layout = leaves(task.observation_space)
        self.action_space = task.action_space
        self.agent_index = np.tile(np.arange(task.agents, dtype=np.int32), count)
        task.observation_space.seed(0)
        self.stand_in: Outcome = (task.observation_space.sample(), 0.0, False, False, {})

    def reset(self, seeds: list[int], info_keys: frozenset[str] | None) -> None:
        """Start an episode in each environment. `info_keys` is as in `RewardFunction`."""
        self.info_samples = _info_samples(self.host, info_keys)
        with blamed("in reset"):
            outcomes = [one for adapter, seed in zip(self.adapters, seeds, strict=True) for one in adapter.reset(seed)]
            self.view = self._view(outcomes, np.zeros(len(outcomes), np.int32))
        self.present = np.array([outcome is not None for outcome in outcomes])
        self._note_masks(outcomes)

    def step(self, actions: np.ndarray, restart: bool) -> tuple[Transition, np.ndarray]:
        """One step, and which streams took part. An environment that ends starts again, or else stays idle."""
        agents, before, active = self.agents, self.view, self.present
        sent = self._own_type(actions)
        running = np.ravel(active.reshape(-1, agents).any(1)).tolist()
        outcomes: list[Outcome | None] = []
        with blamed("in step"):
            for index, adapter in enumerate(self.adapters):
                own = sent[index * agents : (index + 1) * agents]
                outcomes += adapter.step(own) if running[index] else [None] * agents
            after = self._view(outcomes, (before.step + 1) * active)
            _, rewards, terminated, truncated, _ = zip(*(outcome or self.stand_in for outcome in outcomes), strict=True)
            flags = np.array([[*map(bool, terminated)], [*map(bool, truncated)]])
            paid = np.array([one if isinstance(one, float) else np.asarray(one).item() for one in rewards], np.float32)
        transition = Transition(before, actions, after, paid, *flags)
        self.view = after
        self.present = np.array([outcome is not None for outcome in outcomes]) & ~flags.any(0)
        if restart and not self.present.all():
            self._restart(outcomes)
        self._note_masks(outcomes)
        return transition, active

    def close(self) -> None:
        """Close every environment."""
        for adapter in self.adapters:
            adapter.env.close()

    def _note_masks(self, outcomes: list[Outcome | None]) -> None:
        if not self.masked:
            if self.watches and any(outcome and outcome[4].get(MASK) is not None for outcome in outcomes):
                raise TaskError(
                    f"the environment gave an {MASK} only after its first steps. "
                    f"Write `{MASK} = true` in a task.toml to obey it, or `false` to ignore it"
                )
            return
        self.mask = np.ones((len(outcomes), self.most_actions), bool)
        for stream, outcome in enumerate(outcomes):
            index, agent = divmod(stream, self.agents)
            if outcome and self.present[stream] and (own := self.adapters[index].allowed(agent, outcome)) is not None:
                self.mask[stream, : len(own)] = own

    def _own_type(self, actions: np.ndarray) -> list[Any]:
        if not isinstance(space := self.action_space, spaces.Box):
            return actions.tolist()
        # A bound in float32 may lie just outside the same bound in float64.
        return list(actions.astype(space.dtype).clip(space.low, space.high))

    def _restart(self, outcomes: list[Outcome | None]) -> None:
        steps = self.view.step.copy()
        with blamed("in reset"):
            for index in np.flatnonzero(~self.present.reshape(-1, self.agents).any(1)):
                rows = slice(index * self.agents, (index + 1) * self.agents)
                outcomes[rows] = self.adapters[index].reset(None)
                self.present[rows] = [outcome is not None for outcome in outcomes[rows]]
                steps[rows] = 0
            self.view = self._view(outcomes, steps)

    def _view(self, outcomes: list[Outcome | None], steps: Tree) -> View:
        filled = [outcome or self.stand_in for outcome in outcomes]
        info = {key: self._entry(key, filled) for key in self.info_samples}
        return View(stack(self.layout, [outcome[0] for outcome in filled]), info, steps, self.agent_index)

    def _entry(self, key: str, outcomes: list[Outcome]) -> Entry:
        """A value that is no number, or has another shape than usual, counts as missing."""
        sample = self.info_samples[key]
        found = [numeric(outcome[4].get(key)) for outcome in outcomes]
        blank = np.zeros_like(sample)
        values = [value if value is not None and value.shape == sample.shape else blank for value in found]
        self.info_samples[key] = sample = widest(sample, *values)
        return Entry(np.array(values, sample.dtype), np.array([value is not blank for value in values]))


class PooledEnvs:
    """`HostEnvs` for a task that has a `Pool`, with no Python loop over the environments."""

    mask = None

    def __init__(self, task: Task, count: int) -> None:
        self.host = cast(Host, task.engine)
        self.rows = np.arange(count, dtype=np.int32)
        self.agent_index = np.zeros(count, np.int32)

    def reset(self, seeds: list[int], info_keys: frozenset[str] | None) -> None:
        """As in `HostEnvs`. The pool is a new one, so nothing that ran before can matter."""
        assert self.host.pool is not None
        self.info_keys = list(_info_samples(self.host, info_keys))
        with blamed("in reset"):
            self.pool = self.host.pool(seeds)
            self.latest = self.pool.reset(self.rows)
        self.view = self._view(np.zeros(len(self.rows), np.int32))
        self.present = np.ones(len(self.rows), bool)

    def step(self, actions: np.ndarray, restart: bool) -> tuple[Transition, np.ndarray]:
        """As in `HostEnvs`."""
        before, active = self.view, self.present
        rows = self.rows[active]
        with blamed("in step"):
            self._update(rows, self.pool.step(actions[rows], rows))
        _, reward, terminated, truncated, _ = self.latest
        self.view = self._view((before.step + 1) * active)
        transition = Transition(before, actions, self.view, reward * active, terminated & active, truncated & active)
        self.present = ~(terminated | truncated)
        if restart and not self.present.all():
            ended = self.rows[~self.present]
            with blamed("in reset"):
                self._update(ended, self.pool.reset(ended))
            self.view = self._view(self.view.step * self.present)
            self.present = np.ones_like(active)
        return transition, active

    def _update(self, rows: np.ndarray, outcomes: Outcomes) -> None:
        def merged(old: np.ndarray, new: np.ndarray) -> np.ndarray:
            old = old.copy()
            old[rows] = new
            return old

        self.latest = outcomes if len(rows) == len(self.rows) else jax.tree.map(merged, self.latest, outcomes)

    def _view(self, steps: np.ndarray) -> View:
        given, count = self.latest.info, len(self.rows)
        info = {
            key: Entry(given[key] if key in given else np.zeros(count, np.float32), np.full(count, key in given))
            for key in self.info_keys
        }
        return View(self.latest.obs, info, steps, self.agent_index)


Envs = HostEnvs | PooledEnvs


def make_envs(task: Task, count: int) -> Envs:
    """`count` environments, by the fastest way that the task has."""
    return (PooledEnvs if cast(Host, task.engine).pool else HostEnvs)(task, count)
