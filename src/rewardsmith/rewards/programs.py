"""Reward programs: a source file that defines `reward` or `potential`, with its parameters bound by name."""

import ast
import json
import textwrap
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import equinox as eqx
import jax.numpy as jnp
from gymnasium import spaces

from rewardsmith.core.errors import RewardError, unknown
from rewardsmith.core.files import FORMAT
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.core.transition import Transition, Tree, View
from rewardsmith.rewards.interface import PROGRAM, Payment, RewardFunction
from rewardsmith.rewards.program import Module, parse_program
from rewardsmith.rewards.shaping import History, ends, shaping
from rewardsmith.rewards.signals import Scope, Vocabulary, as_number

RECORD_START, RECORD_END = "# /// rewardsmith\n", "# ///\n"
IMPLICIT_IMPORTS = {"math": "import math", "np": "import numpy as np"}


@dataclass(frozen=True)
class Program:
    """`reward` gives the whole training reward. `potential` gives shaping on top of the task's."""

    form: ClassVar[Literal["program"]] = "program"
    suffix: ClassVar[str] = ".py"

    source: str
    task: TaskSpec | None = None

    def __post_init__(self) -> None:
        defined = {"reward", "potential"} & set(self.module.functions)
        if len(defined) != 1:
            found = "both" if defined else ", ".join(self.module.functions) or "no function"
            raise RewardError(f"a program defines either `reward` or `potential`, but this one defines {found}")

    @cached_property
    def module(self) -> Module:
        """The parsed source."""
        return parse_program(self.source)

    @property
    def kind(self) -> str:
        """The name of the function that it defines."""
        return "reward" if "reward" in self.module.functions else "potential"

    def text(self) -> str:
        """The content of the program's file: ordinary Python, with its task in a closing comment."""
        source = _with_imports(self.source.removeprefix("\ufeff")).rstrip() + "\n"
        if self.task is None:
            return source
        record = json.dumps({"format": FORMAT, "task": self.task.record()}, indent=2)
        return f"{source}\n\n{RECORD_START}{textwrap.indent(record, '# ')}\n{RECORD_END}"

    def bind(
        self, vocabulary: Vocabulary, *, action_space: spaces.Space, gamma: float, bootstraps: bool = True
    ) -> "ProgramFunction":
        """The program on a task's signals, for a learner with discount `gamma`."""
        replaces = self.kind == "reward"
        known = [*(vocabulary.step_names() if replaces else vocabulary.state_names()), *History._fields]
        parameters = self.module.parameters(self.kind)
        where = f"line {self.module.line(self.kind)}"
        for name, has_default in parameters.items():
            if name not in known and name in vocabulary.step_names():
                raise RewardError(
                    f"{where}: a potential depends on the state alone, so it cannot take {name!r}. "
                    "Drop the parameter, or define `reward` instead"
                )
            if name not in known and not has_default:
                raise RewardError(f"{where}: {unknown('signal', name, known)}")
        names = tuple(name for name in parameters if name in known)
        discrete = not isinstance(action_space, spaces.Box)
        return ProgramFunction(
            self.module, vocabulary, names, self.kind, action_space.shape or (), discrete, float(gamma), bootstraps
        )


def _with_imports(source: str) -> str:
    """`source` with the imports that the compiler supplies by itself, so that CPython can run it too."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    imported = {
        alias.asname or alias.name for node in tree.body if isinstance(node, ast.Import) for alias in node.names
    }
    missing = [line for name, line in IMPLICIT_IMPORTS.items() if name in used - imported]
    if not missing:
        return source
    futures = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    at = futures[-1].end_lineno if futures else 0
    lines = source.split("\n")
    return "\n".join([*lines[:at], *missing, "", "", *lines[at:]])


class ProgramFunction(RewardFunction):
    """A program with its parameters bound. Its state is its history, if it takes any."""

    module: Module = eqx.field(static=True)
    vocabulary: Vocabulary = eqx.field(static=True)
    parameters: tuple[str, ...] = eqx.field(static=True)
    kind: str = eqx.field(static=True)
    action_shape: tuple[int, ...] = eqx.field(static=True)
    discrete: bool = eqx.field(static=True)
    gamma: float = eqx.field(static=True)
    bootstraps: bool = eqx.field(static=True)

    @property
    def replaces(self) -> bool:
        return self.kind == "reward"

    @property
    def info_keys(self) -> frozenset[str] | None:
        return self.vocabulary.info_keys(self.parameters, self.module.strings)

    def init(self, first: View) -> Tree:
        remembers = any(name in History._fields for name in self.parameters)
        return History.start(first.obs, self.action_shape, self.discrete) if remembers else ()

    def step(self, state: Tree, transition: Transition) -> tuple[Tree, Payment]:
        following = state.after(transition) if state else state
        if self.replaces:
            scope = Scope(self.vocabulary, transition)
            value, components = self._call("reward", scope, state, transition.before.obs)
            return following, Payment(value, components, scope.faults)
        before = Scope(self.vocabulary, transition.before)
        value, parts = self._call("potential", before, state, transition.before.obs)
        next_value, next_parts, next_faults = self.potential(following, transition.after)
        ended = ends(transition, self.bootstraps)
        for origin, fault in next_faults.items():
            before.note(origin, jnp.where(ended, 0, fault))
        components = {name: shaping(part, next_parts[name], ended, self.gamma) for name, part in parts.items()}
        return following, Payment(shaping(value, next_value, ended, self.gamma), components, before.faults)

    def potential(self, history: Tree, view: View) -> Payment:
        """The potential of `view` itself, with its components."""
        scope = Scope(self.vocabulary, view)
        return Payment(*self._call("potential", scope, history, view.obs), scope.faults)

    def _call(self, function: str, scope: Scope, history: Tree, obs: Tree) -> tuple[Tree, dict[str, Tree]]:
        given = {"obs": obs, **(history._asdict() if history else {})}
        arguments = {name: given[name] if name in given else scope[name] for name in self.parameters}
        result, fault = self.module.run(function, arguments)
        scope.note(PROGRAM, fault)
        paired = isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], dict)
        returned, parts = result if paired else (result, {})
        where = f"line {self.module.line(function)}"
        value = as_number(returned, f"{where}: what `{function}` returns, apart from a dict of components,")
        components = {str(name): as_number(part, f"{where}: the component {name!r}") for name, part in parts.items()}
        return value, components or {function: value}
