"""Captions of Crafter's symbolic observation."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from rewardsmith.core.transition import Tree
from rewardsmith.tasks.captions import SEPARATOR, Captioner
from rewardsmith.tasks.crafter import rules
from rewardsmith.tasks.crafter.quantities import FAR, LANDMARKS, coded, distance

BACKGROUND = """\
Crafter is a survival game on a grid, seen from above. The player sees 9 x 7 cells around itself, and starts on grass \
with nothing. Health, food, drink and energy go from 0 to 9. The last three fall with time, and health falls while one \
is 0. Zombies, which come mostly at night, and skeletons' arrows hurt. Lava kills. Death ends the episode.

A move turns the player that way, and takes a step if the cell is free. Other actions do nothing unless their \
conditions hold. These act on the cell that is faced: collect (a tree gives wood; grass, now and then, a sapling; \
stone and coal need a wood pickaxe, iron a stone one, diamond an iron one), drink (water), eat (a cow, after some \
tries, or a ripe plant), attack (a zombie or skeleton; swords help), and place (stone; a table for 2 wood; a furnace, \
of stone; a plant for a sapling). Making a pickaxe or a sword needs a table next to the player and 1 wood. A stone \
one also takes stone, and an iron one coal, iron and a furnace. Sleep restores energy, and a sleeper cannot act.

A caption lists what is faced ("facing tree"), how many steps off the nearest of each kind of thing in view is \
("water 3 away"), what is held ("has 2 wood"), each of health, food, drink and energy that is below 9 ("food 6"), and \
"asleep" and "night" when they apply."""

LAYOUT = f"""\
`obs` is a dict of arrays:
- `obs["view"]`, integers of shape (7, 9, 2), is by row and column, with the player at [3, 4]. Up is toward row 0, and \
left toward column 0. `[row, column, 0]` is the block: {coded(rules.BLOCKS)}. `[row, column, 1]` is the creature: \
{coded(rules.CREATURES)}. The player can walk on grass, sand and path.
- `obs["facing"]` is an integer: {coded(tuple(rules.DIRECTIONS))}.
- `obs["front"]` is the block and the creature of the cell that is faced.
- `obs["inventory"]` holds amounts from 0 to 9, as floats, by index: {coded(rules.ITEMS)}.
- `obs["status"]` holds floats, by index: {coded(rules.STATUS)}. The last two are 0 or 1.

The actions are {coded(rules.ACTIONS)}."""

_FACED = (*rules.BLOCKS, *rules.CREATURES[1:-1])
_AMOUNTS = range(rules.FULL + 1)

# A caption has one item from each slot, by the slot's value. Each slot has a usual value, whose item is left out.
_SLOTS: list[tuple[list[str], int | None]] = [
    ([f"facing {name}" for name in _FACED], None),
    *(([*(f"{name} {steps} away" for steps in range(FAR)), f"no {name}"], FAR) for name in LANDMARKS),
    *(([f"has {amount} {name}" for amount in _AMOUNTS], 0) for name in rules.ITEMS),
    *(([f"{name} {amount}" for amount in _AMOUNTS], rules.FULL) for name in rules.VITALS),
    (["awake", "asleep"], 0),
    (["day", "night"], 0),
]
_PHRASES = tuple(itertools.chain.from_iterable(items for items, _ in _SLOTS))
_STARTS = np.cumsum([0, *(len(items) for items, _ in _SLOTS[:-1])])
_USUAL = np.array([-1 if usual is None else usual for _, usual in _SLOTS])
_SLOT_OF = {item: slot for slot, (items, _) in enumerate(_SLOTS) for item in items}


@dataclass(frozen=True)
class CrafterCaptioner(Captioner):
    """What is faced, the nearest of each thing in view, the inventory and the status."""

    @property
    def background(self) -> str:
        return BACKGROUND

    @property
    def layout(self) -> str:
        return LAYOUT

    @property
    def shortening(self) -> str:
        return "Such a line gives only the items that changed."

    @property
    def phrases(self) -> Sequence[str]:
        return _PHRASES

    def phrase_ids(self, obs: Tree) -> Tree:
        faced = [[_FACED.index(rules.faced(block, one)) for one in rules.CREATURES] for block in rules.BLOCKS]
        seen = [jnp.array(faced)[*obs["front"]], *(distance(obs["view"], name) for name in LANDMARKS)]
        values = jnp.concatenate([jnp.stack(seen), obs["inventory"], obs["status"]]).astype(jnp.int32)
        return jnp.where(values == _USUAL, -1, _STARTS + values)

    def state(self, obs: Tree) -> str:
        return self.states(jax.tree.map(lambda part: np.asarray(part)[None], obs))[0]

    def states(self, obs: Tree) -> list[str]:
        return [self.join(ids) for ids in np.asarray(_batch_ids(self, obs))]

    def change(self, previous: str, caption: str) -> str:
        before, after = ({_SLOT_OF[item]: item for item in text.split(SEPARATOR)} for text in (previous, caption))
        after |= {slot: _PHRASES[_STARTS[slot] + _USUAL[slot]] for slot in before.keys() - after}
        return SEPARATOR.join(item for slot, item in sorted(after.items()) if item != before.get(slot))

    def action(self, action: Tree) -> str:
        """A history pads its actions with -1."""
        return rules.ACTIONS[int(action)] if action >= 0 else "no action yet"


@functools.partial(jax.jit, static_argnums=0)
def _batch_ids(captioner: CrafterCaptioner, obs: Tree) -> Tree:
    return jax.vmap(captioner.phrase_ids)(obs)
