"""What both engines share: the codes of observations and actions, the tasks' names and their rewards."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import spaces
from pydantic import Field

from rewardsmith.core.errors import TaskError, unknown
from rewardsmith.core.transition import Tree
from rewardsmith.core.validation import Strict, validate

PREFIX, GAME = "crafter/", "game"

# In Craftax's order.
ACHIEVEMENTS = (
    *("collect-wood", "place-table", "eat-cow", "collect-sapling", "collect-drink", "make-wood-pickaxe"),
    *("make-wood-sword", "place-plant", "defeat-zombie", "collect-stone", "place-stone", "eat-plant"),
    *("defeat-skeleton", "make-stone-pickaxe", "make-stone-sword", "wake-up", "place-furnace", "collect-coal"),
    *("collect-iron", "collect-diamond", "make-iron-pickaxe", "make-iron-sword"),
)
BLOCKS = (
    *("edge", "grass", "sand", "path", "water", "stone", "tree", "coal", "iron", "diamond", "table", "furnace"),
    *("lava", "plant", "ripe plant"),
)
GROUND = ("grass", "sand", "path")
CREATURES = ("none", "zombie", "cow", "skeleton", "arrow")
DIRECTIONS = {"left": (0, -1), "right": (0, 1), "up": (-1, 0), "down": (1, 0)}  # in rows and columns
TOOLS = tuple(f"{material} {tool}" for tool in ("pickaxe", "sword") for material in ("wood", "stone", "iron"))
ITEMS = ("sapling", "wood", "stone", "coal", "iron", "diamond", *TOOLS)
VITALS = ("health", "food", "drink", "energy")
STATUS = (*VITALS, "asleep", "night")
FULL = 9
NIGHT = 0.5  # the daylight below which it is night

ROWS, COLUMNS = 7, 9
CENTRE = np.array([ROWS // 2, COLUMNS // 2])
FRONTS = CENTRE + np.array([*DIRECTIONS.values()])
DISTANCES = np.abs(np.indices((ROWS, COLUMNS)) - CENTRE[:, None, None]).sum(0)
TILE = 7  # pixels

GAME_ACTIONS = (
    *("noop", *(f"move {direction}" for direction in DIRECTIONS), "do", "sleep"),
    *(f"place {thing}" for thing in ("stone", "table", "furnace", "plant")),
    *(f"make {tool}" for tool in TOOLS),
)
DO = GAME_ACTIONS.index("do")
TARGETS = {
    "eat": ("cow", "ripe plant"),
    "drink": ("water",),
    "attack": ("zombie", "skeleton"),
    "collect": ("tree", "stone", "coal", "iron", "diamond", "grass"),
}
ACTIONS = (*GAME_ACTIONS[:DO], *TARGETS, *GAME_ACTIONS[DO + 1 :])


def faced(block: str, creature: str) -> str:
    """What an action meets in a cell."""
    return block if creature in ("none", "arrow") else creature


def _game_action(action: str, target: str) -> int:
    return DO * (target in TARGETS[action]) if action in TARGETS else GAME_ACTIONS.index(action)


GAME_ACTION = np.array(
    [[[_game_action(action, faced(block, one)) for one in CREATURES] for block in BLOCKS] for action in ACTIONS],
    np.int32,
)
"""At [action, block in front, creature in front]. A part of `do` does nothing to what is not its target."""


def symbolic_space() -> spaces.Dict:
    """Amounts are floats, so that networks read them as amounts and not as categories."""
    codes = np.array([len(BLOCKS) - 1, len(CREATURES) - 1])
    return spaces.Dict(
        facing=spaces.Discrete(len(DIRECTIONS)),
        front=spaces.Box(0, codes, dtype=np.uint8),
        inventory=spaces.Box(0, FULL, (len(ITEMS),)),
        status=spaces.Box(0, np.array([FULL] * len(VITALS) + [1, 1], np.float32)),
        view=spaces.Box(0, np.tile(codes, (ROWS, COLUMNS, 1)), dtype=np.uint8),
    )


class Options(Strict):
    """The settings of a Crafter task."""

    observation: Literal["symbolic", "pixels"] = "symbolic"
    engine: Literal["craftax", "original"] = "craftax"
    length: Annotated[int, Field(ge=1, le=10_000)] = 1000


@dataclass(frozen=True)
class Rules:
    """One task."""

    achievement: str | None  # None is the whole game
    options: Options

    @property
    def pixels(self) -> bool:
        """Whether the agent is shown pictures."""
        return self.options.observation == "pixels"

    @property
    def observation_space(self) -> spaces.Space:
        """A picture has two rows of tiles for the inventory below the view."""
        return spaces.Box(0, 255, ((ROWS + 2) * TILE, COLUMNS * TILE, 3), np.uint8) if self.pixels else symbolic_space()

    def settle(self, unlocked: Tree, game_reward: Tree, dead: Tree) -> tuple[Tree, Tree]:
        """The reward of a step, and whether it terminates the episode."""
        if self.achievement is None:
            return game_reward, dead
        achieved = unlocked[ACHIEVEMENTS.index(self.achievement)]
        return achieved.astype(np.float32), achieved | dead


def parse(name: str, settings: Mapping[str, Any]) -> Rules:
    """The rules of the task `name`."""
    names = [PREFIX + one for one in (*ACHIEVEMENTS, GAME)]
    if name not in names:
        raise TaskError(unknown("task", name, names))
    achievement = name.removeprefix(PREFIX)
    return Rules(None if achievement == GAME else achievement, validate(Options, dict(settings), f"{name}'s settings"))
