"""A robot task in envpool: many environments as a `Pool`, or one as a Gymnasium environment."""

import ctypes
import functools
import os
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rewardsmith.core.errors import TaskError, require
from rewardsmith.core.transition import Entry, View
from rewardsmith.rewards.signals import Scope, Vocabulary
from rewardsmith.tasks.robots import scenes
from rewardsmith.tasks.robots.robot import DENSE, SUCCESS, Body, Robot
from rewardsmith.tasks.task import Outcomes

FRAME_SIDE = 240


@functools.cache
def _envpool() -> ModuleType:
    if sys.platform == "linux":
        # envpool draws without a display only if the system's EGL is loaded before it. Training needs none.
        os.environ.setdefault("MUJOCO_GL", "egl")
        with suppress(OSError):
            ctypes.CDLL("libEGL.so.1", ctypes.RTLD_GLOBAL)
    return require("envpool", "robots")


def body_spaces(body: Body) -> tuple[spaces.Box, spaces.Box]:
    """The observation and action space."""
    return spaces.Box(-np.inf, np.inf, (body.observations,), np.float32), spaces.Box(-1, 1, (body.actions,), np.float32)


class RobotPool:
    """A `Pool`. Its user resets whatever has ended, so envpool's own reset on the next step never happens."""

    def __init__(self, robot: Robot, episode_length: int, seeds: list[int], drawn: bool = False) -> None:
        self.body, self.vocabulary = robot.body, Vocabulary(signals=robot.signals)
        body, envpool = robot.body, _envpool()
        assets = envpool.make_spec(body.envpool_id).config.base_path
        options = body.additions + scenes.DRAWN if drawn or body.needs_visuals else scenes.UNSEEN
        scene = scenes.overlay(assets, body.scene, options)
        self.envs = envpool.make_gymnasium(
            body.envpool_id,
            num_envs=len(seeds),
            num_threads=1,  # there is a worker process for each core
            seed=seeds,
            max_episode_steps=episode_length,
            base_path=str(scene),
            render_mode="rgb_array" if drawn else None,
            render_width=FRAME_SIDE,
            render_height=FRAME_SIDE,
            render_camera_id=body.camera,
            **body.options,
        )

    def reset(self, rows: np.ndarray) -> Outcomes:
        """As in `Pool`."""
        obs, info = self.envs.reset(rows)
        nothing, no = np.zeros(len(rows), np.float32), np.zeros(len(rows), bool)
        return Outcomes(_flat(obs), nothing, no, no, self._info(nothing, info))

    def step(self, actions: np.ndarray, rows: np.ndarray) -> Outcomes:
        """As in `Pool`."""
        obs, dense, terminated, truncated, info = self.envs.step(actions.clip(-1, 1), rows)
        obs, shown = _flat(obs), self._info(dense, info)
        view = View(obs, {key: Entry(value, True) for key, value in shown.items()}, info["elapsed_step"], 0)
        return Outcomes(obs, Scope(self.vocabulary, view)[SUCCESS].astype(np.float32), terminated, truncated, shown)

    def close(self) -> None:
        """As in `Pool`."""
        self.envs.close()

    def _info(self, dense: np.ndarray, info: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        judged = {SUCCESS: info[SUCCESS].astype(np.float32)} if self.body.judges else {}
        return {DENSE: dense.astype(np.float32), **judged}


def _flat(obs: np.ndarray | dict[str, np.ndarray]) -> np.ndarray:
    parts = obs.values() if isinstance(obs, dict) else [obs]
    return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1, dtype=np.float32)


class RobotEnv(gymnasium.Env):
    """One robot. With the same seed and actions, it does exactly what a row of a `RobotPool` does."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}
    ROW = np.zeros(1, np.int32)

    def __init__(self, robot: Robot, episode_length: int, render_mode: str | None = None) -> None:
        if render_mode not in (None, "rgb_array"):
            raise TaskError(f"a robot's render_mode is 'rgb_array' or None, not {render_mode!r}")
        self.robot, self.episode_length, self.render_mode = robot, episode_length, render_mode
        self.observation_space, self.action_space = body_spaces(robot.body)
        self._pool: RobotPool | None = None
        self._running = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        if seed is not None or self._pool is None:
            own_seed = int(self.np_random.integers(2**31)) if seed is None else seed % 2**31
            self._pool = RobotPool(self.robot, self.episode_length, [own_seed], drawn=self.render_mode is not None)
        obs, *_, info = self._single(self._pool.reset(self.ROW))
        return obs, info

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        if self._pool is None or not self._running:
            raise gymnasium.error.ResetNeeded("call reset() before step(), and after each episode's end")
        shaped = np.asarray(action, np.float32).reshape(1, self.robot.body.actions)
        return self._single(self._pool.step(shaped, self.ROW))

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if self._pool is None:
            raise gymnasium.error.ResetNeeded("call reset() before render()")
        try:
            return self._pool.envs.render()[0]
        except RuntimeError as error:
            raise TaskError(
                f"the robot cannot be drawn ({error}). On Debian or Ubuntu: apt install libegl1 libgl1 libgl1-mesa-dri"
            ) from error

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()
        self._pool = None

    def _single(self, outcomes: Outcomes) -> tuple[np.ndarray, float, bool, bool, dict]:
        obs, reward, terminated, truncated, info = outcomes
        self._running = not (terminated[0] or truncated[0])
        entries = {key: value.item() for key, value in info.items()}
        return obs[0], reward.item(), terminated.item(), truncated.item(), entries
