"""`rewardsmith reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

import rewardsmith as rs
from rewardsmith.cli import options
from rewardsmith.cli.output import show, show_listing, show_table


def reproduce(
    name: Annotated[str | None, typer.Argument(help="An experiment, or a config file. Without it, list them.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder; by default runs/NAME.")] = None,
    tasks: Annotated[
        list[str] | None, typer.Option("--task", metavar="TASK", help="Run only this one of its tasks.")
    ] = None,
    llm: options.Llm = "local",
    seeds: options.Seeds = None,
    steps: options.Steps = None,
    pairs: options.Set = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", help="A cap on the whole experiment. Needs --price.")
    ] = None,
    price: options.Price = None,
) -> None:
    """Run one of the papers' experiments."""
    if name is None:
        show_listing(rs.list_experiments())
        return
    out = out or Path("runs", Path(name).stem)
    settings = options.settings(pairs)
    for table in rs.reproduce(
        name,
        out=out,
        tasks=tasks or (),
        llm=llm,
        seeds=seeds,
        steps=steps,
        settings=settings,
        max_cost=max_cost,
        price=price,
    ).tables:
        show_table(table)
    show(f"\nReport: {out / 'report.html'}")
