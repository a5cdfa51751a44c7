"""Kill real commands at random moments, resume them, and compare with runs that were left alone.

    python benchmarks/kills.py [--kills 50] [--seed 0] [--only design train ...]

Each command first runs unbroken, which shows how many events it has: new work on disk, or a request to the
model. A kill follows a random one of these events by a random delay, so none falls in start-up. About half the kills
take the whole process group, and the rest only the parent. The seed fixes these choices, but not the machine's timing.
The exit code is 1 if anything was lost, done again or different.
"""

import argparse
import hashlib
import itertools
import json
import multiprocessing
import os
import random
import re
import shlex
import shutil
import signal
import sqlite3
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import h5py
import psutil
import safetensors

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.insert(0, str(TESTS))
from chat_server import ChatServer

TASK, MODEL = "toy_envs:Corridor", "--llm openai:loopback"
SHORT = "--set length=6"  # so that some random episodes arrive, and labels are not all ties
SMALL = f"{SHORT} --set envs=8 --set rollout_steps=32 --set curve_points=4 --set checkpoint_steps=500"
SEARCH = f"--goal Go. {MODEL} --seeds 2 --steps 2000 {SMALL} --set temperatures=0.5,0.7,0.9 --out out"
# Later commands read what `collect` and `label` made when they ran unbroken.
COMMANDS = {
    "collect": f"collect {TASK} {SHORT} --episodes 40 --steps 4000 --set snapshots=5 --set workers=0 --out out",
    "label": f"label out --task {TASK} --teacher simulated --pairs 300",
    "design --preferences": f"design {TASK} {SEARCH} --preferences ../../label/whole/out --set candidates=3 "
    "--set check_labels=12 --set workers=0",
    "reproduce": f"reproduce ../../experiment.toml {MODEL} --seeds 2 --steps 2000 {SMALL} --set workers=0 --out out",
    "extract": f"extract pref ../../collect/whole/out --task {TASK} {MODEL} --out out {SMALL} --set steps=2000 "
    "--set workers=0 --set pairs=100 --set fit_steps=30 --set scales=1,2 --set offsets=0 --set race_seeds=2",
    "train": "train spread --reward none --reward spread/designed --seeds 3 --steps 20000 --set curve_points=4 "
    "--set checkpoint_steps=5000 --set workers=1 --out out",
    "design": f"design {TASK} {SEARCH} --set candidates=3 --set workers=0",
}
NEEDS = {"label": ["collect"], "extract": ["collect"], "design --preferences": ["collect", "label"]}
EXPERIMENT = f"""
title = "Kills"
tasks = ["{TASK}"]
goals = {{ "{TASK}" = "Go." }}
arms = [
    {{ name = "sparse" }},
    {{ name = "designed", design = {{ settings = {{ rounds = 1, candidates = 2, temperatures = [0.5, 0.9] }} }} }},
    {{ name = "adapted", init = "sparse" }},
]
"""
COLUMNS = ["kills", "of groups", "replies", "labels", "runs", "data sets", "calls in flight", "faults"]
# Locks, partial writes, logs, and the files that hold times or count the calls that a kill cut off.
BOOKKEEPING = re.compile(r"(^|/)(\.(?!unfinished)|events\.out|run\.json|spending\.json|report\.html)|-journal$")
TIMES = {"seconds", "training_seconds"}
POLL_SECONDS, MODEL_SECONDS, LONGEST_SECONDS = 0.05, 0.3, 900
OUTPUT, ERRORS, CHECKPOINT = ".output", ".errors", "checkpoint.safetensors"
# Imports would take most of the time, so each command is forked from a process that has done them and nothing else.
FORKS = multiprocessing.get_context("forkserver")
IMPORTS = [
    "rewardsmith.cli",
    "rewardsmith.api.reproducing",
    "rewardsmith.api.designing",
    "openai.resources.chat",
    "minari",
]


def fingerprint(content) -> str:
    return hashlib.sha256(content if isinstance(content, bytes) else json.dumps(content).encode()).hexdigest()


def answer(body: dict) -> str:
    """The model. Its reply follows from the request alone, and takes a moment, so that kills meet calls in flight."""
    prompt, rng = body["messages"][0]["content"], random.Random(fingerprint(body))
    time.sleep(rng.uniform(0, MODEL_SECONDS))
    if pairs := re.findall(r"## Pair (\d+)\nA:(.*?)\nB:(.*?)\n\n", prompt, re.DOTALL):
        return "\n".join(f"{number}: {'tie' if a == b else 'AB'[a < b]}" for number, a, b in pairs)
    if prompt.startswith("List the keywords"):
        return "corridor, far end"
    return f"```python\ndef reward(action):\n    return {rng.uniform(-1, 2):.3f} * (action - 1)\n```"


