"""Patches built from a model's answers to A/B questions, because a small model judges far better than it writes.

The model says which way each event should go, and how sure it is. Sizes come from the events' own scales.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rewardsmith.core.errors import RewardError, RewardsmithError
from rewardsmith.llm import LLM, BudgetSpent, Choice, Request
from rewardsmith.rewards.patch import SECTIONS, Patch
from rewardsmith.search.candidates import Candidate, Feedback
from rewardsmith.search.prompts import render
from rewardsmith.search.sample import Sample

UNSURE = 0.08
"""An event gets no weight if its log-odds are less than this share of the largest. Models differ widely in scale."""
SURE = 5.0
"""Log-odds beyond this make an event no likelier to be picked, so that the race sees every event that may help."""
EVENTS_PER_PATCH = (1, 2, 2, 3)
"""One bad event can spoil a patch, so first patches are small, and later rounds add to the best."""
STRENGTHS = (0.3, 1.0, 3.0)
STRONGER, WEAKER = (1.0, 2.0), (0.0, 0.3)

Odds = dict[str, float]


def _line(text: str) -> str:
    return " ".join(text.split()).removesuffix(".")


def _sure(directions: Odds) -> list[str]:
    largest = max(map(abs, directions.values()))
    return [name for name, odds in directions.items() if abs(odds) > UNSURE * largest]


@dataclass
class Judge:
    """A `Proposer`. Without a model, each patch gets its own random answers: the control that shows what one adds."""

    llm: LLM | None
    sample: Sample
    goal: str
    seed: int
    cut_short: BudgetSpent | None = None  # never set, since it needs all its answers

    def opening(self, count: int, feedback: Feedback | None) -> list[Request]:
        return self.llm.judging_requests(*self._questions("judge_event", self._about())) if self.llm else []

    def propose(self, count: int, feedback: Feedback | None) -> list[Candidate]:
        rng = np.random.default_rng([self.seed, feedback.round if feedback else 1])
        about = self._about()
        directions = self._ask("judge_event", about, rng)
        picks: dict[str, int] = dict.fromkeys(about, 0)
        if feedback is None:
            return [self._first(directions(), picks, rng) for _ in range(count)]
        best = feedback.ranked[0].reward
        assert isinstance(best, Patch)
        about = {name: about[name] | {"name": _line(name), "weight": weight} for name, weight in best.weights.items()}
        changes = self._ask("judge_weight", about, rng, weights=best.weights, results=feedback.results)
        return [self._revised(feedback.ranked[0].name, best, changes(), directions(), picks, rng) for _ in range(count)]

    def _about(self) -> dict[str, dict]:
        events = self.sample.task.vocabulary.events
        return {
            name: {"description": _line(events[name].description), "boolean": self._boolean(name)} for name in events
        }

    def _ask(
        self, template: str, about: dict[str, dict], rng: np.random.Generator, **context: Any
    ) -> Callable[[], Odds]:
        if self.llm is None:
            return lambda: dict(zip(about, rng.choice([-SURE, SURE], len(about)).tolist(), strict=True))
        answers = np.reshape(self.llm.judge(*self._questions(template, about, **context)), (len(about), -1))
        odds = dict(zip(about, answers.mean(1).tolist(), strict=True))
        return lambda: odds

    def _questions(
        self, template: str, about: dict[str, dict], results: str = "", **context: Any
    ) -> tuple[str, list[Choice]]:
        lines = [line for values in about.values() for line in render(template, **values).split("\n")]
        if len(lines) % 3:
            raise RewardsmithError(f"the template {template}.jinja must have three lines for each question")
        choices = [Choice(*lines[start : start + 3]) for start in range(0, len(lines), 3)]
        return render("judge_context", task=self.sample.task, goal=self.goal, results=results, **context), choices

    def _first(self, directions: Odds, picks: dict[str, int], rng: np.random.Generator) -> Candidate:
        """A few events."""
        if not (weights := self._draw(rng.choice(EVENTS_PER_PATCH), _sure(directions), directions, picks, rng)):
            raise RewardError("the model ties no event to the goal. Reword the goal, or describe the events better")
        return self._candidate(weights, directions, [])

    def _revised(
        self, name: str, best: Patch, changes: Odds, directions: Odds, picks: dict[str, int], rng: np.random.Generator
    ) -> Candidate:
        """The best patch with its weights changed as the model leans, and one more event."""
        weights, notes = {}, [f"Revised from {name}, after seeing its curves."]
        for event, weight in best.weights.items():
            stronger = rng.logistic() < changes[event] / 2
            if factor := rng.choice(STRONGER if stronger else WEAKER):
                weights[event] = weight * factor
            notes.append(f"{event}: x{factor:g} (log-odds for a stronger weight: {changes[event]:+.1f})")
        unused = [event for event in _sure(directions) if event not in best.weights]
        weights |= self._draw(1, unused, directions, picks, rng)
        return self._candidate(weights or best.weights, directions, notes)

    def _draw(
        self, count: int, events: list[str], directions: Odds, picks: dict[str, int], rng: np.random.Generator
    ) -> dict[str, float]:
        """Weights for some of `events`, preferring those that the model is sure of and this round has not tried."""
        if not events:
            return {}
        chances = np.array([min(abs(directions[name]), SURE) / (1 + picks[name]) ** 3 for name in events])
        chosen = rng.choice(events, min(count, len(events)), replace=False, p=chances / chances.sum()).tolist()
        for name in chosen:
            picks[name] += 1
        return {name: self._weight(name, directions, rng) for name in chosen}

    def _weight(self, name: str, directions: Odds, rng: np.random.Generator) -> float:
        # An event that random actions seldom or never cause would otherwise get a huge weight.
        spread = self.sample.return_spreads[name]
        spread = max(spread, 1.0) if self._boolean(name) or not np.ptp(self.sample.values[name]) else spread
        return math.copysign(rng.choice(STRENGTHS) / spread, directions[name])

    def _boolean(self, name: str) -> bool:
        return self.sample.values[name].dtype == bool

    def _candidate(self, weights: dict[str, float], directions: Odds, notes: list[str]) -> Candidate:
        sections: dict[str, dict[str, float]] = {section: {} for section in SECTIONS}
        lines = []
        for name, quantity in self.sample.task.vocabulary.events.items():
            if name in weights:
                section = ("success" if weights[name] > 0 else "penalties") if self._boolean(name) else "shaping"
                sections[section][name] = float(f"{weights[name]:.2g}")
                verdict = "wanted" if directions[name] > 0 else "unwanted"
                lines.append(f"{name} ({quantity.description}): judged {verdict}, at log-odds {directions[name]:+.1f}")
        patch = Patch(**sections, task=None)
        reasons = "\n".join([*lines, *notes]) if self.llm else "Drawn at random, with no model."
        candidate = Candidate(patch.text(), reasons, reward=patch)
        candidate.check(self.sample)
        return candidate
