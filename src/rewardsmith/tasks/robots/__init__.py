"""`robot/...`: twelve tasks on MuJoCo's physics, which envpool steps."""

from functools import partial
from typing import Any

import gymnasium
import numpy as np
from pydantic import Field

from rewardsmith.core.errors import TaskError, unknown
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.core.validation import Strict, validate
from rewardsmith.rewards.programs import Program
from rewardsmith.rewards.signals import Vocabulary
from rewardsmith.tasks.robots import cubes, locomotion, sawyer
from rewardsmith.tasks.robots.env import RobotEnv, RobotPool, body_spaces
from rewardsmith.tasks.robots.robot import SUCCESS, Robot
from rewardsmith.tasks.task import Host, Task

ROBOTS = {f"robot/{name}": robot for name, robot in (cubes.ROBOTS | sawyer.ROBOTS | locomotion.ROBOTS).items()}

DEFAULTS = {
    "envs": 32,
    "rollout_steps": 64,
    "epochs": 8,
    "minibatches": 8,
    "learning_rate": 1e-3,
    "gamma": 0.97,
    "gae_lambda": 0.9,
    "entropy": 0.003,
    "activation": "relu",
    "greedy": True,
    "eval_episodes": 2,
    "final_episodes": 32,
}


class RobotSettings(Strict):
    """What `--set` can change in a robot task."""

    episode_length: int = Field(ge=1, le=100_000)


def _find(name: str, settings: dict[str, Any]) -> tuple[Robot, int]:
    if name not in ROBOTS:
        raise TaskError(unknown("task", name, ROBOTS))
    given = {"episode_length": ROBOTS[name].episode_length, **settings}
    return ROBOTS[name], validate(RobotSettings, given, f"{name}'s settings").episode_length


def make(name: str, render_mode: str | None = None, **settings: Any) -> gymnasium.Env:
    """The task `name`, such as "robot/walk", as a Gymnasium environment that pays the task's own sparse reward."""
    return RobotEnv(*_find(name, settings), render_mode)


def build(spec: TaskSpec) -> Task:
    """The task, with the settings in `spec.kwargs`. No simulator starts until an environment is reset."""
    robot, length = _find(spec.env, spec.kwargs)
    spec = TaskSpec(env=spec.env, kwargs={"episode_length": length})
    observation_space, action_space = body_spaces(robot.body)
    return Task(
        spec=spec,
        description=(
            f"{robot.description} An episode has {length} steps. The task pays 1 for each step on which `{SUCCESS}` "
            "holds, and otherwise nothing."
        ),
        engine=Host(
            make=partial(make, spec.env, episode_length=length),
            info={SUCCESS: np.zeros((), np.float32)} if robot.body.judges else {},
            pool=partial(RobotPool, robot, length),
        ),
        observation_space=observation_space,
        action_space=action_space,
        agents=1,
        episode_length=length,
        vocabulary=Vocabulary(spec.env, robot.signals),
        measures={"score": robot.score, "progress": robot.progress},
        defaults={"steps": robot.steps, **DEFAULTS},
        rewards={"expert": Program(robot.expert, spec)},
    )
