import numpy as np
import math

DIST = np.array([
    [7.0, 6.0, 5.0, 4.0, 3.0, 4.0, 5.0, 6.0, 7.0],
    [6.0, 5.0, 4.0, 3.0, 2.0, 3.0, 4.0, 5.0, 6.0],
    [5.0, 4.0, 3.0, 2.0, 1.0, 2.0, 3.0, 4.0, 5.0],
    [4.0, 3.0, 2.0, 1.0, 0.0, 1.0, 2.0, 3.0, 4.0],
    [5.0, 4.0, 3.0, 2.0, 1.0, 2.0, 3.0, 4.0, 5.0],
    [6.0, 5.0, 4.0, 3.0, 2.0, 3.0, 4.0, 5.0, 6.0],
    [7.0, 6.0, 5.0, 4.0, 3.0, 4.0, 5.0, 6.0, 7.0],
])


def flag(condition):
    return 1.0 if condition else 0.0


def nearest(mask):
    return np.min(np.where(mask, DIST, 8.0))


def closeness(mask):
    # 1 when adjacent, 0 when out of view.
    return min(1.0, (8.0 - nearest(mask)) / 7.0)


def reach(mask, faced):
    return 0.75 * closeness(mask) + 0.25 * flag(faced)


def stock(amount, enough, value, extra):
    return value * min(amount, enough) + extra * max(amount - enough, 0.0)


def level(x):
    # Concave from 0 to 1: a point matters more when little is left.
    lack = 1.0 - x / 9.0
    return 1.0 - 0.4 * lack - 0.6 * lack * lack


def step_quality(action, status, front, moved, turned, items_changed):
    # status and front are from before the action.
    if action < 0 or status[4] > 0.5:
        return 0.0
    block = front[0]
    creature = front[1]
    if action >= 1 and action <= 4:
        if moved:
            return 0.02
        if turned:
            return 0.0
        return -0.03
    if action == 5:
        if creature == 2 or block == 14:
            return 0.25
        return -0.03
    if action == 6:
        if block == 4 and status[2] < 9.0:
            return 0.1
        return -0.03
    if action == 7:
        if creature == 1 or creature == 3:
            return 0.3
        return -0.03
    if action == 9:
        if status[3] <= 4.0:
            return 0.0
        return -0.03
    if items_changed:
        return 0.05
    if action == 8 and block == 1 and creature == 0:
        return -0.01
    return -0.03


