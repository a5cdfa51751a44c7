"""A task as data: the content of a `task.toml`, and what a stored reward records about its task."""

from typing import Any, Literal

from pydantic import JsonValue, model_validator

from rewardsmith.core.validation import Strict


class Definition(Strict):
    """An expression and what it measures. A bare string is the expression."""

    value: str
    description: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_string(cls, data: Any) -> Any:
        return {"value": data} if isinstance(data, str) else data


class MeasureDefinition(Definition):
    """An expression, and how its values over an episode become one number."""

    over: Literal["sum", "last", "any", "mean"] = "sum"


class PreferDefinition(MeasureDefinition):
    """What decides between rewards whose scores are level."""

    over: Literal["sum", "last", "any", "mean"] = "mean"


class TaskSpec(Strict):
    """`env` is a built-in task, a Gymnasium id or `module:factory`; `kwargs` are its settings."""

    env: str
    kwargs: dict[str, JsonValue] = {}
    description: str = ""
    signals: dict[str, Definition] = {}
    events: dict[str, Definition] = {}
    score: MeasureDefinition | None = None
    progress: MeasureDefinition | None = None
    prefer: PreferDefinition | None = None
    spaces: str | None = None  # recorded in rewards, so that `wrap` checks them without building the environment

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"env": data} if isinstance(data, str) else data

    def record(self) -> dict[str, Any]:
        """The spec as JSON data, without its defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)
