"""A job is a reward, a seed and a budget. Training it gives a curve."""

import functools
import io
import itertools
import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np

from rewardsmith.core.errors import RewardError, TaskError
from rewardsmith.core.files import write_atomic
from rewardsmith.networks.policy import Policy
from rewardsmith.rewards.interface import RewardFunction, raise_for
from rewardsmith.rewards.patch import Patch, PatchFunction
from rewardsmith.rewards.storage import Reward
from rewardsmith.tasks.expressions import with_recorded
from rewardsmith.tasks.task import Host, Task
from rewardsmith.training import checkpoints
from rewardsmith.training.board import Board
from rewardsmith.training.bonuses.bonus import COMPONENT
from rewardsmith.training.checkpoints import Record
from rewardsmith.training.evaluation import Evaluation
from rewardsmith.training.fused import FusedTrainer
from rewardsmith.training.host import HostTrainer
from rewardsmith.training.settings import Settings
from rewardsmith.training.trainer import Log, Run, State, Trainer

ANIMATION = "animation.gif"
FRAMES = 100


def bind(reward: Reward | None, task: Task, gamma: float) -> RewardFunction:
    """`reward` on `task`, for training. None is the unshaped task."""
    reward = reward or Patch()
    vocabulary = with_recorded(task, reward.task)
    function = reward.bind(vocabulary, action_space=task.action_space, gamma=gamma)
    if isinstance(reward, Patch) and not isinstance(task.engine, Host):
        # With every event weighted, all patches are one compiled program.
        return PatchFunction(vocabulary, dict.fromkeys(vocabulary.events, 0.0) | reward.weights)
    return function


