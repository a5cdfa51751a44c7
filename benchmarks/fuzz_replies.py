"""A seeded fuzzer for the reply parsers: `python benchmarks/fuzz_replies.py --minutes 10 --seed 0`.

It looks for exceptions other than rewardsmith's own, for time that grows faster than the input, and for a known
answer, planted among noise, that does not come back.
"""

import ast
import json
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random

from fuzzing import Finding, attempt, check_growth, fuzz, watching

from rewardsmith.llm import Caps, Message, Reply, Request, extract_code, extract_json, open_llm, prose
from rewardsmith.llm.judging import log_odds_of_a
from rewardsmith.llm.parsing import without_thinking

PIECES = [
    *"{}[]()\"'\\`~#:,=@/*<>.-+ \t\n\r\f\0\ufeff\u2028\ud83dé😀aAB1",
    *["```", "````", "~~~", "```python\n", "```json\n", "\n```\n", "<think>", "</think>", "<thinking>", '"""', "\r\n"],
    *["def reward(obs):\n", "    return x\n", "def f():", "x = 1\n", "x = x\n", "import a\n", "class A:", "lambda:"],
    *['{"a": ', '{"a": 1}', "if x:\n ", "f'{", "not ", "Answer: ", "```python\ndef f(): return g()\n```\n", "\n    "],
]
SENTENCES = [
    "Here's my answer.",
    "It pays for progress (not for position), so it can't be farmed.",
    'The 6" gap matters, and so does {speed}.',
    "Use `reward` as it is.",
    "## Notes",
    "- **Scale**: small, about ~0.1",
    "1. Distance → 0 at the goal 🎯",
    "An empty patch would be {}.",
    "The set {a, b} is closed.",
    r"So $r = \frac{1}{d}$ and $\gamma^{t}$.",
    "Each key of the object opens with { and a name.",
    "Weights lie in {'low', 'high'}.",
    "weight = how much it counts",
    "",
]
STRINGS = ["plain", "}", "{", '"', "\\", "```", "it's", "é😀", "a\nb", "\u2028", "// no", "<think>", "</think>", "~~~"]
STATEMENTS = ["x = x + 1", "x = (x *\n        2)", "# it's {odd", "# see `x`", "if x > 1:\n        x = 0", "# ~~~", ""]
STATEMENTS += ['"""Pays for progress."""', "# ```", "# no <think> here"]
PARSERS: list[Callable[[str], object]] = [extract_code, extract_json, prose, without_thinking]


def letter(text: str) -> float | None:
    return log_odds_of_a(Reply(text, "complete", 1, 1))


def soup(random: Random, most: int) -> str:
    return "".join(random.choices(PIECES, k=random.randint(1, most)))


def noise(random: Random) -> str:
    return "\n".join(random.choices(SENTENCES, k=random.randint(0, 3)))


def fenced(random: Random, source: str, language: str) -> str:
    mark, indent = random.choice(["```", "```", "````", "~~~"]), random.choice(["", "", "   "])
    lines = [mark + random.choice([language, language.upper(), ""]), *source.split("\n"), mark]
    return random.choice(["", "", "", "Here it is: "]) + "\n".join(indent + line for line in lines)


def dressed(random: Random, answer: str, decoy: str) -> str:
    """`answer` as a model might send it: among prose, and after thinking that holds `decoy`."""
    opening = random.choice(
        ["", "", f"<think>{decoy}</think>", f"<thinking>\n{decoy}\n</thinking>\n", f"{decoy}\n</think>\n"]
    )
    text = f"{opening}{noise(random)}\n{answer}\n{noise(random)}"
    return text.replace("\n", random.choice(["\n", "\n", "\r\n"]))


def any_text(random: Random) -> None:
    text = soup(random, 40)
    if random.random() < 0.5:
        text = f"```python\n{soup(random, 3)}\ndef reward(obs):\n    return x + f()\n{soup(random, 3)}\n```\n{text}"
    for parser in (*PARSERS, letter):
        attempt(parser.__name__, parser, text)


