"""The task of a data set, which may be someone else's."""

from rewardsmith.api.configuring import TaskName, configure
from rewardsmith.core.errors import RewardsmithError, TaskError
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.tasks import registry
from rewardsmith.tasks.task import Task


def name_for(recorded: TaskSpec, named: TaskName | None, source: str = "the data set") -> TaskName:
    """The task that the user `named`, or else the `recorded` one. Naming the recorded one keeps its settings."""
    # Building `module:factory` imports that module, which a data set from someone else must not be able to cause.
    if not named and registry.imports_code(recorded):
        settings = f" with the settings {recorded.kwargs!r}" if recorded.kwargs else ""
        raise RewardsmithError(
            f"{source} names the task {recorded.env!r}{settings}. A file from someone else could have any module "
            "imported that way, so name the task yourself with --task, for example by your task.toml"
        )
    return named if named and named != recorded.env else recorded


def refuse_other_spaces(recorded: TaskSpec, task: Task) -> None:
    """Refuse a `task` on which data of the task `recorded` cannot have been made."""
    expected = registry.known_spaces(recorded)
    if expected and expected != task.spec.spaces:
        raise TaskError(f"the data has {expected}, but {task.name} has {task.spec.spaces}")


def task_of(recorded: TaskSpec, named: TaskName | None) -> Task:
    """The task of `name_for`, built."""
    task = configure(name_for(recorded, named)).task
    refuse_other_spaces(recorded, task)
    return task
