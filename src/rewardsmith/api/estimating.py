"""`rewardsmith design --dry-run`: the first prompt, and what the search would take. No model is called."""

import time
from dataclasses import dataclass, replace

import numpy as np

from rewardsmith.api.briefs import Brief
from rewardsmith.api.configuring import Setup
from rewardsmith.api.searching import as_candidate
from rewardsmith.data.preferences import MODEL
from rewardsmith.llm import Caps, Request, open_llm
from rewardsmith.preferences import prompting
from rewardsmith.preferences.teachers import ModelTeacher
from rewardsmith.search.candidates import Feedback
from rewardsmith.search.proposing import proposer_for
from rewardsmith.search.race import NO_RACE, runs_in_race, survivors
from rewardsmith.training.jobs import bind, trainer_for
from rewardsmith.training.trainer import Run

TIMED_SECONDS = 1.0


@dataclass(frozen=True)
class Estimate:
    """The model's share is for replies of full length that need no repair. Later rounds are priced as the first."""

    prompt: str
    calls: int
    tokens: int
    usd: float | None  # None without a price
    runs: float
    steps: int
    minutes: float | None  # of training; None with the user's own trainer


def estimate(brief: Brief, caps: Caps) -> Estimate:
    """It writes nothing, and needs no key."""
    setup, settings, assignment = brief.setup, brief.setup.search, brief.assignment()
    model = None if settings.proposer == "random" else open_llm(brief.llm, None, caps)
    feedback = Feedback(1, [as_candidate(brief.previous)], "(its curves)", brief.feedback) if brief.previous else None
    once: list[Request] = []  # asked in no round
    if brief.taste and model:
        proposer, count = prompting.writer(assignment, model, settings, "(the model's)", ["(a policy's episodes)"])
        extra, entrants = prompting.PROXY_SHARE, count if brief.shares == NO_RACE else survivors(count)
        requests = proposer.opening(count, feedback)
        once = [prompting.keywords_request(brief.goal, model)]
        if brief.taste.facts.get("teacher") == MODEL:
            checks = 1 + settings.rounds * len(brief.shares) + (brief.previous is not None)
            context, choices = ModelTeacher(model, brief.goal).questions(
                brief.taste.lesson.clips, brief.taste.lesson.pairs[:1]
            )
            asked = model.judging_requests(context, choices)
            once += [replace(one, sample=index) for one in asked for index in range(checks * settings.check_labels)]
    else:
        asking, entrants = proposer_for(assignment, model, settings, setup.budget.first_seed)
        extra, requests = float(settings.rounds > 1 or brief.previous is not None), asking.opening(entrants, feedback)
    race = runs_in_race(entrants, settings.race_seeds, brief.shares, resumes=not setup.external)
    runs = extra + settings.rounds * race + 2 * setup.budget.seeds
    runs += settings.race_seeds + setup.budget.seeds if brief.previous else 0
    steps = round(runs * setup.budget.steps)
    workers = setup.resources.processes
    minutes = None if setup.external else steps / _steps_a_second(setup) / workers / 60
    if not model:
        return Estimate("", 0, 0, None, runs, steps, minutes)
    every = [replace(one, sample=index) for index, one in enumerate(settings.rounds * requests)]
    usage, usd = model.estimate(every + once)
    return Estimate(requests[0].prompt, usage.calls, usage.tokens, usd, runs, steps, minutes)


def _steps_a_second(setup: Setup) -> float:
    """Of the unshaped task, once it is compiled."""
    trainer, function = trainer_for(setup.task, setup.settings), bind(None, setup.task, setup.settings.gamma)
    run = Run(trainer.start(trainer.new_policy(0), function, 0), function, np.int32(10**6))
    moments: list[float] = []
    while len(moments) < 2 or moments[-1] - moments[0] < TIMED_SECONDS:
        ((state, _),) = trainer.advance([run], 1, resumed=not moments)
        run = run._replace(state=state)
        moments.append(time.perf_counter())
    return (len(moments) - 1) * setup.settings.batch / (moments[-1] - moments[0])
