"""Servers that hang, throttle, drop the line or echo secrets, and stores that cannot be written."""

import itertools
import json
import logging
import resource
import shutil
import socket
import time
import traceback
from email.utils import formatdate

import pytest
from chat_server import KEY, Raw, completion

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.llm import Caps, LLMError, Message, Request, open_llm
from rewardsmith.llm.backends.failures import ATTEMPTS, THROTTLED_ATTEMPTS, status_failure

both = pytest.mark.parametrize("kind", ["openai", "anthropic"])
GOOD, BAD = (Request((Message("user", text),), max_tokens=100) for text in ("good", "bad"))
SECRET = "url-secret-0123456789"


def failing(server, response, times=None):
    """Answer `BAD` with `response()`, at first or always."""
    count = itertools.count()
    server.script = lambda body: (
        response() if body["messages"][-1]["content"] == "bad" and (times is None or next(count) < times) else "Hi."
    )


def blank_lines():
    while True:
        time.sleep(0.02)
        yield "\n"


@both
@pytest.mark.parametrize("response", [lambda: time.sleep(2) or "Late.", lambda: Raw(blank_lines())])
def test_a_server_that_hangs_or_stalls_times_out_and_each_attempt_counts(kind, response, server, tmp_path, monkeypatch):
    open_llm(f"{kind}:m", tmp_path).write([GOOD])
    monkeypatch.setenv("REWARDSMITH_LLM_TIMEOUT", "0.1")
    failing(server, response)
    llm = open_llm(f"{kind}:m", tmp_path, Caps(price=(0, 1e4)))
    before = llm.spent
    with pytest.raises(LLMError, match="timed out"):
        llm.write([GOOD, BAD])
    assert llm.has_answered(GOOD)
    assert llm.spent - before == pytest.approx(ATTEMPTS)


@both
@pytest.mark.parametrize(
    ("response", "times"),
    [
        (Raw("slow down", 429, headers={}), THROTTLED_ATTEMPTS - 1),
        (Raw("slow down", 429, headers={"Retry-After": "0.01"}), 4),
        (Raw("slow down", 429, headers={"Retry-After": "soon"}), 1),
        (Raw("slow", 429, length=99), 1),
        (Raw("", None), 2),
        (Raw('{"cho', length=99), 2),
        (Raw("not gzip", headers={"Content-Encoding": "gzip"}), 1),
    ],
)
def test_a_passing_fault_is_outlasted(kind, response, times, server, tmp_path):
    failing(server, lambda: response, times)
    assert [reply.text for reply in open_llm(f"{kind}:m", tmp_path).write([GOOD, BAD])] == ["Hi.", "Hi."]
    assert len(server.requests) == times + 2


@both
@pytest.mark.parametrize(
    ("response", "message", "attempts"),
    [
        (Raw("slow down", 429, headers={}), "rate limit", THROTTLED_ATTEMPTS),
        (Raw("slow down", 429, headers={"Retry-After": "3600"}), "wait of 3,600 s", 1),
        (Raw({"error": {"code": "insufficient_quota"}}, 429), "out of credit", 1),
        (Raw({"error": {"message": "Your credit balance is too low"}}, 400), "out of credit", 1),
        (Raw("pay", 402), "out of credit", 1),
        (Raw("", None), "connection", ATTEMPTS),
        (Raw(itertools.repeat("x" * 100_000)), "more than 16,000,000 bytes", 1),
    ],
)
def test_a_lasting_fault_is_one_error_and_loses_no_reply(kind, response, message, attempts, server, tmp_path):
    failing(server, lambda: response)
    with pytest.raises(LLMError, match=message):
        open_llm(f"{kind}:m", tmp_path).write([GOOD, BAD])
    assert len(server.requests) == attempts + 1
    assert open_llm(f"{kind}:m", tmp_path).has_answered(GOOD)


def test_the_wait_that_a_server_asks_for_is_kept():
    def delay(value):
        return status_failure(429, {"retry-after": value}, "", "KEY").delay(1)

    assert delay("7") == 7
    assert 30 < delay(formatdate(time.time() + 100, usegmt=True)) <= 100


@both
def test_a_server_that_is_not_running_costs_nothing(kind, server, tmp_path, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv(f"{kind.upper()}_BASE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}")
        llm = open_llm(f"{kind}:m", tmp_path, Caps(price="1,1"))
        with pytest.raises(LLMError, match=r"connection to 127\.0\.0\.1 failed"):
            llm.write([GOOD])
    assert llm.spent == 0


@both
def test_a_store_that_takes_no_more_writes_stops_the_call_before_it_is_sent(kind, server, tmp_path):
    llm, limits = open_llm(f"{kind}:m", tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    # Unlike a folder's permissions, this limit also binds root.
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        with pytest.raises(RewardsmithError, match="cannot write"):
            llm.write([GOOD])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not server.requests
    assert llm.write([GOOD])[0].text == "Hi."


@both
def test_a_disk_without_room_for_the_reply_stops_the_call_before_it_is_sent(kind, server, tmp_path):
    longer_than_the_disk = Request(GOOD.messages, max_tokens=shutil.disk_usage(tmp_path).total)
    with pytest.raises(RewardsmithError, match="too full"):
        open_llm(f"{kind}:m", tmp_path).write([longer_than_the_disk])
    assert not server.requests


@both
@pytest.mark.parametrize("url", [f"http://me:{SECRET}@HOST", f"http://HOST/{SECRET}", f"http://HOST?key={SECRET}"])
@pytest.mark.parametrize("status", [200, 404])
def test_no_secret_reaches_a_file_a_log_or_a_message(kind, url, status, server, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv(f"{kind.upper()}_BASE_URL", url.replace("HOST", server.url.split("/")[2]))
    caplog.set_level(logging.DEBUG)
    echo = f"You sent {KEY} and {SECRET}."
    reply = completion(echo) | {"content": [{"type": "text", "text": echo}]}
    server.script = lambda _: Raw(json.dumps(reply).replace("-", "\\u002d"))
    llm = open_llm(f"{kind}:m", tmp_path)
    assert llm.write([GOOD])[0].text == "You sent [key] and [key]."
    server.script = lambda _: Raw(echo, status)
    with pytest.raises(LLMError, match="You sent") as caught:
        llm.write([BAD])
    files = [path.read_text() for path in tmp_path.iterdir()]
    seen = "".join([caplog.text, *traceback.format_exception(caught.value), *files])
    assert KEY not in seen
    assert SECRET not in seen


@both
@pytest.mark.parametrize("url", [SECRET, f"me:{SECRET}@127.0.0.1", f"http://me:{SECRET}/x@127.0.0.1"])
def test_a_bad_base_url_is_refused_without_quoting_it(kind, url, server, tmp_path, monkeypatch):
    monkeypatch.setenv(f"{kind.upper()}_BASE_URL", url)
    with pytest.raises(RewardsmithError, match="BASE_URL") as caught:
        open_llm(f"{kind}:m", tmp_path)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
