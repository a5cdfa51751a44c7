"""Parses source, and refuses what is outside the subset whether or not it would ever run."""

import ast
import warnings
from collections.abc import Iterator
from typing import Any

from rewardsmith.rewards.program.expressions import EXPRESSIONS
from rewardsmith.rewards.program.faults import ProgramError
from rewardsmith.rewards.program.library import ATTRIBUTES, GLOBALS, NAMESPACES, unknown_member, unknown_name
from rewardsmith.rewards.program.scope import COMPREHENSIONS, assigned_names, parameter_names
from rewardsmith.rewards.program.state import MAX_INTEGER_BITS, MAX_NESTING, MAX_SOURCE_LENGTH
from rewardsmith.rewards.program.statements import STATEMENTS
from rewardsmith.rewards.program.values import Namespace

_ANNOTATION_MODULES = ("__future__", "collections.abc", "numpy.typing", "typing")
_NO_STATE = "a program keeps no state between calls; pass values as arguments and return the results"
_REWRITES: dict[type, str] = {
    ast.ClassDef: "classes are not supported; write plain functions",
    ast.Delete: "del is not supported; leave it out",
    ast.Global: f"global is not supported: {_NO_STATE}",
    ast.Match: "match is not supported; use if and elif",
    ast.Nonlocal: "nonlocal is not supported; return the new value",
    ast.Try: "try is not supported; test for the case with if, or use dict.get",
    ast.With: "with is not supported; move its body out",
    ast.Yield: "yield is not supported; build a list and return it",
    ast.YieldFrom: "yield is not supported; build a list and return it",
}
_NAME_REWRITES = {
    "getattr": "getattr is not supported; use the parameters, and info.get(key, default) for optional values",
    "hasattr": f"hasattr is not supported: {_NO_STATE}",
    "type": "type is not supported; use isinstance",
}


def _refusal(node: Any, message: str) -> ProgramError:
    return ProgramError(f"line {node.lineno}: {message}")


