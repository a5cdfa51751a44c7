"""Attributes of an environment, read by path. A stored reward carries such paths, so a path can call nothing."""

import ast
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np

from rewardsmith.core.errors import TaskError, unknown
from rewardsmith.core.spaces import numeric

ROOT = "env."
LONGEST_PATH = 200

Step = tuple[bool, int | str]
"""Whether it is an index rather than a name, and that index or name."""


def info_key(path: str) -> str:
    """Where the value of `path` goes in `info`."""
    return ROOT + _written(steps(path))


@cache
def steps(path: str) -> tuple[Step, ...]:
    """The steps of a path such as `world.agents[0].size`."""
    refusal = TaskError(
        f"the attribute {path!r:.220} is not a path such as world.agents[0].size: it may have names, dots and constant "
        f"indices, in at most {LONGEST_PATH} characters, and no call or name that starts with an underscore"
    )
    try:
        node = ast.parse(path.strip() if len(path) <= LONGEST_PATH else "", mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise refusal from error
    found: list[Step] = []
    while not isinstance(node, ast.Name):
        match node:
            case ast.Attribute(node, name):
                found.append((False, name))
            case ast.Subscript(node, ast.Constant(int() | str() as index)):
                found.append((True, index))
            case ast.Subscript(node, ast.UnaryOp(ast.USub(), ast.Constant(int(number)))):
                found.append((True, -number))
            case _:
                raise refusal
    found.append((False, node.id))
    if any(str(part).startswith("_") for _, part in found):
        raise refusal
    return tuple(reversed(found))


def with_attributes(info: Mapping[Any, Any], env: Any, keys: Iterable[str]) -> dict[Any, Any]:
    """`info`, with a copy of what each of `keys`, from `info_key`, now holds on the innermost environment."""
    inner = getattr(env, "unwrapped", env)
    return {**info, **{key: _read(inner, key.removeprefix(ROOT)) for key in keys}}


def _read(value: Any, path: str) -> np.ndarray:
    for depth, (is_index, part) in enumerate(steps(path)):
        try:
            value = value[part] if is_index else getattr(value, str(part))
        except Exception as error:  # a property is the environment's own code
            where = _written(steps(path)[:depth]) or "the environment"
            raise TaskError(f"the attribute {path!r} cannot be read: in {where}, {_why(value, part, error)}") from error
    try:
        array = numeric(np.array(value) if isinstance(value, list | tuple) else value)
    except ValueError:
        array = None
    if array is None:
        raise TaskError(f"the attribute {path!r} must be a number or an array of numbers, not {type(value).__name__}")
    return array


def _why(owner: Any, part: int | str, error: Exception) -> str:
    if isinstance(error, AttributeError) and part not in dir(owner):
        return unknown("name", part, [name for name in dir(owner) if not name.startswith("_")])
    if isinstance(error, KeyError) and isinstance(owner, dict):
        return unknown("key", part, [*map(str, owner)])
    return f"{part!r} gave {type(error).__name__}: {error!s:.200}"


def _written(path: tuple[Step, ...]) -> str:
    return "".join(f"[{part!r}]" if is_index else f".{part}" for is_index, part in path).removeprefix(".")
