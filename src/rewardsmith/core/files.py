"""Reading and writing files, with failures turned into messages."""

import hashlib
import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any

from rewardsmith.core.errors import RewardsmithError

FORMAT = 1
"""The format number in every file that rewardsmith writes."""

LARGEST_TEXT = 1_000_000
"""The limit, in bytes, on a file that a person or a model writes."""


def write_atomic(path: Path, content: str | bytes, spare: Path | None = None) -> None:
    """Write `path` and its folders, so that a reader, or a run after a kill, sees all of it or none.

    The file `spare` is used up: its room on the disk is written over, so that no more is needed.
    """
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with spare.replace(partial).open("r+b") if spare else partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.truncate()
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise RewardsmithError(f"cannot write {path}: {error.strerror}") from error


def check_room(folder: Path, size: int, what: str) -> None:
    """Refuse to go on unless `size` bytes of `what` fit in `folder`."""
    try:
        disk = shutil.disk_usage(folder)
    except OSError as error:
        raise RewardsmithError(f"cannot write {folder}: {error.strerror}") from error
    # Some network drives report no size at all.
    if disk.total and disk.free < size:
        raise RewardsmithError(f"the disk that holds {folder} is too full for {what}. Free some room and run again.")


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    """The content of `path`, refused if it is longer than `limit` bytes."""
    try:
        with path.open("rb") as file:
            content = file.read(-1 if limit is None else limit + 1)
    except OSError as error:
        raise RewardsmithError(f"cannot read {path}: {error.strerror}") from error
    if limit is not None and len(content) > limit:
        raise RewardsmithError(f"{path} is larger than the limit of {limit:,} bytes")
    return content


def digest(*parts: str | bytes | memoryview, length: int = 10) -> str:
    """A short name for the content of `parts`, end to end."""
    content = hashlib.sha256()
    for part in parts:
        content.update(part.encode() if isinstance(part, str) else part)
    return content.hexdigest()[:length]


def read_json(path: Path, remedy: str) -> dict[str, Any]:
    """The content of a JSON file that rewardsmith wrote, without its format number. `remedy` is for a damaged one."""
    try:
        data = dict(json.loads(read_bytes(path)))
        check_format(data.pop("format"), path)
    except (KeyError, RecursionError, TypeError, ValueError) as error:
        raise RewardsmithError(f"{path} is damaged, or is not rewardsmith's; {remedy}") from error
    return data


def check_format(number: object, source: object) -> None:
    """Refuse a file whose format number this release does not read."""
    if number != FORMAT:
        raise RewardsmithError(
            f"{source} has format {number!r}, and this rewardsmith reads format {FORMAT}. "
            "If a newer release wrote it, upgrade rewardsmith."
        )
