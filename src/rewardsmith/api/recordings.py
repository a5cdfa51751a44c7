"""`--data`: from a data set's folder to a task that has its episodes."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from rewardsmith.core.errors import TaskError
from rewardsmith.core.spaces import signature
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.data.recorded import read_recording, read_transitions
from rewardsmith.tasks import recorded, registry
from rewardsmith.tasks.task import Task


def recorded_task(spec: TaskSpec, data: Path, built: Task | None) -> Task:
    """The task with the episodes in `data`. If it is not `built`, its spaces come from there too."""
    recording = read_recording(data)
    spaces = recording.observation_space, recording.action_space
    if recording.task and recording.task.env != spec.env:
        raise TaskError(f"the data in {data} was collected on {recording.task.env!r}, not on {spec.env!r}")
    if (wanted := (built.spec if built else spec).spaces) not in (None, signature(*spaces)):
        raise TaskError(f"the data in {data} has {signature(*spaces)}, but the task has {wanted}")
    members = [index for group in recording.groups for index in group.agents]
    agents = 1 + max(members or [episode.agent for episode in recording.episodes])
    task = built or registry.complete(replace(recorded.unbuilt(spec, *spaces, agents), groups=recording.groups), spec)
    return recorded.with_recording(task, partial(read_transitions, data.absolute()))
