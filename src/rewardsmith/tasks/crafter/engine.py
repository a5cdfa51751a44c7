"""Craftax-Classic's game, and what can be seen of it. Importing this needs the extra `crafter`."""

import jax
import jax.numpy as jnp
import numpy as np

from rewardsmith.core.errors import require
from rewardsmith.core.transition import Tree
from rewardsmith.tasks.crafter import rules

# Craftax computes constants as it is imported, which may be while a function is being traced.
with jax.ensure_compile_time_eval():
    constants, logic, states, world_gen = (
        require(f"craftax.craftax_classic.{module}", "crafter")
        for module in ("constants", "game_logic", "envs.craftax_state", "world_gen")
    )
PARAMETERS, SIZES = states.EnvParams(), states.StaticEnvParams()
REACH = PARAMETERS.mob_despawn_distance  # no living creature is further from the player
MOBS = ("zombies", "cows", "skeletons")  # in the order of `rules.CREATURES`

_RENAMED = {"edge": "out of bounds", "table": "crafting table"}
_CODES = np.zeros(len(constants.BlockType), np.int32)
for _code, _block in enumerate(rules.BLOCKS):
    _CODES[constants.BlockType[_RENAMED.get(_block, _block).upper().replace(" ", "_")].value] = _code


def _typed(game: Tree) -> Tree:
    """Without Python's weakly typed numbers, which would have a loop traced twice."""
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), game)


@jax.jit
def generate(key: Tree) -> Tree:
    """A new world."""
    return _typed(world_gen.generate_world(key, PARAMETERS, SIZES))


@jax.jit
def step(key: Tree, game: Tree, action: Tree) -> tuple[Tree, Tree]:
    """The next state and the game's reward. It runs the stages of `craftax_step` on its keys, with `_spawn` for one."""
    keys = []
    for _ in range(4):
        key, own = jax.random.split(key)
        keys.append(own)
    action = jnp.where(game.is_sleeping, 0, action)
    after = logic.do_action(keys[0], logic.do_crafting(game, action), action, SIZES)
    after = logic.move_player(logic.place_block(after, action, SIZES), action)
    after = _spawn(keys[2], logic.update_mobs(keys[1], after, PARAMETERS, SIZES))
    after = logic.update_player_intrinsics(logic.update_plants(after, SIZES), action)
    after = logic.update_health(logic.cap_inventory(after))
    time = game.timestep + 1
    after = after.replace(timestep=time, light_level=logic.calculate_light_level(time, PARAMETERS), state_rng=keys[3])
    unlocked = (after.achievements & ~game.achievements).sum()
    return _typed(after), unlocked + 0.1 * (after.player_health - game.player_health).astype(jnp.float32)


def _spawn(key: Tree, game: Tree) -> Tree:
    """`spawn_mobs` on the part of the map within reach. On the whole map it takes four fifths of a step's time."""
    size = (2 * REACH + 1,) * 2
    corner = jnp.clip(game.player_position - REACH, 0, np.subtract(SIZES.map_size, size))

    def shifted(state: Tree, offset: Tree) -> Tree:
        mobs = {name: getattr(state, name) for name in MOBS}
        moved = {name: own.replace(position=own.position + offset[None]) for name, own in mobs.items()}
        return state.replace(player_position=state.player_position + offset, **moved)

    maps = {name: jax.lax.dynamic_slice(getattr(game, name), corner, size) for name in ("map", "mob_map")}
    near = logic.spawn_mobs(shifted(game, -corner).replace(**maps), key, PARAMETERS, SIZES.replace(map_size=size))
    occupied = jax.lax.dynamic_update_slice(game.mob_map, near.mob_map, corner)
    return shifted(near, corner).replace(map=game.map, mob_map=occupied)


def cells(game: Tree, offsets: np.ndarray) -> tuple[Tree, Tree]:
    """The codes of the block and the creature at each of `offsets` [cells, 2] from the player.

    An arrow's code is that of "arrow" plus the index of its direction.
    """
    places = game.player_position[None] + offsets
    inside = ((places >= 0) & (places < np.array([SIZES.map_size]))).all(1)
    blocks = jnp.asarray(_CODES)[game.map.at[places[:, 0], places[:, 1]].get(mode="clip")]
    headings = (game.arrow_directions[:, None] == np.array([[*rules.DIRECTIONS.values()]])).all(-1).argmax(1)
    kinds = {"arrows": rules.CREATURES.index("arrow") + headings} | {name: code for code, name in enumerate(MOBS, 1)}
    creatures = jnp.zeros_like(blocks)
    for name, code in kinds.items():
        mobs = getattr(game, name)
        for (row, column), alive, own in zip(
            mobs.position, mobs.mask, jnp.broadcast_to(code, mobs.mask.shape), strict=True
        ):
            creatures = jnp.where(alive & (places[:, 0] == row) & (places[:, 1] == column), own, creatures)
    return jnp.where(inside, blocks, 0), creatures


def in_view(game: Tree) -> tuple[Tree, Tree]:
    """`cells`, as [rows, columns] of the view."""
    offsets = np.indices((rules.ROWS, rules.COLUMNS)).reshape(2, -1).T - rules.CENTRE
    blocks, creatures = (codes.reshape(rules.ROWS, rules.COLUMNS) for codes in cells(game, offsets))
    return blocks, creatures


def front(game: Tree) -> Tree:
    """The block and the creature that the player faces."""
    blocks, creatures = cells(game, constants.DIRECTIONS[game.player_direction][None])
    return jnp.concatenate([blocks, creatures.clip(max=len(rules.CREATURES) - 1)])


def amounts(game: Tree) -> Tree:
    """The vitals, and then the items."""
    vitals = [getattr(game, f"player_{name}") for name in rules.VITALS]
    return jnp.stack([*vitals, *(getattr(game.inventory, name.replace(" ", "_")) for name in rules.ITEMS)])


def symbolic(game: Tree) -> dict[str, Tree]:
    """The symbolic observation."""
    blocks, creatures = in_view(game)
    vitals, items = jnp.split(amounts(game).astype(jnp.float32), [len(rules.VITALS)])
    return {
        "facing": game.player_direction - 1,
        "front": front(game),
        "inventory": items,
        "status": jnp.append(vitals, jnp.stack([game.is_sleeping, game.light_level < rules.NIGHT])),
        "view": jnp.stack([blocks, creatures.clip(max=len(rules.CREATURES) - 1)], -1),
    }
