"""The cap on cost, against a server that keeps its own bill."""

import json
import os
import subprocess
import sys
import threading

import pytest
from chat_server import Raw, anthropic_message, completion

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.llm import BudgetSpent, Caps, Choice, LLMError, Message, RepliesPending, Request, Usage, open_llm
from rewardsmith.llm.backends.hosted import CONCURRENT_CALLS

SHAPES = {"openai": completion, "anthropic": anthropic_message}
both = pytest.mark.parametrize("kind", SHAPES)

SAMPLES = [Request((Message("user", "Say a number."),), max_tokens=1000, sample=sample) for sample in range(60)]
PRICE = "10,1000"
WORST = (SAMPLES[0].worst_case.input_tokens * 10 + 1000 * 1000) / 1e6
USED, COST = (10, 900), 0.9001

ASK_ALL = f"""
import sys
from pathlib import Path
from rewardsmith.llm import Caps, Message, Request, open_llm
open_llm(sys.argv[1], Path(sys.argv[2]), Caps(cost=20, price={PRICE!r})).write({SAMPLES!r})
"""


@both
def test_the_bill_stays_under_the_cap_across_a_kill_and_a_resume(kind, server, tmp_path):
    bill, lock = [], threading.Lock()
    all_in_flight, killed = threading.Event(), threading.Event()

    def script(_):
        with lock:
            bill.append(COST)
            number = len(bill)
        if number == 4 + CONCURRENT_CALLS:
            all_in_flight.set()
        if number > 4:
            killed.wait(60)
        return Raw("", None) if number == 14 else SHAPES[kind]("7", usage=USED)

    server.script = script
    with subprocess.Popen([sys.executable, "-c", ASK_ALL, f"{kind}:m", tmp_path]) as process:
        reached = all_in_flight.wait(60)
        process.kill()
    killed.set()
    assert reached
    llm = open_llm(f"{kind}:m", tmp_path, Caps(cost=20, price=PRICE))
    assert llm.usage.calls == 4
    assert llm.spent == pytest.approx(4 * COST + CONCURRENT_CALLS * WORST)
    with pytest.raises(BudgetSpent, match=r"no reply \(9\).*--max-cost"):
        llm.write(SAMPLES)
    assert sum(bill) <= llm.spent <= 20 < llm.spent + WORST
    assert llm.usage.calls == len(bill) - 9


@both
@pytest.mark.parametrize("failure", [Raw("", None), Raw("{", length=99), Raw("late", 504)])
def test_every_retry_is_reserved(kind, failure, server, tmp_path):
    server.script = lambda _: failure
    for _ in range(2):
        llm = open_llm(f"{kind}:m", tmp_path, Caps(cost=2.5, price=PRICE))
        with pytest.raises(BudgetSpent):
            llm.write(SAMPLES[:1])
    assert (len(server.requests), llm.spent) == (2, pytest.approx(2 * WORST))


@pytest.mark.parametrize("status", [401, 429])
def test_a_call_that_is_turned_away_costs_nothing(status, server, tmp_path):
    server.script = lambda _: Raw("no", status)
    llm = open_llm("openai:m", tmp_path, Caps(cost=WORST, price=PRICE))
    with pytest.raises(LLMError):
        llm.write(SAMPLES)
    assert llm.spent == 0


