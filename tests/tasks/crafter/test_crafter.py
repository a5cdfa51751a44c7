import subprocess
import sys

import jax
import numpy as np
import pytest

import rewardsmith as rs
from rewardsmith.api.configuring import configure
from rewardsmith.api.experiments import read_experiment
from rewardsmith.data.trajectories import Dataset
from rewardsmith.knowledge.corpus import Corpus
from rewardsmith.rewards.signals import Scope
from rewardsmith.tasks.crafter import engine, make_original, rendering, rules
from rewardsmith.tasks.crafter.captioner import CrafterCaptioner

STEPS = 260
SMALL = {"length": 30, "workers": 0, "reset_pool": 1}


@pytest.fixture(scope="module")
def trail():
    """Steps of a well-stocked player who cannot die, through a night: in the middle of the map, then in a corner."""
    rng, step, steps = np.random.default_rng(0), engine.step, []
    game = jax.device_get(engine.generate(jax.random.PRNGKey(0)))
    game = game.replace(inventory=jax.tree.map(lambda _: np.int32(rng.integers(4, 10)), game.inventory))
    for time in range(STEPS):
        if time == STEPS // 2:
            game = game.replace(player_position=np.array([2, 61], np.int32))
        game = game.replace(player_health=np.int32(1 + time % 9))
        key, action = np.array([0, time], np.uint32), np.int32(rng.choice([*range(17), *[1, 2, 3, 4, 5] * 4]))
        after, reward = jax.device_get(step(key, game, action))
        steps.append((key, game, action, after, reward))
        game = after
    return steps


def test_a_step_is_craftaxs_own(trail):
    reference = jax.jit(lambda *inputs: engine.logic.craftax_step(*inputs, engine.PARAMETERS, engine.SIZES))
    for key, game, action, *ours in trail:
        for own, theirs in zip(jax.tree.leaves(ours), jax.tree.leaves(reference(key, game, action)), strict=True):
            assert np.allclose(own, theirs, atol=1e-6)
    assert all(any(getattr(game, name).mask.any() for _, game, *_ in trail) for name in ("cows", "zombies"))


def test_the_picture_is_craftaxs_own_to_rounding(trail, monkeypatch):
    from craftax.craftax_classic import renderer

    # Its own loader would write into the installed package.
    monkeypatch.setattr(renderer, "load_all_textures", lambda: {7: engine.constants.load_all_textures_given_size(7)})
    reference = jax.jit(renderer.make_craftax_pixel_renderer(7))
    games = [game for _, game, *_ in trail[::3]]
    start = games[0]
    around = start.player_position + np.array([[1, 1], [-1, 2], [2, -3]], np.int32)
    for directions in ([[0, -1], [0, 1], [1, 0]], [[-1, 0]] * 3):
        arrows = start.arrows.replace(position=around, mask=np.ones(3, bool))
        skeletons = start.skeletons.replace(position=-around[:2] + 64, mask=np.ones(2, bool))
        every_block = np.resize(np.array([*range(2, 6), *range(7, 17)], np.int32), (64, 64))
        games.append(
            start.replace(
                arrows=arrows, arrow_directions=np.array(directions, np.int32), skeletons=skeletons, map=every_block
            )
        )
    for game in [*games, start.replace(is_sleeping=np.True_)]:
        assert np.abs(np.asarray(rendering.render(game)) - np.asarray(reference(game))).max() <= 0.51


def test_codes_follow_craftax():
    for ours, theirs in (
        (rules.ACHIEVEMENTS, engine.constants.Achievement),
        (rules.GAME_ACTIONS, engine.constants.Action),
    ):
        names = [name.removeprefix("move ").upper().replace("-", "_").replace(" ", "_") for name in ours]
        assert names == [member.name for member in theirs]


@pytest.mark.parametrize(
    ("block", "creature", "working"),
    [
        ("tree", "none", ["collect"]),
        ("water", "arrow", ["drink"]),
        ("grass", "cow", ["eat"]),
        ("grass", "zombie", ["attack"]),
        ("sand", "none", []),
    ],
)
def test_each_part_of_do_has_its_own_targets(block, creature, working):
    sent = rules.GAME_ACTION[:, rules.BLOCKS.index(block), rules.CREATURES.index(creature)]
    assert [name for name, action in zip(rules.ACTIONS, sent, strict=True) if action == rules.DO] == working


