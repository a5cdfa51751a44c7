"""Replies on disk, one file each, so that no call is paid for twice."""

import json
import os
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from pydantic import BaseModel

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import FORMAT, check_format, check_room, digest, read_bytes, write_atomic
from rewardsmith.llm.caps import Caps
from rewardsmith.llm.ledger import Ledger
from rewardsmith.llm.messages import Reply, Request, Usage

SPARE_BYTES_PER_TOKEN, LARGEST_SPARE = 8, 16_000_000


class _Record(BaseModel):
    reply: Reply


class Store:
    """Serves the replies of `model`, and totals those of every model in `folder`. Threads may share it."""

    def __init__(self, folder: Path, model: str, caps: Caps) -> None:
        self._folder = folder
        self._model = model
        self._prefix = digest(model, length=8)
        self._lock = threading.Lock()
        self._replies = {path: _read(path) for path in folder.glob("reply-*.json")}
        self.ledger = Ledger(folder, caps, self.usage)

    @property
    def usage(self) -> Usage:
        with self._lock:
            return sum((reply.usage for reply in self._replies.values()), Usage())

    def __contains__(self, request: Request) -> bool:
        return self._path(request.key) in self._replies

    def __getitem__(self, request: Request) -> Reply:
        return self._replies[self._path(request.key)]

    def check_room(self, size: int) -> None:
        """Find out now, not after a call has been paid for, that `size` bytes of replies have nowhere to go."""
        check_room(self._folder, size, "more replies")

    @contextmanager
    def holding_room(self, calls: int, tokens: int) -> Iterator[None]:
        """Hold a spare file for each of `calls` replies, in case the disk fills while they are under way."""
        size = min(LARGEST_SPARE, SPARE_BYTES_PER_TOKEN * tokens)
        self.check_room(size * calls)
        try:
            for place in range(calls):
                # Some disks compress what they store.
                write_atomic(self._folder / f".spare-{self._prefix}-{place}", os.urandom(size))
            yield
        finally:
            with suppress(OSError):
                for spare in self._spares():
                    spare.unlink()

    def keep(self, request: Request, reply: Reply, *, serve: bool = True) -> None:
        """Store a reply. With `serve` off it is counted, since it was paid for, but the request stays unanswered."""
        path = self._path(request.key if serve else f"{request.key}-rejected-{uuid.uuid4().hex[:8]}")
        record = {"format": FORMAT, "llm": self._model, "request": asdict(request), "reply": asdict(reply)}
        content = json.dumps(record, indent=2) + "\n"
        try:
            write_atomic(path, content)
        except RewardsmithError as error:
            with self._lock:
                if not (spares := self._spares()):
                    raise
                write_atomic(path, content, spares[0])
                self._replies[path] = reply
            # The spare files that are left are for the calls under way, so no more may start.
            raise RewardsmithError(
                f"the disk that holds {self._folder} is too full for more replies. Those that were paid for are kept. "
                "Free some room and run again."
            ) from error
        with self._lock:
            self._replies[path] = reply

    def _spares(self) -> list[Path]:
        return list(self._folder.glob(f".spare-{self._prefix}-*"))

    def _path(self, key: str) -> Path:
        return self._folder / f"reply-{self._prefix}-{key}.json"


def _read(path: Path) -> Reply:
    try:
        record = json.loads(read_bytes(path))
        check_format(record["format"], path)
        return _Record.model_validate(record).reply
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise RewardsmithError(f"{path} is not a stored reply. Delete it to have its request asked again.") from error
