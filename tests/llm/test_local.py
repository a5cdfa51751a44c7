"""The local back end, with a model that is just large enough to test plumbing."""

import json

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from rewardsmith.llm import Choice, LLMError, Message, ReplyError, Request, open_llm
from rewardsmith.llm.backends.local import LocalBackend
from rewardsmith.llm.backends.transformer import Transformer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = "Three agents should cover three landmarks. " * 40
QUESTIONS = [Choice(f"An agent {event}.", "Good.", "That is bad.") for event in ("collides", "arrives", "waits")]


def ask(text="Tell a story.", **options):
    return Request((Message("user", text),), **options)


@pytest.fixture
def fresh(tmp_path):
    return lambda store="store": open_llm(f"local:{MODEL}", tmp_path / store)


def test_one_masked_pass_gives_the_logits_of_separate_passes():
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    shared = list(range(300, 320))
    prompts = [[*shared, 50, 51, 60, 61, 62], [*shared, 50, 51, 70, 71]]
    transformer = Transformer(model)
    with torch.inference_mode():
        logits = [model(torch.tensor([prompt], device=model.device)).logits[0, -1] for prompt in prompts]
    for cached in (shared, shared, []):
        margins = transformer.margins(cached, prompts, 49, 50)
        assert margins == pytest.approx([float(row[49] - row[50]) for row in logits], abs=1e-3)


def test_a_judgement_does_not_depend_on_what_was_stored_or_cached(fresh, tmp_path):
    together = fresh().judge(CONTEXT, QUESTIONS)
    assert len(set(together)) == 3
    other = fresh("other")
    other.judge(CONTEXT + "Quickly.", QUESTIONS[:1])
    assert other.judge(CONTEXT, QUESTIONS[::-1]) == together[::-1]
    next((tmp_path / "store").glob("reply-*.json")).unlink()
    resumed = fresh()
    assert resumed.judge(CONTEXT, QUESTIONS) == together
    assert resumed.usage.calls == 6


def test_samples_differ_and_each_depends_only_on_its_request(fresh):
    requests = [ask(max_tokens=8, temperature=1.5, sample=sample) for sample in range(5)]
    replies = fresh().write(requests)
    assert len({reply.content for reply in replies}) == 5
    other = fresh("other")
    assert other.write(requests[2:3]) == replies[2:3]
    other.release()
    assert other.write(requests[4:]) == replies[4:]
    with pytest.raises(ReplyError, match="cut off"):
        _ = replies[0].text


def test_a_schema_is_enforced(fresh):
    schema = {
        "type": "object",
        "properties": {"w": {"enum": [-1, 1]}},
        "required": ["w"],
        "additionalProperties": False,
    }
    llm = fresh()
    for reply in llm.write([ask(schema=schema, sample=sample) for sample in range(2)]):
        assert json.loads(reply.text) in ({"w": -1}, {"w": 1})
    with pytest.raises(LLMError, match="schema"):
        llm.write([ask(schema={"type": "nothing"})])
    with pytest.raises(LLMError, match="reads 8,192"):
        llm.write([ask("word " * 9000)])


def test_stored_replies_load_nothing(fresh, monkeypatch):
    expected = fresh().judge("A goal.", QUESTIONS[:1])
    monkeypatch.delattr(LocalBackend, "_load")
    assert fresh().small
    assert fresh().judge("A goal.", QUESTIONS[:1]) == expected


def test_the_prompt_has_no_date_and_no_thinking(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.chat_template = (
        '{{ "Date: " ~ strftime_now("%d %B") ~ "\\n" }}{{ enable_thinking }} {{ messages[0].content }}'
    )
    tokenizer.save_pretrained(tmp_path)
    assert tokenizer.decode(LocalBackend(str(tmp_path))._tokens(ask("Hi"))) == "False Hi"


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(LLMError, match="cannot load"):
        open_llm(f"local:{tmp_path}", tmp_path / "store").write([ask()])
