"""Jobs that the user's own trainer does. Each is one run of its command."""

import json
import math
import re
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from rewardsmith.core.errors import RewardError, RewardsmithError
from rewardsmith.core.files import FORMAT, read_bytes, read_json, write_atomic
from rewardsmith.rewards.models import Model
from rewardsmith.rewards.patch import Patch
from rewardsmith.rewards.programs import Program
from rewardsmith.training.command import Command, TrainerError
from rewardsmith.training.jobs import Job
from rewardsmith.training.scores import SCORES, Scores, on_common_steps, read_scores

FINISHED, FAILED, LOG, OUT = "finished.json", "failed.txt", "trainer.log", "out"
START_SECONDS, SECONDS_PER_STEP = 3600, 0.1
TAIL_BYTES, TAIL_LINES = 3000, 20
UNCHANGED = {
    "reward": "def reward(task_reward):\n    return task_reward\n",
    "potential": "def potential(obs):\n    return 0.0\n",
}


@dataclass(frozen=True)
class ExternalJob(Job):
    """Their trainer can't be paused, so a `share` below 1 is a shorter run, in a folder of its own."""

    command: Command = field(kw_only=True)

    @property
    def length(self) -> int:
        """The steps that the trainer is asked for."""
        return math.ceil(self.share * self.steps)

    @property
    def own_folder(self) -> Path:
        """Holds its reward, its log, its record and the trainer's `{out}`."""
        return self.folder if self.share == 1 else self.folder.with_name(f"{self.folder.name}-steps-{self.length}")

    def remaining(self) -> int:
        return self.length

    def stored(self) -> Scores | None:
        if not (path := self.own_folder / FINISHED).exists():
            return None
        remedy = "delete it to train that run again"
        try:
            return Scores(**read_json(path, remedy)["record"])
        except (KeyError, TypeError) as error:
            raise RewardsmithError(f"{path} is damaged ({error}); {remedy}") from error

    def control(self) -> "ExternalJob":
        """The same run, with a reward file that pays what the task pays. If that fails too, the trainer is broken."""
        kind = "patch" if self.reward is None or isinstance(self.reward, Patch) else self.reward.kind
        reward = Program(UNCHANGED[kind]) if kind in UNCHANGED else Patch()
        return replace(self, reward=reward, folder=self.folder.parents[1] / f"control-{kind}" / self.folder.name)

    def write_reward(self) -> str:
        """What fills `{reward}`. The file records the task, so that `wrap` finds its signals."""
        if self.reward is None:
            return "none"
        if isinstance(self.reward, Model):
            self.reward.write(path := self.own_folder / "reward")
            return str(path)
        spec = self.task.spec
        if brought := self.reward.task:
            spec = spec.model_copy(
                update={"signals": brought.signals | spec.signals, "events": brought.events | spec.events}
            )
        write_atomic(path := self.own_folder / f"reward{self.reward.suffix}", replace(self.reward, task=spec).text())
        return str(path)


class Batch:
    """Jobs that run side by side. `timeout` is in seconds, and by default grows with a job's steps."""

    def __init__(self, workers: int, timeout: float | None) -> None:
        self.workers, self.timeout = workers, timeout
        self._stop, self._lock = threading.Event(), threading.Lock()
        self._controls: dict[Path, str | None] = {}

    def train(self, jobs: Sequence[ExternalJob], advanced: Callable[[int], None]) -> dict[Path, RewardError | None]:
        """How each job's reward failed, if it did. A failure of the trainer's own stops all the jobs."""
        distinct = {job.own_folder: job for job in jobs}.values()
        with ThreadPoolExecutor(self.workers) as pool:
            try:
                futures = {pool.submit(self._train, job): job for job in distinct}
                for future in as_completed(futures):
                    future.result()
                    advanced(futures[future].length)
            finally:
                self._stop.set()
        return {job.folder: future.result() for future, job in futures.items()}

    def _train(self, job: ExternalJob) -> RewardError | None:
        if (verdict := job.own_folder / FAILED).exists():
            return RewardError(read_bytes(verdict).decode(errors="replace"))
        if (failure := self._attempt(job)) is None:
            return None
        if job.reward is None:
            raise TrainerError(f"your trainer failed on the unshaped task, with seed {job.seed}: {failure}")
        control = job.control()
        with self._lock:
            if control.own_folder not in self._controls:
                self._controls[control.own_folder] = self._attempt(control)
        if broken := self._controls[control.own_folder]:
            raise TrainerError(f"your trainer fails even with a reward that only passes on the task's own: {broken}")
        # One failure may be bad luck, such as a lack of memory.
        if (failure := self._attempt(job)) is None:
            return None
        message = f"your trainer failed twice with this reward, and works with the task's own: {failure}"
        if not self._stop.is_set():
            write_atomic(verdict, f"{message}\nTo try it again, delete {verdict}")
        return RewardError(message)

    def _attempt(self, job: ExternalJob) -> str | None:
        """Run the job from its start, and store its record. Gives what went wrong instead, with the output's end."""
        if self._stop.is_set():
            return None
        folder, began = job.own_folder, time.perf_counter()
        seconds = self.timeout or START_SECONDS + SECONDS_PER_STEP * job.length
        try:
            if folder.exists():
                shutil.rmtree(folder)
            (folder / OUT).mkdir(parents=True)
            values = {"reward": job.write_reward(), "seed": job.seed, "steps": job.length, "out": folder / OUT}
            code = job.command.run(values, folder / LOG, seconds, self._stop)
        except OSError as error:
            raise TrainerError(f"cannot start your trainer: {error}") from error
        job.command.refuse_edits()
        try:
            _refuse_exit(code, seconds)
            record = on_common_steps(*read_scores(folder / OUT / SCORES), job.length, job.settings.curve_points)
        except RewardsmithError as error:
            return f"{error}\n{_tail(folder / LOG)}"
        record.seconds = time.perf_counter() - began
        write_atomic(folder / FINISHED, json.dumps({"format": FORMAT, "record": asdict(record)}))
        return None


def _refuse_exit(code: int | None, seconds: float) -> None:
    if code is None:
        raise TrainerError(f"it was stopped after {seconds:,g} seconds; --set trainer_timeout=SECONDS allows more")
    if code < 0:
        raise TrainerError(f"signal {-code} killed it; if memory ran out, try --set workers=1")
    if code:
        raise TrainerError(f"it exited with code {code}")


def _tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - TAIL_BYTES))
        text = file.read().decode(errors="replace")
    # Colours and other terminal codes.
    lines = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f]", "", text).strip().splitlines()[-TAIL_LINES:]
    return "\n  ".join([f"The end of {log}:", *lines]) if lines else "It printed nothing."
