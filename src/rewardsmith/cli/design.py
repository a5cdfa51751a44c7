"""`rewardsmith design`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import rewardsmith as rs
from rewardsmith.cli import options
from rewardsmith.cli.output import show, show_run
from rewardsmith.core.errors import RewardsmithError

if TYPE_CHECKING:
    from rewardsmith.api.estimating import Estimate


def design(
    task: options.Task,
    goal: Annotated[str | None, typer.Option(metavar="TEXT", help="What the agent should do, in plain words.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder. The same command on it resumes.")
    ] = None,
    form: Annotated[
        str | None, typer.Option(metavar="patch|program", help="By default, a patch if the task has events.")
    ] = None,
    llm: options.Llm = "local",
    preferences: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Choose by these labels, or a data set's, not by the score.")
    ] = None,
    previous: Annotated[
        str | None, typer.Option("--from", metavar="RUN|REWARD", help="A reward to revise. It stays in the race.")
    ] = None,
    feedback: Annotated[str | None, typer.Option(metavar="TEXT", help="What to change about that reward.")] = None,
    prefer: Annotated[
        str | None, typer.Option(metavar="EXPR", help="Among level scores, the highest mean of this wins.")
    ] = None,
    seeds: options.Seeds = None,
    steps: options.Steps = None,
    algo: options.Algo = None,
    init: options.Init = None,
    pairs: options.Set = None,
    trainer: options.Trainer = None,
    data: options.Data = None,
    ray: options.Ray = None,
    max_calls: options.MaxCalls = None,
    max_tokens: options.MaxTokens = None,
    max_cost: options.MaxCost = None,
    price: options.Price = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the first prompt, the cost and the time.")] = False,
) -> None:
    """Have a model design a reward, and confirm it beside the unshaped task."""
    asked: dict[str, Any] = {"form": form, "llm": llm, "price": price, "preferences": preferences, "prefer": prefer}
    asked |= {"previous": previous, "feedback": feedback, "seeds": seeds, "steps": steps, "algo": algo, "init": init}
    asked |= {"settings": options.settings(pairs), "trainer": trainer, "data": data, "ray": ray}
    if dry_run:
        _show_estimate(rs.estimate(task, goal, **asked))
    elif out is None:
        raise RewardsmithError("give the run a folder with --out DIR")
    else:
        show_run(
            rs.design(task, goal, out=out, max_calls=max_calls, max_tokens=max_tokens, max_cost=max_cost, **asked), out
        )


def _show_estimate(estimate: "Estimate") -> None:
    cost = "add --price IN,OUT for the cost" if estimate.usd is None else f"${estimate.usd:,.2f}"
    minutes = estimate.minutes
    time = ", at your trainer's speed" if minutes is None else f", about {minutes:,.1f} minutes here, compiling aside"
    show(f"{estimate.prompt}\n\n{'-' * 40}")
    if estimate.calls:
        show(f"Model: {estimate.calls:,} calls and {estimate.tokens:,} tokens, for full-length replies; {cost}.")
    show(f"Training: {estimate.runs:,.1f} runs, {estimate.steps:,} steps{time}.")
