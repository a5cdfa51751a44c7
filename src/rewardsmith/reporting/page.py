"""The report: one HTML page that holds everything it shows, and runs no script."""

import base64
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.reporting import charts
from rewardsmith.reporting.animation import read_animation
from rewardsmith.reporting.statistics import describe, number
from rewardsmith.reporting.summary import DESIGNED, PREVIOUS, UNSHAPED, Cost, Summary, Table, run_folder
from rewardsmith.reporting.verdict import outcome, verdict

_STAGES = {
    UNSHAPED: "Before: the unshaped task",
    PREVIOUS: "The previous reward",
    DESIGNED: "After: the designed reward",
}


def render(runs: Sequence[tuple[Summary, Path]]) -> str:
    """The page for one or more runs, each a summary with the folder that holds its animations."""
    if not runs:
        raise RewardsmithError("a report needs at least one run")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rewardsmith.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(describe=describe, number=number, data_uri=_data_uri, setting=_setting)
    page = environment.get_template("page.html").render(runs=[_view(summary, run_folder(run)) for summary, run in runs])
    # A reply cut inside an emoji leaves half a surrogate pair, which no UTF-8 file can hold.
    return page.encode(errors="replace").decode()


def _view(summary: Summary, folder: Path) -> dict[str, Any]:
    return {
        "summary": summary,
        "name": folder.resolve().name,
        "verdict": (summary.verdict.strip() or verdict(summary)).splitlines(),
        "outcome": outcome(summary),
        "scores": charts.score_charts(summary),
        "finals": _finals(summary),
        "metrics": charts.metric_charts(summary),
        "components": charts.component_charts(summary),
        "animations": _animations(summary, folder),
        "race": charts.race_charts(summary),
        "cost": _cost(summary.cost),
    }


def _finals(summary: Summary) -> Table:
    """Measures go down and arms across, since a task has more measures than a run has arms."""
    arms = summary.arms
    rows = [["score", *(describe(arm.final) for arm in arms)]]
    for name in dict.fromkeys(name for arm in arms for name in arm.final_metrics):
        rows.append([name, *(describe(arm.final_metrics[name]) if name in arm.final_metrics else "" for arm in arms)])
    rows.append(["score by seed", *(", ".join(map(number, arm.final)) for arm in arms)])
    rows.append(["seeds", *(", ".join(map(str, arm.seeds)) for arm in arms)])
    return Table(title="Final scores", columns=["", *(arm.name for arm in arms)], rows=rows)


def _animations(summary: Summary, folder: Path) -> list[tuple[str, bytes | None]]:
    captions = _STAGES if summary.command == "design" else {}
    return [
        (captions.get(arm.name, arm.name), read_animation(folder, arm.animation))
        for arm in sorted(summary.arms, key=lambda arm: arm.name != UNSHAPED)
        if arm.animation
    ]


def _cost(cost: Cost) -> dict[str, str]:
    counts = {
        "Model calls": cost.calls,
        "Input tokens": cost.input_tokens,
        "Output tokens": cost.output_tokens,
        "Environment steps": cost.environment_steps,
    }
    entries = {"Model": cost.llm} if cost.llm else {}
    entries |= {name: f"{count:,}" for name, count in counts.items() if count}
    if cost.usd is not None:
        entries["Spent"] = f"${cost.usd:,.4f}"
    if seconds := cost.training_seconds:
        unit, length = ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 120 else ("s", 1)
        entries["Training time, summed over runs"] = f"{seconds / length:,.1f} {unit}"
    return entries


def _data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _setting(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