def stamps(folder: Path) -> dict[str, tuple[int, int]]:
    """For each stored file, what changes when it is written again."""
    found = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            path = os.path.join(parent, name)
            if not BOOKKEEPING.search(own := path[len(str(folder)) + 1 :]):
                with suppress(FileNotFoundError):
                    status = os.stat(path)
                    found[own] = status.st_ino, status.st_mtime_ns
    return found


def content(path: Path):
    """What a stored file says, without its times."""
    if path.suffix == ".sqlite":
        # A copy, so that undoing a write that a kill cut off is left to the command.
        with tempfile.TemporaryDirectory() as scratch:
            for file in path.parent.glob(f"{path.name}*"):
                shutil.copy(file, scratch)
            with closing(sqlite3.connect(Path(scratch, path.name))) as database:
                made = database.execute("PRAGMA user_version").fetchone()[0]
                return database.execute("SELECT * FROM pairs").fetchall() if made else []
    if path.suffix == ".hdf5":
        with h5py.File(path) as file:
            names = []
            file.visit(names.append)
            return {name: fingerprint(file[name][()].tobytes()) for name in names if hasattr(file[name], "shape")}
    if path.name == CHECKPOINT:
        with safetensors.safe_open(path, "numpy") as file:
            arrays = {name: fingerprint(file.get_tensor(name).tobytes()) for name in list(file.keys())}
            return timeless(file.metadata()["record"]) | {"arrays": arrays}
    return timeless(path.read_text()) if path.suffix == ".json" else fingerprint(path.read_bytes())


def timeless(text: str):
    return json.loads(text, object_hook=lambda one: {key: one[key] for key in one.keys() - TIMES}, parse_constant=str)


def version(path: Path, stamp: tuple[int, int]) -> tuple:
    """What tells new work from a file that a resumed command only writes again."""
    if path.suffix == ".sqlite":
        # A copy made in the middle of a write may be unreadable.
        with suppress(OSError, sqlite3.Error):
            return path, fingerprint(content(path))
    return (path, stamp) if path.name == CHECKPOINT else (path,)


def finished_work(folder: Path) -> dict[tuple, object]:
    """Each reply, label, finished run and data set, by kind and name, with what must never change about it."""
    work = {}
    for name, stamp in stamps(folder).items():
        path = folder / name
        if path.name.startswith("reply-"):
            work["replies", name] = stamp
        elif path.suffix == ".sqlite":
            work |= {("labels", name, row[0]): row for row in content(path) if row[3]}
        elif path.suffix == ".hdf5" or path.name.startswith("snapshot-"):
            work["data sets", name] = stamp
        elif path.name == CHECKPOINT and content(path)["final"]:
            work["runs", name] = stamp
    return work


def command(name: str, folder: Path) -> None:
    """In a process of its own: what `rewardsmith` does."""
    from rewardsmith import cli

    os.setsid()
    os.chdir(folder)
    for stream, file in ((sys.stdout, OUTPUT), (sys.stderr, ERRORS)):
        with open(file, "w") as opened:
            os.dup2(opened.fileno(), stream.fileno())
    sys.argv = ["rewardsmith", *shlex.split(COMMANDS[name])]
    cli.main()


def group_ends(group: int) -> bool:
    """Wait for the processes that a command has left, and give whether they ended."""
    deadline = time.monotonic() + LONGEST_SECONDS / 10
    for process in psutil.process_iter():
        with suppress(psutil.Error, ProcessLookupError):
            while os.getpgid(process.pid) == group and process.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    return False
                time.sleep(POLL_SECONDS)
    return True


class Run:
    """One command in one folder, through all its kills."""

    def __init__(self, name: str, folder: Path, server: ChatServer) -> None:
        self.name, self.folder, self.server = name, folder, server
        folder.mkdir(parents=True)
        if name == "label":
            shutil.copytree(folder.parents[1] / "collect/whole/out", folder / "out")
        self.events: list[float] = []  # their times
        self.seen: set[tuple] = set()
        self.asked: Counter[str] = Counter()
        self.faults: list[str] = []

    def attempt(self, after_event: float = float("inf"), delay: float = 0, group: bool = False) -> bool:
        """Run the command, and give whether it was killed. At least one event of this attempt comes first."""
        requests, known, calls = self.server.requests, stamps(self.folder), 0
        requests.clear()
        process = FORKS.Process(target=command, args=(self.name, self.folder))
        process.start()
        try:
            after_event, deadline = max(after_event, len(self.events) + 1), time.monotonic() + LONGEST_SECONDS
            while process.is_alive() and len(self.events) < after_event and time.monotonic() < deadline:
                process.join(POLL_SECONDS)
                now, count = stamps(self.folder), len(requests)
                news = {version(self.folder / name, stamp) for name, stamp in now.items() - known.items()} - self.seen
                self.seen |= news
                self.events += [time.monotonic()] * bool(news or count > calls)
                known, calls = now, count
            if time.monotonic() >= deadline:
                self.faults.append("it hung")
            process.join(delay)
            with suppress(ProcessLookupError):
                (os.killpg if group else os.kill)(process.pid, signal.SIGKILL)
            process.join()
            if not group_ends(process.pid):
                self.faults.append("its workers outlived it")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            # A group's kill also takes the process that would free these.
            for semaphore in Path("/dev/shm").glob(f"sem.loky-{process.pid}-*"):
                semaphore.unlink(missing_ok=True)
        errors = (self.folder / ERRORS).read_text()
        if process.exitcode not in (0, -signal.SIGKILL) or re.search("Warning|Traceback", errors):
            self.faults.append(f"exit code {process.exitcode}: {errors[-1500:]}")
        self.latest = Counter(fingerprint(body["messages"]) for body in requests)
        self.asked += self.latest
        return process.exitcode == -signal.SIGKILL

    def stored_requests(self) -> Counter[str]:
        return Counter(
            fingerprint(json.loads(path.read_text())["request"]["messages"])
            for path in self.folder.rglob("reply-*.json")
        )

    def result(self) -> dict[str, object]:
        return {name: content(self.folder / name) for name in [*stamps(self.folder), OUTPUT]}


