"""TensorBoard logs. The usual writers import torch into every worker, and TensorBoard's own has a thread for each."""

import io
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from rewardsmith.core.errors import RewardsmithError

FLUSH_SECONDS = 5


class Board:
    """The log of one run. What an earlier attempt logged from `first_step` on is hidden, as it is done again."""

    def __init__(self, folder: Path, first_step: int) -> None:
        # TensorBoard reads a folder's files in the order of their names.
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)
        self._path = folder / f"events.out.tfevents.{seconds:010d}.{nanoseconds:09d}"
        self._waiting = [
            Event(wall_time=time.time(), file_version="brain.Event:2"),
            Event(wall_time=time.time(), step=first_step, session_log=SessionLog(status=SessionLog.START)),
        ]
        self.flush()

    def add(self, scalars: Mapping[str, float], step: int) -> None:
        """Log one point of each curve."""
        event = Event(wall_time=time.time(), step=step)
        for name, value in scalars.items():
            event.summary.value.add(tag=name, simple_value=value)
        self._waiting.append(event)
        if time.monotonic() - self._flushed > FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        """Write what has been logged."""
        events, self._waiting, self._flushed = self._waiting, [], time.monotonic()
        records = io.BytesIO()
        for event in events:
            RecordWriter(records).write(event.SerializeToString())
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                file.write(records.getvalue())
        except OSError as error:
            raise RewardsmithError(f"cannot write to {self._path.parent}: {error.strerror}") from error

    close = flush
