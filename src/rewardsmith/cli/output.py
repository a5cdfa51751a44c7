"""Printing results."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from rewardsmith.core.terminal import printable

if TYPE_CHECKING:
    from rewardsmith.reporting.summary import Summary, Table


def show(text: str, err: bool = False) -> None:
    """Print `text` as text: a control character from a file or a model is spelt out, and never reaches the terminal."""
    typer.echo(printable(text), err=err)


def show_listing(entries: dict[str, str]) -> None:
    """Names, each with one line about it."""
    width = max(map(len, entries))
    show("\n".join(f"{name:{width}}  {line}" for name, line in entries.items()))


def show_table(table: "Table") -> None:
    """A table, in Markdown."""
    rows = [table.columns, ["---"] * len(table.columns), *table.rows]
    show("\n".join([f"\n{table.title}\n", *(f"| {' | '.join(map(_cell, row))} |" for row in rows)]))


def _cell(text: str) -> str:
    return " ".join(text.splitlines()).replace("|", "\\|")


def show_run(summary: "Summary", out: Path) -> None:
    """The verdict, a designed reward with the line that uses it, and where the report is."""
    show(summary.verdict)
    if summary.command == "design" and (designed := summary.arms[-1]).reward:
        winner = next(candidate for candidate in summary.candidates if candidate.fate == "winner")
        for table in summary.tables:
            if table.rows:
                show_table(table)
        show(f"\n{winner.reward.text.strip()}\n\nTo use it: {designed.usage}")
    show(f"Report: {out / 'report.html'}")