def planted_json(random: Random) -> None:
    value = {"reason": random.choice(STRINGS), "weights": {random.choice(STRINGS): [random.randint(-9, 9), {}]}}
    answer = json.dumps(value, indent=random.choice([None, 2]), ensure_ascii=random.random() < 0.5)
    decoy = fenced(random, json.dumps({"draft": "long " * 30}), "json")
    shown = random.choice(
        [answer, fenced(random, answer, "json"), f"{decoy}\nBetter:\n{fenced(random, answer, 'json')}"]
    )
    text = dressed(random, shown, decoy)
    with suppress(TypeError, ValueError):
        if json.loads(attempt("extract_json", extract_json, text)) == value:
            return
    raise Finding("wrong JSON", text)


def planted_code(random: Random) -> None:
    body = "".join(f"    {line}\n" for line in random.choices(STATEMENTS, k=random.randint(0, 3)))
    parts = [f"SCALE = {random.randint(1, 9)}", "def near(x):\n    return x * SCALE"]
    parts.append(f"def reward(obs):\n    x = near(obs)\n{body}    return x")
    decoy, whole = fenced(random, "def reward(obs):\n    return 0", "python"), "\n\n".join(parts)
    fences = [fenced(random, source, "python") for source in random.choice([parts, [whole]])]
    fences = (
        [decoy] * random.randint(0, 1) + fences + [fenced(random, "print(reward(1))", "python")] * random.randint(0, 1)
    )
    text = dressed(random, random.choice([f"\n{noise(random)}\n".join(fences)] * 3 + [whole]), decoy)
    with suppress(TypeError, SyntaxError):
        if ast.dump(ast.parse(attempt("extract_code", extract_code, text))) == ast.dump(ast.parse(whole)):
            return
    raise Finding("wrong code", text)


def planted_prose(random: Random) -> None:
    text = dressed(random, f"KEPT\n{fenced(random, 'HIDDEN', 'python')}\nKEPT", "HIDDEN")
    found = prose(text)
    if found.count("KEPT") != 2 or "HIDDEN" in found:
        raise Finding("wrong prose", text)


def growth(random: Random) -> None:
    start, unit, end = (
        random.choice(["", "```python\n", "def reward(obs):\n", soup(random, 3)]),
        soup(random, 4),
        soup(random, 2),
    )
    for parser in (*PARSERS, letter):
        check_growth(parser.__name__, parser, start, unit, end)


def batch_file(random: Random) -> None:
    """A sound file gives the planted replies, however it was saved. A damaged one gives replies or our error."""
    requests = [Request((Message("user", "Hi."),), sample=sample) for sample in range(3)]
    answers = [soup(random, 6).replace("\ud83d", "") for _ in requests]
    usage = {"prompt_tokens": 5, "completion_tokens": 7}
    records = [
        {"custom_id": one.key, "response": {"body": {"choices": [{"message": {"content": answer}}], "usage": usage}}}
        for one, answer in zip(requests, answers, strict=True)
    ]
    records += [{"custom_id": requests[0].key, "response": None, "error": "expired"}]
    lines = [json.dumps(record, ensure_ascii=random.random() < 0.5) for record in records] + ["", " "]
    random.shuffle(lines)
    text = random.choice(["", "\ufeff"]) + random.choice(["\n", "\r\n"]).join(lines)
    if damaged := random.random() < 0.5:
        junk = random.choice([soup(random, 3), "null", "[]", "-1", "1e999", "9" * 400, "[" * 5000, '"\\ud83d"'])
        old = random.choice([": 5", ": 7", ": null", f": {json.dumps(answers[0])}", ": {", ": ["])
        text = text.replace(old, f": {junk}", 1)
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "replies.jsonl").write_bytes(text.encode(errors="surrogatepass"))
        with watching("a batch file", text, may_refuse=damaged):
            for _ in ("first", "resumed"):
                llm = open_llm(f"batch:{name}", Path(name) / "store", Caps(price="1,1"))
                found = [reply.content.encode().decode() for reply in llm.write(requests)]
                assert llm.spent is not None
            if not damaged and found != answers:
                raise Finding("wrong batch reply", text)


if __name__ == "__main__":
    fuzz(__doc__, {any_text: 30, planted_json: 20, planted_code: 20, planted_prose: 5, growth: 1, batch_file: 1})
