"""What ten times the work costs, in CPU seconds and peak memory: python benchmarks/scaling.py [NAME ...]

Each row is one process with one thread, on spread. It does the least work twice, then 1x, then 10x. Start-up is what
the first call cost beyond the second: imports and compiling. A call has fixed costs of its own too, which could hide a
quadratic. So the last columns give the cost of one more unit, from the least to 1x and from 1x to 10x.
Measured rows are kept in --out and are not measured again, unless they are named. It needs Linux.
"""

import argparse
import json
import resource
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from features import as_installed, cpu_seconds, dataset, in_new_process, resumed

import rewardsmith as rs

BRIEF = {"workers": 0, "steps": 8000, "seeds": 1, "final_episodes": 128}
HEADER = (
    "| Ten times the | 1x | With start-up, CPU s | Ratio | Without | Ratio | Peak MB | Beyond start-up "
    "| One more, ms |\n" + "|---" * 9 + "|"
)


def train(name, count, inputs, out):
    rs.train("spread", "spread/paper", out=out, settings=BRIEF | {name: count}, quiet=True)


def candidates(count, inputs, out):
    search = {"proposer": "random", "rounds": 1, "race_seeds": 1, "candidates": count}
    rs.design("spread", "Cover every landmark.", out=out, settings=BRIEF | search, quiet=True)


def trajectories(count, inputs, out):
    """The second call reads what the first wrote."""
    for _ in range(2):
        recorded = rs.collect("spread", "random", out=out, episodes=count, quiet=True)
    recorded.transitions()


def labels(count, inputs, out):
    shutil.copytree(dataset(inputs, 50), out)
    rs.label(out, teacher="simulated", pairs=count, quiet=True)


# The work, its least amount, and 1x.
ROWS = {
    "steps": (partial(train, "steps"), 1600, 200_000),
    "seeds": (partial(train, "seeds"), 1, 5),
    "candidates": (candidates, 1, 5),
    "trajectories": (trajectories, 10, 100),
    "labels": (labels, 20, 100),
}


def costs(name, inputs):
    """The CPU seconds of each call, the first with this process's start, and the peak megabytes after it."""
    (work, least, once), start = ROWS[name], 0.0
    for count in (least, least, once, 10 * once):
        with tempfile.TemporaryDirectory() as folder:
            work(count, inputs, Path(folder, "out"))
            yield cpu_seconds() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        start = cpu_seconds()


def measure(name, inputs):
    """A row of the table."""
    dataset(inputs, 50)
    output, *_ = in_new_process([sys.executable, __file__, name, "--out", inputs, "--only-costs"])
    (first, _), (fixed, base), (small, low), (large, high) = json.loads(output.splitlines()[-1])
    (_, least, once), start = ROWS[name], first - fixed
    cells = [
        name,
        f"{once:,}",
        *(f"{more + small:.1f}, {more + large:.1f} | {(more + large) / (more + small):.1f}" for more in (start, 0)),
        f"{low:.0f}, {high:.0f}",
        f"{low - base:.0f}, {high - base:.0f}",
        f"{1e3 * (small - fixed) / (once - least):.3g}, {1e3 * (large - small) / (9 * once):.3g}",
    ]
    return [f"| {' | '.join(cells)} |"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(ROWS))
    parser.add_argument("--out", type=Path, default=Path("runs/scaling"))
    parser.add_argument("--only-costs", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if unknown := set(given.names) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}; choose from {', '.join(ROWS)}")
    if given.only_costs:
        print(json.dumps(list(costs(given.names[0], given.out))))
        return
    as_installed()
    given.out.mkdir(parents=True, exist_ok=True)
    print(HEADER)
    work = partial(measure, inputs=given.out)
    for _, lines in resumed(given.names or ROWS, bool(given.names), given.out / "rows.json", work):
        print(lines, flush=True)


if __name__ == "__main__":
    main()
