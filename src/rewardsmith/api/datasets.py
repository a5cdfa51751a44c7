"""The task of a data set, which may be someone else's."""

from rewardsmith.api.configuring import TaskName, configure
from rewardsmith.core.errors import RewardsmithError, TaskError
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.tasks import registry
from rewardsmith.tasks.task import Task


def trusted(spec: TaskSpec) -> TaskSpec:
    """Building `module:factory` imports that module, which a data set from someone else must not be able to cause."""
    if registry.imports_code(spec):
        raise RewardsmithError(
            f"the data set names the task {spec.env!r}, which would run that code; say which task it is with --task"
        )
    return spec


def refuse_other_spaces(recorded: TaskSpec, task: Task) -> None:
    """Refuse a `task` on which data of the task `recorded` cannot have been made."""
    expected = registry.known_spaces(recorded)
    if expected and expected != task.spec.spaces:
        raise TaskError(f"the data has {expected}, but {task.name} has {task.spec.spaces}")


def task_of(recorded: TaskSpec, named: TaskName | None) -> Task:
    """The task that the user `named`, or else the `recorded` one. Naming the recorded one keeps its settings."""
    task = configure(recorded if named == recorded.env else named or trusted(recorded)).task
    refuse_other_spaces(recorded, task)
    return task
