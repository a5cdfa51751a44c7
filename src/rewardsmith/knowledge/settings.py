"""The settings of `extract`."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from rewardsmith.core.validation import OneOrMany, Strict

Count = Annotated[int, Field(ge=1, le=1_000_000)]


class KnowledgeSettings(Strict):
    """docs/knowledge.md describes each."""

    # What is asked. Nothing else changes a request.
    seed: NonNegativeInt = 0
    background: str | None = None
    rounds: Count = 20
    pairs: Annotated[int, Field(ge=5, le=1_000_000)] = 1000
    captions: Count = 500
    repairs: NonNegativeInt = 2

    # What is made of the answers.
    fit_steps: PositiveInt | None = None
    weight_decay: NonNegativeFloat | None = None
    distil_states: Annotated[int, Field(ge=10, le=10_000_000)] = 10_000
    retrieved: PositiveInt = 3
    threshold: Annotated[float, Field(ge=-1, le=1)] | None = None
    paid_share: Annotated[float, Field(gt=0, le=1)] | None = None

    # How much it pays.
    scale: PositiveFloat | None = None
    scales: Annotated[tuple[PositiveFloat, ...], Field(min_length=1), OneOrMany] | None = None
    offsets: Annotated[tuple[float, ...], Field(min_length=1), OneOrMany] = (-2.0, 0.0)
    race_tasks: Annotated[tuple[str, ...], OneOrMany] = ()
    race_seeds: Annotated[int, Field(ge=1, le=100)] = 3
    race_share: Annotated[float, Field(gt=0, le=1)] = 0.5
