"""`rewardsmith export`."""

import keyword
from pathlib import Path
from typing import Annotated

import typer

import rewardsmith as rs
from rewardsmith.cli import options
from rewardsmith.cli.output import show


def export(
    reward: Annotated[str, typer.Argument(help="A program or a patch: its file, its run, or its packaged name.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The Python file to write.")],
    task: Annotated[str | None, typer.Option(help=f"{options.TASK_HELP} By default, the reward's own.")] = None,
) -> None:
    """Write a reward as one Python file that needs no rewardsmith."""
    path = rs.export(reward, out, task=task)
    line = f"from {path.stem} import Rewarded"
    if not path.stem.isidentifier() or keyword.iskeyword(path.stem):
        line = f"import importlib; Rewarded = importlib.import_module({path.stem!r}).Rewarded"
    show(f"Wrote {path}. To use it: {line}; env = Rewarded(env, gamma=0.99)  # your learner's discount")
