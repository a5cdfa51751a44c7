"""Both hosted clients, through their real SDKs, against a scripted server."""

import threading
import traceback
from dataclasses import replace

import pytest
from chat_server import KEY, Raw, anthropic_message, completion

from rewardsmith.llm import LLMError, Message, ReplyError, Request, Usage, open_llm
from rewardsmith.llm.backends.hosted import CONCURRENT_CALLS
from rewardsmith.llm.backends.openai import limit_field

SHAPES = {"openai": completion, "anthropic": anthropic_message}
both = pytest.mark.parametrize("kind", SHAPES)


def ask(text="Hello.", **options):
    return Request((Message("system", "Be brief."), Message("user", text)), **options)


def test_openai_is_sent_only_what_was_asked_for(server, tmp_path):
    llm = open_llm("openai:llama3:8b", tmp_path)
    llm.write([ask()])
    llm.write([ask(temperature=0.0, schema={"type": "object"})])
    plain, full = server.requests
    assert plain == {"model": "llama3:8b", "messages": ask().chat, "max_tokens": 4096}
    assert (full["temperature"], full["response_format"]["json_schema"]["schema"]) == (0, {"type": "object"})
    assert limit_field("api.openai.com") == limit_field("name.openai.azure.com") == "max_completion_tokens"


def test_anthropic_gets_the_system_prompt_apart_and_no_temperature(server, tmp_path):
    schema = {"type": "object", "properties": {"w": {"type": "number", "enum": [0, 1]}}, "required": ["w"]}
    (reply,) = open_llm("anthropic:m", tmp_path).write([ask(temperature=1.0, schema=schema, max_tokens=64_000)])
    (body,) = server.requests
    assert (reply.text, body["system"], len(body["messages"])) == ("Hi.", "Be brief.", 1)
    assert "temperature" not in body
    assert body["output_config"]["format"]["schema"]["properties"]["w"]["enum"] == [0, 1]


@pytest.mark.parametrize(
    ("kind", "body", "message"),
    [
        ("openai", completion("{}", "length", (9, 5)), "cut off"),
        ("openai", completion(None, "stop", (9, 5), refusal="No."), "refused: No"),
        ("openai", completion(None, "content_filter", (9, 5)), "refused"),
        ("openai", completion(None, "stop", (9, 5)), "empty"),
        ("openai", completion("<think>{}", "stop", (9, 5)), "empty"),
        ("anthropic", anthropic_message("{}", "max_tokens", (9, 5)), "cut off"),
        ("anthropic", anthropic_message("{}", "schema_enforcement_failed", (9, 5)), "schema"),
        ("anthropic", anthropic_message("", "refusal", (9, 5)), "refused"),
        ("anthropic", anthropic_message("", "end_turn", (9, 5)), "empty"),
    ],
)
def test_a_cut_refused_or_empty_reply_is_an_error_and_still_counts(kind, body, message, server, tmp_path):
    server.script = lambda _: body
    for _ in range(2):
        llm = open_llm(f"{kind}:m", tmp_path)
        (reply,) = llm.write([ask()])
        with pytest.raises(ReplyError, match=message):
            _ = reply.text
        assert llm.usage == Usage(1, 9, 5)


@both
@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Raw(f"<html>Sign in {KEY}</html>", content_type="text/html"), "Sign in"),
        (Raw({"choices": [], "error": "overloaded"}), "overloaded"),
        (Raw({"error": {"message": f"Incorrect key {KEY}"}}, 401), "API_KEY was refused"),
        (Raw({"error": {"code": "insufficient_quota"}}, 429), "credit.*insufficient_quota"),
        (Raw("down", 503), "503"),
        (Raw('{"cho', length=100), "connection"),
    ],
)
def test_a_failure_of_the_service_is_named_and_only_it_is_retried(kind, response, message, server, tmp_path):
    server.script = lambda body: response if body["messages"][-1]["content"] == "bad" else "Hi."
    requests = [ask("good"), ask("bad")]
    with pytest.raises(LLMError, match=message) as caught:
        open_llm(f"{kind}:m", tmp_path).write(requests)
    assert KEY not in "".join(traceback.format_exception(caught.value))
    server.script, server.requests = (lambda _: "Mended."), []
    assert [reply.text for reply in open_llm(f"{kind}:m", tmp_path).write(requests)] == ["Hi.", "Mended."]
    assert len(server.requests) == 1


@both
@pytest.mark.parametrize(("words", "read"), [(9000, 3000), (4500, 4096)])
def test_a_prompt_cut_short_is_an_error_that_counts_and_is_asked_again(kind, words, read, server, tmp_path):
    request = ask("word " * words)
    server.script = lambda _: SHAPES[kind]("Hm.", usage=(read, 2))
    with pytest.raises(LLMError, match="cut the prompt short"):
        open_llm(f"{kind}:m", tmp_path).write([request])
    server.script = lambda _: SHAPES[kind]("Yes.", usage=(words + 9, 2))
    llm = open_llm(f"{kind}:m", tmp_path)
    assert llm.write([request])[0].text == "Yes."
    assert llm.usage == Usage(2, read + words + 9, 4)


def test_calls_are_concurrent_and_bounded(server, tmp_path):
    together, slots = threading.Barrier(CONCURRENT_CALLS, timeout=20), threading.Semaphore(CONCURRENT_CALLS)

    def script(_):
        if not slots.acquire(blocking=False):
            return "Too many."
        together.wait()
        slots.release()
        return "Hi."

    server.script = script
    replies = open_llm("openai:m", tmp_path).write([replace(ask(), sample=n) for n in range(3 * CONCURRENT_CALLS)])
    assert {reply.text for reply in replies} == {"Hi."}
