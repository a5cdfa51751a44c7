"""`rewardsmith check`."""

from typing import Annotated

import typer

import rewardsmith as rs
from rewardsmith.cli import options
from rewardsmith.cli.output import show


def check(
    reward: Annotated[str, typer.Argument(help="A reward's file, its packaged name, or its name in --task.")],
    task: Annotated[str | None, typer.Option(help=f"{options.TASK_HELP} By default, the reward's own.")] = None,
    data: options.Data = None,
    pairs: options.Set = None,
) -> None:
    """Validate a reward, and audit it on random actions or on recorded episodes."""
    findings = rs.check(reward, task, settings=options.settings(pairs), data=data)
    for finding in findings:
        show(f"{finding}\n")
    show(f"{reward} is valid. Audit findings: {len(findings) or 'none'}.")
