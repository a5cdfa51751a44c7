"""Running a contender's processes, or a whole command, against the clock."""

import contextlib
import dataclasses
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from peers import installing
from peers.plans import Plan
from rewardsmith.training import workers

BENCHMARKS = Path(__file__).resolve().parents[1]
MODULES = {
    "rewardsmith": "ours",
    "simulator": "bare_simulator",
    "minigrid": "bare_minigrid",
    "rejax": "rejax_ppo",
    "jaxmarl": "jaxmarl_ippo",
    "sb3": "sb3_ppo",
    "sbx": "sbx_ppo",
}
THREADS = ("PJRT_NPROC", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class Layout(NamedTuple):
    """How seeds are spread over the cores. The default is what `rewardsmith train` does."""

    processes: bool = True  # one for each core, with one thread; or else one in all, with every thread
    vmap: bool = False
    flags: bool = True  # our workers' XLA flags

    def __str__(self) -> str:
        where = "a process for each core" if self.processes else "one process"
        return where + ", vmap" * self.vmap + ", no XLA flags" * (not self.flags)


@contextlib.contextmanager
def peak_memory() -> Iterator[list[int]]:
    """A list of samples of the bytes that are resident in all the descendants of this process."""
    samples, over = [0], threading.Event()

    def watch() -> None:
        while not over.wait(0.2):
            with contextlib.suppress(psutil.Error):
                samples.append(sum(one.memory_info().rss for one in psutil.Process().children(recursive=True)))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield samples
    finally:
        over.set()
        thread.join()


def environment(contender: str, layout: Layout) -> dict[str, str]:
    """A worker's variables. Nobody has a compilation cache."""
    dropped = (() if layout.processes else THREADS) + (() if layout.flags else ("XLA_FLAGS",))
    variables = {name: value for name, value in (os.environ | workers.ENVIRONMENT).items() if name not in dropped}
    paths = filter(None, [str(BENCHMARKS), str(installing.folder(contender)), os.environ.get("PYTHONPATH")])
    return variables | {"PYTHONPATH": os.pathsep.join(paths), "JAX_ENABLE_COMPILATION_CACHE": "false"}


def race(contender: str, plan: Plan, layout: Layout, cores: int, patience: float | None = None) -> dict | None:
    """Train the seeds of `plan`, or give up after `patience` seconds. A phase lasts until its slowest process ends."""
    count = min(cores, len(plan.seeds)) if layout.processes else 1
    shares = [dataclasses.replace(plan, seeds=plan.seeds[at::count], vmap=layout.vmap) for at in range(count)]
    with contextlib.ExitStack() as stack:
        began, children = time.time(), []
        for share in shares:
            command = [sys.executable, "-m", "peers.worker", MODULES[contender], json.dumps(dataclasses.asdict(share))]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            children.append(stack.enter_context(subprocess.Popen(command, env=environment(contender, layout), **pipes)))
            stack.callback(children[-1].kill)
        alarm = threading.Timer(patience, lambda: [child.kill() for child in children])
        alarm.start()
        stack.callback(alarm.cancel)

        def hear(release: bool = False) -> list[dict]:
            for child in children if release else ():
                print(file=child.stdin, flush=True)
            lines = [child.stdout.readline() for child in children]
            if not all(lines) and patience and time.time() > began + patience:
                raise TimeoutError
            if not all(lines):
                sys.exit(f"{contender} failed; its error is above")
            return [json.loads(line) for line in lines]

        with peak_memory() as memory:
            try:
                phases = [hear(), hear(), hear(release=True)]
            except TimeoutError:
                return None
        scored = hear(release=True)
    started, compiled, trained = (max(message["clock"] for message in phase) for phase in phases)
    cpu = [sum(message["cpu"] for message in phase) for phase in phases]
    return {
        "layout": str(layout),
        "steps": sum(message["steps"] for message in phases[2]),
        "start": started - began,
        "compile": compiled - started,
        "train": trained - compiled,
        "compile_cpu": cpu[1] - cpu[0],
        "train_cpu": cpu[2] - cpu[1],
        "memory": max(memory),
        "runs": [run for message in scored for run in message["runs"]],
    }


def train_command(arguments: list[str], out: Path, cache: Path) -> dict:
    """A whole `rewardsmith train`, from start-up to report, with its compilation cache in `cache`."""
    command = [sys.executable, "-m", "rewardsmith", "train", *arguments, "--out", str(out)]
    with peak_memory() as memory:
        began = time.perf_counter()
        done = subprocess.run(
            command, env=os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache)}, capture_output=True, text=True
        )
        seconds = time.perf_counter() - began
    if done.returncode:
        sys.exit(done.stderr)
    summary = json.loads((out / "summary.json").read_text())
    steps, scores = summary["cost"]["environment_steps"], summary["arms"][-1]["final"]
    return {"steps": steps, "seconds": seconds, "memory": max(memory), "scores": scores}
