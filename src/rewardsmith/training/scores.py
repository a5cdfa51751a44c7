"""The `scores.csv` that the user's trainer writes, as a curve on the steps that all runs share."""

import math
import re
from array import array
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import read_bytes
from rewardsmith.core.tables import Table
from rewardsmith.training.checkpoints import Record

SCORES = "scores.csv"
COLUMNS = ("steps", "score")
LARGEST = 50_000_000
LARGEST_NUMBER = 1e300  # so that a sum over all rows is finite
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,]\d{3})+")
COVERED = 0.25
"""Rows cover a run if the first and the last are within this share of its two ends."""


@dataclass
class Scores(Record):
    """A run of the user's trainer."""

    covered: bool = True


def read_scores(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The steps in `path`, in order, and the mean score at each."""
    if not path.is_file():
        raise RewardsmithError(f"it wrote no {SCORES} into {path.parent}")
    table = Table(read_bytes(path, LARGEST), COLUMNS, SCORES)
    reported, scores = array("d"), array("d")
    unscored, doubt, has_decimal_point = 0, None, False
    for line, (step, score), overflows in table:
        if overflows:
            raise _problem(line, "it has more cells than the header. Write numbers as 1234.5")
        if unscored := 0 if score else line:
            continue
        if GROUPED.fullmatch(step):
            raise _problem(line, f"steps of {step!r} can be read in two ways. Write only the digits")
        reported.append(_number(step, "steps", line, table.delimiter))
        scores.append(_number(score, "score", line, table.delimiter))
        if reported[-1] < 0:
            raise _problem(line, "steps cannot be negative")
        # Beside semicolons, 1.500 may be fifteen hundred, unless another score shows what the point means.
        if table.delimiter == ";" and "." in score:
            has_decimal_point |= not GROUPED.fullmatch(score)
            doubt = doubt or _problem(line, f"a score of {score!r} can be read in two ways. Write 1234 or 1,234")
    if doubt and not has_decimal_point:
        raise doubt
    # Loggers leave a cell empty between evaluations. At the end, that is more likely a NaN.
    if unscored:
        raise _problem(unscored, "`score` is empty in the last row, where it must be a finite number")
    if not scores:
        raise RewardsmithError(f"{SCORES} has no rows below its header")
    steps, group = np.unique(reported, return_inverse=True)
    return steps, np.bincount(group, scores) / np.bincount(group)


def on_common_steps(steps: np.ndarray, scores: np.ndarray, length: int, points: int) -> Scores:
    """The record of a run of `length` steps, at `points` even intervals. Its final score is the last one given."""
    points = min(points, length)
    grid = [point * length // points for point in range(points + 1)]
    # A trainer may finish its last rollout, or count frames. Its curve is then squeezed, so that it ends with ours.
    steps = steps * min(1, length / max(steps[-1], 1))
    curve = np.interp(grid, steps, scores)
    # Where rows are denser than the grid, picking one of them would keep all of its noise.
    interval = np.minimum(np.searchsorted(grid, steps), points)
    counts, totals = (np.bincount(interval, weights, points + 1) for weights in (None, scores))
    curve = np.where(counts > 1, totals / np.maximum(counts, 1), curve)
    covered = bool(steps[0] <= COVERED * length and steps[-1] >= (1 - COVERED) * length)
    return Scores(grid, {"score": curve.tolist()}, final={"score": float(scores[-1])}, covered=covered)


def _problem(line: int, reason: str) -> RewardsmithError:
    return RewardsmithError(f"{SCORES}, line {line}: {reason}")


def _number(cell: str, name: str, line: int, delimiter: str) -> float:
    try:
        # Spreadsheets use semicolons where the comma is the decimal mark.
        value = float(cell.replace(",", ".") if delimiter == ";" else cell)
    except ValueError:
        value = math.nan
    if not abs(value) <= LARGEST_NUMBER:
        raise _problem(line, f"`{name}` must be a finite number such as 1234.5, not {cell!r:.60}")
    return value
