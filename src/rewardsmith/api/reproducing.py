"""`rewardsmith reproduce`: a paper's experiment, from a config."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from rewardsmith.api import arms
from rewardsmith.api.briefs import read_brief
from rewardsmith.api.collecting import UNTRAINED, collect
from rewardsmith.api.configuring import Setup, configure
from rewardsmith.api.experiments import ArmConfig, Experiment, ExtractConfig, LevelConfig, read_experiment
from rewardsmith.api.extracting import FIGURES, extract
from rewardsmith.api.folders import claim
from rewardsmith.api.labeling import label
from rewardsmith.api.publishing import publish
from rewardsmith.api.searching import carry_out
from rewardsmith.api.training import plan
from rewardsmith.core.errors import RewardsmithError, unknown
from rewardsmith.core.files import digest, read_json
from rewardsmith.data.preferences import DATABASE, SIMULATED, Preferences
from rewardsmith.llm import BudgetSpent, Caps
from rewardsmith.llm.caps import parse_price
from rewardsmith.llm.ledger import spent_beside
from rewardsmith.reporting.summary import UNSHAPED, Level, Summary
from rewardsmith.reporting.tables import comparison_tables, cost_table, efficiency_table, reference_tables
from rewardsmith.search.loop import NoReward
from rewardsmith.tasks import packaged
from rewardsmith.training.jobs import trainer_for
from rewardsmith.training.runner import Runner

LABELLED_EPISODES = 200


def reproduce(
    name: str | Path,
    *,
    out: str | Path | None = None,
    tasks: Sequence[str] = (),
    llm: str = "local",
    seeds: int | None = None,
    steps: int | None = None,
    settings: Mapping[str, Any] | None = None,
    max_cost: float | None = None,
    price: tuple[float, float] | str | None = None,
    quiet: bool = False,
) -> Summary:
    """Run the packaged experiment `name`, or the config in that file, on some of its `tasks` or on all.

    With several tasks, each gets a run folder inside `out`, and the summary holds the tables that compare them.
    `llm` writes the rewards that arms design; `{task}` in it is filled in, so that each can have a batch folder.
    `max_cost` caps the total over all its searches and extractions, and over all resumes.
    """
    experiment, root = read_experiment(name), Path(out or Path("runs", Path(name).stem))
    if strangers := [task for task in tasks if task not in experiment.tasks]:
        raise RewardsmithError(unknown("task of this experiment", strangers[0], experiment.tasks))
    budget = {key: value for key, value in (("seeds", seeds), ("steps", steps)) if value is not None}
    reproduction = _Reproduction(
        experiment, root, dict(settings or {}) | budget, llm, Caps(cost=max_cost, price=price), quiet
    )
    if len(experiment.tasks) == 1:
        return reproduction.run(experiment.tasks[0], root)
    with claim(root, {"command": "reproduce", "tasks": experiment.tasks}):
        folders = {task: root / arms.slug(task) for task in tasks or experiment.tasks}
        runs = [(reproduction.run(task, folder), folder) for task, folder in folders.items()]
        summaries = [summary for summary, _ in runs]
        tables = [table for threshold in experiment.thresholds for table in comparison_tables(summaries, threshold)]
        overall = Summary(
            command="reproduce",
            task=f"{len(runs)} tasks",
            score=summaries[0].score,
            verdict="\n".join(
                [experiment.title, *(f"{one.task}: {text}." for one in summaries for text in one.warnings)]
            ),
            arms=[],
            tables=tables + (reference_tables(summaries, experiment.reference) if experiment.reference else []),
        )
        return publish(overall, root, runs)


@dataclass(frozen=True)
class _Reproduction:
    """Data and rewards that it makes on the way are kept in `root`."""

    experiment: Experiment
    root: Path
    overrides: dict[str, Any]
    llm: str
    caps: Caps
    quiet: bool
    warnings: list[tuple[str, str]] = field(default_factory=list)  # about its searches, each with its task

    def run(self, task: str, out: Path) -> Summary:
        experiment = self.experiment
        setup = configure(task, self._settings(task))
        plans: dict[str, arms.Plan] = {}
        with claim(out, {"command": "reproduce", **setup.record()}) as folder:
            for arm in experiment.arms:
                if arm.init is not None and arm.init not in plans:
                    raise RewardsmithError(unknown("earlier arm", arm.init, plans))
                init = tuple(
                    plans[arm.init].job(setup, folder / "arms", seed).folder for seed in setup.seeds if arm.init
                )
                own = configure(task, self._settings(task, arm.settings)) if arm.settings else setup
                plans[arm.name] = replace(plan(self._reward(arm, task, out), own, init), name=arm.name)
            with Runner(setup.resources, arms.console(self.quiet)) as runner:
                for parent in dict.fromkeys(arm.init for arm in experiment.arms if arm.init):
                    arms.train_arms([plans[parent]], setup, runner, folder)
                trained, records = arms.train_arms([*plans.values()], setup, runner, folder)
            summary = arms.summarize("reproduce", setup, trained, records)
            summary.goal = experiment.title
            summary.warnings += [text for own, text in self.warnings if own == task]
            summary.levels = [level for config in experiment.levels for level in _levels(config, setup)]
            summary.tables = [efficiency_table(summary, threshold) for threshold in experiment.thresholds]
            if experiment.reference:
                summary.tables += reference_tables([summary], experiment.reference)
            if experiment.costs:
                summary.tables.append(cost_table(summary, {name: _figures(one.source) for name, one in plans.items()}))
            return publish(summary, folder)

    def _settings(self, task: str, own: Mapping[str, Any] | None = None) -> dict[str, Any]:
        return self.experiment.settings | self.experiment.task_settings.get(task, {}) | dict(own or {}) | self.overrides

    def _reward(self, arm: ArmConfig, task: str, out: Path) -> str | Path:
        if not (config := arm.design):
            return arm.reward if isinstance(arm.reward, str) else self._extract(arm.name, arm.reward)
        data, folder = None, out / "searches" / arms.slug(arm.name)
        if config.labels:
            data = out / f"labels-{config.labels}"
            shown = {name: value for name, value in self._settings(task).items() if name != "steps"}
            collect(task, UNTRAINED, out=data, episodes=LABELLED_EPISODES, settings=shown, quiet=self.quiet)
            if len(Preferences(data / DATABASE).labelled()) < config.labels:
                label(data, teacher=SIMULATED, pairs=config.labels, task=task, quiet=self.quiet)
        llm = (config.llm or self.llm).replace("{task}", arms.slug(task))
        settings = self._settings(task, arm.settings | config.settings)
        brief = read_brief(
            task, self.experiment.goals[task], llm=llm, form="program", settings=settings, preferences=data
        )
        try:
            with self._share_of_caps(llm, folder) as caps:
                search = carry_out(brief, folder, caps, self.quiet, confirm=False)
        except NoReward:
            # That is a result, and a usual one for a small model at a high temperature.
            text = f'"{arm.name}" found no reward that could be trained on, so it trained on the unshaped task'
            self.warnings.append((task, text))
            return UNSHAPED
        if any("--max-cost" in text for text in search.warnings):
            self.warnings.append((task, f'--max-cost stopped the search for "{arm.name}" before its end'))
        return folder / "reward.py"

    def _extract(self, name: str, config: ExtractConfig) -> Path:
        data = self.root / "data" / arms.slug(f"{config.task}-{config.policy}")
        reward = self.root / "rewards" / f"{arms.slug(name)}-{digest(config.model_dump_json())}"
        if not (reward / FIGURES).exists():
            collect(config.task, config.policy, out=data, quiet=self.quiet)
            with self._share_of_caps(config.llm, reward) as caps:
                extract(
                    config.method,
                    data,
                    out=reward,
                    llm=config.llm,
                    settings=config.settings,
                    max_cost=caps.cost,
                    price=caps.price,
                    quiet=self.quiet,
                )
        return reward

    @contextmanager
    def _share_of_caps(self, llm: str, folder: Path) -> Iterator[Caps]:
        """The caps for the run in `folder`: what the experiment's other runs have left. A local model is free."""
        is_local = llm.partition(":")[0] == "local"
        if is_local or self.caps.cost is None:
            yield Caps(price="0,0") if is_local else self.caps
            return
        others = spent_beside(folder, self.root, parse_price(self.caps.price))
        try:
            yield replace(self.caps, cost=max(0.0, float(Fraction(str(self.caps.cost)) - others)))
        except BudgetSpent as error:
            raise BudgetSpent(
                f"the experiment's other runs have spent ${float(others):.4f} of ${self.caps.cost:g}. "
                f"In {folder}, {error}"
            ) from error


def _figures(source: str) -> dict[str, Any]:
    """What `extract` recorded beside a reward, if it made it."""
    path = packaged.rewards().get(source, Path(source)) / FIGURES
    return read_json(path, "delete it and run the command again") if source and path.is_file() else {}


def _levels(config: LevelConfig, setup: Setup) -> list[Level]:
    trainer = trainer_for(setup.task, setup.settings)
    policy = trainer.new_policy(0)
    policy.weights.actor.weights[-1][:] = 0
    if config.action is not None:
        policy.weights.actor.biases[-1][config.action] = 100
    (evaluation,) = trainer.evaluate([policy], [0], setup.settings.final_episodes)
    return [
        Level(name=config.name, measure=shown, value=value)
        for name, value in evaluation.measures.items()
        for shown in ([name, f"ema_{name}"] if setup.task.measures[name].smoothing else [name])
    ]
