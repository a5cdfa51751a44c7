"""rewardsmith beside rejax, JaxMARL, SB3, SBX, CPython and the bare simulators. docs/benchmark.md gives the method.

Each measurement is stored in --out as it ends, and is not made again. Use a new --out after a change to the code.
"""

import argparse
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import loky
from peers import installing, tables, timing
from peers.plans import Plan
from peers.timing import Layout
from programs import TASKS

from rewardsmith.cli import options
from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import FORMAT, check_format, digest, write_atomic

GOTO, SEQUENCE = "babyai/goto-red-ball-20", "babyai/goto-seq-red-ball-20"
TARGET = 0.5
TURNS = 3
TRIAL_SECONDS = 60  # with every thread and vmap, XLA can deadlock

# Each task's own settings, but for what the peer cannot do or would do more slowly.
UNSHARED = {"shared": (), "hidden": (64, 64)}
FOR_REJAX = UNSHARED | {"normalize_advantage": True, "normalize_obs": False, "reward_scale": 1}
FOR_JAXMARL = {"normalize_obs": False, "normalize_reward": False}
# Those of JaxMARL's own configuration for MPE.
OF_JAXMARL = {"envs": 16, "rollout_steps": 128, "epochs": 4, "minibatches": 4, "learning_rate": 2.5e-4}
OF_JAXMARL |= {"gamma": 0.99, "gae_lambda": 0.95, "entropy": 0.01}
PLANS = {
    "rejax": Plan(GOTO, list(range(8)), 150, 150, 15, FOR_REJAX),
    "jaxmarl": Plan("spread", list(range(8)), 600, 600, 30, FOR_JAXMARL, "spread/designed"),
    "jaxmarl-own": Plan("spread", list(range(8)), 300, 300, 30, FOR_JAXMARL | OF_JAXMARL, "spread/designed"),
    "sb3": Plan(GOTO, list(range(4)), 30, 150, 5),
    "sbx": Plan(GOTO, list(range(4)), 30, 150, 5, UNSHARED),
}


