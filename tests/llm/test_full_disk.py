"""A real disk that fills."""

import threading
from contextlib import suppress

import pytest

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.llm import Message, Request, open_llm
from rewardsmith.llm.backends.hosted import CONCURRENT_CALLS

SAMPLES = [Request((Message("user", "Say a lot."),), max_tokens=4000, sample=sample) for sample in range(20)]
LONG = "word " * 3000


def test_a_disk_that_fills_under_calls_in_flight_loses_no_reply(server, disk):
    def fill():
        with suppress(OSError):
            (disk / "filler").write_bytes(bytes(2**21))

    all_in_flight = threading.Barrier(CONCURRENT_CALLS, fill)

    def script(_):
        all_in_flight.wait(30)
        return LONG

    server.script = script
    with pytest.raises(RewardsmithError, match="too full"):
        open_llm("openai:m", disk / "replies").write(SAMPLES)
    assert len(server.requests) == len(list(disk.glob("replies/reply-*"))) == CONCURRENT_CALLS

    (disk / "filler").unlink()
    server.script = lambda _: LONG
    assert {reply.content for reply in open_llm("openai:m", disk / "replies").write(SAMPLES)} == {LONG}
    assert len(server.requests) == len(SAMPLES)
    assert not list(disk.glob("replies/.spare*"))
