"""The config of an experiment that `reproduce` runs."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from rewardsmith.core.documents import read_toml
from rewardsmith.core.errors import RewardsmithError, unknown
from rewardsmith.core.validation import Strict, validate
from rewardsmith.reporting.tables import Threshold
from rewardsmith.tasks import packaged


class ExtractConfig(Strict):
    """A reward that the experiment makes itself, with `collect` and then `extract`."""

    method: str
    task: str
    policy: str = "rnd"
    llm: str = "local"
    settings: dict[str, Any] = {}


class DesignConfig(Strict):
    """A reward that the experiment searches for, with the task's goal."""

    labels: int = 0  # from a simulated teacher, before the search; with none, the task's score chooses
    llm: str | None = None  # by default, the one that the command names
    settings: dict[str, Any] = {}


class ArmConfig(Strict):
    """One arm of an experiment."""

    name: str
    reward: str | ExtractConfig = "none"
    design: DesignConfig | None = None  # in place of `reward`
    init: str | None = None  # an earlier arm, whose policies this one fine-tunes
    settings: dict[str, Any] = {}


class LevelConfig(Strict):
    """A policy that does not learn: always `action`, or else uniformly random."""

    name: str
    action: int | None = None


class Experiment(Strict):
    """Every arm is trained on every task."""

    title: str
    tasks: list[str] = Field(min_length=1)
    settings: dict[str, Any] = {}
    task_settings: dict[str, dict[str, Any]] = {}  # by task, on top of `settings`
    goals: dict[str, str] = {}  # by task
    arms: list[ArmConfig] = Field(min_length=1)
    thresholds: list[Threshold] = []
    levels: list[LevelConfig] = []
    costs: bool = False
    reference: str | None = None  # the arm that t-tests compare the others with

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.reference not in (None, *(names := [arm.name for arm in self.arms])):
            raise ValueError(unknown("reference arm", self.reference, names))
        if any(arm.design for arm in self.arms) and (
            missing := [task for task in self.tasks if task not in self.goals]
        ):
            raise ValueError(f"an arm designs its reward, so {missing[0]} needs an entry in [goals]")
        return self


def read_experiment(name: str | Path) -> Experiment:
    """A packaged experiment, or the one in a file.

    With `like = "NAME"`, it takes what it leaves out from that packaged one, and may give its arms by name alone.
    """
    data = read_toml(Path(name) if Path(name).suffix.lower() == ".toml" else _packaged(name))
    if "like" in data:
        base = read_toml(_packaged(data.pop("like")))
        known, data = {arm["name"]: arm for arm in base["arms"]}, base | data
        if isinstance(data["arms"], list):
            data["arms"] = [known.get(arm, arm) if isinstance(arm, str) else arm for arm in data["arms"]]
    return validate(Experiment, data, name)


def list_experiments() -> dict[str, str]:
    """The title of each packaged experiment."""
    return {name: read_experiment(name).title for name in packaged.experiments()}


def _packaged(name: object) -> Path:
    shipped = packaged.experiments()
    if str(name) not in shipped:
        raise RewardsmithError(unknown("experiment", name, shipped))
    return shipped[str(name)]
