"""Carrying out a brief: the search, its confirmation on fresh seeds, and the run folder."""

import difflib
from dataclasses import replace
from pathlib import Path

from rewardsmith.api import arms
from rewardsmith.api.briefs import Brief
from rewardsmith.api.configuring import FIRST_RACE_SEED
from rewardsmith.api.folders import claim, write_reward
from rewardsmith.api.publishing import publish
from rewardsmith.llm import LLM, Caps, open_llm
from rewardsmith.preferences import prompting
from rewardsmith.preferences.refereeing import ProxyReferee
from rewardsmith.preferences.tables import proxy_tables
from rewardsmith.reporting import summary as results
from rewardsmith.rewards.patch import Patch
from rewardsmith.rewards.programs import Program
from rewardsmith.rewards.storage import Reward
from rewardsmith.search.candidates import Candidate, Proposer
from rewardsmith.search.loop import Search
from rewardsmith.search.proposing import Assignment, proposer_for
from rewardsmith.search.race import Race
from rewardsmith.search.refereeing import Referee, ScoreReferee
from rewardsmith.tasks.task import Host
from rewardsmith.training.checkpoints import Record
from rewardsmith.training.jobs import Job
from rewardsmith.training.runner import Runner


def carry_out(brief: Brief, out: str | Path, caps: Caps, quiet: bool, confirm: bool = True) -> results.Summary:
    """Write the run folder `out`. Without `confirm` it has the winner but no arms, for a caller that trains its own."""
    setup = brief.setup
    with claim(out, brief.identity()) as folder, Runner(setup.resources, arms.console(quiet)) as runner:
        model = None if setup.search.proposer == "random" else open_llm(brief.llm, folder / "replies", caps)
        run = _Run(brief, Path(out), folder, runner, model)
        search = run.search()
        confirmed, records = search.confirm(lambda winner: run.confirm(winner, confirm))
        return publish(run.summarize(search, confirmed, records), folder)


def as_candidate(reward: Patch | Program) -> Candidate:
    """A reward that the user has, as if the model had just written it."""
    text = replace(reward, task=None).text()
    reply = f"```{'python' if reward.form == 'program' else 'json'}\n{text}```"
    return Candidate(text, reply=reply, reward=reward, name=results.PREVIOUS, round=0)


class _Run:
    """A brief in its folder. `out` is the folder as the user typed it."""

    def __init__(self, brief: Brief, out: Path, folder: Path, runner: Runner, model: LLM | None) -> None:
        self.brief, self.setup, self.out, self.folder, self.runner, self.model = (
            brief,
            brief.setup,
            out,
            folder,
            runner,
            model,
        )
        first = FIRST_RACE_SEED + 100 * self.setup.budget.first_seed
        self.race_seeds = list(range(first, first + self.setup.search.race_seeds))
        self.referee: Referee = ScoreReferee(revising=bool(brief.feedback), reads_goal=model is not None)
        self.records: list[Record] = []  # of runs that belong to no candidate

    def search(self) -> Search:
        if isinstance(self.setup.task.engine, Host) and not self.setup.search.random_steps:
            self.runner.console.print("Trying the task. If that is slow, start a new run with --set random_steps=1000")
        brief, assignment = self.brief, self.brief.assignment()
        previous = brief.previous and as_candidate(brief.previous)
        if previous and previous.reward:
            previous.findings = assignment.sample.audit(previous.reward)
        proposer, self.count = self._proposer(assignment)
        race = Race(self.runner, self._job, self.race_seeds, self.referee, brief.shares)
        search = Search(proposer, race, self.model, wish=brief.feedback)
        if previous:
            search.start_from(previous)
        search.run(self.setup.search.rounds, self.count)
        return search

    def confirm(self, winner: Candidate, train: bool) -> tuple[list[results.Arm], list[Record]]:
        assert isinstance(winner.reward, Patch | Program)
        reward = replace(winner.reward, task=self.setup.task.spec) if winner.round else winner.reward
        name = f"reward{reward.suffix}"
        write_reward(self.folder / name, reward, self.runner.console.print)
        plans = [self._plan(results.UNSHAPED, None)]
        if self.brief.previous and winner.round:
            plans.append(self._plan(results.PREVIOUS, self.brief.previous))
        source = (self.out / name).as_posix()
        plans.append(replace(self._plan(results.DESIGNED, reward), source=source, reasons=winner.reasons))
        return arms.train_arms(plans, self.setup, self.runner, self.folder) if train else ([], [])

    def summarize(self, search: Search, confirmed: list[results.Arm], records: list[Record]) -> results.Summary:
        brief, model = self.brief, self.model
        summary = arms.summarize("design", self.setup, confirmed, [*records, *search.records, *self.records])
        summary.goal, summary.feedback = brief.goal, brief.feedback
        doubts = [f"The audit doubts the winner ({one.kind}): {one.message}" for one in search.finalists[0].findings]
        summary.warnings = search.warnings + doubts + summary.warnings
        summary.candidates = [self._reported(candidate) for candidate in search.candidates]
        summary.settings |= self.setup.search.model_dump() | {"candidates": self.count}
        if not confirmed:
            summary.verdict = "\n".join(
                ["This search chose a reward, and the experiment around it confirms that.", *summary.warnings]
            )
        if brief.previous:
            old, new = (one.text.strip().splitlines() for one in (search.candidates[0], search.finalists[0]))
            summary.changes = "\n".join(difflib.unified_diff(old, new, "previous", "designed", lineterm=""))
        if isinstance(self.referee, ProxyReferee):
            summary.chosen_by, summary.tables = "proxy", proxy_tables(self.referee)
            self.referee.checker.proxy.write(self.folder / "proxy")
        if model:
            usage, cost = model.usage, summary.cost
            cost.llm, cost.usd, cost.calls = model.name, model.spent, usage.calls
            cost.input_tokens, cost.output_tokens = usage.input_tokens, usage.output_tokens
        return summary

    def _proposer(self, assignment: Assignment) -> tuple[Proposer, int]:
        brief, settings, model = self.brief, self.setup.search, self.model
        if not (brief.taste and model):
            return proposer_for(assignment, model, settings, self.setup.budget.first_seed)
        checker = brief.taste.checker(self.folder / "checks", brief.goal, model, settings.check_labels)
        keywords = "" if "keywords" in settings.without else prompting.keywords(brief.goal, model)
        job = self._job("proxy", checker.proxy, self.race_seeds[0])
        demonstrations, record = prompting.demonstrate(checker, job, self.runner, model.small)
        self.referee, self.records = ProxyReferee(checker, self.setup.settings.gamma), [record]
        return prompting.writer(assignment, model, settings, keywords, demonstrations)

    def _plan(self, name: str, reward: Reward | None) -> arms.Plan:
        return arms.Plan(name, reward, self.setup.settings, self.brief.policies)

    def _job(self, name: str, reward: Reward | None, seed: int) -> Job:
        return self._plan(name, reward).job(self.setup, self.folder / "race", seed)

    def _reported(self, candidate: Candidate) -> results.Candidate:
        assert candidate.fate is not None
        return results.Candidate(
            name=candidate.name,
            round=candidate.round,
            reward=results.RewardText(form=self.brief.form, text=candidate.text, reasons=candidate.reasons),
            fate=candidate.fate,
            detail=candidate.detail,
            findings=[str(finding) for finding in candidate.findings],
            curve=arms.curve(candidate.records, self.setup.task) if candidate.records else None,
            standing=candidate.standing if candidate.records else None,
        )
