"""From a task's name or file to the task."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rewardsmith.core.documents import read_toml
from rewardsmith.core.errors import TaskError
from rewardsmith.core.spaces import signature
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.core.validation import validate
from rewardsmith.rewards.signals import Vocabulary
from rewardsmith.tasks import babyai, crafter, expressions, host, robots, spread
from rewardsmith.tasks.babyai.recognition import grid_captioner
from rewardsmith.tasks.packaged import listing
from rewardsmith.tasks.task import Task

Build = Callable[[TaskSpec], Task]

FAMILIES: dict[str, Build] = {
    "spread": spread.build,
    "babyai/": babyai.build,
    "crafter/": crafter.build,
    "robot/": robots.build,
}
"""Built-in tasks whose names agree up to the first slash. Each refuses a name that it doesn't know."""


def is_built_in(name: str) -> bool:
    """Whether `name` belongs to a built-in family, so that building it runs no outside code. It may be misspelt."""
    return _family(name) is not None


def _family(name: str) -> Build | None:
    head, slash, _ = name.partition("/")
    return FAMILIES.get(head + slash)


def _outside(spec: TaskSpec) -> Task:
    # The rest of a name may be right although its family is misspelt or left out.
    rest = spec.env.rpartition("/")[2]
    repaired = [family + rest for family in FAMILIES if family.endswith("/") and _starts_a_task(family + rest)]
    task = host.build(spec, [*repaired, *listing()])
    return replace(task, own_captioner=task.own_captioner or grid_captioner(task))


def _starts_a_task(name: str) -> bool:
    return any(name.partition("-")[0] == known.partition("-")[0] for known in listing())


def read_spec(name: str | Path) -> TaskSpec:
    """The content of a `task.toml`, or else the spec that has `name` as its environment."""
    if not isinstance(name, str | Path):
        raise TaskError(
            f'a task is given by its name, such as "CartPole-v1" or "my_module:make_env", not as {name!r:.80}'
        )
    if Path(name).suffix.lower() != ".toml":
        return TaskSpec(env=str(name))
    return validate(TaskSpec, read_toml(Path(name)), name)


def build(spec: TaskSpec) -> Task:
    """The task that `spec` describes. For an outside environment, this imports and runs its code."""
    family = _family(spec.env)
    if family and spec.attributes:
        raise TaskError(f"{spec.env} is built in, and has no attributes to read; use its signals, `obs` or `info`")
    return complete(family(spec) if family else _outside(spec), spec)


def complete(task: Task, spec: TaskSpec) -> Task:
    """`task`, with what `spec` defines on top of its environment."""
    vocabulary = expressions.extend(task.vocabulary, spec)
    # A task's own progress leads toward its own score, so it goes when the score is replaced.
    kept = {name: measure for name, measure in task.measures.items() if not (spec.score and name == "progress")}
    recorded = {"kwargs": task.spec.kwargs, "spaces": signature(task.observation_space, task.action_space)}
    return replace(
        task,
        spec=spec.model_copy(update=recorded),
        description=spec.description or task.description,
        vocabulary=vocabulary,
        measures=kept | expressions.measures(spec, vocabulary),
    )


def describe(spec: TaskSpec) -> tuple[Vocabulary, str | None]:
    """The vocabulary of `spec` and, where known, the signature of its spaces. This runs no outside code."""
    if is_built_in(spec.env):
        task = build(spec)
        return task.vocabulary, task.spec.spaces
    return expressions.extend(Vocabulary(), spec), spec.spaces


def known_spaces(spec: TaskSpec) -> str | None:
    """The signature of the spaces that `spec` records, or else those of its built-in task."""
    return spec.spaces or describe(spec)[1]


def imports_code(spec: TaskSpec) -> bool:
    """Whether building `spec` may import a module that it names, which a file from someone else must not cause.

    An outside environment may take any text among its settings for a class to import, or for a file to load.
    """
    has_text = '"' in json.dumps([*spec.kwargs.values()])
    return ":" in spec.env or (has_text and not is_built_in(spec.env))