def break_and_resume(run: Run, whole: Run, kills: int, rng: random.Random) -> Counter[str]:
    """Kill `run` up to `kills` times, and let it finish. Counts the kills, and the work that lay on disk at one."""
    tally, seen, count = Counter(), set(), len(whole.events)
    longest_delay = statistics.median(later - earlier for earlier, later in itertools.pairwise(whole.events))
    for event in [*sorted(rng.randrange(1, count) for _ in range(kills)), float("inf")]:
        before, stored, group = finished_work(run.folder), run.stored_requests(), rng.random() < 0.5
        killed = run.attempt(event, longest_delay * rng.random(), group)
        after = finished_work(run.folder)
        # `collect` joins its snapshots into one data set, and then removes them.
        joined = ("data sets", "out/data/main_data.hdf5") in after
        for key, stamp in before.items():
            if after.get(key) != stamp and not (joined and ".unfinished" in key[1]):
                run.faults.append(f"lost or done again: {key}")
        # Several samples of one prompt look alike to the server, so they are counted.
        if again := sum(run.latest[key] + stored[key] > whole.asked[key] for key in run.latest):
            run.faults.append(f"{again} requests that were stored, or that the unbroken run never made")
        if not killed:
            break
        tally.update({"kills": 1, "of groups": int(group)})
        seen |= after.keys()
    expected, found = whole.result(), run.result()
    run.faults += [f"differs: {name}" for name in sorted(expected | found) if expected.get(name) != found.get(name)]
    tally.update(key[0] for key in seen)
    tally.update({"calls in flight": run.asked.total() - whole.asked.total(), "faults": len(run.faults)})
    return tally


def show(name: str, cells: list) -> None:
    print(
        f"{name:20}", *(f"{cell:>{len(column) + 1}}" for cell, column in zip(cells, COLUMNS, strict=True)), flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=list(COMMANDS), metavar="COMMAND")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder to leave the runs in")
    options = parser.parse_args()
    shares = Counter(itertools.islice(itertools.cycle(reversed(options.only)), options.kills))
    needed = {*shares, *(other for name in shares for other in NEEDS.get(name, []))}
    total, faults = Counter(), []
    with tempfile.TemporaryDirectory() as scratch, ChatServer(answer) as server:
        root = (options.keep or Path(scratch)).absolute()
        root.mkdir(exist_ok=True)
        (root / "experiment.toml").write_text(EXPERIMENT)
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(root / "cache"))
        os.environ.update(server.environment, JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0")
        FORKS.set_forkserver_preload(IMPORTS)
        show("command", COLUMNS)
        for name in filter(needed.__contains__, COMMANDS):
            folder, rng, tally = root / name.replace(" --", "-"), random.Random(f"{options.seed} {name}"), Counter()
            whole = Run(name, folder / "whole", server)
            if whole.attempt() or whole.faults:
                sys.exit(f"{name} failed unbroken: {whole.faults}")
            # A run may finish before its last kills, which then go to another.
            number = 0
            while tally["kills"] < shares[name]:
                number += 1
                run = Run(name, folder / f"killed-{number}", server)
                tally.update(break_and_resume(run, whole, shares[name] - tally["kills"], rng))
                faults += [f"{name}, run {number}: {fault}" for fault in run.faults]
            show(name, [tally[column] for column in COLUMNS])
            total.update(tally)
    show("all", [total[column] for column in COLUMNS])
    print("Replies, labels, runs and data sets are those that lay finished on disk at a kill.")
    print("Calls in flight were sent but not yet stored at a kill, so they were asked again.")
    print(*faults or ["Nothing was lost or done again, and every result equals the unbroken run's."], sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
