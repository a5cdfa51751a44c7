"""A reward on a Gymnasium vector environment, in any autoreset mode."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper

from rewardsmith.core.attributes import with_attributes
from rewardsmith.core.errors import TaskError
from rewardsmith.wrappers.batching import refuse_batches
from rewardsmith.wrappers.streams import COMPONENTS, TASK_REWARD, Streams, in_type_of
from rewardsmith.wrappers.terms import Terms, refuse_attributes


class RewardVectorEnv(VectorWrapper):
    """Pays the reward of `terms` in place of the environments' own."""

    def __init__(self, env: VectorEnv, terms: Terms) -> None:
        if getattr(env.unwrapped, "is_async", False):
            raise TaskError("in envpool's asynchronous mode each step holds other environments; leave out batch_size")
        super().__init__(env)
        spaces = env.single_observation_space, env.single_action_space
        self._streams = Streams(terms, *spaces, [0] * env.num_envs, ignored=frozenset({"final_obs"}))
        # The attribute comes first: older Gymnasium shares one metadata dict between vector environments.
        declared = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._mode = AutoresetMode(getattr(env.unwrapped, "autoreset_mode", declared))
        self._resetting = np.zeros(env.num_envs, bool)
        if not isinstance(env.unwrapped, SyncVectorEnv):
            refuse_attributes(self._streams.attributes, "only a SyncVectorEnv shows its environments")
        if self._mode is AutoresetMode.SAME_STEP:
            refuse_attributes(self._streams.attributes, "a reset in the same step overwrites its last value")

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        rows = (options or {}).get("reset_mask", slice(None))  # the environment pops it
        obs, info = self.env.reset(seed=seed, options=options)
        if not isinstance(info, dict):
            raise TaskError("this vector environment gives `info` as a list: wrap it before DictInfoToList")
        self._begin(obs, info, rows)
        self._resetting[rows] = False
        return obs, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        streams = self._streams
        streams.act(actions)
        obs, own, terminated, truncated, info = self.env.step(actions)
        ended, active = np.logical_or(terminated, truncated), ~self._resetting
        restarted = np.flatnonzero(ended).tolist() if self._mode is AutoresetMode.SAME_STEP else []
        if restarted and "final_obs" not in info:
            refuse_batches('it resets in the same step, and gives no info["final_obs"]')
        if self._mode is not AutoresetMode.SAME_STEP and ("final_obs" in info or "final_observation" in info):
            refuse_batches('it resets in the same step, and its metadata["autoreset_mode"] does not say so')
        streams.observe(obs)
        for row in restarted:
            streams.observe(info["final_obs"][row], row)
        if streams.reads_info:
            infos = self._split(info)
            finals = self._split(info.get("final_info", {})) if restarted else []
            for row in restarted:
                infos[row] = finals[row]
            streams.inform(infos)
        total, components = streams.pay(own, terminated, truncated, active)
        extended = info | _entries(own, components, active)
        if restarted:
            self._begin(obs, info, ended)
            extended["final_info"] = info.get("final_info", {}) | _entries(own, components, ended)
        if self._mode is AutoresetMode.NEXT_STEP:
            self._resetting = ended
        return obs, in_type_of(own, total), terminated, truncated, extended

    def _begin(self, obs: Any, info: dict[str, Any], rows: Any) -> None:
        self._streams.observe(obs)
        if self._streams.reads_info:
            self._streams.inform(self._split(info))
        self._streams.begin(rows)

    def _split(self, info: dict[str, Any]) -> list[dict[str, Any]]:
        """Each environment's own `info`, from the columns and their masks."""
        count = self.num_envs
        infos: list[dict[str, Any]] = [{} for _ in range(count)]
        for key, column in info.items():
            is_mask = isinstance(key, str) and key.startswith("_") and key[1:] in info and f"_{key}" not in info
            if is_mask or not isinstance(column, np.ndarray) or column.shape[:1] != (count,):
                continue
            values = column.tolist() if column.ndim == 1 else column
            mask = info.get(f"_{key}")
            for row in range(count) if mask is None else np.flatnonzero(mask).tolist():
                infos[row][key] = values[row]
        if keys := self._streams.attributes:
            envs = self.unwrapped.envs  # type: ignore[attr-defined]
            return [with_attributes(own, env, keys) for own, env in zip(infos, envs, strict=True)]
        return infos


def _entries(own: Any, components: dict[str, np.ndarray], mask: np.ndarray) -> dict[str, Any]:
    """Gymnasium pairs each key with `_key`, which marks the environments that have it."""
    parts = _masked({name: part * mask for name, part in components.items()}, mask)
    return _masked({TASK_REWARD: np.multiply(own, mask, dtype=np.float64), COMPONENTS: parts}, mask)


def _masked(columns: dict[str, Any], mask: np.ndarray) -> dict[str, Any]:
    return columns | {f"_{key}": mask.copy() for key in columns}
