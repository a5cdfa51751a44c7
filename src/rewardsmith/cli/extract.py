"""`rewardsmith extract`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import rewardsmith as rs
from rewardsmith.cli import options
from rewardsmith.cli.output import show


def extract(
    method: Annotated[str, typer.Argument(help="code, pref or goal, or one of the baselines motif and ellm.")],
    data: Annotated[Path, typer.Argument(help="A data set from `rewardsmith collect`.")],
    out: Annotated[
        Path, typer.Option(metavar="REWARD", help="The reward's folder, or a .py file for code. The same one resumes.")
    ],
    llm: options.Llm = "local",
    task: Annotated[str | None, typer.Option(help=f"{options.TASK_HELP} By default, the data set's own.")] = None,
    pairs: options.Set = None,
    max_calls: options.MaxCalls = None,
    max_tokens: options.MaxTokens = None,
    max_cost: options.MaxCost = None,
    price: options.Price = None,
) -> None:
    """Turn a model's background knowledge of an environment into a reward for any task in it."""
    extraction = rs.extract(
        method,
        data,
        out=out,
        llm=llm,
        task=task,
        settings=options.settings(pairs),
        max_calls=max_calls,
        max_tokens=max_tokens,
        max_cost=max_cost,
        price=price,
    )
    show("\n".join(f"{name}: {value}" for name, value in extraction.figures.items()))
    show(f"\nTo use it: rewardsmith train TASK --reward {shlex.quote(str(out))} --out DIR")
