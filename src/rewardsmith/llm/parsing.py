"""Finding the answer in a model's text. Every function takes time linear in its input."""

import re
import textwrap
from typing import NamedTuple

from rewardsmith.llm.errors import ReplyError

_THINK_END = re.compile(r"</think(?:ing)?>")
# A tag in a string, in inline code or in a comment is only mentioned, so those are matched and passed over.
_THINK_TAG_OR_MENTION = re.compile(
    r"""<(?P<slash>/?)think(?:ing)?>|(?<![\w\\])"(?:[^"\\\n]|\\.)*+"|`</?think(?:ing)?>`|# (?:[^\n<]|<(?!/think))*+"""
)
_OPENING_FENCE = re.compile(r"(`{3,}+|~{3,}+)[ \t]*+([\w+#-]*+)[^`]*+$")
_FENCE_AFTER_COLON = re.compile(r":[ \t]*+(`{3,}+|~{3,}+)([\w+#-]*+)$")
_OBJECT_START = re.compile(r"""\{\s*+(?:["'}/]|\w++\s*+:|\Z)""")
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}]', re.DOTALL)


class Block(NamedTuple):
    language: str | None
    """None for prose, and empty for a fence that names no language."""
    text: str


def without_thinking(text: str) -> str:
    """`text` without its think blocks. One that never closes runs to the end."""
    kept: list[str] = []
    start = position = 0
    while tag := _THINK_TAG_OR_MENTION.search(text, position):
        position = tag.end()
        if tag["slash"] == "/":
            # Some chat templates open the block in the prompt, so the reply only closes it.
            kept, start = [], position
        elif tag["slash"] == "":
            kept.append(text[start : tag.start()])
            end = _THINK_END.search(text, position)
            start = position = end.end() if end else len(text)
    return "".join(kept) + text[start:]


def blocks(text: str) -> list[Block]:
    """The prose and the fences of the answer, in order. A fence that never closes runs to the end."""
    found: list[tuple[str | None, list[str]]] = [(None, [])]
    fence = ""
    for line in without_thinking(text).replace("\r\n", "\n").split("\n"):
        stripped = line.strip()
        in_comment = stripped.startswith("#") and stripped.rstrip("`~").endswith(" ")
        if fence and stripped.endswith(fence) and not in_comment:
            if last := line.rstrip().rstrip(fence[0]).rstrip():
                found[-1][1].append(last)
            found.append((None, []))
            fence = ""
        elif not fence and (opening := _OPENING_FENCE.match(stripped) or _FENCE_AFTER_COLON.search(stripped)):
            if opening.start():
                found[-1][1].append(stripped[: opening.start() + 1])
            found.append((opening[2].lower(), []))
            fence = opening[1]
        else:
            found[-1][1].append(line)
    return [Block(language, textwrap.dedent("\n".join(lines)).strip("\n")) for language, lines in found]


def prose(text: str) -> str:
    """The answer without its code fences."""
    return "\n\n".join(block.text for block in blocks(text) if block.language is None and block.text).strip()


def extract_json(text: str) -> str:
    """The text of the answer's JSON object, unparsed: the last fenced one, or else the longest."""
    fenced = [
        block.text
        for block in blocks(text)
        if block.language in ("", "json", "jsonc") and _OBJECT_START.match(block.text.lstrip())
    ]
    source = fenced[-1] if fenced else without_thinking(text)
    longest, position = "", 0
    while start := _OBJECT_START.search(source, position):
        position = _object_end(source, start.start())
        longest = max(source[start.start() : position], longest, key=len)
    if not longest:
        raise ReplyError("the reply holds no JSON object")
    return longest


def _object_end(text: str, start: int) -> int:
    depth = 0
    for token in _STRING_OR_BRACE.finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            return token.end()
    raise ReplyError("the JSON object in the reply is cut off: it never closes")
