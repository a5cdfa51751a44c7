"""`crafter/...`: unlock one achievement of a survival game, with a reward for nothing else."""

from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rewardsmith.core.spaces import narrow
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.rewards.signals import Vocabulary
from rewardsmith.tasks.captions import Captioner, InfoCaptioner
from rewardsmith.tasks.crafter import presets, quantities, rules
from rewardsmith.tasks.crafter.captioner import BACKGROUND, LAYOUT, CrafterCaptioner
from rewardsmith.tasks.crafter.simulator import World
from rewardsmith.tasks.task import Host, Task

PICTURE = (
    "`obs` is a picture of 9 x 9 tiles of 7 x 7 pixels. Its top 7 rows of tiles are the view, and the rest show the "
    f"status and the inventory. The actions are {quantities.coded(rules.ACTIONS)}."
)


def build(spec: TaskSpec) -> Task:
    """The task that `spec.env` names, with the settings in `spec.kwargs`."""
    task = rules.parse(spec.env, spec.kwargs)
    options, actions = task.options.model_dump(mode="json"), spaces.Discrete(len(rules.ACTIONS))
    captioner: Captioner = CrafterCaptioner()
    shown = dict(rules.symbolic_space()) if task.pixels else {}
    if task.pixels:
        captioner = InfoCaptioner(PICTURE, task.observation_space, actions, captioner, tuple(shown))
    info = {key: np.zeros(space.shape or (), narrow(space.dtype)) for key, space in shown.items()}
    host = Host(
        partial(make_original, spec.env, **options), info | {"achievements": np.zeros(len(rules.ACHIEVEMENTS), bool)}
    )
    return Task(
        spec=TaskSpec(env=spec.env, kwargs=options),
        description="\n\n".join([_mission(task), BACKGROUND, PICTURE if task.pixels else LAYOUT]),
        engine=host if task.options.engine == "original" else World(task),
        observation_space=task.observation_space,
        action_space=actions,
        agents=1,
        episode_length=task.options.length,
        vocabulary=Vocabulary(f"crafter, {task.options.observation}", quantities.signals(task.pixels)),
        measures=quantities.measures(task),
        defaults=presets.PIXELS if task.pixels else presets.SYMBOLIC,
        presets={"paper": presets.PAPER} | ({"tiles": presets.TILES} if task.pixels else {}),
        compiles_slowly=True,
        own_captioner=captioner,
    )


def make_original(name: str = "crafter/game", render_mode: str | None = None, **settings: Any) -> gymnasium.Env:
    """The task `name` on the original crafter, as a Gymnasium environment. It needs the extra `crafter`."""
    from rewardsmith.tasks.crafter.original import Original

    return Original(rules.parse(name, settings), render_mode)


def _mission(task: rules.Rules) -> str:
    limit = f"The episode is cut off after {task.options.length:,} steps."
    if task.achievement is None:
        return f"The game pays 1 for each new achievement, and 0.1 times the change in health. {limit}"
    aim = task.achievement.replace("-", " ")
    return f'The achievement "{aim}" pays 1 and ends the episode. Nothing else is paid. {limit}'
