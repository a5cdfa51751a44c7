"""All that `design` is asked for, read and checked before any work starts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from rewardsmith.api import arms
from rewardsmith.api.configuring import Setup, TaskName, configure, recorded_llm
from rewardsmith.api.loading import load
from rewardsmith.api.preferring import Taste, read_taste
from rewardsmith.core.errors import RewardError, RewardsmithError, TaskError, unknown
from rewardsmith.core.task_spec import PreferDefinition, TaskSpec
from rewardsmith.preferences import prompting
from rewardsmith.reporting.summary import load_summary
from rewardsmith.rewards.models import Model
from rewardsmith.rewards.patch import Patch
from rewardsmith.rewards.programs import Program
from rewardsmith.rewards.storage import Reward
from rewardsmith.search.proposing import Assignment
from rewardsmith.search.race import NO_RACE, SHARES
from rewardsmith.search.sample import Sample
from rewardsmith.tasks import registry

Form = Literal["patch", "program"]
LONGEST_GOAL = 10_000


@dataclass(frozen=True)
class Brief:
    """A search, before it has a folder."""

    setup: Setup
    goal: str
    form: Form
    llm: str
    policies: tuple[Path, ...] = ()
    previous: Patch | Program | None = None
    feedback: str = ""
    taste: Taste | None = None

    @property
    def shares(self) -> tuple[float, ...]:
        """How far each stage of a race trains."""
        return SHARES if self.setup.search.race else NO_RACE

    def identity(self) -> dict[str, Any]:
        """Whatever decides the result, apart from how many rounds and seeds there are."""
        return {
            "command": "design",
            "goal": self.goal,
            "form": self.form,
            **self.setup.record(),
            **self.setup.search.model_dump(exclude={"rounds"}),
            "first_seed": self.setup.budget.first_seed,
            "llm": recorded_llm(self.llm),
            "init": arms.policies_digest(self.policies),
            "from": self.previous and self.previous.text(),
            "feedback": self.feedback,
            "preferences": self.taste and self.taste.digest,
        }

    def assignment(self) -> Assignment:
        """This plays the task at random, so a broken environment shows here."""
        setup = self.setup
        sample = Sample(setup.task, setup.settings.gamma, setup.search.random_steps)
        return Assignment(sample, self.form, self.goal, setup.settings.algo.upper(), setup.budget.steps, self.feedback)


def read_brief(
    task: TaskName,
    goal: str | None,
    *,
    llm: str,
    form: str | None = None,
    init: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    preferences: str | Path | None = None,
    previous: str | Path | Reward | None = None,
    feedback: str | None = None,
    prefer: str | None = None,
    **options: Any,
) -> Brief:
    """The arguments are as for `design`, and `options` go to `configure`."""
    if feedback is not None and previous is None:
        raise RewardsmithError("--feedback revises a reward; name it, or its run, with --from")
    goal = goal or _earlier_goal(previous)
    if not 0 < len(goal.strip()) <= LONGEST_GOAL:
        raise RewardsmithError(f"the goal must say what the agent should do, in at most {LONGEST_GOAL:,} characters")
    if feedback is not None and not 0 < len(feedback.strip()) <= LONGEST_GOAL:
        raise RewardsmithError(f"the feedback must say what to change, in at most {LONGEST_GOAL:,} characters")
    if prefer is not None:
        spec = task if isinstance(task, TaskSpec) else registry.read_spec(task)
        task = spec.model_copy(update={"prefer": PreferDefinition(value=prefer)})
    setup = configure(task, settings, **options)
    if setup.external and (preferences is not None or "prefer" in setup.task.measures):
        raise RewardsmithError("--preferences and --prefer look at policies, and --trainer reports only their scores")
    if preferences is not None and "prefer" in setup.task.measures:
        raise RewardsmithError("with --preferences the proxy alone ranks the candidates; leave out --prefer")
    start = None if previous is None else _previous(previous, setup)
    if preferences is not None:
        search = prompting.DEFAULTS | setup.search.model_dump(exclude_unset=True)
        setup = replace(setup, search=setup.search.model_copy(update=search))
    chosen = _form(form, setup, start, preferences is not None)
    taste = None if preferences is None else read_taste(preferences, setup.task)
    return Brief(setup, goal, chosen, llm, arms.find_policies(init, setup), start, feedback or "", taste)


def _earlier_goal(previous: object) -> str:
    """The goal of the run that holds the reward `previous`, if one does."""
    if isinstance(previous, str | Path):
        for folder in (Path(previous), Path(previous).parent):
            if (folder / "summary.json").is_file() and (summary := load_summary(folder)).command == "design":
                return summary.goal or ""
    return ""


def _previous(name: str | Path | Reward, setup: Setup) -> Patch | Program:
    reward = load(name)
    if isinstance(reward, Model):
        raise RewardError("--from takes a patch or a program; a model can't rewrite a fitted network")
    setup.admit(reward)
    return reward


def _form(form: str | None, setup: Setup, previous: Patch | Program | None, preferences: bool) -> Form:
    events = setup.task.vocabulary.events
    if form not in (None, "patch", "program"):
        raise RewardsmithError(unknown("form", form, ("patch", "program")))
    if previous and form not in (None, previous.form):
        raise RewardsmithError(f"the reward that --from names is a {previous.form}, and is revised as one")
    form = previous.form if previous else form
    if preferences and form == "patch":
        raise RewardsmithError("--preferences designs programs, not patches")
    if form == "patch" and not events:
        raise TaskError("a patch weights events, and this task has none. Name some in a task.toml, or use a program")
    if form != "program" and events and not preferences:
        return "patch"
    if setup.search.proposer in ("judge", "random"):
        lack = "" if events else ", and this task has no events for one to weight. Add [events] to a task.toml"
        raise RewardsmithError(f"proposer={setup.search.proposer} makes patches only{lack}")
    return "program"
