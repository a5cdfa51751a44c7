"""Craftax's picture, gathered from a table of ready tiles.

Craftax's own renderer is much slower, and keeps its textures in a pickle that it writes into its installed folder.
"""

import functools
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from PIL import Image

from rewardsmith.core.transition import Tree
from rewardsmith.tasks.crafter import engine, rules

LUMINANCE = (0.299, 0.587, 0.114)
NIGHT_TINT, SLEEP_TINT = (0, 16, 64), (0, 0, 16)
EDGE_GREY = 128
FIRST_PLAYER = len(rules.CREATURES) - 1 + len(rules.DIRECTIONS)  # among the sprites
FILES = {"plant": "plant_on_grass", "ripe plant": "ripe_plant_on_grass"}


def _texture(name: str, side: int) -> np.ndarray:
    file = Path(engine.constants.TEXTURE_CACHE_FILE).parent / f"{FILES.get(name, name).replace(' ', '_')}.png"
    with Image.open(file) as image:
        return np.array(image.convert("RGBA").resize((side, side), Image.Resampling.NEAREST), np.float32)


def _over(ground: np.ndarray, sprite: np.ndarray, blend: bool = True) -> np.ndarray:
    alpha = sprite[..., 3:] / 255 if blend else sprite[..., 3:] // 255
    return (1 - alpha) * ground + alpha * sprite[..., :3]


@functools.cache
def _world_tiles(side: int) -> np.ndarray:
    """[block, sprite, side, side, 3]. The sprites are the codes of `engine.cells`, and then the player's poses."""
    grounds = np.stack(
        [np.full((side, side, 3), EDGE_GREY), *(_texture(name, side)[..., :3] for name in rules.BLOCKS[1:])]
    )
    up = _texture("arrow-up", side)
    arrows = [up.swapaxes(0, 1), up[::-1].swapaxes(0, 1), up, up[::-1]]
    tiles = [
        grounds,
        *(_over(grounds, _texture(name, side)) for name in rules.CREATURES[1:-1]),
        *(_over(grounds, arrow, blend=False) for arrow in arrows),
        *(_over(grounds, _texture(f"player-{pose}", side)) for pose in (*rules.DIRECTIONS, "sleep")),
    ]
    return np.stack(tiles, 1).astype(np.float32)


@functools.cache
def _inventory_tiles(side: int) -> np.ndarray:
    """[slot, amount, side, side, 3]."""
    icon, digit = int(0.8 * side), int(0.6 * side)
    margin = (side - icon) // 2 - 1
    tiles = np.zeros((2 * rules.COLUMNS, rules.FULL + 1, side, side, 3), np.float32)
    for slot, name in enumerate((*rules.VITALS, *rules.ITEMS)):
        texture = _texture(name, icon)
        # Craftax heeds the alpha of these icons alone.
        colours = _over(np.zeros(3), texture, blend=False) if name in rules.TOOLS[1:] else texture[..., :3]
        tiles[slot, 1:, margin : margin + icon, margin : margin + icon] = colours
    for amount in range(1, rules.FULL + 1):
        corner = tiles[: len(rules.VITALS + rules.ITEMS), amount, -digit - 1 : -1, -digit - 1 : -1]
        corner[:] = _over(corner, _texture(str(amount), digit), blend=False)
    return tiles.astype(np.uint8)


def _lay(tiles: Tree) -> Tree:
    """[rows, columns, side, side, ...] as one image."""
    rows, columns, side = tiles.shape[:3]
    return tiles.swapaxes(1, 2).reshape(rows * side, columns * side, *tiles.shape[4:])


def _grey(planes: list[Tree]) -> Tree:
    return sum(weight * plane for weight, plane in zip(LUMINANCE, planes, strict=True))


def _lit(planes: list[Tree], game: Tree) -> list[Tree]:
    """The colour planes under the night's static and tint, and the grey of sleep."""
    height, width = planes[0].shape
    squares = np.linspace(-1, 1, height)[:, None] ** 2 + np.linspace(-1, 1, width) ** 2
    light = game.light_level
    share = jnp.maximum(1 - 2 * light, 0) * (1 - np.exp(-2 * squares)).astype(np.float32)
    static = share * (32 + 95 * jax.random.uniform(game.state_rng, (height, width)))
    grey = _grey(planes)
    nights = [0.5 * ((1 - share) * (0.4 * plane + 0.6 * grey) + static) for plane in planes]
    planes = [
        light * plane + (1 - light) * (night + 0.5 * tint)
        for plane, night, tint in zip(planes, nights, NIGHT_TINT, strict=True)
    ]
    grey = _grey(planes)
    return [
        jnp.where(game.is_sleeping, 0.5 * (grey + tint), plane) for plane, tint in zip(planes, SLEEP_TINT, strict=True)
    ]


@functools.partial(jax.jit, static_argnums=1)
def render(game: Tree, side: int = rules.TILE) -> Tree:
    """uint8 [9 x side, 9 x side, 3]."""
    blocks, sprites = engine.in_view(game)
    pose = jnp.where(game.is_sleeping, len(rules.DIRECTIONS), game.player_direction - 1)
    sprites = jnp.where(rules.DISTANCES == 0, FIRST_PLAYER + pose, sprites)
    planes = [_lay(jnp.asarray(plane)[blocks, sprites]) for plane in np.moveaxis(_world_tiles(side), -1, 0)]
    world = jnp.stack([(plane + 0.5).astype(jnp.uint8) for plane in _lit(planes, game)], -1)
    amounts = engine.amounts(game)
    amounts = jnp.pad(amounts, (0, 2 * rules.COLUMNS - len(amounts))).reshape(2, -1)
    slots = np.arange(amounts.size).reshape(amounts.shape)
    return jnp.concatenate([world, _lay(jnp.asarray(_inventory_tiles(side))[slots, amounts])])
