"""`rewardsmith check`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rewardsmith.api.configuring import TaskName, configure
from rewardsmith.api.datasets import name_for
from rewardsmith.api.loading import load
from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.rewards.audit import Finding
from rewardsmith.rewards.storage import Reward
from rewardsmith.search.sample import Sample


def check(
    reward: str | Path | Reward,
    task: TaskName | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    data: str | Path | None = None,
) -> list[Finding]:
    """Validate `reward` and audit it on random actions, or on `data`. An invalid or non-finite reward raises."""
    # A name that is no file may be one of the task's own rewards.
    recorded = None if task and isinstance(reward, str) and not Path(reward).exists() else load(reward).task
    setup = configure(_task(recorded, task, data), settings, data=data, trains=False)
    own = setup.task.rewards
    loaded = own[reward] if task and isinstance(reward, str) and reward in own else load(reward)
    setup.admit(loaded)
    return Sample(setup.task, setup.settings.gamma, setup.search.random_steps).audit(loaded)


def _task(recorded: TaskSpec | None, named: TaskName | None, data: str | Path | None) -> TaskName:
    if named:
        # The environment keeps its settings. Signals and events must be the named task's own.
        return TaskSpec(env=recorded.env, kwargs=recorded.kwargs) if recorded and named == recorded.env else named
    if not recorded:
        raise RewardsmithError("the reward names no task; say which task to check it on with --task")
    # With data, nothing that the task names is imported.
    return name_for(recorded, None, "the reward") if data is None else recorded
