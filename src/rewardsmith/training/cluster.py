"""Jobs on a Ray cluster. Nodes share no files, so a job travels with its checkpoint, and returns at the next one."""

import contextlib
import logging
import os
import re
import site
import socket
import sys
import sysconfig
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rewardsmith.core.errors import RewardError, RewardsmithError, TaskError, require
from rewardsmith.core.files import read_bytes, write_atomic
from rewardsmith.training import nodes, workers
from rewardsmith.training.checkpoints import CHECKPOINT
from rewardsmith.training.jobs import ANIMATION, Job, animate, train

ANSWER_SECONDS = 5
RETRIES = 3
MOST_IN_FLIGHT = 1024
# Ray reads these as it is imported. Without them, it knocks for minutes at a port that is not its own.
PATIENCE = {"RAY_gcs_server_port_wait_time_s": "2", "RAY_py_gcs_connect_timeout_s": str(ANSWER_SECONDS)}


class Cluster:
    """A connection to the cluster at `address`. At most `limit` jobs run at once."""

    def __init__(self, address: str, limit: int | None) -> None:
        _knock(address)
        os.environ.update(PATIENCE | os.environ)
        self.ray, self.limit = require("ray", "ray"), limit or MOST_IN_FLIGHT
        if self.ray.is_initialized():
            raise RewardsmithError("this process is connected to Ray already; call ray.shutdown() first")
        runtime = {"env_vars": workers.ENVIRONMENT, "py_modules": own_modules()}
        try:
            self.ray.init(address, runtime_env=runtime, logging_level=logging.ERROR, log_to_driver=False)
        except Exception as error:  # Ray has no common class for a wrong port, version, token or package
            self.close()
            raise RewardsmithError(
                f"cannot join the Ray cluster at {address}: {error!s:.500}\n"
                "Give the address that `ray start --head` printed, and run this on one of the cluster's machines"
            ) from error
        self._visit = self.ray.remote(num_cpus=1, max_retries=RETRIES)(nodes.visit)

    def close(self) -> None:
        """Leave the cluster, which ends the jobs that still run."""
        self.ray.shutdown()

    def train(self, jobs: Sequence[Job], advanced: Callable[[int], None]) -> dict[Path, RewardError | None]:
        """How each job's reward failed, if it did."""
        waiting, failures = deque({job.folder: job for job in jobs}.values()), {}
        running: dict[Any, Job] = {}
        while waiting or running:
            while waiting and len(running) < self.limit:
                job = waiting.popleft()
                running[self._send(_train, replace(job, share=job.next_checkpoint()))] = job
            (done,), _ = self.ray.wait([*running])
            job = running.pop(done)
            before = job.remaining()
            failures[job.folder], files = self._receive(done)
            # The checkpoint goes last, since it says that the rest is there.
            for name in sorted(files, key=CHECKPOINT.__eq__):
                write_atomic(job.folder / name, files[name])
            advanced(before - job.remaining())
            if failures[job.folder] is None and job.remaining():
                waiting.appendleft(job)
        return failures

    def animate(self, jobs: Sequence[Job]) -> None:
        """As `Runner.animate`."""
        for job, sent in [(job, self._send(animate, job)) for job in jobs]:
            with contextlib.suppress(TaskError):
                write_atomic(job.folder / ANIMATION, self._receive(sent)[1][ANIMATION])

    def _send(self, function: Callable[[Job], Any], job: Job) -> Any:
        files = {
            f"{name}/{CHECKPOINT}": read_bytes(folder / CHECKPOINT)
            for name, folder in ((nodes.RUN, job.folder), (nodes.INIT, job.init))
            if folder and (folder / CHECKPOINT).exists()
        }
        return self._visit.remote(self.ray.cloudpickle.dumps((function, job)), files)

    def _receive(self, sent: Any) -> tuple[Any, dict[str, bytes]]:
        try:
            result = self.ray.get(sent)
        except self.ray.exceptions.RayError as error:
            raise TaskError(
                f"a job failed on the cluster, where one whose process dies is tried {RETRIES + 1} times. "
                f"Run the command again to resume. ({str(error).strip()[-500:]})"
            ) from error
        if isinstance(result, RewardsmithError):
            raise result
        return result


def own_modules() -> list[str]:
    """The files and packages that have been imported from outside Python's libraries: the user's own code."""
    libraries = [
        *map(sysconfig.get_path, ("stdlib", "platstdlib")),
        *site.getsitepackages(),
        site.getusersitepackages(),
    ]
    found = set()
    for name, module in [*sys.modules.items()]:
        if "." in name or name in ("__main__", "rewardsmith") or not (spec := getattr(module, "__spec__", None)):
            continue
        for place in spec.submodule_search_locations or [spec.origin or ""]:
            path = Path(place).absolute()
            if name == path.name.removesuffix(".py") and os.path.isabs(place) and path.exists():
                found |= set() if any(map(path.is_relative_to, libraries)) else {str(path)}
    return sorted(found)


def _train(job: Job) -> RewardError | None:
    return train([job], lambda steps: None)[0]


def _knock(address: str) -> None:
    """Ray itself would wait for minutes, and takes some words as an order to start a cluster."""
    if not (parts := re.fullmatch(r"\[?([\w.:-]+)\]?:(\d{1,5})", address)) or int(parts[2]) > 65535:
        raise RewardsmithError(f"--ray takes HOST:PORT, as `ray start --head` prints it, not {address!r:.100}")
    try:
        socket.create_connection((parts[1], int(parts[2])), ANSWER_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise RewardsmithError(f"no Ray cluster answers at {address} ({error})") from error
