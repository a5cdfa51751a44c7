"""Running many jobs: a process for each core on a CPU, one program on a GPU, a cluster, or the user's trainer."""

import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, wait
from pathlib import Path
from typing import Annotated, Any, Self

import jax
import loky
from pydantic import Field, NonNegativeInt, PositiveInt
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from rewardsmith.core.errors import RewardError, TaskError
from rewardsmith.core.validation import Strict
from rewardsmith.tasks.task import Host
from rewardsmith.training import workers
from rewardsmith.training.batches import Batcher
from rewardsmith.training.checkpoints import Record
from rewardsmith.training.cluster import Cluster
from rewardsmith.training.external import Batch, ExternalJob
from rewardsmith.training.jobs import ANIMATION, Job, animate, train


class Resources(Strict):
    """Where jobs run."""

    workers: NonNegativeInt | None = None  # processes; one for each core by default, and 0 trains in this process
    batched: bool | None = None  # whether runs on a JAX task share one program; by default, where there is a GPU
    largest_batch: PositiveInt = 256
    batch_gigabytes: Annotated[float, Field(gt=0)] | None = None  # a batch's memory; by default, what a GPU has free
    ray: str | None = None  # the address of a Ray cluster, which then does the training
    trainer_timeout: Annotated[float, Field(gt=0)] | None = None  # seconds for one run of the user's trainer

    @property
    def processes(self) -> int:
        """How many runs this machine trains at once."""
        return loky.cpu_count() if self.workers is None else max(1, self.workers)


class Runner:
    """Use it as a context manager: its workers, with their compiled code, last until the end of the block."""

    def __init__(self, resources: Resources, console: Console) -> None:
        self.resources, self.console = resources, console
        self._pool: Any = None
        self._steps: Any = None
        self._size = 0
        self._cluster: Cluster | None = None
        self._batcher = Batcher(resources.largest_batch, resources.batch_gigabytes)

    def __enter__(self) -> Self:
        if self.resources.ray is not None:
            self._cluster = Cluster(self.resources.ray, self.resources.workers)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_workers()
        if self._cluster:
            self._cluster.close()

    def _stop_workers(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = self._steps = None

    def run(self, jobs: Sequence[Job], label: str) -> list[Record | RewardError]:
        """Each job's record, or how its reward failed. Work that is on disk is not done again."""
        waiting = [job for job in jobs if job.stored() is None]
        failures: dict[Path, RewardError | None] = {}
        if waiting:
            columns = TextColumn(label, markup=False), BarColumn(), TaskProgressColumn()
            with Progress(*columns, TimeElapsedColumn(), TimeRemainingColumn(), console=self.console) as progress:
                bar = progress.add_task(label, total=sum(job.remaining() for job in waiting))
                failures = self._train(waiting, lambda steps: progress.advance(bar, steps))
        return [failures.get(job.folder) or job.stored() or Record() for job in jobs]

    def finish(self, jobs: Sequence[Job], label: str) -> list[Record]:
        """As `run`, for jobs that must all succeed."""
        records = []
        for job, result in zip(jobs, self.run(jobs, label), strict=True):
            if isinstance(result, RewardError):
                raise RewardError(f"{job.folder.parent.name}, seed {job.seed}: {result}") from result
            records.append(result)
        return records

    def animate(self, jobs: Sequence[Job]) -> None:
        """Put an animation in each finished job's folder, where the environment can draw itself."""
        waiting = [job for job in jobs if not (job.folder / ANIMATION).exists()]
        if isinstance(jobs[0], ExternalJob):
            return
        if self._cluster:
            self._cluster.animate(waiting)
        elif self._in_process(jobs[0]):
            for job in waiting:
                with contextlib.suppress(Exception):
                    animate(job)
        else:
            # A renderer may fail in any way, even with a crash, and the results must not go with it.
            with contextlib.suppress(loky.BrokenProcessPool):
                wait([self._workers(len(waiting)).submit(animate, job) for job in waiting])

    def _batched(self, job: Job) -> bool:
        if isinstance(job.task.engine, Host):
            return False
        return jax.default_backend() != "cpu" if self.resources.batched is None else self.resources.batched

    def _in_process(self, job: Job) -> bool:
        return self.resources.workers == 0 or self._batched(job)

    def _workers(self, jobs: int) -> Any:
        """A pool with a worker for each job, as far as the cores go."""
        wanted = min(jobs, self.resources.processes)
        if self._pool is None or wanted > self._size:
            self._stop_workers()
            self._size, (self._pool, self._steps) = wanted, workers.start(wanted)
        return self._pool

    def _train(self, jobs: list[Job], advanced: Callable[[int], None]) -> dict[Path, RewardError | None]:
        if theirs := [job for job in jobs if isinstance(job, ExternalJob)]:
            return Batch(self.resources.processes, self.resources.trainer_timeout).train(theirs, advanced)
        if self._cluster:
            return self._cluster.train(jobs, advanced)
        if self._batched(jobs[0]):
            return self._batcher.train(jobs, advanced)
        failures = train(jobs, advanced) if self._in_process(jobs[0]) else self._in_workers(jobs, advanced)
        return {job.folder: failure for job, failure in zip(jobs, failures, strict=True)}

    def _in_workers(self, jobs: list[Job], advanced: Callable[[int], None]) -> list[RewardError | None]:
        try:
            futures = [self._workers(len(jobs)).submit(train, [job], workers.advanced) for job in jobs]
            running = set(futures)
            while running:
                finished, running = wait(running, timeout=0.1, return_when=FIRST_EXCEPTION)
                while not self._steps.empty():
                    advanced(self._steps.get())
                for future in finished:
                    future.result()
        except loky.BrokenProcessPool as error:
            raise TaskError(
                "a training process died: the environment crashed it, or memory ran out. Run the command again to "
                f"resume, with --set workers=1 for less memory or --set workers=0 to debug. ({error!s:.300})"
            ) from error
        return [future.result()[0] for future in futures]
