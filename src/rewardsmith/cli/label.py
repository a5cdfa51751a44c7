"""`rewardsmith label`."""

from pathlib import Path
from typing import Annotated

import typer

import rewardsmith as rs
from rewardsmith.cli import options
from rewardsmith.cli.output import show


def label(
    data: Annotated[Path, typer.Argument(help="A data set from `rewardsmith collect`.")],
    teacher: Annotated[str, typer.Option(help="person (on a page in your browser), simulated or model.")] = "person",
    pairs: Annotated[
        int | None,
        typer.Option(parser=options.count, metavar="N", help="Pairs to have in all: 200 for a person, else 1,000."),
    ] = None,
    goal: Annotated[str | None, typer.Option(help="What to prefer, in plain words.")] = None,
    llm: Annotated[
        str | None, typer.Option(help="The model that labels (local by default), or drafts a person's instructions.")
    ] = None,
    error_rate: Annotated[float, typer.Option(help="How often the simulated teacher swaps the sides.")] = 0.1,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Import these labels, and ask nobody.")] = None,
    write_csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the labels and the next pairs to ask, and ask nobody.")
    ] = None,
    task: Annotated[str | None, typer.Option(help=f"{options.TASK_HELP} By default, the data set's own.")] = None,
    port: Annotated[int | None, typer.Option(help="The page's port on 127.0.0.1. By default, a free one.")] = None,
    max_calls: options.MaxCalls = None,
    max_tokens: options.MaxTokens = None,
    max_cost: options.MaxCost = None,
    price: options.Price = None,
) -> None:
    """Compare episodes in pairs, and fit a proxy to the preferences."""
    labelling = rs.label(
        data,
        teacher=teacher,
        pairs=pairs,
        goal=goal,
        llm=llm,
        error_rate=error_rate,
        csv=csv,
        write_csv=write_csv,
        task=task,
        port=port,
        max_calls=max_calls,
        max_tokens=max_tokens,
        max_cost=max_cost,
        price=price,
    )
    show("\n".join(f"{name}: {value}" for name, value in labelling.figures.items()))
    for warning in labelling.warnings:
        show(f"warning: {warning}", err=True)
