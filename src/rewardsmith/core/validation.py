"""Checking what people write against a pydantic model, with one readable message."""

from typing import Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from rewardsmith.core.errors import RewardsmithError, unknown


class Strict(BaseModel):
    """An immutable record that refuses unknown keys, so that a misspelt one is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    return [value] if isinstance(value, int | float) else value


OneOrMany = BeforeValidator(_listed)
"""Lets a field that is a tuple be given as one value, or as words with commas between them."""

Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], data: Any, source: object) -> Model:
    """`data` as a `model`. `source` says where it came from, for the message."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, and is the better explanation.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        path = [str(part) for part in problem["loc"]]
        if problem["type"] == "extra_forbidden":
            reason = _misplaced(model, path.pop(), nested=bool(path))
        elif problem["type"] in ("missing", "value_error"):
            reason = problem["msg"].removeprefix("Value error, ")
        else:
            reason = f"{problem['msg']}, not {problem['input']!r:.80}"
        raise RewardsmithError(": ".join(filter(None, [str(source), ".".join(path), reason]))) from error


def _misplaced(model: type[BaseModel], key: str, nested: bool) -> str:
    schema = model.model_json_schema()
    owners = schema.get("$defs", {}).values() if nested else [schema]
    known = {name: None for owner in owners for name in owner.get("properties", ())}
    if nested and (key in known or key in schema.get("properties", ())):
        return f"the key {key!r} does not belong here. In TOML, a line belongs to the last [table] above it"
    return unknown("key", key, known)
