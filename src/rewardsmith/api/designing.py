"""`rewardsmith design`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rewardsmith.api import estimating
from rewardsmith.api.briefs import read_brief
from rewardsmith.api.configuring import TaskName
from rewardsmith.api.searching import carry_out
from rewardsmith.llm import Caps
from rewardsmith.reporting.summary import Summary
from rewardsmith.rewards.storage import Reward


def design(
    task: TaskName,
    goal: str | None = None,
    *,
    out: str | Path,
    form: str | None = None,
    llm: str = "local",
    preferences: str | Path | None = None,
    previous: str | Path | Reward | None = None,
    feedback: str | None = None,
    prefer: str | None = None,
    seeds: int | None = None,
    steps: int | None = None,
    algo: str | None = None,
    init: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    trainer: str | None = None,
    data: str | Path | None = None,
    ray: str | None = None,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    price: tuple[float, float] | str | None = None,
    quiet: bool = False,
) -> Summary:
    """Search for a reward that serves `goal`, confirm it beside the unshaped task, and write the run folder `out`.

    `previous` is the command's `--from`. If it is a run or a run's reward, `goal` may be left out.
    """
    caps = Caps(max_calls, max_tokens, max_cost, price)
    brief = read_brief(
        task,
        goal,
        form=form,
        llm=llm,
        preferences=preferences,
        previous=previous,
        feedback=feedback,
        prefer=prefer,
        seeds=seeds,
        steps=steps,
        algo=algo,
        init=init,
        settings=settings,
        trainer=trainer,
        data=data,
        ray=ray,
    )
    return carry_out(brief, out, caps, quiet)


def estimate(
    task: TaskName,
    goal: str | None = None,
    *,
    llm: str = "local",
    price: tuple[float, float] | str | None = None,
    **options: Any,
) -> estimating.Estimate:
    """The first prompt of `design` with these arguments, and its cost and time. This is `--dry-run`."""
    return estimating.estimate(read_brief(task, goal, llm=llm, **options), Caps(price=price))
