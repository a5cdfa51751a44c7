"""The exported file: the reward, the definitions that it needs, and its wrappers."""

from collections.abc import Iterable

import gymnasium
import jinja2

from rewardsmith.core.attributes import ROOT, steps
from rewardsmith.core.errors import RewardError
from rewardsmith.core.files import FORMAT, digest
from rewardsmith.core.task_spec import Definition, TaskSpec
from rewardsmith.rewards.patch import Patch
from rewardsmith.rewards.program import parse_expression
from rewardsmith.rewards.programs import Program
from rewardsmith.rewards.shaping import HISTORY
from rewardsmith.rewards.signals import PREVIOUS, Vocabulary
from rewardsmith.tasks import registry
from rewardsmith.wrappers.export.source import as_lambda, comment, program_lines
from rewardsmith.wrappers.terms import Terms

MARK = f"# Exported by rewardsmith, format {FORMAT}, fingerprint "

# Text from outside enters a template only through these filters.
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters.update(literal=repr, comment=comment, as_lambda=as_lambda, program_lines=program_lines)


def render(terms: Terms) -> str:
    """The content of the file for the reward and the task of `terms`."""
    reward, task = terms.reward, terms.task
    if not isinstance(reward, Patch | Program):
        raise RewardError(
            "a fitted model cannot be exported, because its network needs JAX. Use rs.wrap(env, reward, gamma=...), "
            "or export a program, such as the one that `rewardsmith extract code` writes"
        )
    vocabulary, spaces = registry.describe(task) if task else (Vocabulary(), None)
    # Which names a reward takes does not depend on the actions.
    function = terms.function(vocabulary, gymnasium.spaces.Discrete(1))
    names = tuple(reward.weights) if isinstance(reward, Patch) else function.parameters  # type: ignore[attr-defined]
    body = _TEMPLATES.get_template("file.py.jinja").render(
        reward=reward,
        task=task,
        names=names,
        definitions=_needed(names, task.expanded(), vocabulary) if task else {},
        spaces=spaces,
        attributes={key: steps(key.removeprefix(ROOT)) for key in terms.attributes(function)},
        reads_info=function.info_keys is not None,
        history=HISTORY if {"past_obs", "past_actions"}.intersection(names) else 0,
        parallel=task is None or task.env not in gymnasium.registry,
    )
    return f"{MARK}{digest(body)}\n{body}"


def is_unedited(content: bytes) -> bool:
    """Whether `content` is a file from `render`, so that replacing it loses nobody's work."""
    first, _, body = content.replace(b"\r\n", b"\n").partition(b"\n")
    return first == f"{MARK}{digest(body)}".encode()


def _needed(names: Iterable[str], task: TaskSpec, vocabulary: Vocabulary) -> dict[str, Definition]:
    """The definitions that `names` rest on, in the task's order."""
    definitions = task.signals | task.events
    pending, reached = list(names), set()
    while pending:
        name = pending.pop()
        name = name if vocabulary.find(name) else name.removeprefix(PREVIOUS)
        if vocabulary.find(name) and name not in reached:
            reached.add(name)
            pending += parse_expression(definitions[name].value).names if name in definitions else ()
    if built_in := sorted(reached.difference(definitions)):
        raise RewardError(
            f"this reward cannot be exported: it uses {', '.join(built_in)}, which the built-in task {task.env!r} "
            "computes in JAX. Use rs.wrap(env, reward, gamma=...), or define those names as expressions of `obs` in a "
            "task.toml for your own environment, and export with --task"
        )
    return {name: definition for name, definition in definitions.items() if name in reached}