class Benchmark:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.out, self.cores, self.quick = arguments.out, arguments.cores, arguments.quick
        self.settings = options.settings(arguments.set)

    def stored(self, name: str, identity: object, measure: Callable[[], object]):
        path = self.out / f"{name}-{digest(repr((identity, self.cores)))}.json"
        if not path.exists():
            print(f"Measuring {path.stem}", file=sys.stderr, flush=True)
            write_atomic(path, json.dumps({"format": FORMAT, "of": repr(identity), "result": measure()}))
        record = json.loads(path.read_text())
        check_format(record["format"], path)
        return record["result"]

    def race(self, contender: str, plan: Plan, layout: Layout | None = None, turn: int = 0, patience=None) -> dict:
        installing.install(contender)
        layout = layout or Layout()
        measure = partial(timing.race, contender, plan, layout, self.cores, patience)
        return self.stored(contender + f"-{turn}" * bool(turn), (plan, layout), measure)

    def in_turns(self, plan: Plan, layouts: dict[str, Layout | None], turns: int) -> dict[str, dict]:
        """Each side's run of median speed. The sides take turns, since a shared machine's speed drifts."""
        unscored = dataclasses.replace(plan, scored=False)
        runs = [
            {name: self.race(name, unscored if turn else plan, layout, turn) for name, layout in layouts.items()}
            for turn in range(turns)
        ]
        ratios = [f"{tables.speed(ours) / tables.speed(theirs):.2f}x" for ours, theirs in map(dict.values, runs)]
        print(f"\nOur ratio in each turn: {', '.join(ratios)}")
        return {
            name: sorted((run[name] for run in runs), key=tables.speed)[turns // 2] | {"runs": runs[0][name]["runs"]}
            for name in layouts
        }

    def fastest_layout(self, peer: str, plan: Plan) -> Layout:
        """Short trials of each way to use the cores, and then of the best without our XLA flags."""
        trial, speeds = brief(plan, plan.every), {}

        def best_with(*layouts: Layout) -> Layout:
            for layout in layouts:
                result = self.race(peer, trial, layout, patience=TRIAL_SECONDS)
                speeds[layout] = tables.speed(result) if result else 0
            return max(speeds, key=speeds.get)

        best = best_with(Layout(), Layout(vmap=True), Layout(processes=False, vmap=True))
        best = best_with(best._replace(flags=False))
        rows = [[str(layout), f"{speed:,.0f}" if speed else "did not end"] for layout, speed in speeds.items()]
        tables.table(f"Trials of {peer}'s layouts", ["Layout", "Steps/s"], rows)
        return best

    def learner(self, part: str) -> None:
        peer, plan = peer_of(part), dataclasses.replace(PLANS[part], settings=PLANS[part].settings | self.settings)
        if self.quick:
            plan = dataclasses.replace(plan, seeds=[0, 1], updates=2, schedule=2, every=1)
        fused = peer in ("rejax", "jaxmarl")
        layout = self.fastest_layout(peer, plan) if fused and not self.quick else None
        results = self.in_turns(plan, {"rewardsmith": None, peer: layout}, TURNS if layout else 1)
        if fused:
            results["bare simulator"] = self.race("simulator", brief(plan, plan.updates))
        else:
            results["bare minigrid"] = self.race("minigrid", brief(Plan(plan.task, plan.seeds, 0, 0, 1), plan.every))
        steps = plan.updates * plan.setup.settings.batch
        title = f"{part}: {plan.task}, {len(plan.seeds)} seeds of {steps:,} steps, {self.cores} cores"
        tables.learners(title, TARGET, results)

    def command(self, task: str) -> None:
        given = self.settings | {"workers": self.cores} | ({"steps": 4096, "seeds": 2} if self.quick else {})
        arguments = [task, *(f"--set={name}={json.dumps(value)}" for name, value in given.items())]

        def cold_then_warm() -> dict:
            with tempfile.TemporaryDirectory() as folder:
                run = partial(timing.train_command, arguments, cache=Path(folder, "cache"))
                return {f"{state} cache": run(Path(folder, state)) for state in ("cold", "warm")}

        updates = 1 if self.quick else 60  # over fewer, its slow first update would flatter us
        steady = Plan(task, list(range(self.cores)), updates, 150, updates, self.settings, scored=False)
        results, sb3 = self.stored("train", arguments, cold_then_warm), self.race("sb3", steady)
        tables.commands(f"The whole of `rewardsmith train {task}`, {self.cores} cores", results, sb3)

    def programs(self) -> None:
        def measure(folder: str) -> list[dict]:
            command, variables = [sys.executable, "-m", "peers.cpython", folder], timing.environment("", Layout())
            return json.loads(subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True).stdout)

        folders = list(TASKS)[: 1 if self.quick else None]
        results = {folder: self.stored("programs", folder, partial(measure, folder)) for folder in folders}
        tables.programs("Model-written programs on a batch of 4,096, one core: medians of CPU time", results)


def peer_of(part: str) -> str:
    return part.partition("-")[0]


def brief(plan: Plan, updates: int) -> Plan:
    """`plan` for its speed alone."""
    return dataclasses.replace(plan, updates=updates, every=updates, scored=False)


PARTS = {
    **{part: partial(Benchmark.learner, part=part) for part in PLANS},
    "train": partial(Benchmark.command, task=GOTO),
    "programs": Benchmark.programs,
}
EXTRA = {"train-sequence": partial(Benchmark.command, task=SEQUENCE)}


def main() -> None:
    known = PARTS | EXTRA
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"by default {', '.join(PARTS)}; there is also {', '.join(EXTRA)}")
    parser.add_argument("--out", type=Path, default=installing.FOLDER.parent / "speed")
    parser.add_argument("--cores", type=int, default=loky.cpu_count(), help="the processes of each side")
    parser.add_argument("--set", action="append", metavar="KEY=VALUE", help="a learner's setting, for both sides")
    parser.add_argument("--install", action="store_true", help="install the peers, and measure nothing")
    parser.add_argument("--quick", action="store_true", help="a few updates: shows only that everything runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(known):
        parser.error(f"unknown part {min(unknown)!r}; the parts are {', '.join(known)}")
    if arguments.cores < 1:
        parser.error("--cores must be at least 1")
    os.environ["JAX_PLATFORMS"] = "cpu"
    try:
        for part in arguments.parts or PARTS:
            installing.install(peer_of(part)) if arguments.install else known[part](Benchmark(arguments))
    except RewardsmithError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
