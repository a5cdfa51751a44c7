"""A model's preferences between pairs of texts, with its position bias cancelled."""

import re
from collections.abc import Sequence

import numpy as np

from rewardsmith.knowledge.asking import ask_numbered, chunks
from rewardsmith.llm import LLM, Choice
from rewardsmith.search.prompts import render

PAIRS_IN_A_REQUEST = 25
TIED_LOG_ODDS = 0.02

_VERDICT = re.compile(r"\W*(?:(A|B)(?![\w']| [a-z])|((?i:tie|equal))\b)")


def label(
    llm: LLM, background: str, unit: str, pairs: Sequence[tuple[str, str]], repairs: int, *, shortening: str = ""
) -> np.ndarray:
    """For each pair, 1 if its first is preferred, -1 if its second is, 0 for a tie, and NaN if it got no answer.

    `unit` is "segment" or "state". Each pair is asked in both orders, and the two must agree. `shortening` is as in
    `Captioner`.
    """
    values = {"background": background, "unit": unit, "shortening": shortening}
    if llm.small:
        question = render("knowledge_question", **values)
        return signs(llm.judge(render("knowledge_context", **values), [Choice(question, *pair) for pair in pairs]))
    # The second request also lists its pairs backwards, so that a pair's place in the list cancels too.
    groups = [
        group
        for chunk in chunks(pairs, PAIRS_IN_A_REQUEST)
        for group in (chunk, [pair[::-1] for pair in reversed(chunk)])
    ]
    prompts = [(render("knowledge_pairs", pairs=group, **values), len(group)) for group in groups]
    answers = [np.array(own, float) for own in ask_numbered(llm, prompts, _verdict, repairs)]
    straight, swapped = np.concatenate(answers[::2]), np.concatenate([-own[::-1] for own in answers[1::2]])
    return np.trunc((straight + swapped) / 2) + 0.0


def signs(odds: Sequence[float]) -> np.ndarray:
    """1 or -1 for each of a judge's log-odds, or 0 for a tie."""
    return np.sign(odds) * (np.abs(odds) >= TIED_LOG_ODDS)


def _verdict(text: str) -> int | None:
    match = _VERDICT.match(text)
    return match and {"A": 1, "B": -1, None: 0}[match[1]]
