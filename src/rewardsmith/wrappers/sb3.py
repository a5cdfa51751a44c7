"""A reward on a Stable-Baselines3 VecEnv."""

import inspect
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, unwrap_vec_normalize

from rewardsmith.core.errors import TaskError
from rewardsmith.wrappers.batching import refuse_batches
from rewardsmith.wrappers.relabelling import refuse_relabelling
from rewardsmith.wrappers.streams import COMPONENTS, TASK_REWARD, Streams, in_type_of
from rewardsmith.wrappers.terms import Terms, refuse_attributes

FINAL_OBS, TRUNCATED = "terminal_observation", "TimeLimit.truncated"


class RewardVecEnv(VecEnvWrapper):
    """Pays the reward of `terms` in place of the environments' own."""

    def __init__(self, venv: VecEnv, terms: Terms) -> None:
        if unwrap_vec_normalize(venv) is not None:
            raise TaskError("a reward needs raw observations and rewards: write VecNormalize(rs.wrap(env, ...))")
        if not isinstance(venv.unwrapped, VecEnv):
            refuse_batches("it only adapts another library's batch, whose final observations it may have lost")
        super().__init__(venv)
        spaces = venv.observation_space, venv.action_space
        self._streams = Streams(terms, *spaces, [0] * venv.num_envs, ignored=frozenset({FINAL_OBS, TRUNCATED}))
        refuse_attributes(self._streams.attributes, "a VecEnv's reset overwrites its last value")
        self._shapes = terms.scale != 0

    def reset(self) -> Any:
        obs = self.venv.reset()
        self._begin(obs, slice(None))
        return obs

    def step_async(self, actions: np.ndarray) -> None:
        self._streams.act(actions)
        self.venv.step_async(actions)

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        streams = self._streams
        obs, own, dones, infos = self.venv.step_wait()
        ended = np.flatnonzero(dones).tolist()
        truncated = np.zeros(self.num_envs, bool)
        streams.observe(obs)
        for row in ended:
            if FINAL_OBS not in infos[row]:
                raise TaskError(f"a VecEnv must give info[{FINAL_OBS!r}] when an episode ends")
            streams.observe(infos[row][FINAL_OBS], row)
            truncated[row] = infos[row].get(TRUNCATED, False)
        streams.inform(infos)
        total, components = streams.pay(own, np.logical_xor(dones, truncated), truncated)
        if ended:
            self._begin(obs, ended)
        extended = [
            {**info, TASK_REWARD: reward, COMPONENTS: {}} for info, reward in zip(infos, own.tolist(), strict=True)
        ]
        for name, part in components.items():
            for info, value in zip(extended, part.tolist(), strict=True):
                info[COMPONENTS][name] = value
        return obs, in_type_of(own, total), dones, extended

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        if method_name == "compute_reward" and self._shapes:
            refuse_relabelling()
        return self.venv.env_method(method_name, *args, **kwargs)

    def _begin(self, obs: Any, rows: Any) -> None:
        # SB3's wrappers each have `reset_infos`, but only the innermost environment fills it.
        self.reset_infos = self.venv.unwrapped.reset_infos
        self._streams.observe(obs)
        self._streams.inform(self.reset_infos)
        self._streams.begin(rows)

    # SB3's table of class attributes does not pickle, and its `__getattr__` recurses without it.
    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "class_attributes"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state | {"class_attributes": dict(inspect.getmembers(type(self)))}
