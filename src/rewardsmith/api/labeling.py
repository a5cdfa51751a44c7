"""`rewardsmith label`."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rewardsmith.api import arms
from rewardsmith.api.configuring import TaskName
from rewardsmith.api.datasets import task_of
from rewardsmith.api.folders import locked
from rewardsmith.core.errors import RewardsmithError, unknown
from rewardsmith.core.links import refuse_links_out
from rewardsmith.data import preference_files
from rewardsmith.data.preferences import CSV, DATABASE, MODEL, PERSON, SIMULATED
from rewardsmith.data.trajectories import read_dataset
from rewardsmith.labeling import films
from rewardsmith.labeling.instructions import INSTRUCTIONS
from rewardsmith.labeling.session import ask_person
from rewardsmith.llm import Caps, open_llm
from rewardsmith.preferences.pool import Pool
from rewardsmith.preferences.proxy import FEWEST_DECIDED, Labels, length_warning
from rewardsmith.preferences.teachers import ERROR_RATE, ModelTeacher, SimulatedTeacher, Teacher
from rewardsmith.rewards.models import Figures

PAIRS = {PERSON: 200, SIMULATED: 1000, MODEL: 1000}
MOST_PAIRS = 100_000
REPLIES = "replies"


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
    write_csv: str | Path | None = None,
    task: TaskName | None = None,
    port: int | None = None,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    price: str | None = None,
    quiet: bool = False,
) -> Labelling:
    """Have `teacher` compare episodes of the data set `data`, until `pairs` pairs in all have labels.

    With `csv` or `write_csv` nobody is asked: labels are read from the one, and pairs written to the other.
    """
    _check(teacher, pairs, error_rate, bool(csv or write_csv))
    caps, say = Caps(max_calls, max_tokens, max_cost, price), partial(arms.console(quiet).print, soft_wrap=True)
    dataset = read_dataset(data)
    refuse_links_out(Path(data), (DATABASE, INSTRUCTIONS, films.FOLDER, REPLIES))
    pool = Pool(Path(data), dataset, task_of(dataset.task, task))
    facts, before = pool.store.facts(), pool.store.count()
    goal = (goal or "").strip() or facts.get("goal")
    if not goal and (teacher == MODEL or (teacher == PERSON and llm)):
        raise RewardsmithError("the model needs to know what to prefer; say it with --goal")
    if before and facts.get("goal", goal) != goal:
        raise RewardsmithError(
            f"the labels in {data} are for the goal {facts['goal']!r:.300}. Leave out --goal to add to them, or "
            "collect into another folder"
        )
    wanted = len(pool.store.pairs()) if facts.get("queued_only") else pairs or PAIRS[teacher]
    noted = {"teacher": teacher} | ({"goal": goal} if goal else {})

    if csv or write_csv:
        if csv:
            added = preference_files.import_csv(csv, len(pool), pool.store)
            pool.store.note(noted | {"teacher": CSV if added else facts.get("teacher", CSV)})
            say(f"{added:,} new labels from {csv}")
        if write_csv:
            waiting = pool.refill(wanted)
            preference_files.write_csv(Path(write_csv), pool.store.pairs())
            say(f"Wrote {write_csv}, in which {len(waiting):,} pairs wait for a label")
    elif before >= wanted:
        say(f"{before:,} pairs have labels already" + ("" if facts.get("queued_only") else "; for more, raise --pairs"))
    else:
        # Two commands would queue the same pairs twice, and pay a model twice for them.
        with locked(data):
            if teacher == PERSON:
                drafter = open_llm(llm, pool.folder / REPLIES, caps=caps) if llm else None
                ask_person(pool, wanted, goal, drafter, port, say, opened=partial(pool.store.note, noted))
            elif teacher == SIMULATED:
                _ask(pool, SimulatedTeacher(error_rate), wanted, noted | {"error_rate": str(error_rate)}, say)
            else:
                model = open_llm(llm or "local", pool.folder / REPLIES, caps=caps)
                _ask(pool, ModelTeacher(model, str(goal)), wanted, noted, say)
    return _assess(pool)


def _check(teacher: str, pairs: int | None, error_rate: float, files: bool) -> None:
    if teacher not in PAIRS:
        raise RewardsmithError(unknown("teacher", teacher, PAIRS))
    if pairs is not None and not (isinstance(pairs, Integral) and 1 <= pairs <= MOST_PAIRS):
        raise RewardsmithError(f"--pairs must be a whole number from 1 to {MOST_PAIRS:,}, not {pairs!r}")
    if not 0 <= error_rate <= 0.5:
        raise RewardsmithError(f"--error-rate is a share of the labels, from 0 to 0.5, not {error_rate}")
    if files and teacher != PERSON:
        raise RewardsmithError("--csv and --write-csv ask no teacher; run them and --teacher one after the other")


def _ask(pool: Pool, teacher: Teacher, wanted: int, facts: dict[str, str], say: Callable[[str], None]) -> None:
    while (labelled := pool.store.count()) < wanted:
        if not pool.refill(wanted):
            say(f"{len(pool):,} clips gave only {labelled:,} pairs; for more, collect more episodes")
            return
        pool.store.note(facts)
        pool.ask(teacher)
        say(f"{pool.store.count():,} of {wanted:,} pairs have labels")


def _assess(pool: Pool) -> Labelling:
    labelled = pool.store.labelled()
    labels, sources, warnings = Labels.of(labelled), Counter(pair.source for pair in labelled), []
    if len(sources) > 1:
        counts = ", ".join(f"{count:,} {source}" for source, count in sources.items())
        warnings.append(f"The labels are from different teachers ({counts}), and the proxy treats them alike")
    if (decided := np.count_nonzero(labels.signs)) < FEWEST_DECIDED:
        # A folder that `design` made adds to labels elsewhere, so it needs no proxy of its own.
        if not pool.store.facts().get("queued_only"):
            warnings.append(f"A proxy needs {FEWEST_DECIDED} labels that prefer one side, and the data has {decided}")
        return Labelling({"labels": len(labels.signs)}, warnings)
    proxy = pool.proxy(labels)
    return Labelling(proxy.record.figures, warnings + length_warning(proxy))
