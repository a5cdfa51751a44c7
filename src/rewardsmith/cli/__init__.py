"""The `rewardsmith` command. Each command imports its work only when it runs, so that `--help` is quick."""

import atexit
import gc
import sys

import typer

from rewardsmith.cli import check, collect, design, export, extract, label, report, reproduce, tasks, train
from rewardsmith.cli.output import show
from rewardsmith.core.errors import RewardsmithError

app = typer.Typer(
    help="A language model designs rewards for reinforcement learning, and training shows whether they work.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    tasks.tasks,
    design.design,
    check.check,
    train.train,
    collect.collect,
    extract.extract,
    label.label,
    export.export,
    report.report,
    reproduce.reproduce,
):
    app.command()(command)


def main() -> None:
    """Run the command. A refusal is one message, with no traceback."""
    # Otherwise Python searches all of JAX's objects for garbage, several times over, as it exits.
    atexit.register(gc.freeze)
    try:
        app(prog_name="rewardsmith")
    except RewardsmithError as error:
        show(f"error: {error}" if error.exit_code == RewardsmithError.exit_code else str(error), err=True)
        sys.exit(error.exit_code)
    except OSError as error:
        # Even asking whether a file exists can fail, as in a folder that may not be read.
        if error.filename is None:
            raise
        show(f"error: cannot use {error.filename}: {error.strerror}", err=True)
        sys.exit(RewardsmithError.exit_code)
