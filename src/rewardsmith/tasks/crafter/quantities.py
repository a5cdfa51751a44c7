"""Crafter's signals and measures. With pixels, signals come from the symbolic observation in `info`."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np

from rewardsmith.core.transition import Tree
from rewardsmith.rewards.signals import Quantity
from rewardsmith.tasks.crafter import rules
from rewardsmith.tasks.task import Measure

LANDMARKS = (*(name for name in rules.BLOCKS[1:] if name not in rules.GROUND), *rules.CREATURES[1:])
FAR = int(rules.DISTANCES.max()) + 1


def coded(names: tuple[str, ...]) -> str:
    """Each name after its index."""
    return ", ".join(f"{code} {name}" for code, name in enumerate(names))


def distance(view: Tree, name: str) -> Tree:
    """The steps to the nearest block or creature `name` in view, or `FAR`."""
    channel, names = (0, rules.BLOCKS) if name in rules.BLOCKS else (1, rules.CREATURES)
    return jnp.where(view[..., channel] == names.index(name), rules.DISTANCES, FAR).min()


def signals(pixels: bool) -> dict[str, Quantity]:
    """The parts of the symbolic observation by name, and how far each kind of thing is."""

    def of(part: str, description: str, compute: Callable[[Tree], Tree]) -> Quantity:
        if pixels:
            return Quantity(description, lambda at: compute(at["info"][part].value), info_keys=frozenset([part]))
        return Quantity(description, lambda at: compute(at["obs"][part]))

    def entry(part: str, description: str, index: int) -> Quantity:
        return of(part, description, lambda values: values[..., index])

    def nearest(name: str) -> Quantity:
        description = f"rows plus columns to the nearest {name} in view, or {FAR} if there is none"
        return of("view", description, lambda view: distance(view, name))

    grid = f"at [row, column], with the player at {rules.CENTRE.tolist()}"
    meanings = [*(f"the player's {name}, from 0 to 9" for name in rules.VITALS), "1 while asleep", "1 at night"]
    named = {
        "blocks": entry("view", f"the block {grid}: {coded(rules.BLOCKS)}", 0),
        "creatures": entry("view", f"the creature {grid}: {coded(rules.CREATURES)}", 1),
        "facing": of("facing", f"the way that the player faces: {coded(tuple(rules.DIRECTIONS))}", lambda code: code),
        "front_block": entry("front", "the code of the block that the player faces", 0),
        "front_creature": entry("front", "the code of the creature that the player faces", 1),
        **{name: entry("status", meanings[index], index) for index, name in enumerate(rules.STATUS)},
        **{
            name: entry("inventory", f"how much {name} is held, from 0 to 9", index)
            for index, name in enumerate(rules.ITEMS)
        },
        **{f"{name} distance": nearest(name) for name in LANDMARKS},
    }
    return {name.replace(" ", "_"): quantity for name, quantity in named.items()}


def measures(task: rules.Rules) -> dict[str, Measure]:
    """An achievement's score is its success rate."""
    score = "the game's return" if task.achievement is None else "success: 1 if the achievement was unlocked, else 0"
    unlocked = Quantity(
        f"how many of the {len(rules.ACHIEVEMENTS)} achievements were unlocked",
        lambda at: at["info"]["achievements"].value.astype(np.int32).sum(),
        info_keys=frozenset(["achievements"]),
    )
    return {
        "score": Measure(Quantity(score, lambda at: at["task_reward"], of_state=False), "sum"),
        "achievements": Measure(unlocked, "last"),
        "episode_steps": Measure(Quantity("the steps that the episode took", lambda at: at["step_count"]), "last"),
    }
