"""`rewardsmith collect`."""

from pathlib import Path
from typing import Annotated

import typer

import rewardsmith as rs
from rewardsmith.cli import options
from rewardsmith.cli.output import show


def collect(
    task: options.Task,
    out: Annotated[Path, typer.Option(metavar="DATA", help="The data set's folder. The same command on it resumes.")],
    policy: Annotated[str, typer.Option(metavar="rnd|random|RUN|DATA", help="What acts.")] = "rnd",
    episodes: Annotated[
        int | None, typer.Option(parser=options.count, metavar="N", help="Episodes to record; 500 by default.")
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(parser=options.count, metavar="N", help="The most steps to record, and RND's steps of training."),
    ] = None,
    pairs: options.Set = None,
) -> None:
    """Record episodes of a task as a Minari data set."""
    from rewardsmith.data import histograms

    dataset = rs.collect(task, policy, out=out, episodes=episodes, steps=steps, settings=options.settings(pairs))
    total = sum(len(episode.rewards) for episode in dataset.episodes)
    show(histograms.text(dataset))
    show(f"\n{len(dataset.episodes):,} episodes, {total:,} steps: {out}\nHistograms: {out / histograms.IMAGE}")
