"""Choosing how a model is asked for rewards."""

from dataclasses import dataclass

from rewardsmith.llm import LLM
from rewardsmith.search.briefing import briefing
from rewardsmith.search.candidates import Proposer
from rewardsmith.search.judging import Judge
from rewardsmith.search.prompts import render
from rewardsmith.search.sample import Sample
from rewardsmith.search.settings import SearchSettings
from rewardsmith.search.writing import Writer, patch_schema, read_patch, read_program

JUDGED, WRITTEN, WRITTEN_BY_SMALL = 16, 8, 4


@dataclass(frozen=True)
class Assignment:
    """What the rewards are for."""

    sample: Sample
    form: str
    goal: str
    algorithm: str
    steps: int
    wish: str = ""

    def prompt(self, template: str, **values: object) -> str:
        """`template`, filled in with what every request for a reward says."""
        vocabulary = self.sample.task.vocabulary
        return render(
            template,
            goal=self.goal,
            algorithm=self.algorithm,
            gamma=self.sample.gamma,
            steps=self.steps,
            named=bool(vocabulary.signals or vocabulary.events),
            **values,
        )


def proposer_for(assignment: Assignment, llm: LLM | None, settings: SearchSettings, seed: int) -> tuple[Proposer, int]:
    """The way of asking that suits the form and the model, and how many candidates a round has."""
    form, sample = assignment.form, assignment.sample
    if llm is None or (form == "patch" and (settings.proposer or ("judge" if llm.small else "write")) == "judge"):
        return Judge(llm, sample, f"{assignment.goal} {assignment.wish}".rstrip(), seed), settings.candidates or JUDGED
    prompt = assignment.prompt(form, briefing=briefing(sample, signals=form == "program"))
    events = [*sample.task.vocabulary.events]
    read, schema = (read_patch, patch_schema(events)) if form == "patch" else (read_program, None)
    count = settings.candidates or (WRITTEN_BY_SMALL if llm.small else WRITTEN)
    return Writer(llm, sample, [prompt], read, settings.repairs, schema, settings.temperatures or (None,)), count
