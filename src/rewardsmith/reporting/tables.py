"""The tables of an experiment: the steps that each arm takes to reach a threshold, and its cost."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rewardsmith.core.errors import RewardsmithError, unknown
from rewardsmith.core.validation import Strict
from rewardsmith.reporting.statistics import describe, interval, number, p_value, steps_to_reach
from rewardsmith.reporting.summary import Arm, Summary, Table

RESAMPLES = 2000
NEARLY, HELD = 0.95, 3


class Threshold(Strict):
    """A level of one curve, to be reached from below or, if `below`, from above."""

    measure: str = "score"
    value: float
    below: bool = False

    def __str__(self) -> str:
        return f"{self.measure} {'≤' if self.below else '≥'} {self.value:g}"


class Crossing(NamedTuple):
    """When the seeds of an arm first reached a threshold."""

    steps: list[int]  # a seed that never did counts as the whole run
    reached: int
    curves: list[list[float]]

    def __str__(self) -> str:
        mean, low, high = interval(self.steps)
        if self.reached < len(self.steps):
            return f"over {mean:,.0f}"
        return f"{mean:,.0f}" + ("" if low is None or high is None else f" (95% CI {max(low, 0):,.0f} to {high:,.0f})")


def crossing(arm: Arm, threshold: Threshold) -> Crossing:
    """When `arm` reached `threshold`."""
    curves = {"score": arm.curve.score, **arm.curve.metrics}
    if threshold.measure not in curves:
        raise RewardsmithError(unknown("measure", threshold.measure, curves))
    rows = curves[threshold.measure]
    found = [steps_to_reach(arm.curve.steps, row, threshold.value, below=threshold.below) for row in rows]
    steps = [arm.curve.steps[-1] if one is None else one for one in found]
    return Crossing(steps, len(found) - found.count(None), rows)


def efficiency_table(summary: Summary, threshold: Threshold) -> Table:
    """A row for each arm, and one for each reference level."""
    rows = []
    for arm in summary.arms:
        when = crossing(arm, threshold)
        finals = {"score": arm.final, **arm.final_metrics}.get(threshold.measure) or [row[-1] for row in when.curves]
        rows.append([arm.name, str(when), f"{when.reached} of {len(arm.seeds)}", describe(finals)])
    rows += [
        [level.name, "", "", number(level.value)] for level in summary.levels if level.measure == threshold.measure
    ]
    return Table(
        title=f"{summary.task}: steps to {threshold}",
        columns=["Arm", "Steps", "Seeds that reached it", f"Final {threshold.measure}"],
        rows=rows,
    )


def comparison_tables(summaries: Sequence[Summary], threshold: Threshold) -> list[Table]:
    """The same arms on several tasks: their steps to `threshold` and speed-up over the first, and their scores."""
    tasks, steps, finals = [summary.task for summary in summaries], [], []
    by_arm = list(zip(*(summary.arms for summary in summaries), strict=True))
    reference = [crossing(arm, threshold) for arm in by_arm[0]]
    for arms in by_arm:
        own = [crossing(arm, threshold) for arm in arms]
        cells = [f"{'over ' * (one.reached < len(one.steps))}{_spread(np.divide(one.steps, 1000), 0)}" for one in own]
        steps.append([arms[0].name, *cells, _speed_up(own, reference) if arms is not by_arm[0] else "1"])
        finals.append([arms[0].name, *(_spread(arm.final, 2) for arm in arms)])
    title = f"Thousands of steps to {threshold}, with 95% intervals"
    return [
        Table(title=title, columns=["Arm", *tasks, "Speed-up, geometric mean"], rows=steps),
        Table(title="Final score, with 95% intervals", columns=["Arm", *tasks], rows=finals),
    ]


def reference_tables(summaries: Sequence[Summary], reference: str) -> list[Table]:
    """Each arm's final score and speed on each task, with Welch's t-test against the arm `reference`."""
    finals, speeds = [], []
    for summary in summaries:
        other = next(arm for arm in summary.arms if arm.name == reference)
        level = float(np.mean(other.final) - (1 - NEARLY) * abs(np.mean(other.final)))
        finals.append([summary.task, *(_tested(arm.final, other.final, arm is other, 2) for arm in summary.arms)])
        steps = [_steps_to_hold(arm, level) / 1000 for arm in (other, *summary.arms)]
        cells = [_tested(own, steps[0], arm is other, 0) for arm, own in zip(summary.arms, steps[1:], strict=True)]
        speeds.append([summary.task, *cells])
    columns, tested = ["Task", *(arm.name for arm in summaries[0].arms)], f"95% intervals and p against {reference}"
    speed = f"Thousands of steps to {NEARLY:.0%} of the final score of {reference}, or else the whole run"
    return [
        Table(title=f"Final score, with {tested}", columns=columns, rows=finals),
        Table(title=f"{speed}, with {tested}", columns=columns, rows=speeds),
    ]


def _steps_to_hold(arm: Arm, level: float) -> np.ndarray:
    """For each seed, when the mean of `HELD` points in a row first reached `level`. One point is too noisy."""
    held = min(HELD, len(arm.curve.steps))
    means = np.lib.stride_tricks.sliding_window_view(arm.curve.score, held, axis=1).mean(2)
    found = [steps_to_reach(arm.curve.steps[held - 1 :], row, level) for row in means]
    return np.array([arm.curve.steps[-1] if steps is None else steps for steps in found])


def _tested(values: Any, reference: Any, is_reference: bool, digits: int) -> str:
    p = np.nan if is_reference else p_value(values, reference)
    return _spread(values, digits) + ("" if np.isnan(p) else " (p < 0.001)" if p < 0.001 else f" (p = {p:.2g})")


def cost_table(summary: Summary, making: Mapping[str, Mapping[str, int]]) -> Table:
    """What each arm takes to train, and the `calls` and `tokens` that `making` has for its reward."""
    rows = []
    for arm in summary.arms:
        asked = [f"{making[arm.name].get(unit, 0):,}" for unit in ("calls", "tokens")]
        rows.append([arm.name, f"{arm.seconds:.1f}", f"{arm.curve.steps[-1] / arm.seconds:,.0f}", *asked])
    columns = ["Arm", "Seconds a run", "Steps a second, each run", "Model calls", "Tokens"]
    return Table(title=f"{summary.task}: cost", columns=columns, rows=rows)


def _spread(values: Any, digits: int) -> str:
    mean, _, high = interval(list(values))
    return f"{mean:,.{digits}f}" + ("" if high is None else f" ± {high - mean:,.{digits}f}")


def _speed_up(own: Sequence[Crossing], reference: Sequence[Crossing]) -> str:
    """The interval is a bootstrap over each task's seeds."""
    rng = np.random.default_rng(0)

    def log_means(crossings: Sequence[Crossing]) -> np.ndarray:
        steps = [np.maximum(one.steps, 1) for one in crossings]
        draws = [np.vstack([row, rng.choice(row, (RESAMPLES, len(row)))]) for row in steps]
        return np.log([rows.mean(1) for rows in draws]).mean(0)

    observed, *resampled = np.exp(log_means(reference) - log_means(own))
    low, high = np.quantile(resampled, [0.025, 0.975])
    return f"{observed:.2f}" + (f" ({low:.2f} to {high:.2f})" if len(own[0].steps) > 1 else "")
