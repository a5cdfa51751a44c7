"""Training jobs side by side on one device, in batches that fit its memory."""

import functools
import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, cast

import jax
import numpy as np

from rewardsmith.core.errors import RewardError, RewardsmithError
from rewardsmith.core.transition import Tree
from rewardsmith.training.fused import FusedTrainer
from rewardsmith.training.jobs import Job, Training, first_policy, trainer_for
from rewardsmith.training.population import Kind, Layout, Members, Paid, Population, kind_of, rows
from rewardsmith.training.trainer import State

GIGABYTE = 1e9
USABLE = 0.9
"""The share of a device's free memory to plan for. Its allocator loses some to fragments."""
MOST_PADDING = 8
"""A program is used again for down to an eighth of its width, which covers the stages of a race."""
KEPT_PROGRAMS = 4


class Point(NamedTuple):
    """What a batch showed at one point of its curves. The trees are stacked, and on the host."""

    evaluation: Tree
    log: Tree  # None at step 0
    final: Tree  # None before the end


class Batcher:
    """It keeps its latest programs, for the next stage of a race."""

    def __init__(self, largest: int, gigabytes: float | None) -> None:
        self.largest, self.gigabytes = largest, gigabytes
        self.programs: deque[Population] = deque(maxlen=KEPT_PROGRAMS)
        self._widest: dict[FusedTrainer, int] = {}

    def train(self, jobs: Sequence[Job], advanced: Callable[[int], None]) -> dict[Path, RewardError | None]:
        """Each job's failure, if any. `advanced` is told of the steps as they are done."""
        alike = defaultdict(list)
        for job in jobs:
            alike[trainer_for(job.task, job.settings), job.total_updates, job.share].append(job)
        failures: dict[Path, RewardError | None] = {}
        for (trainer, *_), group in alike.items():
            size = _even(len(group), self.largest)
            for start in range(0, len(group), size):
                failures |= self._train(cast(FusedTrainer, trainer), group[start : start + size], advanced)
        return failures

    def _train(
        self, trainer: FusedTrainer, jobs: list[Job], advanced: Callable[[int], None]
    ) -> dict[Path, RewardError | None]:
        @functools.cache
        def start(seed: int, init: Path | None) -> State:
            return trainer.start(first_policy(trainer, seed, init), Paid(), seed)

        layout, end = Layout.of(start(jobs[0].seed, None)), len(jobs[0].marks())
        failures: dict[Path, RewardError | None] = {}
        kinds: dict[Training, Kind] = {}
        with ExitStack() as stack:
            for job in jobs:
                function = job.function()
                try:
                    kind = kind_of(trainer, layout, Layout.of(function))
                except RewardError as error:
                    failures[job.folder] = error
                    continue
                # A reward starts its memory afresh at an episode's first step, so zeros will do.
                state = start(job.seed, job.origin())._replace(rewards=kind.memory.zeros())
                kinds[Training(job, function, state, stack)] = kind
            population = None
            while waiting := {one: kind for one, kind in kinds.items() if one.failure is None and one.point < end}:
                # Runs that are behind go first, and the others join them where they stand.
                first, stop, *_ = sorted({one.point for one in waiting} | {end})
                try:
                    population = population or self._fitting(trainer, layout, waiting)
                    behind = [one for one in waiting if one.point == first][: population.width]
                    _advance(population, {one: kinds[one] for one in behind}, stop, advanced)
                except jax.errors.JaxRuntimeError as error:
                    if "RESOURCE_EXHAUSTED" not in str(error):
                        raise
                    width = population.width if population else self._width(trainer, len(waiting))
                    self._narrow(trainer, width, width // 2, "the device ran out of memory for one run")
                    population = None
        return failures | {one.job.folder: one.failure for one in kinds}

    def _width(self, trainer: FusedTrainer, runs: int) -> int:
        return _even(runs, self._widest.get(trainer, self.largest))

    def _narrow(self, trainer: FusedTrainer, width: int, narrower: int, problem: str) -> None:
        if width == 1:
            raise RewardsmithError(
                f"{problem}. Lower envs, rollout_steps or final_episodes, or train on the CPU with --set batched=false"
            )
        self._widest[trainer] = max(1, narrower)

    def _fitting(self, trainer: FusedTrainer, state: Layout, runs: dict[Training, Kind]) -> Population:
        """A program for as many of `runs` as fit. Memory grows about in step with the width."""
        kinds, settings, job = Counter(runs.values()), trainer.settings, next(iter(runs)).job
        episodes = [settings.eval_episodes] + [settings.final_episodes] * (job.marks()[-1] == job.total_updates)
        while True:
            width = self._width(trainer, len(runs))
            widest = min(MOST_PADDING * width, self._widest.get(trainer, self.largest))
            known = [
                one
                for one in self.programs
                if one.trainer is trainer and width <= one.width <= widest and kinds.keys() <= set(one.kinds)
            ]
            if not known:
                known.append(Population(trainer, state, kinds, width))
                self.programs.extend(known)
            population = min(known, key=lambda one: one.width)
            needed, free = max(map(population.bytes_needed, episodes)), self._free_bytes()
            if needed <= free:
                return population
            problem = f"one run needs {needed / GIGABYTE:.3g} GB of memory, and may have {free / GIGABYTE:.3g} GB"
            self._narrow(trainer, population.width, int(population.width * free / needed), problem)

    def _free_bytes(self) -> float:
        statistics = jax.local_devices()[0].memory_stats() or {}  # a CPU has none
        free = USABLE * (statistics.get("bytes_limit", math.inf) - statistics.get("bytes_in_use", 0))
        return min(free, GIGABYTE * (self.gigabytes or math.inf))


def _even(count: int, largest: int) -> int:
    """The size of the fewest equal batches that hold `count`."""
    return math.ceil(count / math.ceil(count / largest))


def _advance(population: Population, runs: dict[Training, Kind], stop: int, advanced: Callable[[int], None]) -> None:
    """Take runs that stand at one point up to `stop`. Their states leave the device only to be kept."""
    leader = next(iter(runs))
    job, marks = leader.job, leader.job.marks()
    states, members = population.stack([one.run for one in runs], [*runs.values()], [one.job.seed for one in runs])

    def keep() -> None:
        try:
            fetched = rows(states)
        except jax.errors.JaxRuntimeError as error:
            # The curves are now ahead of the states on the host, so a smaller batch could not go on from those.
            raise RewardsmithError(f"the device failed ({error!s:.300}). Run the command again to resume") from error
        for (one, kind), row in zip(runs.items(), fetched, strict=False):
            one.run = one.run._replace(state=population.own_state(row, kind))

    # One thread drives the device, so that it works on the next point while this one is written down.
    with ThreadPoolExecutor(1) as device, ThreadPoolExecutor() as disk:
        coming = device.submit(_reach, population, states, members, job, leader.point)
        for point in range(leader.point, stop):
            try:
                states, shown, seconds = coming.result()
            except jax.errors.JaxRuntimeError:
                keep()
                raise
            if point + 1 < stop:
                coming = device.submit(_reach, population, states, members, job, point + 1)
            live = [(one, row) for one, row in zip(runs, rows(shown), strict=False) if one.failure is None]
            for one, row in live:
                log = row.log and population.own_log(row.log, runs[one])
                if log is None or one.check(log):
                    one.add(marks[point], row.evaluation, log, seconds / len(live) if log else 0.0)
            if point:
                advanced((marks[point] - marks[point - 1]) * job.settings.batch * len(live))
            if not (live := [(one, row) for one, row in live if one.failure is None]):
                return
            saves = point > 0 and job.saves_at(point)
            if saves or point + 1 == stop:
                keep()
            if shown.final:
                for one, row in live:
                    one.finish(row.final, population.trainer)
            if saves:
                list(disk.map(Training.save, [one for one, _ in live]))


def _reach(population: Population, states: State, members: Members, job: Job, point: int) -> tuple[State, Point, float]:
    """The states at `point`, from those at the one before, what they show, and the seconds that it took."""
    began, marks, log, final = time.perf_counter(), job.marks(), None, None
    if point:
        states, log = population.advance(states, members, np.int32(marks[point] - marks[point - 1]))
    evaluation = population.evaluate(states, members, job.settings.eval_episodes)
    if marks[point] == job.total_updates:
        final = population.evaluate(states, members, job.settings.final_episodes)
    shown = jax.device_get(Point(evaluation, log, final))
    return states, shown, time.perf_counter() - began
