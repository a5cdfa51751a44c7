"""Teachers that need no person: a simulated one, and a language model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from rewardsmith.data.preferences import MODEL, SIMULATED, Pair
from rewardsmith.knowledge.labelling import signs
from rewardsmith.llm import LLM, Choice
from rewardsmith.preferences.clips import Clips
from rewardsmith.preferences.narration import narrate
from rewardsmith.search.prompts import render

ERROR_RATE = 0.1
BY_SIGN = {1: "left", -1: "right", 0: "tie"}


class Teacher(Protocol):
    """Something that labels pairs."""

    source: ClassVar[str]

    def choose(self, clips: Clips, pairs: Sequence[Pair]) -> list[str]:
        """One of `CHOICES` for each pair."""


@dataclass(frozen=True)
class SimulatedTeacher:
    """It prefers the higher true score, or where those are equal the higher progress.

    A mistake swaps the sides, so the error rate is the same for scores of any size.
    """

    source: ClassVar[str] = SIMULATED
    error_rate: float = ERROR_RATE

    def choose(self, clips: Clips, pairs: Sequence[Pair]) -> list[str]:
        measures = [clips.measures[name] for name in ("score", "progress") if name in clips.measures]
        choices = []
        for pair in pairs:
            sign = next((sign for values in measures if (sign := np.sign(values[pair.left] - values[pair.right]))), 0)
            rng = np.random.default_rng([pair.id, *clips.clips[pair.left][0].origin, pair.right])
            choices.append(BY_SIGN[int(-sign if rng.random() < self.error_rate else sign)])
        return choices


@dataclass(frozen=True)
class ModelTeacher:
    """It reads each clip as a table, and is asked in both orders."""

    source: ClassVar[str] = MODEL
    llm: LLM
    goal: str

    def questions(self, clips: Clips, pairs: Sequence[Pair]) -> tuple[str, list[Choice]]:
        """What all the prompts start with, and the question about each pair."""
        shown = sorted({clip for pair in pairs for clip in (pair.left, pair.right)})
        texts = dict(zip(shown, narrate(clips, shown, self.llm.small), strict=True))
        question = render("clips_question")
        choices = [Choice(question, texts[pair.left], texts[pair.right]) for pair in pairs]
        return render("clips_context", task=clips.task, goal=self.goal), choices

    def choose(self, clips: Clips, pairs: Sequence[Pair]) -> list[str]:
        odds = self.llm.judge(*self.questions(clips, pairs))
        return [BY_SIGN[int(sign)] for sign in signs(odds)]
