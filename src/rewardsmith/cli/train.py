"""`rewardsmith train`."""

from typing import Annotated

import typer

import rewardsmith as rs
from rewardsmith.cli import options
from rewardsmith.cli.output import show_run


def train(
    task: options.Task,
    out: options.Out,
    rewards: Annotated[
        list[str] | None,
        typer.Option("--reward", metavar="REWARD", help="An arm: a file, a packaged name, or none (the default)."),
    ] = None,
    seeds: options.Seeds = None,
    steps: options.Steps = None,
    algo: options.Algo = None,
    init: options.Init = None,
    trainer: options.Trainer = None,
    data: options.Data = None,
    ray: options.Ray = None,
    pairs: options.Set = None,
) -> None:
    """Train on a task with each reward given, and compare them."""
    summary = rs.train(
        task,
        rewards or [],
        out=out,
        seeds=seeds,
        steps=steps,
        algo=algo,
        init=init,
        settings=options.settings(pairs),
        trainer=trainer,
        ray=ray,
        data=data,
    )
    show_run(summary, out)
