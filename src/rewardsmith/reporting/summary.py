"""The content of a run folder's `summary.json`."""

import json
import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ValidationError, model_validator

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import FORMAT, check_format, read_bytes

UNSHAPED = "none"
DESIGNED = "designed"
PREVIOUS = "previous"

Measurement = Annotated[float, BeforeValidator(lambda value: math.nan if value is None else value)]
"""JSON has no NaN, so a diverged run is written with nulls. Its summary must still load."""

PerSeed = list[list[Measurement]]
"""One list for each seed, with one value for each entry of the curve's `steps`."""


class Curve(BaseModel):
    """Evaluations during training."""

    steps: list[int]
    score: PerSeed
    metrics: dict[str, PerSeed] = {}  # the task's other measures, on the same evaluation episodes
    components: dict[str, PerSeed] = {}  # what each part of the reward paid, as a mean per training step

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.steps != sorted(self.steps):
            raise ValueError("steps are not in increasing order")
        for name, rows in [("score", self.score), *self.metrics.items(), *self.components.items()]:
            for row in rows:
                if len(row) != len(self.steps):
                    raise ValueError(f"a seed of {name!r} has {len(row)} values for {len(self.steps)} steps")
        return self


class RewardText(BaseModel):
    """A reward as a person reads it."""

    form: Literal["patch", "program", "model"]
    text: str  # the file's content
    reasons: str = ""  # the model's own words, or its judgements


class Arm(BaseModel):
    """One reward, trained on several seeds. The unshaped task is the arm named `none`."""

    name: str
    seeds: list[int]
    final: list[Measurement]  # the score of each seed's last policy
    curve: Curve
    final_metrics: dict[str, list[Measurement]] = {}
    reward: RewardText | None = None
    usage: str = ""  # the line of Python that puts this reward into a trainer
    animation: str | None = None  # a GIF of the first seed's last policy, relative to the run folder
    seconds: float = 0.0  # the mean time of one run
    folder: str = ""  # holds a folder for each seed, relative to the run folder

    @model_validator(mode="after")
    def _check_seeds(self) -> Self:
        if not self.seeds:
            raise ValueError(f"arm {self.name!r} has no seeds")
        counts = {"final": len(self.final), "curve.score": len(self.curve.score)}
        counts |= {f"final_metrics.{name}": len(values) for name, values in self.final_metrics.items()}
        for field, count in counts.items():
            if count != len(self.seeds):
                raise ValueError(f"arm {self.name!r} has {len(self.seeds)} seeds, but {field} has {count}")
        return self


class Candidate(BaseModel):
    """One proposal of a search, and what became of it."""

    name: str
    round: int  # from 1; 0 is the reward that the search started from
    reward: RewardText
    fate: Literal["winner", "outraced", "screened", "rejected", "duplicate", "failed"]
    detail: str = ""  # why it met that fate
    findings: list[str] = []  # the audit's
    curve: Curve | None = None  # as far as it was raced
    standing: float | None = None  # the mean score over the end of `curve`, or its proxy score


class Cost(BaseModel):
    """What a run used, over all its resumes."""

    llm: str | None = None
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = None
    environment_steps: int = 0
    training_seconds: float = 0.0  # summed over the training runs, which go side by side


class Level(BaseModel):
    """A reference line for one curve, such as the score of random actions."""

    name: str
    measure: str  # "score", or a key of `Curve.metrics`
    value: Measurement


class Table(BaseModel):
    """A further result, such as a paper's table."""

    title: str
    columns: list[str]
    rows: list[list[str]]

    @model_validator(mode="after")
    def _check_rows(self) -> Self:
        for row in self.rows:
            if len(row) != len(self.columns):
                raise ValueError(f"a row of {self.title!r} has {len(row)} cells for {len(self.columns)} columns")
        return self


class Summary(BaseModel):
    """The result of `train`, `design` or `reproduce`."""

    format: int = FORMAT
    command: Literal["train", "design", "reproduce"]
    task: str
    score: str  # what the score measures, in words; higher is better
    goal: str | None = None
    feedback: str = ""
    changes: str = ""  # from the previous reward to the designed one, as a unified diff
    chosen_by: Literal["score", "proxy"] = "score"
    verdict: str = ""
    warnings: list[str] = []  # what must be read before the scores, such as a goal that opposes the score
    arms: list[Arm]
    candidates: list[Candidate] = []
    levels: list[Level] = []
    tables: list[Table] = []
    cost: Cost = Cost()
    settings: dict[str, Any] = {}

    def arm(self, name: str) -> Arm | None:
        """The first arm called `name`, if there is one."""
        return next((arm for arm in self.arms if arm.name == name), None)


def run_folder(run: Path) -> Path:
    """The folder of a run that is given as a folder or as its summary file."""
    return run.parent if run.is_file() else run


def load_summary(run: Path) -> Summary:
    """Read the summary of a run, given as a folder or as its `summary.json`."""
    path = run / "summary.json" if run.is_dir() else run
    if run.is_dir() and not path.exists():
        raise RewardsmithError(
            f"{run} has no summary.json. If the run did not finish, repeat its command and it will resume."
        )
    try:
        content = json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise RewardsmithError(f"{path} is cut off or is not JSON: {error}") from error
    if not isinstance(content, dict):
        raise RewardsmithError(f"{path} is not a run's summary: expected a JSON object")
    # Before the fields, which a newer format may have changed.
    check_format(content.get("format", FORMAT), path)
    try:
        return Summary.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        cause = first["msg"].removeprefix("Value error, ")
        raise RewardsmithError(f"{path} is not a valid summary: {place}: {cause}") from error
