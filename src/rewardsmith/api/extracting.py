"""`rewardsmith extract`."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rewardsmith.api import arms
from rewardsmith.api.configuring import FIRST_RACE_SEED, Setup, TaskName, configure, recorded_llm
from rewardsmith.api.datasets import name_for, refuse_other_spaces
from rewardsmith.api.folders import claim, write_reward
from rewardsmith.core.errors import RewardsmithError, TaskError, unknown
from rewardsmith.core.files import FORMAT, digest, write_atomic
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.core.validation import validate
from rewardsmith.data.trajectories import read_dataset
from rewardsmith.knowledge import scaling
from rewardsmith.knowledge.corpus import Corpus
from rewardsmith.knowledge.methods import METHODS, learn
from rewardsmith.knowledge.settings import KnowledgeSettings
from rewardsmith.llm import Caps, open_llm
from rewardsmith.rewards.models import Figures, Model
from rewardsmith.rewards.programs import Program
from rewardsmith.rewards.storage import Reward
from rewardsmith.training.jobs import Job
from rewardsmith.training.runner import Runner

FIGURES = "extraction.json"


class Extraction(NamedTuple):
    """The reward, and figures on its fit, its race and its cost."""

    reward: Program | Model
    figures: Figures


def extract(
    method: str,
    data: str | Path,
    *,
    out: str | Path,
    llm: str = "local",
    task: TaskName | None = None,
    settings: Mapping[str, Any] | None = None,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    price: tuple[float, float] | str | None = None,
    quiet: bool = False,
) -> Extraction:
    """Ask a model about the environment of the data set `data`, and store what it knows as the reward `out`."""
    if method not in METHODS:
        raise RewardsmithError(unknown("method", method, METHODS))
    file = Path(out) if Path(out).suffix.lower() in (".py", ".json") else None
    if file and (method, file.suffix) != ("code", Program.suffix):
        raise RewardsmithError(f"`extract {method}` cannot write the file {out}; give --out a folder")
    given, caps = dict(settings or {}), Caps(max_calls, max_tokens, max_cost, price)
    own = {name: given.pop(name) for name in KnowledgeSettings.model_fields if name in given}
    chosen = validate(KnowledgeSettings, own, "settings")
    dataset = read_dataset(data)
    setup = _setup(name_for(dataset.task, task), given, dataset.task)
    race_setups = [_setup(name, given, setup.task.spec) for name in chosen.race_tasks] or [setup]
    corpus = Corpus(dataset, setup.task, chosen.seed, chosen.background)
    source = recorded_llm(llm)
    identity = {"command": "extract", "method": method, "data": corpus.digest, "seed": chosen.seed, "llm": source}

    console = arms.console(quiet)
    with (
        claim(file.with_suffix(".run") if file else out, identity) as folder,
        Runner(setup.resources, console) as runner,
    ):
        model = open_llm(llm, folder / "replies", caps)
        knowledge = learn(method, corpus, model, chosen, console.print)
        unit = max(1.0, corpus.return_spread(setup.settings.gamma))
        entrants = scaling.levels(chosen, knowledge.is_potential, unit)
        level, figures = entrants[0], dict(knowledge.figures)
        if len(entrants) > 1:
            courses = [partial(_race_jobs, one, chosen, folder) for one in race_setups]
            level, areas = scaling.race({one: knowledge.at(one) for one in entrants}, courses, runner)
            figures["raced_on"] = ", ".join(one.task.name for one in race_setups)
            for one, column in zip(entrants, areas.T, strict=True):
                figures[f"area at {one}"] = ", ".join(f"{area:.3g}" for area in column)
        usage = model.usage
        figures |= {"llm": source, "calls": usage.calls, "tokens": usage.tokens}
        reward = knowledge.at(level)
        if isinstance(reward, Model):
            reward.write(folder)
        else:
            write_reward(file or folder / "reward.py", reward, console.print)
        figures |= level._asdict()
        write_atomic(folder / FIGURES, json.dumps({"format": FORMAT, **figures}, indent=2) + "\n")
        return Extraction(reward, figures)


def _setup(task: TaskName, settings: Mapping[str, Any], like: TaskSpec) -> Setup:
    try:
        setup = configure(task, settings)
    except TaskError as error:
        if not (unknowns := [name for name in settings if repr(name) in str(error)]):
            raise
        hint = unknown("name", unknowns[0], KnowledgeSettings.model_fields)
        raise TaskError(f"{error}\nAs a setting of extract, it is an {hint}") from error
    refuse_other_spaces(like, setup.task)
    return setup


def _race_jobs(setup: Setup, chosen: KnowledgeSettings, folder: Path, name: str, reward: Reward) -> list[Job]:
    plan = arms.Plan(name, reward, setup.settings)
    parent = folder / "race" / digest(json.dumps(setup.record()))
    seeds = range(FIRST_RACE_SEED, FIRST_RACE_SEED + chosen.race_seeds)
    return [replace(plan.job(setup, parent, seed), share=chosen.race_share) for seed in seeds]
