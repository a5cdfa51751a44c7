"""What `rs.load(...).batched(...)` returns."""

from functools import cached_property, partial
from typing import Any, NamedTuple, NoReturn

import jax
import numpy as np
from gymnasium import spaces

from rewardsmith.core.errors import RewardsmithError, TaskError
from rewardsmith.core.transition import Tree, View
from rewardsmith.rewards.signals import Vocabulary
from rewardsmith.tasks import registry
from rewardsmith.wrappers.batched import stepping
from rewardsmith.wrappers.batched.stepping import Outcome, Result, State
from rewardsmith.wrappers.batched.tensors import Bridge
from rewardsmith.wrappers.streams import raise_for_row
from rewardsmith.wrappers.terms import Terms, refuse_attributes


class Paid(NamedTuple):
    """Each array has one float32 for each environment."""

    reward: Tree  # the training reward
    components: dict[str, Tree]


class BatchedReward:
    """A reward on arrays with a row for each environment: JAX's, NumPy's or torch's.

    `init`, `step` and `restart` are pure, for `jax.jit` and `jax.lax.scan`. `reset` and calling keep the state here.
    """

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        vocabulary = registry.describe(terms.task)[0] if terms.task else Vocabulary()
        function = terms.function(vocabulary, spaces.Discrete(1))
        refuse_attributes(terms.attributes(function), "a batch of arrays has no environment to read it from")
        self._keys = function.info_keys
        self.state: State | None = None

    def init(self, obs: Any, action: Any, *, info: Any = None, agent_index: Any = 0) -> State:
        """The state at the start of every episode. Only the shape and the type of `action` matter."""
        view = self._first(obs, info, agent_index)
        return self._start(view, Bridge(obs).rows(action, "action"))

    def step(
        self,
        state: State,
        action: Any,
        obs: Any,
        task_reward: Any,
        terminated: Any,
        truncated: Any,
        *,
        final_obs: Any,
        info: Any = None,
        final_info: Any = None,
    ) -> tuple[State, Paid]:
        """The next state, and the reward for the step that the simulator has just taken.

        `obs` and `info` are those after any reset. `final_obs` and `final_info` are those before it, and are read only
        in rows that ended. None says that they are lost, which is refused if the reward needs them.
        Under tracing, a row on which the reward fails is NaN. Otherwise it raises.
        """
        bridge = Bridge(obs)
        if info is None and self._keys is not None:
            raise TaskError("this reward reads `info`, so pass info=, a dict of arrays with a row for each environment")
        outcome = Outcome(
            bridge.rows(action, "action"),
            bridge.rows(obs, "obs"),
            bridge.entries(info, self._keys),
            bridge.column(task_reward, "task_reward", np.float32),
            bridge.column(terminated, "terminated", bool),
            bridge.column(truncated, "truncated", bool),
            None if final_obs is None else bridge.rows(final_obs, "final_obs"),
            None if final_info is None else bridge.entries(final_info, self._keys),
        )
        if state.memory is None:  # `reset` had no action to shape it by
            state = self._start(state.view, outcome.action)
        following, result = self._advance(state, outcome)
        if _is_traced(result):
            if result.lost:
                self._refuse_lost(min(result.lost))
        elif result.trouble:
            self._raise(state, outcome, jax.device_get(result))
        scale, parts = self._terms.scale, result.payment.components
        parts = parts if scale == 1 else {name: scale * part for name, part in parts.items()}
        return following, bridge.back(Paid(result.reward, parts))

    def restart(self, state: State, obs: Any, mask: Any, *, info: Any = None) -> State:
        """`state`, after you have reset the environments where `mask` is true. `obs` has every environment's row."""
        bridge = Bridge(obs)
        given = bridge.column(mask, "mask", bool), bridge.rows(obs, "obs"), bridge.entries(info, self._keys)
        return _restart(state, *given)

    def reset(self, obs: Any, *, info: Any = None, mask: Any = None, agent_index: Any = 0) -> None:
        """Start an episode in every environment, or in those where `mask` is true."""
        if mask is None:
            self._keep(State(self._first(obs, info, agent_index), None))
        else:
            self._keep(self.restart(self._kept(), obs, mask, info=info))

    def __call__(
        self,
        action: Any,
        obs: Any,
        task_reward: Any,
        terminated: Any,
        truncated: Any,
        *,
        final_obs: Any,
        info: Any = None,
        final_info: Any = None,
    ) -> Paid:
        """`step`, on the state that is kept here."""
        given = self._kept(), action, obs, task_reward, terminated, truncated
        state, paid = self.step(*given, final_obs=final_obs, info=info, final_info=final_info)
        self._keep(state)
        return paid

    @cached_property
    def _start(self) -> Any:
        return jax.jit(partial(stepping.start, self._terms))

    @cached_property
    def _advance(self) -> Any:
        return jax.jit(partial(stepping.advance, self._terms))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_start", "_advance")}

    def _first(self, obs: Any, info: Any, agent_index: Any) -> View:
        bridge = Bridge(obs)
        counts = bridge.column(0, "step_count", np.int32), bridge.column(agent_index, "agent_index", np.int32)
        return bridge.placed(View(bridge.rows(obs, "obs"), bridge.entries(info, self._keys), *counts))

    def _kept(self) -> State:
        if self.state is None:
            raise RewardsmithError("call reset(obs) with every environment's first observation before anything else")
        return self.state

    def _keep(self, state: State) -> None:
        if _is_traced(state):
            raise RewardsmithError("inside jax.jit or jax.lax.scan, use init and step, and carry the state yourself")
        self.state = state

    def _raise(self, state: State, outcome: Outcome, result: Result) -> NoReturn:
        for name, rows in sorted(result.lost.items()):
            if rows.any():
                self._refuse_lost(name)
        row = int(np.isnan(result.reward).argmax())
        where = f"on step {state.view.step[row] + 1} of an episode, in environment {row}"
        raise_for_row(result.payment, np.asarray(outcome.task_reward), row, where)
        raise RewardsmithError(f"the scaled reward is too large for 32 bits {where}")

    def _refuse_lost(self, name: str) -> NoReturn:
        other = ", or bootstraps=False if your learner treats truncation as an ending"
        raise TaskError(
            f"this reward needs the last {name.removeprefix('final_')} of an episode, from before the simulator reset "
            f"it, but {name} is None. Pass {name}={other if self._terms.reward.kind == 'potential' else ''}"
        )


_restart = jax.jit(stepping.restart)


def _is_traced(tree: Tree) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))