@pytest.mark.parametrize(
    ("body", "cost"),
    [
        (completion("7", "length", USED), COST),
        (completion(None, "stop", USED, refusal="No."), COST),
        (completion("7") | {"usage": {"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 910}}, COST),
        (completion("7"), WORST),
    ],
)
def test_cut_refused_hidden_and_uncounted_tokens_are_paid_for(body, cost, server, tmp_path):
    server.script = lambda _: body
    llm = open_llm("openai:m", tmp_path, Caps(price=PRICE))
    llm.write(SAMPLES[:1])
    assert llm.spent == pytest.approx(cost)


def test_neither_a_new_price_nor_a_deleted_reply_gives_money_back(server, tmp_path):
    server.script = lambda _: completion("7", usage=USED)
    unpriced = open_llm("openai:m", tmp_path)
    unpriced.write(SAMPLES[:2])
    assert unpriced.spent is None
    assert open_llm("openai:m", tmp_path, Caps(price=PRICE)).spent == pytest.approx(2 * COST)
    next(tmp_path.glob("reply-*.json")).unlink()
    assert open_llm("openai:m", tmp_path).spent == pytest.approx(2 * COST)
    cheaper = open_llm("openai:m", tmp_path, Caps(price=(1, 100)))
    cheaper.write(SAMPLES[:2])
    assert cheaper.spent == pytest.approx(2.1 * COST)


def test_a_broken_ledger_is_named_and_the_stored_replies_start_a_new_one(server, tmp_path):
    server.script = lambda _: completion("7", usage=USED)
    open_llm("openai:m", tmp_path).write(SAMPLES[:2])
    (tmp_path / "spending.json").write_text('{"format": 1')
    with pytest.raises(RewardsmithError, match=r"spending\.json"):
        open_llm("openai:m", tmp_path)
    (tmp_path / "spending.json").unlink()
    assert open_llm("openai:m", tmp_path, Caps(price=PRICE)).spent == pytest.approx(2 * COST)


def test_batch_requests_are_reserved_once_when_they_are_written(tmp_path):
    def ask(cap):
        llm = open_llm(f"batch:{tmp_path}", tmp_path / "store", Caps(cost=cap, price=PRICE))
        with pytest.raises(RepliesPending):
            llm.write(SAMPLES)
        return len((tmp_path / "requests.jsonl").read_text().splitlines()), pytest.approx(llm.spent)

    assert ask(3.5) == ask(3.5) == ask(1) == (3, 3 * WORST)
    bodies = [completion("7", usage=(10, 100)), {"choices": []}]
    lines = [{"custom_id": SAMPLES[n].key, "response": {"body": body}} for n, body in enumerate(bodies)]
    (tmp_path / "replies.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert ask(3.5) == ask(3.5) == (2, 0.1001 + 3 * WORST)


@pytest.mark.parametrize("name", ["openai:m", "anthropic:m", "local", "batch:folder"])
def test_an_estimate_needs_no_key_extra_or_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kind in SHAPES:
        monkeypatch.delenv(f"{kind.upper()}_API_KEY", raising=False)
    for module in (*SHAPES, "torch"):
        monkeypatch.setitem(sys.modules, module, None)
    llm = open_llm(name, None, Caps(price=PRICE))
    usage, cost = llm.estimate(SAMPLES[:2] * 2)
    assert (usage.calls, usage.output_tokens, cost) == (2, 2000, pytest.approx(2 * WORST))
    assert llm.estimate(llm.judging_requests("A goal.", [Choice("Which?", "x", "y")]))[0].calls == 2
    assert open_llm(name, None).estimate([]) == (Usage(), None)
    with pytest.raises(RewardsmithError, match="only estimate"):
        llm.write(SAMPLES)
    assert not os.listdir()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost": 1}, "needs --price"),
        *[({"cost": cost, "price": "1,2"}, "--max-cost") for cost in (-1, float("nan"), "1")],
        *[({"price": price}, "--price") for price in ("", "1", "0,25,2", "a,b", "-1,2", "nan,1", "1,inf", (1,), 3)],
        *[({"calls": calls}, "--max-calls") for calls in (-1, 1.5, True)],
        ({"tokens": -1}, "--max-tokens"),
    ],
)
def test_bad_caps_are_refused(options, message):
    with pytest.raises(RewardsmithError, match=message):
        Caps(**options)


def test_a_price_may_be_text():
    assert Caps(price=" 0.25, 2") == Caps(price=(0.25, 2))
