"""Requests and replies as text files, for a person who carries them to a chat window and back."""

import json
from collections.abc import Sequence
from pathlib import Path

from rewardsmith.core.documents import read_text
from rewardsmith.core.files import write_atomic
from rewardsmith.llm.backends.token_counts import counted_reply
from rewardsmith.llm.messages import Reply, Request

FOLDER = "chat"
DIGITS = 12
PROMPT, REPLY = "prompt", "reply"


def _path(folder: Path, request: Request, kind: str) -> Path:
    return folder / f"{request.key[:DIGITS]}-{request.sample}-{kind}.txt"


def write_prompts(folder: Path, requests: Sequence[Request]) -> None:
    """Leave a prompt in `folder` for just these `requests`, each beside an empty file for its reply."""
    for path in folder.glob(f"{'[0-9a-f]' * DIGITS}-[0-9]*-{PROMPT}.txt"):
        path.unlink()
    for request in requests:
        write_atomic(_path(folder, request, PROMPT), _as_one_message(request))
        _path(folder, request, REPLY).touch()


def _as_one_message(request: Request) -> str:
    several = len(request.messages) > 1
    parts = [f"[{message.role}]\n" * several + message.content for message in request.messages]
    if request.schema is not None:
        parts.append(f"Reply with JSON that fits this schema: {json.dumps(request.schema)}")
    return "\n\n".join(parts) + "\n"


def pasted_reply(folder: Path, request: Request) -> Reply | None:
    """The reply to `request`, if one has been pasted in."""
    path = _path(folder, request, REPLY)
    text = read_text(path).replace("\r\n", "\n") if path.exists() else ""
    return counted_reply(request, text, "complete", None, None) if text.strip() else None
