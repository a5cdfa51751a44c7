"""Putting one program together from the code in a reply. The code is parsed, and never run."""

import ast
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from rewardsmith.llm.errors import ReplyError
from rewardsmith.llm.parsing import blocks

_DEFINITION = re.compile(r"^def[ \t]+(\w+)", re.MULTILINE)
# "weight = how much it counts" is prose.
_WORDS = r" *+(?!(?:not|lambda)\b)\w++ ++(?!(?:if|and|or|not|in|is)\b)\w"
_CODE_LINE = re.compile(rf"(?:def|class|import) |from [\w.]+ import |@\w|\w[\w, ]*+(?::[\w\[\], .]*+)?=(?!{_WORDS})")
_CONTINUATION = re.compile(r"[\s#)\]}]|$")


@dataclass(frozen=True, eq=False)
class _Statement:
    """A top-level statement. A fence that does not parse is one statement, and `broken`."""

    fence: int
    lines: range
    binds: frozenset[str]
    reads: frozenset[str] = frozenset()
    is_function: bool = False
    broken: bool = False


def extract_code(text: str, functions: Sequence[str] = ("reward", "potential")) -> str:
    """The last fence that defines one of `functions`, with the latest version of what it uses from other fences.

    If a fence that is needed has a syntax error, it is returned alone and as it is.
    """
    fences = _code_blocks(text)
    defined = {number: names for number, fence in enumerate(fences) if (names := _DEFINITION.findall(fence))}
    if not defined:
        raise ReplyError(f"the reply holds no Python function; it must define {' or '.join(functions)}")
    main = max(defined, key=lambda number: (not set(functions).isdisjoint(defined[number]), number))
    lines = [fence.split("\n") for fence in fences]
    statements = [_statements(number, fence) for number, fence in enumerate(fences)]
    providers = _providers(statements, main, functions)

    needed = set(statements[main])
    queue = list(needed)
    while queue:
        for name in queue.pop().reads:
            fresh = [statement for statement in providers.pop(name, []) if statement not in needed]
            needed.update(fresh)
            queue += fresh
    if broken := [statement.fence for statement in needed if statement.broken]:
        return fences[max(broken)] + "\n"

    borrowed = sorted(needed.difference(statements[main]), key=lambda one: (one.fence, one.lines.start))
    revised = {name for one in borrowed if one.is_function for name in one.binds}
    dropped = {line for one in statements[main] if one.is_function and one.binds <= revised for line in one.lines}
    # A later fence goes after the main one, unless the main one's constants are computed from it.
    eager = {name for one in statements[main] if not one.is_function for name in one.reads}
    before: list[str] = []
    after: list[str] = []
    for one in borrowed:
        side = before if one.fence < main or one.binds & eager else after
        side.append("\n".join(lines[one.fence][one.lines.start : one.lines.stop]))
    body = "\n".join(line for number, line in enumerate(lines[main]) if number not in dropped)
    return "\n\n".join([*dict.fromkeys(before), body.strip("\n"), *dict.fromkeys(after)]) + "\n"


def _code_blocks(text: str) -> list[str]:
    found = blocks(text)
    fences = [block.text for block in found if block.language in ("", "py", "python", "python3")]
    if any(_DEFINITION.search(fence) for fence in fences):
        return fences
    return [_unfenced(block.text) for block in found]


def _unfenced(text: str) -> str:
    """From the first line that looks like code to the end of the last such statement."""
    if _parse(text) is not None:
        return text
    lines = text.split("\n")
    starts = [number for number, line in enumerate(lines) if _CODE_LINE.match(line)]
    if not starts:
        return ""
    end = starts[-1] + 1
    while end < len(lines) and _CONTINUATION.match(lines[end]):
        end += 1
    return "\n".join(lines[starts[0] : end]).rstrip()


def _providers(statements: list[list[_Statement]], main: int, functions: Sequence[str]) -> dict[str, list[_Statement]]:
    """For each name, the statements that bind it in the latest fence that does."""

    def rank(number: int) -> tuple[bool, int]:
        # What a usage example binds is a last resort: it revises nothing.
        is_example = number != main and any(
            not one.reads.isdisjoint(functions) for one in statements[number] if one.binds.isdisjoint(functions)
        )
        return not is_example, number

    own = {name for one in statements[main] for name in one.binds}
    providers: dict[str, list[_Statement]] = {}
    for number in sorted(range(len(statements)), key=rank):
        bound: dict[str, list[_Statement]] = {}
        for one in statements[number]:
            # A later `SCALE = 2` is a suggestion for tuning; only a function replaces what the main fence has.
            for name in one.binds if number == main or one.is_function else one.binds - own:
                bound.setdefault(name, []).append(one)
        providers.update(bound)
    return providers


def _statements(fence: int, source: str) -> list[_Statement]:
    tree = _parse(source)
    if tree is None:
        return [_Statement(fence, range(0), frozenset(_DEFINITION.findall(source)), is_function=True, broken=True)]
    return [_statement(fence, node) for node in tree.body]


def _statement(fence: int, node: ast.stmt) -> _Statement:
    parts = list(ast.walk(node))
    names = [part for part in parts if isinstance(part, ast.Name)]
    reads = frozenset(name.id for name in names if isinstance(name.ctx, ast.Load))
    binds = frozenset(name.id for name in names if isinstance(name.ctx, ast.Store))
    binds |= {(part.asname or part.name).partition(".")[0] for part in parts if isinstance(part, ast.alias)}
    lines = range(node.lineno - 1, node.end_lineno or node.lineno)
    if not isinstance(node, ast.FunctionDef | ast.ClassDef):
        return _Statement(fence, lines, binds, reads)
    local = binds | {part.arg for part in parts if isinstance(part, ast.arg)}
    first = min(part.lineno for part in (node, *node.decorator_list))
    return _Statement(fence, range(first - 1, lines.stop), frozenset([node.name]), reads - local, is_function=True)


def _parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
