"""A reward on one Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from rewardsmith.core.attributes import with_attributes
from rewardsmith.core.errors import RewardsmithError
from rewardsmith.wrappers.batching import refuse_batch_of_rewards
from rewardsmith.wrappers.relabelling import refuse_relabelling
from rewardsmith.wrappers.streams import COMPONENTS, TASK_REWARD, Streams
from rewardsmith.wrappers.terms import Terms


class RewardEnv(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Pays the reward of `terms` in place of the environment's own."""

    def __init__(self, env: gymnasium.Env, terms: Terms) -> None:
        if not isinstance(terms, Terms):
            raise RewardsmithError("a spec from JSON holds no usable reward: make the bare environment, then wrap it")
        gymnasium.utils.RecordConstructorArgs.__init__(self, terms=terms, _disable_deepcopy=True)
        gymnasium.Wrapper.__init__(self, env)
        self._streams = Streams(terms, env.observation_space, env.action_space, [0])
        self._autoresets, self._resetting = _autoresets(env), False
        if terms.scale and env.has_wrapper_attr("compute_reward"):
            self.compute_reward = refuse_relabelling

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        obs, info = self.env.reset(seed=seed, options=options)
        self._streams.observe(obs, 0)
        self._inform(info)
        self._streams.begin()
        self._resetting = False
        return obs, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        streams = self._streams
        streams.act(action, 0)
        obs, own, terminated, truncated, info = self.env.step(action)
        if not isinstance(own, float):
            refuse_batch_of_rewards(own)
        streams.observe(obs, 0)
        self._inform(info)
        total, components = streams.pay(own, terminated, truncated, not self._resetting)
        self._resetting = self._autoresets and (terminated or truncated)
        # Always a float: a vector environment takes the type of a whole column from its first row.
        own = np.asarray(own, np.float64).item()
        added = {TASK_REWARD: own, COMPONENTS: {name: part.item() for name, part in components.items()}}
        return obs, total.item(), terminated, truncated, {**info, **added}

    def _inform(self, info: dict[str, Any]) -> None:
        keys = self._streams.attributes
        self._streams.inform([with_attributes(info, self.env, keys) if keys else info])


def _autoresets(env: gymnasium.Env) -> bool:
    """Whether the step after an ending is a reset."""
    return isinstance(env, gymnasium.wrappers.Autoreset) or (
        isinstance(env, gymnasium.Wrapper) and _autoresets(env.env)
    )
