"""`rewardsmith label`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from rewardsmith.api import arms
from rewardsmith.api.configuring import TaskName
from rewardsmith.api.datasets import task_of
from rewardsmith.core.errors import RewardsmithError, unknown
from rewardsmith.data.preferences import MODEL, PERSON, SIMULATED
from rewardsmith.data.trajectories import read_dataset
from rewardsmith.llm import open_llm
from rewardsmith.preferences.pool import Pool
from rewardsmith.preferences.proxy import FEWEST_DECIDED, Labels, fit_proxy, length_warning
from rewardsmith.preferences.teachers import ERROR_RATE, ModelTeacher, SimulatedTeacher, Teacher
from rewardsmith.rewards.models import Figures

PAIRS = {PERSON: 200, SIMULATED: 1000, MODEL: 1000}


class Labelling(NamedTuple):
    """Figures on the labels and on the proxy that they give, and what to beware of."""

    figures: Figures
    warnings: list[str]


def label(
    data: str | Path,
    *,
    teacher: str = PERSON,
    pairs: int | None = None,
    goal: str | None = None,
    llm: str | None = None,
    error_rate: float = ERROR_RATE,
    csv: str | Path | None = None,
    task: TaskName | None = None,
    port: int | None = None,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    price: str | None = None,
    quiet: bool = False,
) -> Labelling:
    """Have `teacher` compare episodes of the data set `data`, until `pairs` pairs in all have labels."""
    if teacher not in PAIRS:
        raise RewardsmithError(unknown("teacher", teacher, PAIRS))
    if not 0 <= error_rate <= 0.5:
        raise RewardsmithError(f"--error-rate is a share of the labels from 0 to 0.5, not {error_rate}")
    dataset = read_dataset(data)
    pool = Pool(Path(data), dataset, task_of(dataset.task, task))
    facts = pool.store.facts()
    goal = goal or facts.get("goal")
    wanted = len(pool.store.pairs()) if facts.get("queued_only") else pairs or PAIRS[teacher]
    asked: Teacher
    if teacher == SIMULATED:
        asked, own = SimulatedTeacher(error_rate), {"error_rate": str(error_rate)}
    elif teacher == MODEL and goal:
        model = open_llm(llm or "local", pool.folder / "replies", max_calls=max_calls, max_tokens=max_tokens)
        asked, own = ModelTeacher(model, goal), {"goal": goal}
    else:
        raise RewardsmithError("a model needs to know what to prefer; say it with --goal")
    while pool.refill(wanted):
        pool.store.note({"teacher": teacher, **own})
        pool.ask(asked)
        arms.console(quiet).print(f"{len(pool.store.labelled()):,} of {wanted:,} pairs have labels")
    labels = Labels.of(pool.store.pairs())
    if np.count_nonzero(labels.signs) < FEWEST_DECIDED:
        return Labelling({"labels": len(labels.signs)}, ["Too few labels prefer one side to fit a proxy"])
    proxy = fit_proxy(pool.clips, labels)
    return Labelling(proxy.record.figures, length_warning(proxy))
