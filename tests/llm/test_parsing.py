import time
from contextlib import suppress

import pytest

from rewardsmith.llm import ReplyError, extract_code, extract_json, prose

MAIN = "def reward(obs):\n    return near(obs) * SCALE"
NEAR = "def near(obs):\n    return -norm(obs)"
NORM = "def norm(obs):\n    return abs(obs)"
PLAIN = "def reward(obs):\n    return 1.0"


def fenced(*sources):
    return "".join(f"Some words.\n```python\n{source}\n```\n" for source in sources) + "That's all."


@pytest.mark.parametrize(
    "text",
    [
        "@",
        "Here it is: @. It's {short}.",
        "```json\n@\n```",
        "```@```",
        'Not {"a": "this much longer example in prose"}, but:\n~~~\n@\n~~~',
        '```json\n{"a": 0}\n```\nRevised:\n```json\n@\n```',
        "@\nAn empty patch would be {}.",
        '<think>```json\n{"a": 0}\n```</think>@',
        'the template opened it {"a": "long, long, long, long, long"}</think>@',
    ],
)
def test_json_is_found_as_written_and_never_in_thinking(text):
    answer = '{"a": {"b": "}\\""}, "a": 2}'
    assert extract_json(text.replace("@", answer)) == answer


@pytest.mark.parametrize(
    "text", ["", "no", '{"a": {"b": 1}, "c"', '{"a": "}', "```json\n{", '<think>{"a": 1}', "<think>{}</think>"]
)
def test_missing_or_cut_off_json_is_an_error(text):
    with pytest.raises(ReplyError):
        extract_json(text)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        f"Here's the code:\n\n{PLAIN}\n\nIt's simple.",
        fenced(PLAIN).replace("\n", "\r\n"),
        f"```python\n{PLAIN}",
        f"```\n{PLAIN}```",
        "1. Code:\n   ```python\n   def reward(obs):\n       return 1.0\n   ```",
        f"<think>{fenced(MAIN)}</think>{fenced(PLAIN)}<think>{fenced(MAIN)}",
        fenced(PLAIN, "import gym\nobs = 3\nprint(reward(obs))"),
        fenced(PLAIN, "def test_it():\n    assert reward(0) == 1"),
        fenced(PLAIN, ">>> reward(0)\n1.0"),
        fenced(NEAR, MAIN, PLAIN),
        fenced("def reward(:", PLAIN),
        f"Here it is: ```python\n{PLAIN}\n```",
        f"weight = how much it counts\n{PLAIN}\nobs = what it sees",
        f"I wrote no `<think>` block.\n{fenced(PLAIN)}",
    ],
)
def test_code_is_the_last_version_without_thinking_or_examples(text):
    assert extract_code(text) == PLAIN + "\n"


def test_helpers_before_and_after_the_main_function_are_kept():
    whole = "\n\n".join(["SCALE = 2", NEAR, MAIN, NORM])
    assert extract_code(fenced(whole)) == whole + "\n"
    assert extract_code(fenced("SCALE = 2", NEAR, MAIN, NORM, "SCALE = 9\nreward(1)")) == whole + "\n"


def test_a_revised_helper_replaces_the_first():
    revised = "def near(obs):\n    return obs"
    code = extract_code(fenced(f"SCALE = 2\n{NEAR}\n{MAIN}", revised, "SCALE = 5"))
    assert code == f"SCALE = 2\n{MAIN}\n\n{revised}\n"


def test_a_syntax_error_is_left_for_the_compiler():
    broken = "def near(obs):\n    return (1 +"
    assert extract_code(fenced(MAIN, broken)) == broken + "\n"
    assert extract_code(fenced(PLAIN, "def reward(obs)\n    pass")) == "def reward(obs)\n    pass\n"


@pytest.mark.parametrize("text", ["", "I can't.", f"<think>{fenced(PLAIN)}", fenced("print(1)")])
def test_a_reply_without_a_function_is_an_error(text):
    with pytest.raises(ReplyError, match="reward or potential"):
        extract_code(text)


def test_a_tag_or_a_fence_in_a_string_or_a_comment_is_part_of_the_answer():
    answer, code = '{"a": "</think>", "b": "<think>"}', "def reward(obs):\n    # <think> ```\n    return 1.0"
    assert extract_json(f'A 6" gap.</think>{answer}') == answer
    assert extract_code(fenced(code)) == code + "\n"


def test_prose_has_no_code_or_thinking():
    assert prose(f"<think>hm</think>{fenced(PLAIN)}") == "Some words.\n\nThat's all."


@pytest.mark.parametrize("piece", ["{", '{"', "{} ", "<think>", "`", "```\n", " ", "a", "a,", "(", fenced(MAIN, NEAR)])
def test_large_input_takes_linear_time(piece):
    text = piece * (300_000 // len(piece))
    start = time.process_time()
    for extract in (extract_json, extract_code, prose):
        with suppress(ReplyError):
            extract(text)
    assert time.process_time() - start < 5
