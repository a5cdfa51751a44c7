"""Reward files: a patch is `.json`, a program `.py`, and a model a folder."""

import json
import re
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from rewardsmith.core.documents import TOO_DEEP, check_limits, quote_line
from rewardsmith.core.errors import RewardError, RewardsmithError, unknown
from rewardsmith.core.files import FORMAT, LARGEST_TEXT, check_format, read_bytes
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.core.validation import validate
from rewardsmith.rewards.models import RECORD, Model, read_model
from rewardsmith.rewards.patch import SECTIONS, Patch
from rewardsmith.rewards.programs import RECORD_END, RECORD_START, Program

Reward = Patch | Program | Model

RECORD_KEYS = ("format", "task")


def read_reward(path: Path) -> Reward:
    """The reward in the file or folder `path`. Nothing in it is executed or imported."""
    if (path / RECORD).is_file():
        return read_model(path)
    if path.is_dir():
        raise RewardError(f"the folder {path} holds no reward. If the command that wrote it was stopped, run it again")
    suffix = path.suffix.lower()
    if suffix not in (Patch.suffix, Program.suffix):
        raise RewardError(f"{path} is not a reward file: a patch ends in .json, and a program in .py")
    content = read_bytes(path, LARGEST_TEXT)
    try:
        return parse_patch(content) if suffix == Patch.suffix else _parse_program(content)
    except RewardsmithError as error:
        raise RewardError(f"{path}: {error}") from error


def parse_patch(text: str | bytes) -> Patch:
    """A patch from its JSON."""
    data = parse_json(text, (*SECTIONS, *RECORD_KEYS))
    return Patch(**{section: data[section] for section in SECTIONS if section in data}, task=_recorded_task(data))


def parse_json(text: str | bytes, keys: tuple[str, ...]) -> dict[str, Any]:
    """A JSON object that has only `keys`, and repeats no key at any depth."""
    try:
        data = json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise RewardError("the file is empty; the smallest patch is {}") from error
        cut = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the JSON is cut off" if cut else "not valid JSON"
        line = quote_line(error.doc, error.lineno, error.colno)
        if re.match(r",\s*[]}]", error.doc[len(error.doc[: error.pos + 1].rstrip("]} \t\r\n")) - 1 :]):
            line += "; remove the comma after the last item"
        raise RewardError(f"line {error.lineno}: {cause} ({error.msg}, column {error.colno}){line}") from error
    except UnicodeDecodeError as error:
        raise RewardError("the file is not Unicode text: save it as UTF-8") from error
    except RecursionError as error:
        raise RewardError(f"the JSON {TOO_DEEP}") from error
    except ValueError as error:
        raise RewardError("the JSON holds a number that is too long") from error
    check_limits(data, "the JSON", RewardError)
    if half := re.search("[\ud800-\udfff]", json.dumps(data, ensure_ascii=False)):
        raise RewardError(f"the JSON holds {half[0]!a}, which is half of a character")
    if not isinstance(data, dict):
        raise RewardError(f"expected a JSON object with the keys {', '.join(keys)}, not {data!r:.60}")
    check_format(data.get("format", FORMAT), "the reward")
    for key in data:
        if key not in keys:
            raise RewardError(unknown("section", key, keys))
    return data


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """`pairs` as a dict, if no key is repeated."""
    data = {}
    for key, value in pairs:
        if key in data:
            raise RewardError(f"the key {key!r:.100} is repeated: keep one")
        data[key] = value
    return data


def _recorded_task(data: dict[str, Any]) -> TaskSpec | None:
    return None if data.get("task") is None else validate(TaskSpec, data["task"], "task")


def _parse_program(content: bytes) -> Program:
    try:
        text = decode_source(content)
    except (SyntaxError, UnicodeDecodeError, LookupError) as error:
        raise RewardError("the file is not UTF-8 text: save it as UTF-8") from error
    if text.startswith("```"):
        raise RewardError(f"line 1: syntax error{quote_line(text, 1, 1)}")
    # The last record counts: one that a model wrote into its own source comes before ours.
    start, end = (re.compile(rf"^{mark.strip()}[ \t]*$", re.MULTILINE) for mark in (RECORD_START, RECORD_END))
    if not (starts := list(start.finditer(text))):
        return Program(text)
    opening = starts[-1]
    if not (closing := end.search(text, opening.end())):
        raise RewardError(f"the comment that starts with {RECORD_START.strip()!r} is cut off")
    # Blank lines stand in for the rest of the file, so that messages give the file's own line numbers.
    record = re.sub("(?m)^#", "", text[opening.end() : closing.start()])
    data = parse_json("\n" * text.count("\n", 0, opening.end()) + record, RECORD_KEYS)
    source = text[: opening.start()] + "\n" * (record.count("\n")) + text[closing.end() :]
    return Program(source, _recorded_task(data))
