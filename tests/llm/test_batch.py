import json

import pytest
from chat_server import completion

from rewardsmith.llm import Choice, LLMError, Message, RepliesPending, Request, open_llm

SAMPLES = [Request((Message("user", "Say a number."),), sample=sample) for sample in range(3)]


def waiting(folder):
    return [json.loads(line) for line in (folder / "requests.jsonl").read_text().splitlines()]


def answer(path, responses):
    path.write_text("".join(json.dumps({"custom_id": key, "response": value}) + "\n" for key, value in responses))


def body(text):
    return {"body": completion(text)}


def test_round_trip_with_unordered_and_failed_replies(tmp_path, monkeypatch):
    folder = tmp_path / "batch"
    llm = open_llm(f"batch:{folder}", tmp_path / "store")
    with pytest.raises(RepliesPending, match=r"3 requests.*REWARDSMITH_BATCH_MODEL") as caught:
        llm.write(SAMPLES)
    assert caught.value.exit_code == 3
    assert {(line["method"], line["url"]) for line in waiting(folder)} == {("POST", "/v1/chat/completions")}
    zero, one, two = (line["custom_id"] for line in waiting(folder))

    (folder / "copy.jsonl").write_text((folder / "requests.jsonl").read_text())
    answer(folder / "a.jsonl", [(two, body("2")), (one, None), (zero, {"status_code": 500, "body": {}})])
    monkeypatch.setenv("REWARDSMITH_BATCH_MODEL", "big")
    with pytest.raises(RepliesPending, match="status 500"):
        llm.write(SAMPLES)
    assert [(line["custom_id"], line["body"]["model"]) for line in waiting(folder)] == [(zero, "big"), (one, "big")]

    answer(folder / "b.jsonl", [(one, body("1")), (zero, body("0"))])
    assert [reply.text for reply in llm.write(SAMPLES)] == ["0", "1", "2"]
    assert llm.usage.calls == 3
    assert llm.usage.input_tokens > 0


def test_replies_replay_from_a_folder_that_is_never_written(tmp_path):
    folder = tmp_path / "batch"
    folder.mkdir()
    answer(folder / "replies.jsonl", [(request.key, body("7")) for request in SAMPLES])
    before = folder.stat().st_mtime_ns
    assert len(open_llm(f"batch:{folder}", tmp_path / "store").write(SAMPLES)) == 3
    assert folder.stat().st_mtime_ns == before


def test_a_custom_id_never_changes():
    """Users keep replies under these names."""
    assert SAMPLES[2].key == "bf2c124f8de593815b626d0d30a93ad8-2"


def test_replies_saved_on_windows_are_read(tmp_path):
    line = json.dumps({"custom_id": SAMPLES[0].key, "response": body("7")})
    (tmp_path / "REPLIES.JSONL").write_bytes(f"\r\n{line}\r\n".encode("utf-8-sig"))
    assert open_llm(f"batch:{tmp_path}", tmp_path / "store").write(SAMPLES[:1])[0].text == "7"


def test_a_bad_line_is_named(tmp_path):
    (tmp_path / "replies.jsonl").write_text("\n{")
    with pytest.raises(LLMError, match=r"replies\.jsonl, line 2"):
        open_llm(f"batch:{tmp_path}", tmp_path / "store").write(SAMPLES)


def test_judging_asks_for_both_orders_at_once(tmp_path):
    llm, questions = open_llm(f"batch:{tmp_path}", tmp_path / "store"), [Choice("Which?", "x", "y")]
    with pytest.raises(RepliesPending):
        llm.judge("A goal.", questions)
    first, second = (line["custom_id"] for line in waiting(tmp_path))
    answer(tmp_path / "replies.jsonl", [(first, body("B")), (second, body("A"))])
    assert llm.judge("A goal.", questions)[0] < 0


def test_prompts_and_replies_go_through_a_chat_window_as_text(tmp_path):
    repair = Request((Message("user", "One."), Message("assistant", "2"), Message("user", "No.")), {"type": "object"})
    llm, chat = open_llm(f"batch:{tmp_path}", tmp_path / "store"), tmp_path / "chat"

    def prompts():
        with pytest.raises(RepliesPending, match="chat window"):
            llm.write([SAMPLES[0], repair])
        return {path.read_text(): chat / path.name.replace("prompt", "reply") for path in chat.glob("*-prompt.txt")}

    whole = (
        '[user]\nOne.\n\n[assistant]\n2\n\n[user]\nNo.\n\nReply with JSON that fits this schema: {"type": "object"}\n'
    )
    replies = prompts()
    assert replies.keys() == {"Say a number.\n", whole}
    replies["Say a number.\n"].write_bytes('\ufeffA "naïve"\r\n7\r\n'.encode())
    (chat / "my-2024-prompt.txt").write_text("Mine.")
    assert prompts().keys() == {whole, "Mine."}
    replies[whole].write_text("{}")
    assert [reply.text for reply in llm.write([SAMPLES[0], repair])] == ['A "naïve"\n7', "{}"]
