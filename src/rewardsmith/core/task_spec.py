"""A task as data: the content of a `task.toml`, and what a stored reward records about its task."""

from typing import Any, Literal

from pydantic import JsonValue, model_validator

from rewardsmith.core.attributes import info_key
from rewardsmith.core.errors import TaskError
from rewardsmith.core.validation import Strict


class Definition(Strict):
    """An expression and what it measures. A bare string is the expression."""

    value: str
    description: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_string(cls, data: Any) -> Any:
        if isinstance(data, int | float | list):
            raise ValueError('write an expression in quotes, such as "obs[0] > 1"')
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
    action_mask: bool | None = None  # whether to obey one; by default, if the environment shows one at first
    attributes: dict[str, Definition] = {}  # each value is a path from the innermost environment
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

    @property
    def attribute_keys(self) -> list[str]:
        """The keys of `info` that its attributes are copied to."""
        return [info_key(attribute.value) for attribute in self.attributes.values()]

    def expanded(self) -> "TaskSpec":
        """The spec with each attribute as a signal that reads its copy in `info`."""
        if twice := sorted(self.attributes.keys() & self.signals.keys()):
            raise TaskError(f"{twice[0]!r} is both an attribute and a signal; an attribute is a signal already")
        copies = {
            name: Definition(value=f"info[{key!r}]", description=attribute.description or key)
            for (name, attribute), key in zip(self.attributes.items(), self.attribute_keys, strict=True)
        }
        return self.model_copy(update={"attributes": {}, "signals": copies | self.signals})

    def record(self) -> dict[str, Any]:
        """The spec as JSON data, without its defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)
