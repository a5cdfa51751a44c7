"""Requests and replies as files in OpenAI's Batch format, for any service or person that can answer them."""

import codecs
import json
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rewardsmith.core.documents import check_limits
from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import read_bytes, write_atomic
from rewardsmith.llm.backends import pasting
from rewardsmith.llm.backends.base import Backend
from rewardsmith.llm.backends.chat_format import chat_body, chat_reply
from rewardsmith.llm.backends.token_counts import prompt_cut
from rewardsmith.llm.errors import LLMError, RepliesPending
from rewardsmith.llm.messages import Reply, Request
from rewardsmith.llm.store import Store

REQUESTS_FILE = "requests.jsonl"
MODEL_VARIABLE = "REWARDSMITH_BATCH_MODEL"
LARGEST = 250_000_000
_LINE = re.compile(rb"\S[^\r\n]*")


class _Response(BaseModel):
    status_code: int = 200
    body: Any = None


class _Line(BaseModel):
    custom_id: str
    response: _Response | None = None
    error: Any = None


class BatchBackend(Backend):
    def __init__(self, folder: str) -> None:
        self.name = f"batch:{folder}"
        self._folder = Path(os.path.expanduser(folder))
        self._chat = self._folder / pasting.FOLDER
        if self._folder.is_file():
            raise RewardsmithError(f"{self.name} must name a folder, and {folder} is a file")

    @property
    def identity(self) -> str:
        # The folder can move, or be spelt another way, between a stop and the rerun.
        return "batch"

    def write(self, requests: Sequence[Request], store: Store) -> None:
        lines = self._read_lines({request.key for request in requests})
        pasted = {request.key: pasting.pasted_reply(self._chat, request) for request in requests}
        store.ledger.reserve({request.key: request.worst_case for request in requests})
        failures, wasted = [], {}
        for request in requests:
            for attempt, line in enumerate(lines[request.key]):
                try:
                    reply = _reply(request, line)
                except LLMError as error:
                    failures.append((request, error))
                    if line.response is not None and line.response.status_code == 200:
                        wasted[f"{request.key}-{attempt}"] = request
                else:
                    store.keep(request, reply)
                    break
            if request not in store and (text := pasted[request.key]):
                store.keep(request, text)
        store.ledger.settle({request.key: store[request] for request in requests if request in store})
        # A reply that is of no use was billed all the same, so asking again needs a reservation of its own.
        store.ledger.reserve({name: one.worst_case for name, one in wasted.items() if one not in store})
        if waiting := [request for request in requests if request not in store]:
            message = self._ask(waiting)
            if causes := [error for request, error in failures if request not in store]:
                message += f" Failed replies are asked for again; the first failed because {causes[0]}."
            raise RepliesPending(message)

    def _read_lines(self, keys: set[str]) -> defaultdict[str, list[_Line]]:
        lines = defaultdict(list)
        for path in sorted(self._folder.glob("[!.]*")):
            if path.suffix.lower() != ".jsonl" or path.name == REQUESTS_FILE:
                continue
            content = read_bytes(path, LARGEST).removeprefix(codecs.BOM_UTF8)
            for text in _LINE.finditer(content):
                try:
                    line = _Line.model_validate(data := json.loads(text[0]))
                except (ValueError, RecursionError) as error:
                    start = text.start()
                    number = 1 + max(content.count(end, 0, start) for end in (b"\n", b"\r"))
                    raise LLMError(
                        f"{path}, line {number}, is not in OpenAI's Batch output format: each line must be one JSON "
                        f'object with "custom_id" and "response", saved as UTF-8. It starts with {text[0][:40]!r}. '
                        f"Answers in plain text go in {self._chat}"
                    ) from error
                # A copy of an earlier requests file has neither.
                if line.custom_id in keys and line.model_fields_set & {"response", "error"}:
                    check_limits(data, f"{path}: the reply to {line.custom_id}", LLMError)
                    lines[line.custom_id].append(line)
        return lines

    def _ask(self, requests: Sequence[Request]) -> str:
        """Write the requests, and say what to do with them."""
        model = os.environ.get(MODEL_VARIABLE)
        path = self._folder / REQUESTS_FILE
        call = {"method": "POST", "url": "/v1/chat/completions"}
        lines = [{"custom_id": one.key, **call, "body": chat_body(one, model or "MODEL")} for one in requests]
        write_atomic(path, "".join(json.dumps(line) + "\n" for line in lines))
        pasting.write_prompts(self._chat, requests)
        return (
            f"{len(requests):,} {'request waits' if len(requests) == 1 else 'requests wait'} in {path}, in OpenAI's "
            f"Batch format. Put the replies in another .jsonl file in {self._folder}, then run the same command again."
            f" To use a chat window, paste each prompt in {self._chat} into a new chat, and its answer into the reply "
            "file beside it."
            + ("" if model else f' The requests name their model "MODEL"; set {MODEL_VARIABLE} to name a real one.')
        )


def _reply(request: Request, line: _Line) -> Reply:
    if line.response is None:
        raise LLMError(f"it has no response: {json.dumps(line.error)[:300]}")
    quoted = json.dumps(line.response.body)[:300]
    if line.response.status_code != 200:
        raise LLMError(f"it has status {line.response.status_code}: {quoted}")
    try:
        reply = chat_reply(request, line.response.body)
    except ValueError as error:
        raise LLMError(f"its body is not a chat completion: {quoted}") from error
    if cut := prompt_cut(request, reply):
        raise LLMError(cut)
    return reply
