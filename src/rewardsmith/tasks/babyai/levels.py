"""From a BabyAI task's name and settings to its level."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, field_validator

from rewardsmith.core.errors import TaskError, unknown
from rewardsmith.core.validation import Strict, validate
from rewardsmith.tasks.babyai.grid import COLOURS, OBJECTS
from rewardsmith.tasks.packaged import listing

PREFIX = "babyai/"
MIXED = "babyai/goto-mixed"
SIDES = range(20, 31)
GOTO_DISTRACTORS = {20: 7, 23: 12, 25: 15, 28: 20, 30: 25}  # the paper's; other sides are interpolated
PICKUP_DISTRACTORS = 8


class Target(NamedTuple):
    """Any object of this colour and kind counts."""

    colour: str
    kind: str


class Options(Strict):
    """The settings of a BabyAI task."""

    view: Annotated[int, Field(ge=3, le=15)] = 7
    distractors: Annotated[int, Field(ge=0, le=64)]

    @field_validator("view")
    @classmethod
    def _has_a_middle(cls, view: int) -> int:
        if view % 2 == 0:
            raise ValueError(f"the view must be odd, so that the agent is in its middle column, not {view}")
        return view


@dataclass(frozen=True)
class Level:
    """One room, and what is to be done in it."""

    side: int  # with the walls
    missions: tuple[tuple[Target, ...], ...]  # each episode draws one, and its targets are to be met in order
    pickup: bool  # a target is met by picking it up, rather than by facing it
    options: Options

    @property
    def legs(self) -> int:
        """The targets of one episode."""
        return len(self.missions[0])

    @property
    def limit(self) -> int:
        """The steps after which an episode is truncated."""
        return self.legs * self.side**2


def parse(name: str, settings: Mapping[str, Any]) -> Level:
    """The level of the task `name`."""
    missions: tuple[tuple[Target, ...], ...]
    if name == MIXED:
        side, pickup = SIDES[0], False
        missions = tuple((Target(colour, kind),) for colour in ("red", "green", "blue") for kind in ("ball", "box"))
    else:
        verb, targets, side = _split(name)
        missions, pickup = (targets,), verb == "pickup"
    usual = np.interp(side, list(GOTO_DISTRACTORS), list(GOTO_DISTRACTORS.values()))
    defaults = {"distractors": PICKUP_DISTRACTORS if pickup else round(usual)}
    return Level(side, missions, pickup, validate(Options, {**defaults, **settings}, f"{name}'s settings"))


def _split(name: str) -> tuple[str, tuple[Target, ...], int]:
    verb, *words = name.removeprefix(PREFIX).split("-")
    if verb == "goto" and words[:1] == ["seq"]:
        verb, words = "goto-seq", words[1:]
    if not name.startswith(PREFIX) or len(words) not in ((3, 5) if verb == "goto-seq" else (3,)):
        names = ", ".join(one for one in listing() if one.startswith(PREFIX))
        raise TaskError(f"unknown task {name[:200]!r}; the BabyAI tasks are {names}")
    *words, side = words
    if verb == "goto-seq" and len(words) == 2:
        words += ["blue", "box"]
    targets = tuple(map(Target, words[::2], words[1::2]))
    checks: list[tuple[str, str, tuple[str, ...]]] = [("task type", verb, ("goto", "pickup", "goto-seq"))]
    for target in targets:
        checks += [("colour", target.colour, COLOURS), ("object", target.kind, OBJECTS)]
    for what, word, known in checks:
        if word not in known:
            raise TaskError(f"{name[:200]}: {unknown(what, word, known)}")
    if side not in map(str, SIDES):
        raise TaskError(f"{name[:200]}: the side must be from {SIDES[0]} to {SIDES[-1]}, not {side[:20]!r}")
    return verb, targets, int(side)
