"""Steps a second of batched training: populations on spread and BabyAI, and one run of the paper's network.

Each candidate is a reward of its own: the unshaped task, patches on spread, and programs that share no compiled code.
The clock covers starting the runs, training, evaluation, logs and checkpoints. Compiling is taken out and shown beside
it, and the compilation cache is off.
"""

import argparse
import tempfile
import time
from pathlib import Path

import jax
from rich.console import Console

import rewardsmith as rs
from rewardsmith.api.configuring import configure
from rewardsmith.cli.options import settings
from rewardsmith.training.jobs import Job
from rewardsmith.training.runner import Runner

BABYAI = "babyai/goto-red-ball-20"
POTENTIAL = """
def potential(obs):
    nearest = np.min(np.linalg.norm(obs[4:10].reshape(3, 2), axis=1))
    return -{weight} * nearest, {{"nearest": -nearest}}
"""


def on_spread(number):
    if number % 2:
        return rs.Program(POTENTIAL.format(weight=number / 10))
    return rs.Patch(shaping={"team_progress": number / 10})


def on_babyai(number):
    return rs.Program(f"{rs.load('babyai/code').source}\n# candidate {number}\n")


CASES = {
    "spread": ("spread", {}, on_spread),
    "babyai": (BABYAI, {}, on_babyai),
    "paper": (BABYAI, {"preset": "paper"}, None),
}


def covered(spans):
    """The seconds that lie in any of `spans`, which may nest."""
    total = reached = 0.0
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--candidates", type=int, default=16)
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--steps", type=int, default=2_000_000, help="of each run")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="as for `train`")
    arguments = parser.parse_args()
    given = settings(arguments.set)

    jax.config.update("jax_enable_compilation_cache", False)
    spans = []
    jax.monitoring.register_event_time_span_listener(
        lambda event, start, end, **_: spans.append((start, end)) if event.startswith("/jax/core/compile/") else None
    )
    for case in arguments.cases:
        task, own, candidate = CASES[case]
        setup = configure(task, own | {"batched": True} | given)
        rewards = [None, *(map(candidate, range(1, arguments.candidates)) if candidate else ())]
        with tempfile.TemporaryDirectory() as folder, Runner(setup.resources, Console(quiet=True)) as runner:
            jobs = [
                Job(setup.task, setup.settings, reward, seed, arguments.steps, Path(folder, str(number), str(seed)))
                for number, reward in enumerate(rewards)
                for seed in range(arguments.seeds if candidate else 1)
            ]
            spans.clear()
            began = time.time()
            steps = sum(record.steps[-1] for record in runner.finish(jobs, case))
            seconds, compiling = time.time() - began, covered(spans)
        print(
            f"{case} on {jax.devices()[0].device_kind}: {len(jobs)} runs, {steps:,} steps, "
            f"{steps / (seconds - compiling):,.0f} a second, and {compiling:.1f} s to compile "
            f"({steps / seconds:,.0f} a second with it)"
        )


if __name__ == "__main__":
    main()
