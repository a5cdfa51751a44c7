"""`rewardsmith collect`."""

import math
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import jax
import numpy as np
from pydantic import Field

from rewardsmith.api import arms
from rewardsmith.api.configuring import Setup, TaskName, configure
from rewardsmith.api.folders import IDENTITY, claim
from rewardsmith.api.repeating import WIDTH, repeated
from rewardsmith.core.errors import RewardsmithError, require, unknown
from rewardsmith.core.files import digest, write_atomic
from rewardsmith.core.validation import Strict, validate
from rewardsmith.data import histograms
from rewardsmith.data.recording import first_episodes
from rewardsmith.data.snapshots import read_snapshot, write_snapshot
from rewardsmith.data.storage import STORAGE
from rewardsmith.data.trajectories import Dataset, Episode, as_stored, has_dataset, read_dataset, write_dataset
from rewardsmith.networks.policy import Policy
from rewardsmith.tasks.task import Task
from rewardsmith.training import checkpoints
from rewardsmith.training.evaluation import episode_limit
from rewardsmith.training.jobs import Job, trainer_for
from rewardsmith.training.runner import Runner

POLICIES = RND, RANDOM, UNTRAINED = "rnd", "random", "untrained"
EPISODES = 500
EPISODES_OF_UNTRAINED = 2  # before the next untrained policy takes over
UNFINISHED = ".unfinished"


class Amount(Strict):
    """Recording stops at whichever of `episodes` and `steps` comes first. None is no limit."""

    episodes: Annotated[int, Field(ge=1, le=10**9)] | None
    steps: int | None
    snapshots: Annotated[int, Field(ge=1, le=1000)] = 10

    def split(self) -> list[tuple[float, float]]:
        """Each snapshot's episodes and steps."""
        count = min(self.snapshots, self.episodes or self.snapshots, self.steps or self.snapshots)

        def share(total: int | None, index: int) -> float:
            return math.inf if total is None else (total + index) // count

        return [(share(self.episodes, index), share(self.steps, index)) for index in range(count)]


def collect(
    task: TaskName,
    policy: str | Path = RND,
    *,
    out: str | Path,
    episodes: int | None = None,
    steps: int | None = None,
    settings: Mapping[str, Any] | None = None,
    quiet: bool = False,
) -> Dataset:
    """Record episodes into the folder `out`. `policy` is "rnd", "random", "untrained", or the folder of a run.

    It may also be a data set, whose episodes are then played again, to record them in another form of observation.
    """
    require("minari", "data")
    if policy not in POLICIES and has_dataset(policy):
        if episodes is not None or steps is not None:
            raise RewardsmithError(
                f"{policy} is a data set, which is played again whole: leave out --episodes and --steps"
            )
        return _collect_again(configure(task, settings), read_dataset(policy), Path(out))
    given = dict(settings or {}) | ({} if steps is None else {"steps": steps})
    snapshots = {"snapshots": given.pop("snapshots")} if "snapshots" in given else {}
    setup = configure(task, ({"bonus": RND} if policy == RND else {}) | given)
    limits = {
        "episodes": EPISODES if episodes is None and (policy == RND or "steps" not in given) else episodes,
        "steps": setup.budget.steps if episodes is None or "steps" in given else None,
    }
    amount = validate(Amount, limits | snapshots, "settings")
    runs = _find_runs(policy, setup)
    name = "run" if runs else str(policy)
    identity = {
        "command": "collect",
        "policy": arms.policies_digest(runs) or name,
        "amount": amount.model_dump(),
        "first_seed": setup.budget.first_seed,
        **setup.record(),
    }

    def record(folder: Path) -> list[Episode]:
        with Runner(setup.resources, arms.console(quiet)) as runner:
            return _Collection(setup, name, runs, amount.split(), folder / UNFINISHED).finish(runner)

    return _fill(Path(out), identity, setup.task, name, record)


def _collect_again(setup: Setup, source: Dataset, out: Path) -> Dataset:
    content = b"".join(episode.actions.tobytes() + str(episode.origin).encode() for episode in source.episodes)
    identity = {"command": "collect", "policy": digest(content), "task": setup.task.spec.record()}
    return _fill(out, identity, setup.task, "repeated", lambda _: repeated(setup, source))