@dataclass(frozen=True)
class Job:
    """One training run, which resumes from the checkpoint in `folder`."""

    task: Task
    settings: Settings
    reward: Reward | None  # None is the unshaped task
    seed: int
    steps: int  # the length of the whole run, which sets the learning rate's schedule
    folder: Path
    share: float = 1.0  # how much of the run to do now; a later job with the same folder can go further
    init: Path | None = None  # the folder of a run whose policy this one starts from

    @property
    def total_updates(self) -> int:
        """The updates of the whole run."""
        return -(-self.steps // self.settings.batch)

    def marks(self) -> list[int]:
        """The updates after which the policy is evaluated, from 0 to where this job stops."""
        points = min(self.settings.curve_points, self.total_updates)
        return [point * self.total_updates // points for point in range(math.ceil(self.share * points - 1e-9) + 1)]

    def saves_at(self, point: int) -> bool:
        """Whether a checkpoint is written at this point of the curve."""
        marks, settings = self.marks(), self.settings
        before, after = (mark * settings.batch // settings.checkpoint_steps for mark in marks[point - 1 : point + 1])
        return point == len(marks) - 1 or before != after

    def next_checkpoint(self) -> float:
        """The `share` that stops at the next checkpoint. Stopping there and going on changes no result."""
        record = checkpoints.read_record(self.folder)
        point = next(filter(self.saves_at, itertools.count(len(record.steps) if record else 1)))
        return point / min(self.settings.curve_points, self.total_updates)

    def position(self) -> int:
        """The steps that its checkpoint holds."""
        record = checkpoints.read_record(self.folder)
        return record.steps[-1] if record else 0

    def origin(self) -> Path | None:
        """The folder to take its first policy from, unless it has a checkpoint of its own."""
        return None if (self.folder / checkpoints.CHECKPOINT).exists() else self.init

    def remaining(self) -> int:
        """The steps that are still to do."""
        return self.marks()[-1] * self.settings.batch - self.position()

    def function(self) -> RewardFunction:
        """The reward on this task."""
        return bind(self.reward, self.task, self.settings.gamma)

    def stored(self) -> Record | None:
        """The record up to where this job stops, if its checkpoint has come that far."""
        record, points = checkpoints.read_record(self.folder), len(self.marks())
        if record is None or len(record.steps) < points:
            return None
        # A search that resumes must see what it saw the first time, not what later jobs added.
        del record.steps[points:]
        for series in (*record.measures.values(), *record.components.values()):
            del series[points:]
        return record


def trainer_for(task: Task, settings: Settings) -> Trainer:
    """A trainer keeps its compiled code, so jobs share one. It takes the bonus's weight as data."""
    return _trainer(task, settings.model_copy(update={"bonus_weight": 0.0}))


@functools.lru_cache(maxsize=8)
def _trainer(task: Task, settings: Settings) -> Trainer:
    return (HostTrainer if isinstance(task.engine, Host) else FusedTrainer)(task, settings)


def first_policy(trainer: Trainer, seed: int, origin: Path | None) -> Policy:
    """A new policy, or the one in the folder `origin`."""
    policy = trainer.new_policy(seed)
    return checkpoints.load_policy(origin, policy) if origin else policy


class Training:
    """A job while it trains. It starts from its checkpoint, or else from `state`."""

    def __init__(self, job: Job, function: RewardFunction, state: State, stack: ExitStack) -> None:
        self.job, self.record = job, Record(activation=job.settings.activation)
        self.failure: RewardError | None = None
        if resumes := (job.folder / checkpoints.CHECKPOINT).exists():
            state, self.record = checkpoints.load(job.folder, state)
        self.run = Run(state, function, np.int32(job.total_updates), np.float32(job.settings.bonus_weight))
        redone_from = self.record.steps[-1] + 1 if resumes else 0
        self.board = stack.enter_context(closing(Board(job.folder, redone_from)))

    @property
    def point(self) -> int:
        """The next point of its curve."""
        return len(self.record.steps)

    def add(self, updates: int, evaluation: Evaluation, log: Log | None, seconds: float) -> None:
        """Record one point of the curve."""
        record, steps, reward = self.record, updates * self.job.settings.batch, self.job.reward
        scalars = {}
        for name, value in self.measures(evaluation).items():
            scalars[f"evaluation/{name}"] = value
            record.measures.setdefault(name, []).append(value)
        if log is not None:
            since = (steps - record.steps[-1]) // self.job.settings.batch
            for name, total in log.components.items():
                if name == COMPONENT or (reward and (not isinstance(reward, Patch) or name in reward.weights)):
                    record.components.setdefault(name, [math.nan]).append(float(total) / since)
                    scalars[f"components/{name}"] = float(total) / since
            scalars |= {f"learner/{name}": float(total) / since for name, total in log.learner.items()}
            scalars["learner/steps_per_second"] = (steps - record.steps[-1]) / seconds
        record.steps.append(steps)
        record.seconds += seconds
        self.board.add(scalars, steps)

    def measures(self, evaluation: Evaluation) -> dict[str, float]:
        """The measures of `evaluation`, which must be numbers."""
        raise_for(evaluation.faults)
        self.record.cut_short |= bool(evaluation.cut_short)
        for name, value in evaluation.measures.items():
            if not np.isfinite(value):
                raise TaskError(f"the task's {name} is {value}: the environment or the expression gave NaN or infinity")
        return {name: float(value) for name, value in evaluation.measures.items()}

    def check(self, log: Log) -> bool:
        """Whether the job goes on. A failure of the reward is noted, and ends this job alone. Any other is raised."""
        try:
            raise_for(log.faults)
            if log.environment_broke:
                raise TaskError("the environment gave NaN or infinity as an observation or a reward during training")
            if log.reward_broke:
                raise RewardError("the reward became NaN or infinite during training")
            if not all(math.isfinite(value) for value in log.learner.values()):
                raise RewardError("training diverged: scale the reward down, or lower learning_rate")
        except RewardError as error:
            self.failure = error
        return self.failure is None

    def finish(self, evaluation: Evaluation, trainer: Trainer) -> None:
        """Record the final evaluation, and drop what only more training would need."""
        self.record.final, state = self.measures(evaluation), self.run.state
        self.run = self.run._replace(state=state._replace(learner=trainer.algorithm.finished(state.learner)))

    def save(self) -> None:
        """Write the checkpoint, and the log up to it."""
        self.board.flush()
        checkpoints.save(self.job.folder, jax.device_get(self.run.state), self.record)


def train(jobs: Sequence[Job], advanced: Callable[[int], None]) -> list[RewardError | None]:
    """Train jobs in turn, and give each one's failure, if any. `advanced` is told of the steps as they are done."""
    return [_train(job, advanced) for job in jobs]


def _train(job: Job, advanced: Callable[[int], None]) -> RewardError | None:
    settings, marks, function = job.settings, job.marks(), job.function()
    trainer = trainer_for(job.task, settings)

    def evaluate(episodes: int, point: int = 0) -> Evaluation:
        return trainer.evaluate([one.run.state.learner.policy], [job.seed], episodes, point)[0]

    with ExitStack() as stack:
        state = trainer.start(first_policy(trainer, job.seed, job.origin()), function, job.seed)
        one = Training(job, function, state, stack)
        if not one.point:
            one.add(0, evaluate(settings.eval_episodes), None, 0.0)
        resumed = True
        for point in range(one.point, len(marks)):
            began, done, mark = time.perf_counter(), marks[point - 1], marks[point]
            ((state, log),) = trainer.advance([one.run], mark - done, resumed)
            advanced((mark - done) * settings.batch)
            one.run = one.run._replace(state=state)
            if not one.check(log):
                break
            one.add(mark, evaluate(settings.eval_episodes, point), log, time.perf_counter() - began)
            if mark == job.total_updates:
                one.finish(evaluate(settings.final_episodes), trainer)
            if resumed := job.saves_at(point):
                one.save()
    return one.failure


def animate(job: Job) -> None:
    """Put an animation of a finished job's policy in its folder."""
    trainer = trainer_for(job.task, job.settings)
    first, *rest = trainer.film(checkpoints.load_policy(job.folder, trainer.new_policy(0)), FRAMES)
    gif = io.BytesIO()
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=100, loop=0)
    write_atomic(job.folder / ANIMATION, gif.getvalue())
