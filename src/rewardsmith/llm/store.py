"""Replies on disk, one file each, so that no call is paid for twice."""

import hashlib
import json
import shutil
import threading
import uuid
from dataclasses import asdict
from pathlib import Path

from pydantic import BaseModel

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import FORMAT, check_format, read_bytes, write_atomic
from rewardsmith.llm.caps import Caps
from rewardsmith.llm.ledger import Ledger
from rewardsmith.llm.messages import Reply, Request, Usage


class _Record(BaseModel):
    reply: Reply


class Store:
    """Serves the replies of `model`, and totals those of every model in `folder`. Threads may share it."""

    def __init__(self, folder: Path, model: str, caps: Caps) -> None:
        self._folder = folder
        self._model = model
        self._prefix = hashlib.sha256(model.encode()).hexdigest()[:8]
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
        try:
            disk = shutil.disk_usage(self._folder)
        except OSError as error:
            raise RewardsmithError(f"cannot write {self._folder}: {error.strerror}") from error
        # Some network drives report no size at all.
        if disk.total and disk.free < size:
            raise RewardsmithError(
                f"the disk that holds {self._folder} is too full for more replies. Free some room and run again."
            )

    def keep(self, request: Request, reply: Reply, *, serve: bool = True) -> None:
        """Store a reply. With `serve` off it is counted, since it was paid for, but the request stays unanswered."""
        path = self._path(request.key if serve else f"{request.key}-rejected-{uuid.uuid4().hex[:8]}")
        record = {"format": FORMAT, "llm": self._model, "request": asdict(request), "reply": asdict(reply)}
        write_atomic(path, json.dumps(record, indent=2) + "\n")
        with self._lock:
            self._replies[path] = reply

    def _path(self, key: str) -> Path:
        return self._folder / f"reply-{self._prefix}-{key}.json"


def _read(path: Path) -> Reply:
    try:
        record = json.loads(read_bytes(path))
        check_format(record["format"], path)
        return _Record.model_validate(record).reply
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise RewardsmithError(f"{path} is not a stored reply. Delete it to have its request asked again.") from error
