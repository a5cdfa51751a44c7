"""The tasks on the original crafter, as a Gymnasium environment. Importing this needs the extra `crafter`."""

from typing import Any

import gymnasium
import numpy as np

from rewardsmith.core.errors import require
from rewardsmith.tasks.crafter import rules
from rewardsmith.tasks.crafter.simulator import DRAWN_TILE

Env: Any = require("crafter", "crafter").Env
TILES_ACROSS = rules.COLUMNS


class _Game(Env):
    """It renders only when asked. Crafter has no public way to its player and its world."""

    def _obs(self) -> None:
        return None

    def unlocked(self) -> np.ndarray:
        return np.array([self._player.achievements[name.replace("-", "_")] > 0 for name in rules.ACHIEVEMENTS])

    def symbolic(self) -> dict[str, Any]:
        player = self._player
        left, top = (player.pos - rules.CENTRE[::-1]).tolist()
        cells = [[self._cell(left + x, top + y) for x in range(rules.COLUMNS)] for y in range(rules.ROWS)]
        view, facing = np.array(cells, np.uint8), [*rules.DIRECTIONS.values()].index(tuple(player.facing)[::-1])
        status = [*map(player.inventory.get, rules.VITALS), player.sleeping, self._world.daylight < rules.NIGHT]
        return {
            "facing": np.int64(facing),
            "front": view[*rules.FRONTS[facing]].copy(),
            "inventory": np.array([player.inventory[name.replace(" ", "_")] for name in rules.ITEMS], np.float32),
            "status": np.array(status, np.float32),
            "view": view,
        }

    def _cell(self, x: int, y: int) -> tuple[int, int]:
        block, thing = self._world[x, y]
        kind = type(thing).__name__.lower()
        if kind == "plant":
            block = "ripe plant" if thing.ripe else "plant"
        return rules.BLOCKS.index(block or "edge"), rules.CREATURES.index(kind) if kind in rules.CREATURES else 0


class Original(gymnasium.Env):
    """The built-in task's spaces, actions, `info` and rewards. The pictures are the original's own."""

    def __init__(self, task: rules.Rules, render_mode: str | None = None) -> None:
        self.task, self.render_mode = task, render_mode
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 5}
        self.observation_space = task.observation_space
        self.action_space = gymnasium.spaces.Discrete(len(rules.ACTIONS))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """A new world. Crafter takes a seed only when it is made."""
        super().reset(seed=seed)
        self._game = _Game(seed=int(self.np_random.integers(2**31 - 1)))
        self._game.reset()
        self._steps = 0
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """One step, with death told from the time limit."""
        _, game_reward, _, shown = self._game.step(rules.GAME_ACTION[int(action), *self._front])
        self._steps += 1
        obs, info = self._observe()
        reward, terminated = self.task.settle(info["achievements"], game_reward, shown["inventory"]["health"] <= 0)
        return obs, float(reward), bool(terminated), self._steps >= self.task.options.length, info

    def render(self) -> Any:
        """What the player sees, at the textures' full size."""
        return self._picture(DRAWN_TILE)

    def _picture(self, tile: int) -> np.ndarray:
        return self._game.render((TILES_ACROSS * tile,) * 2)

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        symbolic, info = self._game.symbolic(), {"achievements": self._game.unlocked()}
        self._front = symbolic["front"].tolist()
        return (self._picture(rules.TILE), info | symbolic) if self.task.pixels else (symbolic, info)
