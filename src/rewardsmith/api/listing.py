"""`rewardsmith tasks`. JAX is imported only for one task, so that the list comes at once."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import tomli_w

from rewardsmith.core.errors import TaskError
from rewardsmith.tasks import packaged

if TYPE_CHECKING:
    from rewardsmith.api.configuring import TaskName

SIGNALS_SUGGESTED = 12

STARTER = """\
{header}

# What the model is told about the environment. Without this, it reads the environment's docstring.
# description = "A few sentences."

# What a reward is judged by. Without this, it is the environment's own return. `over` is sum, last, any or mean.{info}
# score = {{ value = "task_reward", over = "sum" }}

# A denser measure, which helps to rank rewards before any of them scores.
# progress = {{ value = "task_reward", over = "last" }}

# Signals that are read from an environment's own attributes. Built-in tasks have none.
# [attributes]
# goal = {{ value = "world.goals[0].position", description = "where to go" }}

# Values that a program takes as parameters. Name them well, and say what each measures.
[signals]
{signals}

# Numbers and truths that a patch puts weights on. `prev_NAME` is a signal before the step.
[events]
# ended = {{ value = "terminated", description = "the episode ends before its time is up" }}
"""


def list_tasks() -> dict[str, str]:
    """The built-in tasks, each with one line about it."""
    return packaged.listing()


def describe_task(task: "TaskName", *, settings: Mapping[str, Any] | None = None) -> str:
    """The task as a model sees it: its description, spaces, signals and events, with their values in random play."""
    from rewardsmith.api.configuring import configure
    from rewardsmith.search.briefing import briefing
    from rewardsmith.search.sample import Sample

    setup = configure(task, settings)
    return briefing(Sample(setup.task, setup.settings.gamma, setup.search.random_steps))


def starter_toml(task: "TaskName", *, settings: Mapping[str, Any] | None = None) -> str:
    """A `task.toml` for `task` that works as it is, and says what else it may hold."""
    from rewardsmith.api.configuring import configure
    from rewardsmith.search.briefing import observation_parts
    from rewardsmith.search.sample import Sample

    setup = configure(task, settings)
    spec = {name: value for name, value in setup.task.spec.record().items() if name != "spaces"}
    try:
        whole = tomli_w.dumps(spec)
    except TypeError as error:
        raise TaskError("a task.toml cannot hold None; leave that setting out") from error
    if spec.keys() - {"env", "kwargs"}:
        return whole
    seen = Sample(setup.task, setup.settings.gamma, most_steps=1).transitions.after
    parts = observation_parts(seen.obs)[:SIGNALS_SUGGESTED]
    info = "".join(f"\n# An expression may read info[{key!r}]." for key in list(seen.info)[:SIGNALS_SUGGESTED])
    header, _, kwargs = whole.partition("\n")
    signals = [
        f'obs_{index} = {{ {tomli_w.dumps({"value": name}).strip()}, description = "" }}'
        for index, (name, _) in enumerate(parts)
    ]
    return STARTER.format(header=header, info=info, signals="\n".join(signals)) + kwargs
