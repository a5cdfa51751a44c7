"""A task with all its settings. `--set` has one namespace, and this sorts it out."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field

from rewardsmith.api.recordings import recorded_task
from rewardsmith.core.errors import RewardError, RewardsmithError, TaskError, unknown
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.core.validation import Strict, validate
from rewardsmith.rewards.storage import Reward
from rewardsmith.search.settings import SearchSettings
from rewardsmith.tasks import registry
from rewardsmith.tasks.task import Task
from rewardsmith.training.command import Command
from rewardsmith.training.jobs import bind
from rewardsmith.training.runner import Resources
from rewardsmith.training.settings import ONLY_FOR, SAC_DEFAULTS, Settings
from rewardsmith.training.workers import cache_compiled_code

TaskName = str | Path | TaskSpec
Group = TypeVar("Group", bound=Strict)
TASK_PREFIX = "task."
FIRST_RACE_SEED = 1_000_000
KEPT_WITH_TRAINER = {"gamma", "curve_points"}


class Budget(Strict):
    """The runs of each arm. Their seeds stay below those of a race."""

    steps: Annotated[int, Field(ge=1, le=10**12)] = 200_000
    seeds: Annotated[int, Field(ge=1, le=10_000)] = 5
    first_seed: Annotated[int, Field(ge=0, le=FIRST_RACE_SEED // 2)] = 0


OWN_NAMES = [name for group in (Budget, Settings, SearchSettings, Resources) for name in group.model_fields]


@dataclass(frozen=True)
class Setup:
    """Everything that a command needs to know about the task and how to train on it."""

    task: Task
    budget: Budget
    settings: Settings
    search: SearchSettings
    resources: Resources
    trainer: Command | None = None

    @property
    def external(self) -> bool:
        """Whether the user's own trainer does the training, so that there are scores but no policies."""
        return self.trainer is not None

    @property
    def seeds(self) -> list[int]:
        """The seeds of each arm."""
        return list(range(self.budget.first_seed, self.budget.first_seed + self.budget.seeds))

    def record(self) -> dict[str, Any]:
        """Whatever decides the result of a run with a given reward and seed."""
        learner = self.settings.model_dump(mode="json", include=KEPT_WITH_TRAINER if self.trainer else None)
        trainer = self.trainer.name if self.trainer else "built-in"
        return {"task": self.task.spec.record(), "steps": self.budget.steps, "trainer": trainer, **learner}

    def admit(self, reward: Reward) -> None:
        """Refuse a reward that does not fit the task."""
        made_for = reward.task and registry.known_spaces(reward.task)
        if reward.task and made_for and made_for != self.task.spec.spaces:
            raise RewardError(
                f"the reward was made for {reward.task.env} ({made_for}), but this task has {self.task.spec.spaces}"
            )
        bind(reward, self.task, self.settings.gamma)


def configure(
    task: TaskName,
    settings: Mapping[str, Any] | None = None,
    *,
    trainer: str | None = None,
    ray: str | None = None,
    data: str | Path | None = None,
    trains: bool = True,
    **options: Any,
) -> Setup:
    """Build the task. A key of `settings` that is not one of ours, or that starts with `task.`, is the task's.

    With `data`, an outside environment is built only if the command `trains` on it with our learner.
    """
    # JAX would take three quarters of a GPU's memory as it starts, and leave a local model too little.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    cache_compiled_code()
    options["ray"] = ray
    given = dict(settings or {}) | {name: value for name, value in options.items() if value is not None}
    preset = given.pop("preset", None)
    own = {name: value for name, value in given.items() if name in OWN_NAMES}
    kwargs = {name.removeprefix(TASK_PREFIX): value for name, value in given.items() if name not in own}
    spec = task if isinstance(task, TaskSpec) else registry.read_spec(task)
    spec = validate(TaskSpec, spec.record() | {"kwargs": spec.kwargs | kwargs}, "settings")
    command = None if trainer is None else Command.parse(trainer)
    _refuse_clashes(own, command)
    builds = data is None or registry.is_built_in(spec.env) or (trains and command is None)
    if kwargs and not builds:
        mistake = unknown("name", min(kwargs), OWN_NAMES)
        raise TaskError(
            f"with --data the environment is not built, so it takes no settings. As ours, it is an {mistake}"
        )
    try:
        task_itself = registry.build(spec) if builds else None
    except RewardsmithError as error:
        for name in kwargs:
            if repr(name) in str(error) and "did you mean" not in str(error):
                raise TaskError(
                    f"{error}\nAs a learner's setting, it is an {unknown('name', name, OWN_NAMES)}"
                ) from error
        raise
    built = task_itself if task_itself and data is None else recorded_task(spec, Path(data or ""), task_itself)
    if preset is not None and preset not in list(built.presets):
        raise TaskError(unknown("preset", preset, built.presets))
    values = {
        **built.defaults,
        **(SAC_DEFAULTS if own.get("algo") == "sac" else {}),
        **built.presets.get(preset, {}),
        **own,
    }

    def group(model: type[Group]) -> Group:
        return validate(
            model, {name: value for name, value in values.items() if name in model.model_fields}, "settings"
        )

    return Setup(built, group(Budget), group(Settings), group(SearchSettings), group(Resources), command)


def recorded_llm(llm: str) -> str:
    """What a run records of `--llm`. A batch's folder is left out, since it may move."""
    return "batch" if llm.startswith("batch:") else llm


def _refuse_clashes(own: Mapping[str, Any], command: Command | None) -> None:
    """A setting that would have no effect must not look as if it had one."""
    if command:
        ours = {*Settings.model_fields, *Resources.model_fields} - {*KEPT_WITH_TRAINER, "workers", "trainer_timeout"}
        if unused := ours.intersection(own):
            raise RewardsmithError(f"{min(unused)} is for our learner, and has no effect with --trainer; leave it out")
    elif "trainer_timeout" in own:
        raise RewardsmithError("trainer_timeout has no effect without --trainer")
    for algo, names in ONLY_FOR.items():
        if own.get("algo", "ppo") != algo and (unused := names.intersection(own)):
            raise RewardsmithError(f"{min(unused)} has no effect without --algo {algo}")
    if own.get("ray") is not None and (own.get("workers") == 0 or own.get("batched")):
        raise RewardsmithError("workers=0 and batched=true train in this process, and so cannot go with --ray")