def parse(source: str, mode: str) -> Any:
    """The tree, less everything that has no effect on the result."""
    if not isinstance(source, str):
        raise ProgramError(f"expected source text, got {type(source).__name__}")
    if len(source) > MAX_SOURCE_LENGTH:
        raise ProgramError(f"the source is longer than {MAX_SOURCE_LENGTH:,} characters; shorten it")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source.removeprefix("\ufeff"), mode=mode)
    except SyntaxError as error:
        raise ProgramError(f"line {error.lineno or 1}: syntax error: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise ProgramError("the source is nested too deeply; split it into shorter statements") from None
    except ValueError as error:
        raise ProgramError(f"the source is not valid text: {error}") from None
    pending: list[tuple[ast.AST, int]] = [(tree, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > MAX_NESTING and hasattr(node, "lineno"):
            raise _refusal(node, f"nested more than {MAX_NESTING} deep; split it into shorter statements")
        pending.extend((child, depth + 1) for child in ast.iter_child_nodes(node))
    try:
        return _Simplifier().visit(tree)
    except RecursionError:
        raise ProgramError("the source is nested too deeply; split it into shorter statements") from None


class _Simplifier(ast.NodeTransformer):
    """Drops annotations, docstrings, messages, `print` and the block for running as a script."""

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        replacement = ast.Pass() if node.value is None else ast.Assign([node.target], node.value, lineno=node.lineno)
        return self.generic_visit(ast.copy_location(replacement, node))

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        match node.value:
            case ast.Constant() | ast.Call(func=ast.Name(id="print")):
                return ast.copy_location(ast.Pass(), node)
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST:
        match node:
            case ast.If(ast.Compare(ast.Name(id="__name__"), [ast.Eq()], [ast.Constant("__main__")]), _, []):
                return ast.copy_location(ast.Pass(), node)
        return self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.msg = None
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        node.exc = node.cause = None
        return node


def free_names(tree: ast.AST) -> Iterator[tuple[ast.Name, frozenset[str]]]:
    """Check every node, and give each name that the source does not bind, with the names visible there."""
    namespaces = _namespaces(tree)
    pending: list[tuple[ast.AST, frozenset[str], str]] = [(tree, frozenset(), "")]
    while pending:
        node, bound, context = pending.pop()
        _check(node, context, namespaces)
        if isinstance(node, ast.Name) and node.id not in bound:
            yield node, bound
        inner = bound
        outside: set[Any] = set()  # children that belong to the enclosing scope or loop
        if isinstance(node, ast.Module | ast.Expression):
            inner = frozenset(assigned_names([node]))
        elif isinstance(node, ast.FunctionDef | ast.Lambda):
            body = node.body if isinstance(node.body, list) else [node.body]
            inner, outside = bound.union(parameter_names(node.args), assigned_names(body)), {node.args}
        elif isinstance(node, COMPREHENSIONS):
            inner = bound.union(assigned_names(clause.target for clause in node.generators))
            pending.append((node.generators[0].iter, bound, context))
        elif isinstance(node, ast.For | ast.While):
            outside = set(node.orelse)
        within = {ast.FunctionDef: "def", ast.For: f"{context} loop", ast.While: f"{context} loop"}.get(type(node))
        for child in reversed(list(ast.iter_child_nodes(node))):
            if not (isinstance(node, ast.comprehension) and child is node.iter and context.endswith("first")):
                first = isinstance(node, COMPREHENSIONS) and child is node.generators[0]
                place = "first" if first else "" if context == "first" else within or context
                pending.append((child, bound, context) if child in outside else (child, inner, place))


def _namespaces(tree: ast.AST) -> dict[str, Namespace]:
    """The names that stand for NumPy or `math` throughout the source."""
    found = {name: value for name, value in GLOBALS.items() if isinstance(value, Namespace)}
    rebound = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                if (name := alias.name if alias.asname else alias.name.partition(".")[0]) in NAMESPACES:
                    found[alias.asname or name] = Namespace(name)
        elif isinstance(node, ast.ImportFrom) and node.module in NAMESPACES:
            members = {alias.asname or alias.name: NAMESPACES[node.module].get(alias.name) for alias in node.names}
            found.update({name: value for name, value in members.items() if isinstance(value, Namespace)})
        elif isinstance(node, ast.arg):
            rebound.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            rebound.add(node.id)
    return {name: namespace for name, namespace in found.items() if name not in rebound}


def _check_attribute(node: ast.expr, namespaces: dict[str, Namespace]) -> Namespace | None:
    if not isinstance(node, ast.Attribute):
        return namespaces.get(node.id) if isinstance(node, ast.Name) else None
    if not isinstance(node.ctx, ast.Load):
        raise _refusal(node, f"attributes cannot be assigned: {_NO_STATE}")
    namespace = _check_attribute(node.value, namespaces)
    if namespace is None:
        if node.attr not in ATTRIBUTES:
            raise _refusal(node, unknown_name("attribute", node.attr, ATTRIBUTES))
        return None
    if node.attr not in NAMESPACES[namespace.name]:
        raise _refusal(node, unknown_member(namespace, node.attr))
    member = NAMESPACES[namespace.name][node.attr]
    return member if isinstance(member, Namespace) else None


def _check_import(node: ast.Import | ast.ImportFrom) -> None:
    for alias in node.names:
        module = alias.name if isinstance(node, ast.Import) else "." * node.level + (node.module or "")
        if module not in (*NAMESPACES, *_ANNOTATION_MODULES):
            raise _refusal(node, f"cannot import {module[:100]}; use only numpy, math and itertools")
        if isinstance(node, ast.ImportFrom) and module in NAMESPACES and alias.name not in NAMESPACES[module]:
            starred = f"import * is not supported; import {module} itself"
            raise _refusal(node, starred if alias.name == "*" else unknown_member(Namespace(module), alias.name))


def _check(node: ast.AST, context: str, namespaces: dict[str, Namespace]) -> None:
    supported = type(node) in (*STATEMENTS, *EXPRESSIONS, ast.Starred, ast.FormattedValue)
    if isinstance(node, ast.stmt | ast.expr) and not supported:
        raise _refusal(node, _REWRITES.get(type(node), f"{type(node).__name__} is not supported; use plain functions"))
    match node:
        case ast.Attribute():
            _check_attribute(node, namespaces)
        case ast.Import() | ast.ImportFrom():
            _check_import(node)
        case ast.FunctionDef(decorator_list=[decorator, *_]):
            raise _refusal(decorator, "decorators are not supported; remove it")
        case ast.FunctionDef() | ast.Lambda() if len(set(names := parameter_names(node.args))) < len(names):
            raise _refusal(node, "syntax error: two parameters have the same name")
        case ast.Constant(value=bytes() | complex()):
            raise _refusal(node, "bytes and complex numbers are not supported; use floats")
        case ast.Constant(value=int(value)) if value.bit_length() > MAX_INTEGER_BITS:
            raise _refusal(node, f"an integer has more than {MAX_INTEGER_BITS} bits; use a smaller number")
        case ast.FormattedValue() if node.format_spec or node.conversion != -1:
            raise _refusal(node, "format specifications are not supported; use a fixed string")
        case ast.keyword(arg=None):
            raise _refusal(node, "** in a call is not supported; pass each argument by name")
        case ast.comprehension(is_async=1):
            raise _refusal(node.target, "async is not supported; remove it")
        case ast.Return() if not context.startswith("def"):
            raise _refusal(node, "syntax error: return outside a function; put the code in a def")
        case ast.Break() | ast.Continue() if not context.endswith("loop"):
            raise _refusal(node, "syntax error: break or continue outside a loop")


def check_program(tree: ast.Module) -> None:
    for node, bound in free_names(tree):
        if node.id not in GLOBALS:
            raise _refusal(node, _NAME_REWRITES.get(node.id) or unknown_name("name", node.id, [*bound, *GLOBALS]))


def strings_in(tree: ast.AST) -> frozenset[str]:
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return frozenset(value for value in constants if isinstance(value, str))
