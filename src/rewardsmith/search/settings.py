"""The settings of a search."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from rewardsmith.core.validation import OneOrMany, Strict


class SearchSettings(Strict):
    """docs/settings.md describes each."""

    rounds: PositiveInt = 2
    candidates: Annotated[int, Field(ge=1, le=1000)] | None = None
    random_steps: PositiveInt | None = None
    repairs: NonNegativeInt = 2
    race: bool = True
    race_seeds: Annotated[int, Field(ge=1, le=100)] = 2
    proposer: Literal["judge", "write", "random"] | None = None
    temperatures: Annotated[tuple[Annotated[float, Field(ge=0, le=2)], ...], OneOrMany] = ()

    # With preferences.
    check_labels: Annotated[int, Field(ge=0, le=10_000)] = 120
    without: Annotated[tuple[Literal["demonstrations", "keywords", "environment"], ...], OneOrMany] = ()
