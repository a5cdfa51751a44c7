"""Training arms side by side, and turning their records into a summary."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from rich.console import Console
from rich.text import Text

from rewardsmith.api.configuring import Setup
from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import digest, read_bytes
from rewardsmith.core.terminal import printable
from rewardsmith.reporting.summary import Arm, Cost, Curve, RewardText, Summary, load_summary
from rewardsmith.rewards.storage import Reward
from rewardsmith.tasks.task import Host, Task
from rewardsmith.training import checkpoints
from rewardsmith.training.checkpoints import CHECKPOINT, Record
from rewardsmith.training.evaluation import episode_limit
from rewardsmith.training.external import ExternalJob
from rewardsmith.training.jobs import ANIMATION, Job, trainer_for
from rewardsmith.training.runner import Runner
from rewardsmith.training.scores import SCORES, Scores
from rewardsmith.training.settings import Settings


@dataclass(frozen=True)
class Plan:
    """An arm before it is trained."""

    name: str
    reward: Reward | None
    settings: Settings
    init: tuple[Path, ...] = ()  # the runs whose policies its seeds start from, in turn
    source: str = ""  # what `rs.load` takes to get the reward
    reasons: str = ""

    def job(self, setup: Setup, parent: Path, seed: int) -> Job:
        """The arm's run with `seed`. The folder's name follows the content, so nothing edited is resumed."""
        engine, settings = setup.task.engine, self.settings.model_dump_json(exclude_defaults=True)
        source = engine.source if isinstance(engine, Host) else ""
        trainer = setup.trainer.fingerprint if setup.trainer else ""
        content = digest((self.reward.text() if self.reward else "") + settings + source + trainer)
        folder = parent / f"{slug(self.name)}-{content}" / f"seed-{seed}"
        if setup.trainer:
            steps = setup.budget.steps
            return ExternalJob(setup.task, self.settings, self.reward, seed, steps, folder, command=setup.trainer)
        init = self.init[(seed - setup.budget.first_seed) % len(self.init)] if self.init else None
        return Job(setup.task, self.settings, self.reward, seed, setup.budget.steps, folder, init=init)


def slug(name: str) -> str:
    """`name` as part of a folder's name."""
    return re.sub(r"[^A-Za-z0-9]+", "-", name)[-40:].strip("-")


class _PlainConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        # Rich lets escape codes through, even without markup.
        return super().render_str(printable(text), **options)


def console(quiet: bool) -> Console:
    """Where progress goes."""
    return _PlainConsole(stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False)


def find_policies(init: str | Path | None, setup: Setup) -> tuple[Path, ...]:
    """The runs that `--init` names: those of a run folder's last arm, those of one arm, or a single one."""
    if init is None:
        return ()
    if setup.external:
        raise RewardsmithError("--init starts our learner from a policy; with --trainer, load one in your own script")
    folder = Path(init).absolute()
    if (folder / "summary.json").exists() and (arms := load_summary(folder).arms):
        if (arm := Path(arms[-1].folder)).anchor or ".." in arm.parts:
            raise RewardsmithError(f"the summary in {init} names a folder outside the run: {str(arm)!r:.200}")
        folder /= arm
    found = [path.parent for pattern in (CHECKPOINT, f"seed-*/{CHECKPOINT}") for path in folder.glob(pattern)]
    if not found:
        raise RewardsmithError(f"--init {init} holds no trained policy; give the folder of a finished run")
    for run in found:
        checkpoints.load_policy(run, trainer_for(setup.task, setup.settings).new_policy(0))
    return tuple(sorted(found, key=lambda run: (len(run.name), run.name)))


def policies_digest(init: Sequence[Path]) -> list[str]:
    """What identifies the policies, wherever their folder moves to."""
    return [digest(read_bytes(run / CHECKPOINT)) for run in init]


def train_arms(plans: Sequence[Plan], setup: Setup, runner: Runner, out: Path) -> tuple[list[Arm], list[Record]]:
    """Train each plan on every seed. Gives the arms, and all their records."""
    by_plan = [[plan.job(setup, out / "arms", seed) for seed in setup.seeds] for plan in plans]
    # Seed by seed, so that the workers compile different arms at first, and find the rest in the cache.
    jobs = {job.folder: job for same_seed in zip(*by_plan, strict=True) for job in same_seed}
    records = dict(zip(jobs, runner.finish([*jobs.values()], f"training {len(jobs)} runs"), strict=True))
    runner.animate([own[0] for own in by_plan])
    arms = []
    for plan, own in zip(plans, by_plan, strict=True):
        results, folder = [records[job.folder] for job in own], own[0].folder
        finals = {name: [record.final[name] for record in results] for name in results[0].final}
        reward, gamma = plan.reward, f", gamma={plan.settings.gamma}"
        arm = Arm(
            name=plan.name,
            seeds=setup.seeds,
            final=finals.pop("score"),
            final_metrics=finals,
            curve=curve(results, setup.task),
            reward=RewardText(form=reward.form, text=reward.text(), reasons=plan.reasons) if reward else None,
            usage=f"env = rs.wrap(env, rs.load({plan.source!r}){gamma})" if plan.source else "",
            animation=(folder / ANIMATION).relative_to(out).as_posix() if (folder / ANIMATION).exists() else None,
            seconds=sum(record.seconds for record in results) / len(results),
            folder=folder.parent.relative_to(out).as_posix(),
        )
        arms.append(arm)
    return arms, list(records.values())


def curve(records: Sequence[Record], task: Task) -> Curve:
    """The curves of several seeds, with the moving averages that the task asks for."""
    names = [name for name in task.measures if name in records[0].measures]
    measures = {name: [record.measures[name] for record in records] for name in names}
    for name in names:
        if weight := task.measures[name].smoothing:
            measures[f"ema_{name}"] = [_smoothed(values, weight) for values in measures[name]]
    components = {name: [record.components[name] for record in records] for name in records[0].components}
    return Curve(steps=records[0].steps, score=measures.pop("score"), metrics=measures, components=components)


def _smoothed(values: list[float], weight: float) -> list[float]:
    return list(itertools.accumulate(values, lambda average, value: average + weight * (value - average)))


def summarize(
    command: Literal["train", "design", "reproduce"], setup: Setup, arms: list[Arm], records: Sequence[Record]
) -> Summary:
    """The summary of `arms`. `records` are all the runs that it took."""
    limit = episode_limit(setup.task, setup.settings)
    cut_short = (
        f"Some evaluation episodes had not ended after {limit:,} steps, and were scored there; see episode_limit"
    )
    warnings = [cut_short] if any(record.cut_short for record in records) else []
    if any(isinstance(record, Scores) and not record.covered for record in records):
        warnings.append(
            f"The rows of some {SCORES} files cover only part of the run. Curves are drawn flat before the first row "
            "and after the last, so they don't show how fast an arm learned"
        )
    own_score = setup.task.measures["score"].quantity.description
    return Summary(
        command=command,
        task=setup.task.name,
        score="the score that your trainer reports" if setup.external else own_score,
        warnings=warnings,
        arms=arms,
        cost=Cost(
            environment_steps=sum(record.steps[-1] for record in records),
            training_seconds=sum(record.seconds for record in records),
        ),
        settings=setup.record(),
    )
