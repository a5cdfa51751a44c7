"""CPU seconds and peak memory of every feature: python benchmarks/features.py [NAME ...]

Each runs on a small and a large input, with one thread. "Command" is a new process and all that it starts. A feature
with no command is called once in a new process. "Python" is a call in a process that has made a small one before, and
its memory is what the call adds. Python goes first, so its large call pays for compiling whatever the cache of compiled
code lacks, and a command finds it there.
Measured rows are kept in --out and are not measured again, unless they are named. It needs Linux.
"""

import argparse
import json
import multiprocessing
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

import rewardsmith as rs
from rewardsmith.core.files import write_atomic
from rewardsmith.data.preferences import DATABASE, SIMULATED, Preferences

HERE = Path(__file__).parent
ONE_THREAD = {"PJRT_NPROC": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
COMMAND = [sys.executable, "-m", "rewardsmith"]
LOCAL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
POTENTIAL = "```python\ndef potential(obs):\n    near = -np.abs(obs[4:10]).sum()\n    return near, {'near': near}\n```"
WRAPPERS = "wrappers"


class Case(NamedTuple):
    """A feature on one input."""

    input: str
    call: Callable[[], object] | None = None
    command: list | None = None


def teacher(body):
    """A scripted model. It prefers the text with the larger checksum, and suggests that states stay as they are."""
    prompt = body["messages"][0]["content"]
    if pairs := re.findall(r"## Pair (\d+)\nA:(.*?)\nB:(.*?)\n\n", prompt, re.DOTALL):
        return "\n".join(f"{number}: {'AB'[zlib.crc32(a.encode()) < zlib.crc32(b.encode())]}" for number, a, b in pairs)
    if states := re.findall(r"^(\d+): ([^;\n]+)", prompt.partition("# The states")[2], re.MULTILINE):
        return "\n".join(f"{number}: {first}" for number, first in states)
    return POTENTIAL


def made(folder, *words):
    """An input that a command makes once."""
    if not (done := folder.with_suffix(".done")).exists():
        subprocess.run([*COMMAND, *map(str, words), "--out", folder], check=True, capture_output=True)
        done.touch()
    return folder


def dataset(inputs, episodes):
    return made(inputs / f"data-{episodes}", "collect", "spread", "--policy", "random", "--episodes", episodes)


def sets(settings):
    return [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]


# Each feature is given its size, a folder for inputs that last, and a folder of its own.


def usage(_, inputs, out):
    return Case("", command=[*COMMAND, "--help"])


def importing(_, inputs, out):
    return Case("", command=[sys.executable, "-c", "import rewardsmith"])


def tasks(task, inputs, out):
    if task is None:
        return Case("the list", lambda: rs.list_tasks(), [*COMMAND, "tasks"])
    return Case(task, lambda: rs.describe_task(task), [*COMMAND, "tasks", task])


def program(branches):
    lines = [
        f"    if obs[{at % 18}] > {at / 100}:\n        total += np.tanh(obs[:4] * {at}).sum()\n" for at in branches
    ]
    return f"def reward(obs):\n    total = 0.0\n{''.join(lines)}    return total\n"


def compiling(branches, inputs, out):
    def call():
        import jax
        import numpy as np
        from jax.experimental.compilation_cache import compilation_cache

        # A program is new each time, so the cache must not help.
        jax.config.update("jax_enable_compilation_cache", False)
        compilation_cache.reset_cache()
        jax.jit(jax.vmap(rs.compile_program(program(range(branches))))).lower(np.ones((4096, 18), np.float32)).compile()
        jax.config.update("jax_enable_compilation_cache", True)
        compilation_cache.reset_cache()

    return Case(f"{branches} branches", call)


def check(reward, inputs, out):
    return Case(reward, lambda: rs.check(reward), [*COMMAND, "check", reward])


def collect(episodes, inputs, out):
    return Case(
        f"{episodes} episodes of spread",
        lambda: rs.collect("spread", "random", out=out, episodes=episodes, quiet=True),
        [*COMMAND, "collect", "spread", "--policy", "random", "--episodes", episodes, "--out", out],
    )


def extract(method, settings, inputs, out):
    data, llm, given = dataset(inputs, 50), "openai:scripted", settings | {"scale": 0.1}
    return Case(
        ", ".join(f"{name}={value}" for name, value in settings.items()),
        lambda: rs.extract(method, data, out=out, llm=llm, settings=given, quiet=True),
        [*COMMAND, "extract", method, data, "--llm", llm, "--out", out, *sets(given)],
    )


def label(pairs, inputs, out):
    shutil.copytree(dataset(inputs, 50), out)
    return Case(
        f"{pairs} pairs",
        lambda: rs.label(out, teacher="simulated", pairs=pairs, quiet=True),
        [*COMMAND, "label", out, "--teacher", "simulated", "--pairs", pairs],
    )


def proxy(pairs, inputs, out):
    """With every pair labelled, `label` only fits the proxy."""
    case, store = label(pairs, inputs, out), Preferences(out / DATABASE)
    store.queue([(left, right) for left in range(50) for right in range(left)][:pairs])
    store.answer({pair.id: ("left", "right")[pair.id % 2] for pair in store.pairs()}, SIMULATED)
    return case


def export(branches, inputs, out):
    reward, file = out.with_name("reward.py"), out.with_suffix(".py")
    reward.write_text(program(range(branches)))
    words = ["export", reward, "--task", "spread", "--out", file]
    return Case(f"{branches} branches", lambda: rs.export(reward, file, task="spread"), [*COMMAND, *words])


def report(count, inputs, out):
    brief = {"seeds": 2, "steps": 16_000, "workers": 0}
    runs, page = (
        [made(inputs / "run", "train", "spread", "--reward", "spread/paper", *sets(brief))] * count,
        out / "a.html",
    )
    return Case(f"runs: {count}", lambda: rs.report(runs, out=page), [*COMMAND, "report", *runs, "--out", page])


def local(_, inputs, out):
    def call():
        from rewardsmith.llm import Choice, Message, Request, open_llm

        llm = open_llm(LOCAL, out)
        llm.judge("Three agents should cover three landmarks.", [Choice("An agent collides.", "Good.", "Bad.")])
        llm.write([Request((Message("user", "Tell a story."),), max_tokens=16)])

    return Case("135M: loading, a question, and a reply of 16 tokens", call)


PAIRS = {"pairs": 25, "fit_steps": 40}, {"pairs": 250, "fit_steps": 400}
CAPTIONS = (
    {"captions": 5, "distil_states": 10, "fit_steps": 100},
    {"captions": 50, "distil_states": 100, "fit_steps": 1000},
)
FEATURES = {
    "help": (usage, [None]),
    "import": (importing, [None]),
    "tasks": (tasks, [None, "spread"]),
    "compile": (compiling, [4, 40]),
    "check": (check, ["spread/paper", "babyai/code"]),
    "collect": (collect, [50, 500]),
    "extract-code": (partial(extract, "code"), [{"rounds": 1}, {"rounds": 10}]),
    "extract-pref": (partial(extract, "pref"), PAIRS),
    "extract-motif": (partial(extract, "motif"), PAIRS),
    "extract-goal": (partial(extract, "goal"), CAPTIONS),
    "extract-ellm": (partial(extract, "ellm"), CAPTIONS),
    "label": (label, [20, 200]),
    "proxy": (proxy, [100, 1000]),
    "export": (export, [4, 40]),
    "report": (report, [1, 5]),
    "local-model": (local, [None]),
}


def cpu_seconds():
    """Of this process, and of all that it has started and seen end."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def in_this_process(name, index, inputs):
    """The CPU seconds of a call, and the megabytes that it adds."""
    feature, sizes = FEATURES[name]
    with tempfile.TemporaryDirectory() as folder:
        if not (call := feature(sizes[index], inputs, Path(folder, "out")).call):
            return None
        memory, finished = psutil.Process().memory_info, threading.Event()
        sampled = [memory().rss]

        def watch():
            while not finished.wait(0.05):
                sampled.append(memory().rss)

        threading.Thread(target=watch, daemon=True).start()
        start = cpu_seconds()
        call()
        finished.set()
        return cpu_seconds() - start, (max(*sampled, memory().rss) - sampled[0]) / 1e6


def in_new_process(command):
    """Its output, its CPU seconds and its peak megabytes. The peak starts at ours, so this process imports no JAX."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=errors)
        _, process.returncode, used = os.wait4(process.pid, 0)
        output.seek(0), errors.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{errors.read()}")
        return output.read(), used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6


def measure(name, inputs, warm):
    """A feature's lines of the table."""
    if name == WRAPPERS:
        return in_new_process([sys.executable, HERE / "wrap.py", "--repeats", 3])[0].splitlines()
    (feature, sizes), lines = FEATURES[name], []
    warm.submit(in_this_process, name, 0, inputs).result()
    for index, size in enumerate(sizes):
        python = warm.submit(in_this_process, name, index, inputs).result()
        with tempfile.TemporaryDirectory() as folder:
            case = feature(size, inputs, Path(folder, "out"))
            _, *command = in_new_process(case.command or [sys.executable, __file__, name, "--only-call", index])
        cells = ["{:.2f} | {:.0f}".format(*cost) if cost else " | " for cost in (command, python)]
        lines.append(f"| {name} | {case.input} | {' | '.join(cells)} |")
    return lines


def resumed(names, again, file, measure):
    """The lines of each of `names`. Those that `file` holds are not measured, unless `again`."""
    rows = json.loads(file.read_text()) if file.exists() else {}
    for name in names:
        if again or name not in rows:
            rows[name] = measure(name)
            write_atomic(file, json.dumps(rows, indent=1))
        yield name, "\n".join(rows[name])


def as_installed():
    """Later processes have one thread, and keep their byte code, as an installed package does."""
    os.environ.update(ONE_THREAD)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def main():
    names = [*FEATURES, WRAPPERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
    parser.add_argument("--out", type=Path, default=Path("runs/features"))
    parser.add_argument("--only-call", type=int, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if unknown := set(given.names) - set(names):
        parser.error(f"there is no feature {min(unknown)}; choose from {', '.join(names)}")
    if given.only_call is not None:
        in_this_process(given.names[0], given.only_call, given.out)
        return
    as_installed()
    given.out.mkdir(parents=True, exist_ok=True)
    sys.path.append(str(HERE.parent / "tests"))
    from chat_server import ChatServer

    with ChatServer(teacher) as server, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as warm:
        os.environ.update(server.environment)
        print("| Feature | Input | Command, CPU s | Peak MB | Python, CPU s | MB added |\n" + "|---" * 6 + "|")
        work = partial(measure, inputs=given.out, warm=warm)
        for name, lines in resumed(given.names or names, bool(given.names), given.out / "rows.json", work):
            print("\n" * (name == WRAPPERS) + lines, flush=True)


if __name__ == "__main__":
    main()
