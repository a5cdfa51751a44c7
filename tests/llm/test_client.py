import itertools
import json
import subprocess
import sys

import pytest
from chat_server import completion

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.llm import BudgetSpent, Caps, Choice, Message, ReplyError, Request, Usage, open_llm
from rewardsmith.llm.judging import LETTER_LOG_ODDS

SAMPLES = [Request((Message("user", "Say a number."),), max_tokens=100, sample=sample) for sample in range(8)]


@pytest.fixture
def server(server):
    numbers = itertools.count()
    server.script = lambda _: completion(str(next(numbers)), usage=(10, 90))
    return server


def test_eight_samples_of_one_prompt_are_eight_replies(server, tmp_path):
    replies = open_llm("openai:m", tmp_path).write(SAMPLES + SAMPLES)
    assert len({reply.text for reply in replies}) == len(server.requests) == 8


def test_a_resumed_run_repeats_no_call_and_keeps_the_totals(server, tmp_path):
    replies = open_llm("openai:m", tmp_path).write(SAMPLES)
    resumed = open_llm("openai:m", tmp_path, Caps(calls=0))
    assert resumed.write(SAMPLES) == replies
    assert resumed.usage == Usage(8, 80, 720)
    assert len(server.requests) == 8


def test_another_model_is_not_served_the_first_ones_replies(server, tmp_path):
    assert open_llm("openai:m", tmp_path).write(SAMPLES[:1]) != open_llm("openai:n", tmp_path).write(SAMPLES[:1])


def test_the_store_holds_the_request_and_the_unedited_reply(server, tmp_path):
    server.script = lambda _: "<think>hm</think> 4 "
    assert open_llm("openai:m", tmp_path).write(SAMPLES[:1])[0].text == "4"
    (path,) = tmp_path.glob("reply-*.json")
    record = json.loads(path.read_text())
    assert (record["format"], record["reply"]["content"]) == (1, "<think>hm</think> 4 ")
    assert record["request"]["messages"] == [{"role": "user", "content": "Say a number."}]
    path.write_text("[")
    with pytest.raises(RewardsmithError, match=path.name):
        open_llm("openai:m", tmp_path)


def test_the_cap_on_calls_holds_across_resumes(server, tmp_path):
    for _ in range(2):
        with pytest.raises(BudgetSpent, match="--max-calls"):
            open_llm("openai:m", tmp_path, Caps(calls=3)).write(SAMPLES)
    assert len(server.requests) == 3


def test_the_cap_on_tokens_is_never_passed(server, tmp_path):
    llm = open_llm("openai:m", tmp_path, Caps(tokens=900))
    with pytest.raises(BudgetSpent, match="--max-tokens"):
        llm.write(SAMPLES)
    assert 500 <= llm.usage.input_tokens + llm.usage.output_tokens <= 900


@pytest.mark.parametrize(
    ("name", "message"),
    [("opnai:m", "did you mean 'openai'"), ("openai", "openai:MODEL"), ("batch:", "batch:DIR")],
)
def test_a_bad_name_is_refused(name, message, server, tmp_path):
    with pytest.raises(RewardsmithError, match=message):
        open_llm(name, tmp_path)


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
def test_a_missing_key_fails_before_any_call(kind, server, tmp_path, monkeypatch):
    monkeypatch.delenv(f"{kind.upper()}_API_KEY")
    with pytest.raises(RewardsmithError, match=f"{kind.upper()}_API_KEY"):
        open_llm(f"{kind}:m", tmp_path)


@pytest.mark.parametrize(("kind", "module"), [("local", "torch"), ("anthropic", "anthropic")])
def test_a_missing_extra_fails_before_any_call(kind, module, server, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(RewardsmithError, match=rf"rewardsmith\[{kind}\]"):
        open_llm(f"{kind}:m", tmp_path)


def test_an_unwritable_store_fails_before_any_call(server, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RewardsmithError, match="cannot write"):
        open_llm("openai:m", tmp_path / "file" / "store")


def test_importing_loads_no_back_end():
    check = "import sys, rewardsmith.llm; assert not {'torch', 'transformers', 'openai', 'anthropic'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize("form", ["@", "**@**", "@. It helps.", "A fair question. The answer is @.", "Well:\n\n@"])
def test_judging_reads_the_letter_in_both_orders(form, server, tmp_path):
    server.script = lambda body: form.replace("@", "A" if "A. good" in body["messages"][0]["content"] else "B")
    questions = [Choice("Which?", "good", "bad"), Choice("Which?", "bad", "good"), Choice("Which?", "x", "y")]
    assert open_llm("openai:m", tmp_path).judge("{A goal.}", questions) == [LETTER_LOG_ODDS, -LETTER_LOG_ODDS, 0]
    assert all(body["messages"][0]["content"].startswith("{A goal.}") for body in server.requests)


def test_a_reply_without_a_letter_abstains_unless_all_do(server, tmp_path):
    server.script = lambda body: "A" if "A. good" in body["messages"][0]["content"] else "A hard one."
    llm = open_llm("openai:m", tmp_path)
    assert llm.judge("", [Choice("Which?", "good", "bad")]) == [LETTER_LOG_ODDS / 2]
    with pytest.raises(ReplyError, match="A hard one"):
        llm.judge("", [Choice("Which?", "x", "y")])
