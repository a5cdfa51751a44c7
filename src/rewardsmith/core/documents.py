"""Text, TOML and JSON that a person may have written: their limits, and messages for the usual slips."""

import re
import tomllib
from pathlib import Path
from typing import Any

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import FORMAT, LARGEST_TEXT, check_format, read_bytes

DEEPEST = 32
LONGEST_INTEGER = 1024  # bits
TOO_DEEP = f"is nested too deeply: the limit is {DEEPEST} levels"

# tomllib takes time and memory quadratic in the parts of a dotted key, so they are counted before it runs.
_LONG_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{DEEPEST}}}""")
_SLIPS = {
    r"^\s*```": "remove the code fence",
    "^[\u2018\u2019\u201c\u201d]": "use straight quotes",
    "^[\xa0\u202f\u200b]": "replace the no-break or zero-width space with a plain one",
    "^[\u2212\u2013]": "use a plain minus sign",
    r"^\r(?!\n)": "save it with Unix or Windows line ends",
    r"^(//|/\*)": "remove the comment",
}


def read_text(path: Path) -> str:
    """The content of a text file."""
    try:
        return read_bytes(path, LARGEST_TEXT).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise RewardsmithError(f"{path} is not UTF-8 text: save it as UTF-8") from error


def read_toml(path: Path) -> dict[str, Any]:
    """The content of a TOML file, without its format number."""
    text = read_text(path)
    if _LONG_KEY.search(text):
        raise RewardsmithError(f"{path} {TOO_DEEP}")
    try:
        data = tomllib.loads(text)
    except RecursionError as error:
        raise RewardsmithError(f"{path} {TOO_DEEP}") from error
    except ValueError as error:
        raise RewardsmithError(f"{path} is not valid TOML: {error}{_quote_toml(text, str(error))}") from error
    check_limits(data, path)
    check_format(data.pop("format", FORMAT), path)
    return data


def _quote_toml(text: str, message: str) -> str:
    if not (place := re.search(r"at line (\d+), column (\d+)", message)):
        return ""
    quoted = quote_line(text, int(place[1]), int(place[2]))
    is_escape = message.startswith(("Unescaped", "Invalid hex"))
    return quoted + "; put a Windows path in 'single quotes'" * is_escape


def quote_line(text: str, number: int, column: int) -> str:
    """The end of a message about a syntax error: the line, and the fix if the slip at `column` is a common one."""
    line = text.split("\n", number)[number - 1].removesuffix("\r")
    fixes = [f"; {fix}" for slip, fix in _SLIPS.items() if re.match(slip, line[column - 1 :][:10])]
    return f": {line.strip()!r:.100}{''.join(fixes)}"


def check_limits(data: object, source: object, error: type[Exception] = RewardsmithError) -> None:
    """Refuse parsed TOML or JSON that later code could not walk, print or store."""
    level = [data]
    for _ in range(DEEPEST + 1):
        below: list[object] = []
        for value in level:
            if isinstance(value, dict | list):
                below += [*value, *value.values()] if isinstance(value, dict) else value
            elif isinstance(value, int) and value.bit_length() > LONGEST_INTEGER:
                raise error(f"{source} holds a number that is too long")
        level = below
    if level:
        raise error(f"{source} {TOO_DEEP}")
