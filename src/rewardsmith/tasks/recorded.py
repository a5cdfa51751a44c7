"""A task that comes with recorded episodes, which stand in for random play."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, NoReturn

from gymnasium import spaces

from rewardsmith.core.errors import TaskError
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.core.transition import Transition
from rewardsmith.rewards.signals import Vocabulary
from rewardsmith.tasks.host import RETURN
from rewardsmith.tasks.task import Host, Task


@dataclass(frozen=True, eq=False)
class RecordedTask(Task):
    """`replay` reads one `Transition` [time] for each episode. It is a function, so that no job carries the data."""

    replay: Callable[[], list[Transition]] = field(kw_only=True)


def with_recording(task: Task, replay: Callable[[], list[Transition]]) -> RecordedTask:
    """`task`, with the episodes that `replay` gives."""
    return RecordedTask(**{one.name: getattr(task, one.name) for one in fields(Task)}, replay=replay)


def unbuilt(spec: TaskSpec, observation_space: spaces.Space, action_space: spaces.Space, agents: int) -> Task:
    """An outside task that is known only by its spaces. Nothing that `spec` names is imported."""
    return Task(
        spec=spec,
        description="",
        engine=Host(_refuse, {}),
        observation_space=observation_space,
        action_space=action_space,
        agents=agents,
        episode_length=None,
        vocabulary=Vocabulary(),
        measures={"score": RETURN},
    )


def _refuse(**_: Any) -> NoReturn:
    raise TaskError("this needs the environment itself, which is not built when --data stands in for it")