def unscaled_potential(obs, past_obs, past_actions):
    blocks = obs["view"][:, :, 0]
    creatures = obs["view"][:, :, 1]
    front = obs["front"][0]
    front_creature = obs["front"][1]
    inv = obs["inventory"]
    status = obs["status"]

    # Each entry of past_obs has the 5 steps along its first axis.
    p_view = past_obs["view"]
    p_facing = past_obs["facing"]
    p_front = past_obs["front"]
    p_inv = past_obs["inventory"]
    p_status = past_obs["status"]

    wood = inv[1]
    stone = inv[2]
    coal = inv[3]
    iron = inv[4]
    wood_pick = flag(inv[6] > 0.5)
    stone_pick = flag(inv[7] > 0.5)
    iron_pick = flag(inv[8] > 0.5)
    wood_sword = flag(inv[9] > 0.5)
    stone_sword = flag(inv[10] > 0.5)
    iron_sword = flag(inv[11] > 0.5)
    health = status[0]
    food = status[1]
    drink = status[2]
    energy = status[3]
    asleep = status[4]
    night = status[5]

    # The 2.5 with the wood pickaxe takes over the first table's value.
    tools = ((4.5 + 2.5) * wood_pick + 7.0 * stone_pick + 11.0 * iron_pick
             + 3.5 * wood_sword + 4.5 * stone_sword + 8.0 * iron_sword)

    materials = (stock(inv[0], 1.0, 0.2, 0.03)
                 + stock(wood, 5.0, 0.8, 0.45)
                 + stock(stone, 5.0, 0.8, 0.3) + 0.7 * min(stone, 1.0)
                 + stock(coal, 2.0, 1.6, 0.6)
                 + stock(iron, 2.0, 2.5, 0.9)
                 + stock(inv[5], 1.0, 12.0, 4.0))

    # What could be made now, given the right stations.
    can_wood = flag(wood >= 1.0) * (1.0 - wood_pick * wood_sword)
    can_stone = flag(wood >= 1.0 and stone >= 1.0) * (1.0 - stone_pick * stone_sword)
    can_iron = (flag(wood >= 1.0 and coal >= 1.0 and iron >= 1.0)
                * (1.0 - iron_pick * iron_sword))
    can_craft = max(can_wood, max(can_stone, can_iron))

    table = closeness(blocks == 10)
    furnace = closeness(blocks == 11)
    # A table that has just left the view is still near: fade it out.
    table_known = flag(table > 0.0)
    for i in range(5):
        seen = flag(np.any(p_view[i, :, :, 0] == 10))
        table_known = max(table_known, seen * (i + 1) / 5.5)
    first_table = 1.7 * table_known + 0.5 * table
    later_table = 1.7 + 0.9 * max(can_stone, can_iron)
    stations = ((1.0 - wood_pick) * (first_table + 0.8 * table * can_craft)
                + wood_pick * table * can_craft * later_table
                + furnace * (1.1 + 2.0 * can_iron + 0.8 * table * can_iron))

    farming = 0.32 * closeness((blocks == 13) | (blocks == 14))

    # Approach the most useful thing that can be collected.
    want_tree = 0.6 if wood < 5.0 else (0.25 if wood < 9.0 else 0.0)
    want_stone = wood_pick * (0.6 if stone < 5.0 else (0.15 if stone < 9.0 else 0.0))
    want_coal = wood_pick * (1.0 if coal < 2.0 else (0.3 if coal < 9.0 else 0.0))
    want_iron = stone_pick * (1.5 if iron < 2.0 else (0.5 if iron < 9.0 else 0.0))
    approach = want_tree * reach(blocks == 6, front == 6)
    approach = max(approach, want_stone * reach(blocks == 5, front == 5))
    approach = max(approach, want_coal * reach(blocks == 7, front == 7))
    approach = max(approach, want_iron * reach(blocks == 8, front == 8))
    approach = max(approach, 2.5 * iron_pick * reach(blocks == 9, front == 9))
    # Gathering can wait when food or drink is low.
    approach = approach * (0.3 + 0.7 * level(min(food, drink)))

    vitals = (5.5 * level(health) + 3.5 * level(food)
              + 3.5 * level(drink) + 1.5 * level(energy))

    # Being close to a supply offsets part of the lack.
    water_reach = reach(blocks == 4, front == 4)
    food_reach = reach((creatures == 2) | (blocks == 14),
                       front_creature == 2 or front == 14)
    supplies = (1.7 * (1.0 - level(drink)) * water_reach
                + 1.4 * (1.0 - level(food)) * food_reach)

    zombie = max(0.0, 4.0 - nearest(creatures == 1)) / 3.0
    skeleton = max(0.0, 4.0 - nearest(creatures == 3)) / 3.0
    arrow = max(0.0, 3.0 - nearest(creatures == 4)) / 2.0
    armed = max(wood_sword, max(stone_sword, iron_sword))
    exposure = (1.0 - 0.4 * armed) * (1.0 + asleep) * (1.5 - health / 18.0)
    danger = (-exposure * (0.4 * zombie + 0.25 * skeleton + 0.15 * arrow)
              - 1.2 * asleep * closeness(creatures == 1)
              + 0.12 * flag(front_creature == 1 or front_creature == 3)
              - 0.4 * flag(front == 12)
              - 0.1 * flag(nearest(blocks == 12) <= 1.0)
              - 3.0 * flag(health <= 0.0))

    rest = -asleep * (0.4 * flag(energy > 5.0) + 0.15 * night
                      + 0.3 * flag(min(food, drink) <= 2.0))

    conduct = 0.0
    for i in range(4):
        conduct += (0.2 * (i + 1)) * step_quality(
            past_actions[i], p_status[i], p_front[i],
            np.any(p_view[i, :, :, 0] != p_view[i + 1, :, :, 0]),
            p_facing[i] != p_facing[i + 1],
            np.any(p_inv[i] != p_inv[i + 1]))
    conduct += step_quality(
        past_actions[4], p_status[4], p_front[4],
        np.any(p_view[4, :, :, 0] != blocks),
        p_facing[4] != obs["facing"],
        np.any(p_inv[4] != inv))

    components = {
        "tools": tools,
        "materials": materials,
        "stations": stations,
        "farming": farming,
        "approach": approach,
        "vitals": vitals,
        "supplies": supplies,
        "danger": danger,
        "rest": rest,
        "conduct": conduct,
    }
    total = (tools + materials + stations + farming + approach
             + vitals + supplies + danger + rest + conduct)
    return total, components


SCALE = 0.116907
OFFSET = -1.58753


def potential(obs, past_obs, past_actions):
    value, parts = unscaled_potential(obs=obs, past_obs=past_obs, past_actions=past_actions)
    scaled = {name: SCALE * part for name, part in parts.items()}
    scaled["OFFSET"] = OFFSET
    return SCALE * value + OFFSET, scaled


# /// rewardsmith
# {
#   "format": 1,
#   "task": {
#     "env": "crafter/game",
#     "kwargs": {
#       "observation": "symbolic",
#       "engine": "craftax",
#       "length": 1000
#     },
#     "spaces": "obs {facing: Discrete(4), front: Array[2], inventory: Array[12], status: Array[6], view: Array[7, 9, 2]}, action Discrete(20)"
#   }
# }
# ///