def test_a_task_pays_only_for_its_own_achievement():
    for index, name in enumerate(rules.ACHIEVEMENTS):
        task, own = rules.parse(f"crafter/{name}", {}), np.arange(22) == index
        assert (task.settle(own, 1.1, False), task.settle(~own, 1.1, False)) == ((1, True), (0, False))
        assert task.settle(~own, -0.9, True) == (0, True)


def test_the_original_shows_what_craftax_would(trail):
    env = make_original("crafter/collect-wood", observation="pixels")
    env.reset(seed=0)
    world, player = env._game._world, env._game._player
    for thing in world.objects[1:]:
        world.remove(thing)
    start = trail[0][1]
    x, y = player.pos
    for row, column in np.ndindex(9, 11):
        world[x + column - 5, y + row - 4] = "grass"
    world[x + 1, y], world[x - 3, y - 2] = "tree", "water"
    ground = np.full((64, 64), 2, np.int32)
    ground[32, 33], ground[30, 29] = 5, 3
    game = start.replace(
        map=ground,
        player_direction=np.int32(2),
        player_health=np.int32(9),
        inventory=jax.tree.map(np.zeros_like, start.inventory),
    )
    obs, reward, terminated, _, info = env.step(rules.ACTIONS.index("move right"))
    expected = jax.jit(engine.symbolic)(game)
    assert all(np.array_equal(info[key], expected[key]) for key in expected)
    assert CrafterCaptioner().state(expected) == "facing tree; water 5 away; tree 1 away"
    assert obs in env.observation_space
    assert np.abs(obs.astype(int) - rendering.render(game)).mean() < 3
    assert (reward, terminated) == env.step(rules.ACTIONS.index("eat"))[1:3] == (0, False)
    assert env.step(rules.ACTIONS.index("collect"))[1:3] == (1, True)


def test_a_change_names_what_came_and_what_went():
    change = CrafterCaptioner().change(
        "facing tree; tree 1 away; cow 2 away; drink 8", "facing grass; cow 2 away; has 1 wood"
    )
    assert change == "facing grass; no tree; has 1 wood; drink 9"


def test_episodes_played_again_as_pictures_give_the_same_prompts_and_signals(tmp_path):
    first = rs.collect(
        "crafter/game", "random", out=tmp_path / "a", episodes=6, settings=SMALL | {"snapshots": 2}, quiet=True
    )
    again = rs.collect("crafter/game", tmp_path / "a", out=tmp_path / "b", settings=SMALL | {"observation": "pixels"})
    assert again.episodes[0].obs.dtype == np.uint8
    words, values = [], []
    for dataset in (first, again):
        task = configure(dataset.task).task
        corpus = Corpus(dataset, task, 0)
        words.append((corpus.background, corpus.segments(corpus.informative(10, "segment"))))
        scope = Scope(task.vocabulary, jax.tree.map(lambda leaf: leaf[20], dataset.transitions()))
        values.append({name: np.asarray(scope[name]).tolist() for name in task.vocabulary.signals})
    assert words[0] == words[1]
    assert values[0] == values[1]
    with pytest.raises(rs.RewardsmithError, match="lacks info"):
        Corpus(Dataset(again.task, [episode._replace(info={}) for episode in again.episodes]), task, 0)
    with pytest.raises(rs.RewardsmithError, match="only its own"):
        rs.collect("spread", tmp_path / "a", out=tmp_path / "c")


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("crafter/place-tabel", {}, "place-table"),
        ("crafter/game", {"engine": "fast"}, "original"),
        ("crafter/game", {"observation": "pixels", "strides": [2]}, "each of 3"),
    ],
)
def test_bad_names_and_settings_are_refused(name, settings, message):
    with pytest.raises(rs.RewardsmithError, match=message):
        configure(name, settings)


@pytest.mark.parametrize("name", ["crafter", "crafter-pixels", "crafter-paper", "crafter-models", "crafter-data"])
def test_experiments_are_valid(name):
    experiment = read_experiment(name)
    for task in experiment.tasks:
        assert configure(task, experiment.settings | experiment.task_settings.get(task, {})).budget.seeds >= 3


def test_building_a_task_imports_neither_engine():
    code = (
        "import sys; from rewardsmith.tasks import registry; registry.build(registry.read_spec('crafter/eat-cow'));"
        "print({'craftax', 'crafter'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
