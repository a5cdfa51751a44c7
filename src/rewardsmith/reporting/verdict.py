"""What a run shows, in plain sentences. Bad news comes first."""

import math
from typing import Literal, NamedTuple

import numpy as np

from rewardsmith.reporting.statistics import describe, difference, interval, number
from rewardsmith.reporting.summary import DESIGNED, PREVIOUS, UNSHAPED, Arm, Summary

Outcome = Literal["better", "worse", "unclear", "neutral"]


class _Finding(NamedTuple):
    outcome: Outcome
    text: str


def verdict(summary: Summary) -> str:
    """The result, one statement to a line, with the most important on the first."""
    findings = _findings(summary)
    lines = [finding.text for finding in findings if finding.outcome == "worse"]
    lines += [finding.text for finding in findings if finding.outcome == "unclear"]
    lines += [_sentence(f"Warning: {warning}") for warning in summary.warnings]
    lines += [finding.text for finding in findings if finding.outcome in ("better", "neutral")]
    lines += [_score(summary, arm) for arm in summary.arms]
    return "\n".join(lines) or "Nothing was trained."


def outcome(summary: Summary) -> Outcome:
    """The verdict in one word. A warning makes any gain unclear."""
    outcomes = {finding.outcome for finding in _findings(summary)}
    if "worse" in outcomes:
        return "worse"
    if "unclear" in outcomes or summary.warnings:
        return "unclear"
    return "better" if "better" in outcomes else "neutral"


def _findings(summary: Summary) -> list[_Finding]:
    """Each arm against the unshaped task or, without that, the best arm against the next."""
    unshaped, previous, designed = map(summary.arm, (UNSHAPED, PREVIOUS, DESIGNED))
    if summary.command == "design" and unshaped and previous and designed:
        return [_compare(summary, designed, unshaped), *_revision(designed, previous)]
    if unshaped:
        return [_compare(summary, arm, unshaped) for arm in summary.arms if arm.name != UNSHAPED]
    if len(summary.arms) < 2:
        return []
    best, second, *_ = sorted(summary.arms, key=lambda arm: -np.nan_to_num(interval(arm.final).mean, nan=-math.inf))
    # Neither arm is the one to beat, so neither result is good or bad news.
    return [_Finding("neutral", _compare(summary, best, second).text)]


def _compare(summary: Summary, arm: Arm, reference: Arm) -> _Finding:
    name, other = _name(summary, arm), _name(summary, reference)
    gap = difference(arm.final, reference.final)
    if gap.sign > 0:
        return _Finding("better", _sentence(f"{name} beats {other} by {gap}"))
    if gap.sign < 0:
        return _Finding("worse", _sentence(f"{name} does not beat {other}: it is worse by {-gap}"))
    if not all(map(math.isfinite, arm.final + reference.final)):
        text = f"{name} is not shown to beat {other}: a final score is not a finite number"
        return _Finding("unclear", _sentence(text))
    if gap.low is None:
        text = f"{name} is not shown to beat {other}: the difference is {gap}, and one seed cannot tell it from chance"
    elif gap.low == gap.high:
        text = f"{name} does not beat {other}: their final scores are equal. If neither has learnt, try more --steps"
    else:
        text = f"{name} does not clearly beat {other}: the difference is {gap}, an interval that includes zero"
    return _Finding("unclear", "\n".join([_sentence(text), *_sooner(summary, arm, reference)]))


def _revision(designed: Arm, previous: Arm) -> list[_Finding]:
    """A revision need not raise the score, so only a clear loss is bad news."""
    measured = {"score": (designed.final, previous.final)}
    if "prefer" in designed.final_metrics:
        measured["preferred measure"] = (designed.final_metrics["prefer"], previous.final_metrics["prefer"])
    findings = []
    for name, (new, old) in measured.items():
        gap = difference(new, old)
        before, after = (number(interval(values).mean) for values in (old, new))
        text = f"The revision changes the {name} from {before} to {after}, by {gap}."
        findings.append(_Finding("worse" if gap.sign < 0 else "neutral", text))
    return findings


def _sooner(summary: Summary, first: Arm, second: Arm) -> list[str]:
    """A sentence if one of two arms that end level is clearly ahead on the way there."""
    if not first.curve.steps or first.curve.steps != second.curve.steps:
        return []
    gap = difference(np.mean(first.curve.score, axis=1), np.mean(second.curve.score, axis=1))
    if not gap.sign:
        return []
    leader, lead = (first, gap) if gap.sign > 0 else (second, -gap)
    return [_sentence(f"{_name(summary, leader)} learns sooner: its mean score over training is higher by {lead}")]


def _score(summary: Summary, arm: Arm) -> str:
    kind = "fresh seed" if summary.command == "design" else "seed"
    seeds = f"1 {kind}, so there is no interval" if len(arm.seeds) == 1 else f"{len(arm.seeds)} {kind}s"
    return _sentence(f"{_name(summary, arm)} scores {describe(arm.final)} on {seeds}")


def _name(summary: Summary, arm: Arm) -> str:
    if arm.name == UNSHAPED:
        return "the unshaped task"
    return f"the {arm.name} reward" if summary.command == "design" else f'"{arm.name}"'


def _sentence(text: str) -> str:
    text = text.strip()
    # Only our own article is capitalised: any other first word may be a name.
    if text.startswith("the "):
        text = "T" + text[1:]
    return text if text.endswith((".", "!", "?")) else text + "."
