"""Parsed programs and expressions, and the JAX function that a program compiles to."""

import ast
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp

from rewardsmith.core.errors import unknown
from rewardsmith.rewards.program import syntax
from rewardsmith.rewards.program.boundary import export_fault, export_result, import_value
from rewardsmith.rewards.program.expressions import default_nodes, evaluate
from rewardsmith.rewards.program.faults import ProgramError, describe_fault
from rewardsmith.rewards.program.library import GLOBALS
from rewardsmith.rewards.program.paths import call
from rewardsmith.rewards.program.scope import Scope, assigned_names
from rewardsmith.rewards.program.staging import staged
from rewardsmith.rewards.program.state import ALWAYS, Budget, tracing
from rewardsmith.rewards.program.statements import Frame, run_block

ENTRY_POINTS = ("reward", "potential")


@dataclass(frozen=True)
class Module:
    """A program that is within the subset. Make one with `parse_program`."""

    source: str
    functions: tuple[str, ...] = field(compare=False, repr=False)
    strings: frozenset[str] = field(compare=False, repr=False)
    _tree: ast.Module = field(compare=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return parse_program, (self.source,)

    def _definition(self, name: str) -> ast.FunctionDef:
        for node in reversed(self._tree.body):
            if isinstance(node, ast.FunctionDef) and node.name == name:
                return node
        raise ProgramError(unknown("function", name, self.functions))

    def parameters(self, name: str) -> dict[str, bool]:
        """Whether each named parameter of a function has a default."""
        signature = self._definition(name).args
        defaults = default_nodes(signature)
        named = (*signature.posonlyargs, *signature.args, *signature.kwonlyargs)
        return {parameter.arg: parameter.arg in defaults for parameter in named}

    def line(self, name: str) -> int:
        return self._definition(name).lineno

    def run(self, name: str, arguments: dict[str, Any]) -> tuple[Any, Any]:
        """Call a function by keyword, and give its result and fault code. If that is not 0, ignore the result."""
        return self._call(name, (), arguments, weak_is_python=False)

    def _call(
        self, name: str, positional: tuple[Any, ...], keywords: dict[str, Any], weak_is_python: bool
    ) -> tuple[Any, Any]:
        line = self.line(name)
        with tracing(Budget()) as trace:
            trace.line = line
            values = {keyword: import_value(value, weak_is_python) for keyword, value in keywords.items()}
            arguments = [import_value(value, weak_is_python) for value in positional]

            def run() -> tuple[Any, Any]:
                scope = Scope(assigned_names(self._tree.body), None)
                trace.loading = True
                run_block(self._tree.body, Frame(scope))
                trace.loading, trace.line, trace.active = False, line, ALWAYS
                return export_result(call(scope.read(name), *arguments, **values)), export_fault()

            return staged(run)


@dataclass(frozen=True)
class Expression:
    """One value in the subset, such as `obs[0:3]`. Make one with `parse_expression`."""

    source: str
    names: frozenset[str] = field(compare=False, repr=False)
    strings: frozenset[str] = field(compare=False, repr=False)
    _tree: ast.Expression = field(compare=False, repr=False)
    _mentioned: frozenset[str] = field(compare=False, repr=False)  # `names`, and the builtins that it uses

    def __reduce__(self) -> tuple[Any, ...]:
        return parse_expression, (self.source,)

    def run(self, arguments: dict[str, Any], budget: Budget | None = None) -> tuple[Any, Any]:
        """The value and the fault code, as from `Module.run`."""
        with tracing(budget or Budget()):
            scope = Scope([*arguments, *assigned_names([self._tree])], None)
            for name, value in arguments.items():
                if name in self._mentioned:
                    scope.define(name, import_value(value))
            return staged(lambda: (export_result(evaluate(self._tree.body, scope)), export_fault()))


def parse_program(source: str) -> Module:
    """Parse a program without running any of it. Raises `ProgramError` for what is outside the subset."""
    tree = syntax.parse(source, "exec")
    syntax.check_program(tree)
    functions = tuple(dict.fromkeys(node.name for node in tree.body if isinstance(node, ast.FunctionDef)))
    return Module(source, functions, syntax.strings_in(tree), tree)


def parse_expression(text: str) -> Expression:
    tree = syntax.parse(text.strip() if isinstance(text, str) else text, "eval")
    mentioned = frozenset(node.id for node, _ in syntax.free_names(tree))
    return Expression(text, mentioned.difference(GLOBALS), syntax.strings_in(tree), tree, mentioned)


def compile_program(source: str) -> Callable[..., Any]:
    """The source's `reward` or `potential`, else its last function, as a function for `jax.jit` and `jax.vmap`.

    Where CPython would raise, it raises `ProgramError` on concrete inputs, and returns NaN under tracing.
    """
    module = parse_program(source)
    name = _entry_point(module)

    def function(*arguments: Any, **keywords: Any) -> Any:
        result, fault = module._call(name, arguments, keywords, weak_is_python=True)
        if isinstance(fault, int):
            return result
        if not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves((result, fault, arguments, keywords))):
            if fault:
                raise ProgramError(describe_fault(fault))
            return result
        return jax.tree.map(lambda leaf: jnp.where(fault != 0, jnp.nan, leaf.astype(jnp.float32)), result)

    function.__name__ = function.__qualname__ = name
    function.__signature__ = _signature(module._definition(name).args)  # type: ignore[attr-defined]
    return function


def _entry_point(module: Module) -> str:
    named = [name for name in module.functions if name in ENTRY_POINTS]
    if len(named) > 1:
        raise ProgramError(f"line {module.line(named[1])}: the program defines both reward and potential; keep one")
    if not module.functions:
        raise ProgramError("the program defines no function; write `def reward(...)` or `def potential(...)`")
    return (named or module.functions)[-1]


class _Source(str):
    """A default that is not a literal, shown as it was written."""

    __repr__ = str.__str__


def _signature(arguments: ast.arguments) -> inspect.Signature:
    defaults: dict[str, Any] = {}
    for name, node in default_nodes(arguments).items():
        try:
            defaults[name] = ast.literal_eval(node)
        except (ValueError, TypeError):
            defaults[name] = _Source(ast.unparse(node))
    groups = {
        inspect.Parameter.POSITIONAL_ONLY: arguments.posonlyargs,
        inspect.Parameter.POSITIONAL_OR_KEYWORD: arguments.args,
        inspect.Parameter.VAR_POSITIONAL: [arguments.vararg] if arguments.vararg else [],
        inspect.Parameter.KEYWORD_ONLY: arguments.kwonlyargs,
        inspect.Parameter.VAR_KEYWORD: [arguments.kwarg] if arguments.kwarg else [],
    }
    return inspect.Signature(
        [
            inspect.Parameter(each.arg, kind, default=defaults.get(each.arg, inspect.Parameter.empty))
            for kind, group in groups.items()
            for each in group
        ]
    )
