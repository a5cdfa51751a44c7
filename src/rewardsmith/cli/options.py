"""The options that several commands share."""

import ast
import contextlib
import json
from pathlib import Path
from typing import Annotated, Any

import typer

from rewardsmith.core.errors import RewardsmithError

TASK_HELP = "A built-in task, a Gymnasium id, module:factory, or a task.toml."


def count(text: str) -> int:
    """A whole number, which may be written as 2e6 or 2_000_000."""
    if not (number := float(text)).is_integer():
        raise ValueError(text)
    return int(number)


Task = Annotated[str, typer.Argument(help=TASK_HELP)]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The run folder. The same command on the same folder resumes.")]
Seeds = Annotated[int | None, typer.Option(metavar="N", help="Runs for each arm.")]
Steps = Annotated[int | None, typer.Option(parser=count, metavar="N", help="Environment steps for each run.")]
Init = Annotated[Path | None, typer.Option(metavar="RUN", help="Fine-tune the policies of this earlier run.")]
Trainer = Annotated[
    str | None,
    typer.Option(metavar="COMMAND", help="Your own trainer, with {reward}, {seed}, {steps} and {out} to fill in."),
]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Train on the Ray cluster at HOST:PORT.")]
Data = Annotated[Path | None, typer.Option(metavar="DIR", help="Recorded episodes, in place of random play.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting of task or learner.")]
Llm = Annotated[str, typer.Option(help="local, local:MODEL, openai:MODEL, anthropic:MODEL or batch:DIR.")]
MaxCalls = Annotated[int | None, typer.Option(min=0, metavar="N", help="A cap on LLM calls, over all resumes.")]
Algo = Annotated[str | None, typer.Option(metavar="ppo|sac", help="The learner. By default, PPO.")]
MaxCost = Annotated[
    float | None, typer.Option(metavar="USD", help="A cap on spending, over all resumes. Needs --price.")
]
Price = Annotated[str | None, typer.Option(metavar="IN,OUT", help="USD for a million input and output tokens.")]
MaxTokens = Annotated[int | None, typer.Option(min=0, metavar="N", help="A cap on LLM tokens, over all resumes.")]


def settings(pairs: list[str] | None) -> dict[str, Any]:
    """The `--set` options. A value is JSON, or a Python literal, or else text."""
    parsed = {}
    for pair in pairs or []:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise RewardsmithError(f"--set takes KEY=VALUE, not {pair!r}")
        parsed[key] = _value(text)
    return parsed


def _value(text: str) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text)
    with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return json.loads(json.dumps(ast.literal_eval(text)))
    return text
