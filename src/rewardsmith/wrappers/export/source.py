"""Source that is safe to run, written from the tree that the compiler checks.

The text itself will not do: the compiler skips annotations, messages, `print` and the block for running as a script,
so they may hold anything.
"""

import ast
import io
import tokenize
from collections.abc import Iterator

from rewardsmith.rewards.program import parse_expression, syntax
from rewardsmith.rewards.program.library import NAMESPACES


def comment(text: str) -> list[str]:
    """`text` as comment lines, with whatever does not print spelt out."""
    lines = ("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in text.strip().splitlines())
    return [f"# {line.strip()}".rstrip() for line in lines]


def program_lines(source: str) -> list[str]:
    """What the compiler evaluates of a program, with its comments and docstrings as comments."""
    tree = syntax.parse(source, "exec")
    syntax.check_program(tree)
    _tidy(tree, sorted(_notes(source.removeprefix("\ufeff")), reverse=True))
    return ast.unparse(_ForCPython().visit(tree)).split("\n")


def as_lambda(expression: str) -> str:
    """A task's expression as a function of the names in it."""
    parameters = [ast.arg(name) for name in sorted(parse_expression(expression).names)]
    body = _ForCPython().visit(syntax.parse(expression.strip(), "eval")).body
    return ast.unparse(ast.Lambda(ast.arguments([], parameters, None, [], [], None, []), body))


def _notes(source: str) -> Iterator[tuple[int, str]]:
    """Each comment and docstring, with its line."""
    for token in tokenize.generate_tokens(io.StringIO(source, newline=None).readline):
        if token.type == tokenize.COMMENT:
            yield token.start[0], token.string.lstrip("#")
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Expr(ast.Constant(str(text))):
                yield node.lineno, text


def _tidy(node: ast.AST, notes: list[tuple[int, str]]) -> None:
    """Drop the statements that do nothing, and put each of `notes`, which are last first, before its statement."""
    for field in ("body", "orelse"):
        if not (block := getattr(node, field, None)):
            continue
        tidied: list[ast.stmt] = []
        for statement in [each for each in block if _has_effect(each)] or [ast.Pass(lineno=0, end_lineno=0)]:
            last = statement.lineno if hasattr(statement, "body") else statement.end_lineno or 0
            while notes and notes[-1][0] <= last:
                # `unparse` writes a name as it is.
                tidied += [ast.Expr(ast.Name(line)) for line in comment(notes.pop()[1])]
            _tidy(statement, notes)
            tidied.append(statement)
        setattr(node, field, tidied)


def _has_effect(statement: ast.stmt) -> bool:
    match statement:
        case ast.Import(names):
            return any(map(_binds, names))
        case ast.ImportFrom(module):
            return module in NAMESPACES
    return not isinstance(statement, ast.Pass)


def _binds(alias: ast.alias) -> bool:
    """Whether the compiler gives this import a value. Those for annotations have none."""
    return (alias.name if alias.asname else alias.name.partition(".")[0]) in NAMESPACES


class _ForCPython(ast.NodeTransformer):
    """Spells out what the compiler does by itself."""

    def visit_Import(self, node: ast.Import) -> ast.AST:
        return ast.Import([alias for alias in node.names if _binds(alias)])

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.parse("raise ValueError('the program raised an exception')").body[0]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node.func:
            case ast.Attribute(attr="argsort") | ast.Name(id="argsort"):
                others = [keyword for keyword in node.keywords if keyword.arg not in ("kind", "stable")]
                node.keywords = [*others, ast.keyword("kind", ast.Constant("stable"))]
        return self.generic_visit(node)