def _fill(
    out: Path, identity: dict[str, Any], task: Task, policy: str, record: Callable[[Path], list[Episode]]
) -> Dataset:
    """The data set in `out`. If there is none yet, it is made of what `record` gives."""
    _refuse_foreign_files(out)
    with claim(out, identity) as folder:
        if has_dataset(folder):
            dataset = read_dataset(folder)
        else:
            dataset = Dataset(task.spec, record(folder))
            write_dataset(folder, dataset, task.observation_space, task.action_space, policy, task.groups)
        shutil.rmtree(folder / UNFINISHED, ignore_errors=True)
        if not (folder / histograms.IMAGE).exists():
            write_atomic(folder / histograms.IMAGE, histograms.image(dataset))
        return dataset


def _find_runs(policy: str | Path, setup: Setup) -> tuple[Path, ...]:
    if policy in POLICIES:
        return ()
    if not Path(policy).is_dir():
        raise RewardsmithError(f"there is no such run folder, and it is an {unknown('policy', policy, POLICIES)}")
    try:
        return arms.find_policies(policy, setup)
    except RewardsmithError as error:
        raise RewardsmithError(str(error).replace("--init", "--policy", 1)) from error


def _refuse_foreign_files(folder: Path) -> None:
    for name in (STORAGE, histograms.IMAGE, UNFINISHED):
        if (folder / name).exists() and not (folder / IDENTITY).exists():
            raise RewardsmithError(
                f"{folder / name} was not made by `collect`, and would be lost; choose another --out"
            )


@dataclass(frozen=True)
class _Collection:
    """Each snapshot is a file in `folder` until all are there, so a kill loses one at most."""

    setup: Setup
    policy: str
    runs: tuple[Path, ...]
    shares: list[tuple[float, float]]
    folder: Path

    def finish(self, runner: Runner) -> list[Episode]:
        """Record the snapshots that are missing, and give the episodes of all."""
        episodes, space = [], self.setup.task.observation_space
        for index in range(len(self.shares)):
            part, label = self.folder / f"snapshot-{index}.safetensors", f"snapshot {index + 1} of {len(self.shares)}"
            if part.exists():
                episodes += read_snapshot(part, space)
                continue
            recorded = [as_stored(one, space) for one in self._record(self._policy(index, runner, label), index)]
            write_snapshot(part, recorded)
            runner.console.print(f"{label}: {len(recorded):,} episodes")
            episodes += recorded
        return episodes

    @property
    def _limit(self) -> int:
        """The most steps in one episode."""
        return int(min(episode_limit(self.setup.task, self.setup.settings), self.shares[-1][1]))

    def _policy(self, index: int, runner: Runner, label: str) -> Policy:
        setup, count = self.setup, len(self.shares)
        untrained = trainer_for(setup.task, setup.settings).new_policy(0)
        if self.runs:
            return checkpoints.load_policy(self.runs[index % len(self.runs)], untrained)
        if self.policy != RND:
            return untrained._replace(weights=jax.tree.map(np.zeros_like, untrained.weights))
        # Nobody reads this run's curve, so it has one cheap point for each snapshot.
        sparing = {"curve_points": count, "eval_episodes": 1, "final_episodes": 1, "episode_limit": self._limit}
        settings = setup.settings.model_copy(update=sparing)
        job = Job(setup.task, settings, None, setup.budget.first_seed, setup.budget.steps, self.folder / RND / "run")
        runner.finish([replace(job, share=(index + 1) / count)], f"training for {label}")
        return checkpoints.load_policy(job.folder, untrained)

    def _record(self, policy: Policy, index: int) -> list[Episode]:
        task, (episodes_left, steps_left) = self.setup.task, self.shares[index]
        trainer, rng = trainer_for(task, self.setup.settings), np.random.default_rng([self.setup.seeds[0], index])
        # One width for all snapshots compiles once, and one that fits the budget plays little that isn't kept.
        most_episodes, most_steps = self.shares[-1]
        width = int(min(WIDTH, most_episodes, most_steps / self._limit))
        if self.policy == UNTRAINED:
            width = min(width, EPISODES_OF_UNTRAINED)
        recorded: list[Episode] = []
        while episodes_left and steps_left:
            seed = int(rng.integers(2**31))
            acting = trainer.untrained_policy(seed) if self.policy == UNTRAINED else policy
            played = trainer.play(acting, width, self._limit, seed, task.shown_keys)
            for team in first_episodes(played.transition, played.active, task.agents, self._limit, seed):
                if episodes_left and steps_left:
                    recorded += (team := [episode.cut(int(min(self._limit, steps_left))) for episode in team])
                    episodes_left -= 1
                    steps_left -= max((len(episode.rewards) for episode in team), default=1)
        return recorded
