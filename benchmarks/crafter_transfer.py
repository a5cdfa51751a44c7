"""Policies that were trained on Craftax, evaluated on Craftax and on the original crafter.

It trains into `--out`, or finds its runs there. The original takes about a second for each episode.
"""

import argparse
from pathlib import Path

import rewardsmith as rs
from rewardsmith.api.arms import find_policies
from rewardsmith.api.configuring import configure
from rewardsmith.cli import options
from rewardsmith.reporting.statistics import describe
from rewardsmith.training.checkpoints import load_policy
from rewardsmith.training.jobs import trainer_for


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", nargs="?", default="crafter/place-table")
    parser.add_argument("--episodes", type=int, default=32, help="for each policy on each engine")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--out", type=Path, default=Path("runs/crafter-transfer"))
    parser.add_argument("--policies", type=Path, help="an arm's folder, to evaluate in place of training")
    arguments = parser.parse_args()
    settings = {"seeds": 3} | options.settings(arguments.set)
    if not arguments.policies:
        rs.train(arguments.task, out=arguments.out, settings=settings)
    scores = {}
    for engine in ("craftax", "original"):
        setup = configure(arguments.task, settings | {"engine": engine})
        trainer = trainer_for(setup.task, setup.settings)
        runs = find_policies(arguments.policies or arguments.out, setup)
        scores[engine] = [
            float(
                trainer.evaluate([load_policy(run, trainer.new_policy(0))], [seed], arguments.episodes)[0].measures[
                    "score"
                ]
            )
            for seed, run in enumerate(runs)
        ]
        print(f"{engine}: {describe(scores[engine])}, by seed {[round(score, 3) for score in scores[engine]]}")
    gaps = [original - fast for original, fast in zip(scores["original"], scores["craftax"], strict=True)]
    print(f"original - craftax, paired by policy: {describe(gaps)}; {arguments.episodes} episodes each")


if __name__ == "__main__":
    main()
