"""The `scores.csv` that the user's trainer writes, as a curve on the steps that all runs share."""

import csv
import io
import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import read_bytes
from rewardsmith.training.checkpoints import Record

SCORES = "scores.csv"
COLUMNS = ("steps", "score")
LARGEST = 50_000_000
COVERED = 0.25
"""Rows cover a run if the first and the last are within this share of its two ends."""


@dataclass
class Scores(Record):
    """A run of the user's trainer."""

    covered: bool = True


def read_scores(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The steps in `path`, in order, and the mean score at each."""
    rows, delimiter = _table(path)
    (_, header), *body = rows
    if any(header.count(name) > 1 for name in COLUMNS):
        raise RewardsmithError(f"{SCORES} has two columns of one name; keep one `steps` and one `score`")
    pairs = []
    for line, cells in (body := [(line, cells) for line, cells in body if cells != header]):
        where = f"{SCORES}, line {line}"
        if any(cells[len(header) :]):
            raise RewardsmithError(f"{where} has more cells than the header. Write numbers as 1234.5")
        step, score = ((cells + [""] * len(header))[header.index(name)] for name in COLUMNS)
        # Loggers leave a cell empty between evaluations. At the end, that is more likely a NaN.
        if not score and line != body[-1][0]:
            continue
        if re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", step):
            raise RewardsmithError(f"{where}: steps of {step!r} can be read in two ways. Write only the digits")
        pairs.append([_number(cell, name, where, delimiter) for name, cell in zip(COLUMNS, (step, score), strict=True)])
        if pairs[-1][0] < 0:
            raise RewardsmithError(f"{where}: steps cannot be negative")
    if not pairs:
        raise RewardsmithError(f"{SCORES} has no rows below its header")
    reported, scores = np.transpose(pairs)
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


def _table(path: Path) -> tuple[list[tuple[int, list[str]]], str]:
    """The rows that are not empty, from the header on, with their line numbers; and the delimiter."""
    if not path.is_file():
        raise RewardsmithError(f"it wrote no {SCORES} into {path.parent}")
    # Only the two columns are read, so other text may be in any encoding that extends ASCII.
    text = read_bytes(path, LARGEST).decode("utf-8-sig", "replace")
    if "\0" in text:
        raise RewardsmithError(f"{SCORES} is not UTF-8 text: save it as UTF-8")
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip().lower() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise RewardsmithError(f"{SCORES}, line {reader.line_num}: {error}") from error
        for index, (_, cells) in enumerate(rows):
            # NumPy's savetxt writes its header as a comment.
            cells[:1] = [cell.lstrip("# ") for cell in cells[:1]]
            if set(COLUMNS) <= set(cells):
                return [row for row in rows[index:] if any(row[1])], delimiter
    raise RewardsmithError(f"{SCORES} needs the header `steps,score`, but it starts with {text[:80]!r}")


def _number(cell: str, name: str, where: str, delimiter: str) -> float:
    try:
        # Spreadsheets use semicolons where the comma is the decimal mark.
        value = float(cell.replace(",", ".") if delimiter == ";" else cell)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise RewardsmithError(f"{where}: `{name}` must be a finite number such as 1234.5, not {cell!r:.60}")
    return value
