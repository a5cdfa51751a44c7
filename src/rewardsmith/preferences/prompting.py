"""Code2Reward's prompt: keywords, what the environment shows, and demonstrations by a policy trained on the proxy."""

from dataclasses import replace
from functools import partial

import numpy as np

from rewardsmith.knowledge.asking import text_of
from rewardsmith.llm import LLM, Message, Request
from rewardsmith.networks.policy import Policy
from rewardsmith.preferences.checking import Checker
from rewardsmith.preferences.narration import narrate
from rewardsmith.preferences.proxy import proxy_scores
from rewardsmith.preferences.refereeing import check_key, play, policy_name
from rewardsmith.search.briefing import briefing
from rewardsmith.search.prompts import render
from rewardsmith.search.proposing import Assignment
from rewardsmith.search.settings import SearchSettings
from rewardsmith.search.writing import MAX_TOKENS, Writer, read_program
from rewardsmith.training.checkpoints import Record
from rewardsmith.training.jobs import Job
from rewardsmith.training.runner import Runner
from rewardsmith.training.teams import split

DEFAULTS = {"rounds": 1, "race_seeds": 1}
CANDIDATES, CANDIDATES_OF_SMALL = 16, 8
VARIANTS = 4
SMALL_TEMPERATURES = (0.6, 0.9)
"""Hosted models get none unless asked, because reasoning models refuse any."""
KEYWORD_TOKENS, LONGEST_KEYWORDS = 48, 400
DEMONSTRATIONS = 2
PROXY_SHARE = 0.5
STRENGTHS = (1.0, 0.7, 0.4, 0.2)
"""The proxy's policy also plays with its outputs scaled down, which gives screening episodes of every quality."""


def keywords_request(goal: str, llm: LLM) -> Request:
    """The request for the keywords of `goal`."""
    limit = KEYWORD_TOKENS if llm.small else MAX_TOKENS
    return Request((Message("user", render("keywords", goal=goal)),), max_tokens=limit)


def keywords(goal: str, llm: LLM) -> str:
    """The model's keywords on one line, or nothing if its reply has none."""
    (reply,) = llm.write([keywords_request(goal, llm)])
    return " ".join(text_of(reply).split())[:LONGEST_KEYWORDS]


def demonstrate(checker: Checker, job: Job, runner: Runner, brief: bool) -> tuple[list[str], Record]:
    """Train `job`, whose reward is the proxy, and test the proxy on the result. Gives the best episodes in words."""
    (record,) = runner.finish([job := replace(job, share=PROXY_SHARE)], "a policy for the proxy")
    players = {
        f"{policy_name(job)}, at strength {strength}": partial(play, job, partial(_weakened, strength))
        for strength in STRENGTHS
    }
    checker.check("the demonstrations", check_key("demonstrations", [job.folder]), players)
    clips = checker.lessons[-1].clips
    best = np.argsort(-proxy_scores(checker.proxy, clips), kind="stable")[: 1 if brief else DEMONSTRATIONS]
    return narrate(clips, best.tolist(), brief), record


def writer(
    assignment: Assignment, llm: LLM, settings: SearchSettings, keywords: str, demonstrations: list[str]
) -> tuple[Writer, int]:
    """The proposer, and how many candidates a round has."""
    sample = assignment.sample
    if "environment" in settings.without:
        environment = render("names", vocabulary=sample.task.vocabulary)
    else:
        environment = briefing(sample, scored=False)
    parts = {
        "briefing": environment,
        "keywords": keywords,
        "demonstrations": [] if "demonstrations" in settings.without else demonstrations,
    }
    prompts = [assignment.prompt("preferred", variant=variant, **parts) for variant in range(VARIANTS)]
    temperatures = settings.temperatures or (SMALL_TEMPERATURES if llm.small else (None,))
    count = settings.candidates or (CANDIDATES_OF_SMALL if llm.small else CANDIDATES)
    return Writer(llm, sample, prompts, read_program, settings.repairs, None, temperatures), count


def _weakened(strength: float, policy: Policy) -> Policy:
    for own in split(policy):
        actor = own.weights.actor
        actor.weights[-1], actor.biases[-1] = strength * actor.weights[-1], strength * actor.biases[-1]
    return policy
