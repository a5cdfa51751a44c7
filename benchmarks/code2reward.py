"""Code2Reward on four robot tasks, and then a test of its choice: every candidate is trained in full, on a new seed.

Those runs have the task's default steps, which on two tasks are more than the experiment's.
The model's replies are stored, so no key is needed. It resumes.
"""

import argparse
from pathlib import Path

import numpy as np

import rewardsmith as rs
from rewardsmith.api import arms
from rewardsmith.api.configuring import configure
from rewardsmith.cli.output import show_table
from rewardsmith.data.trajectories import Dataset
from rewardsmith.preferences.clips import Clips
from rewardsmith.preferences.proxy import proxy_scores
from rewardsmith.preferences.refereeing import play
from rewardsmith.reporting.statistics import describe, rank_correlation
from rewardsmith.reporting.summary import load_summary
from rewardsmith.training.runner import Runner

TASKS = ["robot/push-button", "robot/turn-faucet", "robot/walk", "robot/jump"]
LLM = f"batch:{Path(__file__).parent}/replies/{{task}}"
NEW_SEED = 100


def test_choice(task: str, folder: Path, seeds: int) -> list[str]:
    search, setup = folder / "searches" / "Code2Reward", configure(task, seeds=seeds)
    found = [one for one in load_summary(search).candidates if one.fate in ("winner", "outraced", "screened")]
    plans = [arms.Plan(one.name, rs.Program(one.reward.text), setup.settings) for one in found]
    jobs = [plan.job(setup, folder / "in-full", NEW_SEED) for plan in plans]
    with Runner(setup.resources, arms.console(False)) as runner:
        true = np.array([record.final["score"] for record in runner.finish(jobs, f"{task}: every candidate")])
        clips = [Clips(setup.task, Dataset(setup.task.spec, play(job)).teams()) for job in jobs]
        first, last = (
            [proxy_scores(proxy, own).mean() for own in clips]
            for proxy in (rs.load(search / "checks/start/proxy"), rs.load(search / "proxy"))
        )
        ours, theirs = [one.fate for one in found].index("winner"), int(np.argmax(last))
        our_finals = their_finals = load_summary(folder).arm("Code2Reward").final
        if theirs != ours:
            fresh = [plans[theirs].job(setup, folder / "in-full", seed) for seed in setup.seeds]
            their_finals = [record.final["score"] for record in runner.finish(fresh, f"{task}: the choice of all")]
    raced = sum(one.curve.steps[-1] for one in found if one.curve) / (
        len(found) * load_summary(search).settings["steps"]
    )
    correlations = (f"{rank_correlation(scores, true):.2f}" for scores in (first, last))
    scores = f"{true[ours]:.2f}", f"{true.mean():.2f}", f"{true.max():.2f}"
    return [task, str(len(found)), *correlations, *scores, f"{raced:.0%}", describe(our_finals), describe(their_finals)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("runs/code2reward"))
    arguments = parser.parse_args()
    summary = rs.reproduce("code2reward", out=arguments.out, tasks=arguments.tasks, llm=LLM, seeds=arguments.seeds)
    folders = {task: arguments.out / arms.slug(task) for task in arguments.tasks}
    for table in summary.tables:
        show_table(table)
    for folder in folders.values():
        show_table(load_summary(folder / "searches" / "Code2Reward").tables[0])
    rows = [test_choice(task, folder, arguments.seeds) for task, folder in folders.items()]
    columns = ["Task", "Candidates", "Correlation, first proxy", "Correlation, last proxy", "Chosen", "Random choice"]
    columns += ["Best", "Steps raced", "Our choice, fresh seeds", "Choice of all, fresh seeds"]
    show_table(summary.tables[0].model_copy(update={"title": "The choice", "columns": columns, "rows": rows}))


if __name__ == "__main__":
    main()
