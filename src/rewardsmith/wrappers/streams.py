"""The core of every wrapper: a reward paid on streams of episodes, one for each environment or agent."""

from functools import partial
from typing import Any, NoReturn

import jax
import numpy as np
from gymnasium import spaces

from rewardsmith.core.errors import RewardError, RewardsmithError, TaskError
from rewardsmith.core.spaces import leaves, narrow
from rewardsmith.core.transition import Entry, Tree, View
from rewardsmith.rewards.interface import Payment, raise_for
from rewardsmith.wrappers.batching import is_tensor, refuse_batches
from rewardsmith.wrappers.entries import Entries, Infos
from rewardsmith.wrappers.kernel import Frame, Kernel, kernel_for
from rewardsmith.wrappers.packing import Packing
from rewardsmith.wrappers.runtime import refuse_if_stranded
from rewardsmith.wrappers.terms import Terms

TASK_REWARD, COMPONENTS = "task_reward", "reward_components"
"""The keys that wrappers add to `info`."""

EVERY = slice(None)


class Streams:
    """Call `act` before the environment steps, `observe` and `inform` with what it shows, then `pay` or `begin`.

    Each copies straight into the one array that the compiled call takes, so an environment may reuse its own arrays.
    """

    def __init__(
        self,
        terms: Terms,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        agents: list[int],
        ignored: frozenset[str] = frozenset(),
    ) -> None:
        """`agents` has each stream's agent index. `ignored` are keys of `info` that the environment did not put in."""
        self._terms, self._spaces, self._count = terms, (observation_space, action_space), len(agents)
        self._bind()
        keys = self._function.info_keys
        self.reads_info = keys is not None
        self.attributes = terms.attributes(self._function)  # the wrapper adds these keys to each `info`
        self._entries = Entries(keys or frozenset(), terms.info if self.reads_info else {}, ignored)
        self._begun = self._paid = False
        self._state_width = 0
        self._arrange(self._packing_for(guess=False))
        self._frame.before.agent[:] = agents

    def act(self, action: Any, rows: int | slice = EVERY) -> None:
        """Note the actions of `rows`."""
        try:
            self._frame.action[rows] = action
        except (TypeError, ValueError):
            target = self._frame.action[rows]
            if np.size(action) != target.size or np.asarray(action).dtype.kind not in "biuf":
                raise TaskError(f"the action {action!r:.80} does not fit the space {self._spaces[1]}") from None
            self._frame.action[rows] = np.reshape(action, target.shape)

    def observe(self, obs: Any, rows: int | slice = EVERY) -> None:
        """Note the latest observation of one stream, or a batch with those of all."""
        _copy(obs if self._entry is None else obs[self._entry], self._frame.after.obs, rows)

    def inform(self, infos: Infos) -> None:
        """Note the latest `info` of every stream."""
        if not self.reads_info:
            return
        # Keys that the code does not spell out are taken only at the start, as there may be no end of them.
        columns = self._entries.columns(infos) if self._paid else None
        if columns is None:
            if self._entries.learn(infos, admit_any=not self._paid):
                self._rearrange(self._packing_for(guess=False))
            columns = self._entries.columns(self._entries.usable(infos)) or {}
        for key, (values, present) in self._frame.after.info.items():
            rows, found = columns.get(key, (None, None))
            if rows != EVERY:
                values[:] = present[:] = 0
            if rows is not None:
                values[rows], present[rows] = found, 1

    def begin(self, rows: Any = EVERY) -> None:
        """Start an episode in `rows`, from what they last showed."""
        refuse_if_stranded()
        self._before[rows] = self._after[rows]
        self._begun = True

    def pay(self, task_reward: Any, terminated: Any, truncated: Any, active: Any = True) -> tuple[Any, dict[str, Any]]:
        """Each stream's training reward and its components, in float64.

        A stream that is not `active` made no transition: it keeps the task's reward, and starts an episode.
        """
        refuse_if_stranded()
        if not self._begun:
            raise RewardsmithError("reset the wrapped environment before its first step")
        kernel = self._kernel or self._compile()
        frame = self._frame
        frame.task_reward[:], frame.terminated[:], frame.truncated[:] = task_reward, terminated, truncated
        frame.active[:] = active
        out = np.asarray(kernel.call(self._rows))
        self._result[:] = out[:, kernel.carried_width :]
        if self._trouble[0]:
            self._raise()
        self._rows[:, : kernel.carried_width] = out[:, : kernel.carried_width]
        self._paid = True
        scale = self._terms.scale
        # The value and then the components lie side by side in a row.
        paid = self._result[:, 1 : 2 + len(self._payment.components)].view(np.float32).T.astype(np.float64)
        own = np.asarray(task_reward, np.float64)
        total = self._total(own, paid[0], scale)
        parts = paid[1:] if scale == 1 else scale * paid[1:]
        return (
            total if active is True else np.where(active, total, own),
            {name: parts[index] for index, name in enumerate(self._payment.components)},
        )

    def _raise(self) -> NoReturn:
        payment, frame = self._payment, self._frame
        for row in np.flatnonzero(frame.active).tolist():
            raise_for_row(payment, frame.task_reward, row, f"on step {frame.before.step[row] + 1} of an episode")
        raise AssertionError("the kernel reported trouble in no stream")

    def _bind(self) -> None:
        self._function, self._entry = self._terms.bind(*self._spaces)
        # Looking a method up on an Equinox module takes as long as the rest of a step.
        self._total = partial(type(self._function).total, self._function)

    def _compile(self) -> Kernel:
        try:
            packing = self._packing_for(guess=True)
            kernel = kernel_for(self._function, packing, self._count)
        except RewardsmithError:
            # An entry that is yet to show may be an array or an index, which the guess of one float does not suit.
            if self._entries.spelt.issubset(self._entries.seen):
                raise
            packing = self._packing_for(guess=False)
            kernel = kernel_for(self._function, packing, self._count)
        self._rearrange(packing, kernel.state_width)
        self._kernel: Kernel | None = kernel
        self._result = np.zeros((self._count, kernel.result.width), np.int32)
        self._trouble, self._payment = kernel.result.windows(self._result)
        return kernel

    def _packing_for(self, guess: bool) -> Packing:
        observation_space, action_space = self._spaces
        layout = leaves(observation_space if self._entry is None else observation_space[self._entry])  # type: ignore[index]
        flag, count, number = (np.zeros((), dtype) for dtype in (np.bool_, np.int32, np.float32))
        obs = jax.tree.map(lambda space: np.zeros(space.shape, narrow(space.dtype)), layout)
        view = View(obs, {key: Entry(value, flag) for key, value in self._entries.samples(guess).items()}, count, count)
        action = np.zeros(action_space.shape or (), np.float32 if isinstance(action_space, spaces.Box) else np.int32)
        return Packing.of(Frame(view, view, action, number, flag, flag, flag))

    def _arrange(self, packing: Packing, rows: np.ndarray | None = None) -> None:
        """Lay the windows of `packing` over `rows`, or over zeros."""
        self._packing, self._kernel = packing, None
        self._rows = np.zeros((self._count, self._state_width + packing.width), np.int32) if rows is None else rows
        frame = self._rows[:, self._state_width :]
        self._frame = packing.windows(frame)
        view = sum(leaf[0].size for leaf in jax.tree.leaves(self._frame.before))
        # The last word of a view is the agent's index, which stays. `after` keeps a step count of 0.
        self._before, self._after = frame[:, : view - 1], frame[:, view : 2 * view - 1]

    def _rearrange(self, packing: Packing, state_width: int | None = None) -> None:
        """Move to `packing` in the middle of an episode."""
        state, old = self._rows[:, : self._state_width], dict(jax.tree.leaves_with_path(self._frame))
        self._state_width = self._state_width if state_width is None else state_width
        self._arrange(packing)
        if state.shape[1] == self._state_width:
            self._rows[:, : self._state_width] = state
        for path, window in jax.tree.leaves_with_path(self._frame):
            if path in old and old[path].shape == window.shape:
                window[:] = old[path]

    # Compiled code does not pickle, and a copy of a window would no longer show the rows.
    def __getstate__(self) -> dict[str, Any]:
        kept = ("_terms", "_spaces", "_count", "reads_info", "_entries", "_begun", "_paid", "_state_width", "_rows")
        return {name: getattr(self, name) for name in kept} | {"guessed": self._packing != self._packing_for(False)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        guessed = state.pop("guessed")
        vars(self).update(state)
        self._bind()
        self.attributes = self._terms.attributes(self._function)
        self._arrange(self._packing_for(guessed), self._rows.copy())


def raise_for_row(payment: Payment, task_rewards: np.ndarray, row: int, where: str) -> None:
    """Stop if `row` of a batch has a fault, or a reward that is not finite."""
    if not np.isfinite(task_rewards[row]):
        raise TaskError(f"the environment's own reward is {task_rewards[row]} {where}")
    raise_for({origin: codes[row] for origin, codes in payment.faults.items()})
    if not np.isfinite(payment.value[row]):
        parts = ", ".join(f"{name} = {part[row]:g}" for name, part in payment.components.items())
        raise RewardError(f"the reward is not finite {where}: it is {payment.value[row]} ({parts})")


def in_type_of(task_rewards: Any, total: np.ndarray) -> np.ndarray:
    """`total` in the float type that a vector environment gives its own rewards."""
    dtype = np.asarray(task_rewards).dtype
    return total.astype(dtype, copy=False) if dtype.kind == "f" else total


def _copy(obs: Any, windows: Tree, rows: int | slice) -> None:
    if isinstance(windows, np.ndarray):
        expected = windows.shape if rows is EVERY else windows.shape[1:]
        if not isinstance(obs, np.ndarray):
            if is_tensor(obs) and (rows is EVERY or obs.ndim > len(expected)):
                refuse_batches("it gives its observations as tensors with a batch axis")
            obs = np.asarray(obs)
        if obs.shape != expected:
            if rows is not EVERY and obs.shape[1:] == expected:
                refuse_batches(f"it gave an observation of shape {obs.shape}, but its space says {expected}")
            raise TaskError(f"the environment gave an observation of shape {obs.shape}, but its space says {expected}")
        windows[rows] = obs
    else:
        for key, part in windows.items() if isinstance(windows, dict) else enumerate(windows):
            _copy(obs[key], part, rows)
