"""The twelve tasks, on the real simulators."""

import subprocess
import sys

import gymnasium
import jax
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rewardsmith as rs
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.core.transition import Entry, View
from rewardsmith.rewards.signals import Scope
from rewardsmith.tasks import registry, robots
from rewardsmith.tasks.robots.robot import DENSE
from rewardsmith.training import checkpoints, jobs
from rewardsmith.training.host_envs import HostEnvs, PooledEnvs
from rewardsmith.training.settings import Settings

NAMES = list(robots.ROBOTS)


def build(name, **settings):
    return registry.build(TaskSpec(env=name, kwargs=settings))


def signals(task, obs, info=None, step=100):
    entries = {key: Entry(value, True) for key, value in (info or {}).items()}
    return Scope(task.vocabulary, View(np.asarray(obs, np.float32), entries, step, 0))


def simulate(name, steps, act=None, count=4):
    """Our signals beside envpool's own reward and `info`, step by step."""
    task, rng = build(name, episode_length=steps), np.random.default_rng(0)
    pool, rows = task.engine.pool(list(range(count))), np.arange(count)
    at, step, seen = signals(task, pool.reset(rows).obs), pool.envs.step, []
    pool.envs.step = lambda *arguments: seen.append(step(*arguments)) or seen[-1]
    for _ in range(steps):
        actions = act(at) if act else rng.uniform(-1, 1, (count, *task.action_space.shape))
        outcomes = pool.step(actions, rows)
        at = signals(task, outcomes.obs, outcomes.info)
        yield at, outcomes, seen[-1][4]


def test_the_papers_tasks_are_listed_and_built_without_envpool():
    assert len(NAMES) == 12
    code = (
        "import sys; from rewardsmith.tasks import registry, robots\n"
        "for name in robots.ROBOTS: assert name in registry.listing(); registry.describe(registry.read_spec(name))\n"
        "assert 'envpool' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=300)


@pytest.mark.parametrize("name", NAMES)
def test_trains_on_its_expert_reward(name, tmp_path):
    task = build(name, episode_length=8)
    small = {"envs": 2, "rollout_steps": 8, "epochs": 1, "minibatches": 1, "hidden": 8}
    settings = Settings(**small, curve_points=1, eval_episodes=2, final_episodes=2)
    assert jobs.train([jobs.Job(task, settings, task.rewards["expert"], 0, 16, tmp_path)], lambda steps: None) == [None]
    record = checkpoints.read_record(tmp_path)
    assert 0 < record.final["progress"] < 1
    assert any(paid[-1] != 0 for paid in record.components.values())


@pytest.mark.parametrize("name", NAMES)
def test_the_drawn_environment_is_a_row_of_the_pool(name):
    task = build(name, episode_length=12)
    pooled, single = PooledEnvs(task, 3), HostEnvs(task, 1, render_mode="rgb_array")
    pooled.reset([5, 6, 7], frozenset({DENSE, "absent"}))
    single.reset([6], frozenset({DENSE, "absent"}))
    for actions in np.random.default_rng(0).uniform(-1, 1, (30, 3, *task.action_space.shape)).astype(np.float32):
        (many, _), (one, _) = pooled.step(actions, restart=True), single.step(actions[1:2], restart=True)
        jax.tree.map(lambda rows, row: np.testing.assert_array_equal(rows[1:2], row, strict=True), many, one)
    assert many.after.obs.shape[1:] == task.observation_space.shape
    assert not np.array_equal(many.after.obs[0], many.after.obs[1])
    frame = single.adapters[0].env.render()
    assert frame.shape == (240, 240, 3)
    assert len(np.unique(frame.reshape(-1, 3), axis=0)) > 100


def toward(point):
    return lambda at: np.column_stack([40 * (point(at) - at["hand_position"]), np.ones(4)])


def press(at):
    lined_up = np.abs(at["hand_position"] - at["button_position"])[:, [0, 2]].max(1, keepdims=True) < 0.02
    return at["button_position"] + np.where(lined_up, [0, 0.05, 0], [0, -0.05, 0])


def turn(at):
    beside = at["handle_position"] + [-0.04, 0.02, 0]
    near = np.linalg.norm(at["hand_position"] - beside, axis=1, keepdims=True) < 0.045
    return np.where(near, at["handle_position"] + 0.3 * (at["goal_position"] - at["handle_position"]), beside)


@pytest.mark.parametrize(
    ("name", "signal", "within", "point"),
    [("robot/push-button", "button_to_goal", 0.02, press), ("robot/turn-faucet", "handle_to_goal", 0.07, turn)],
)
def test_a_script_on_the_signals_succeeds_when_they_say_so(name, signal, within, point):
    paid = 0
    for at, outcomes, info in simulate(name, 150, toward(point)):
        np.testing.assert_allclose(at[signal], info["obj_to_target"], atol=1e-5)
        np.testing.assert_array_equal(outcomes.reward, at[signal] <= within)
        np.testing.assert_allclose(outcomes.info[DENSE], info["unscaled_reward"], rtol=1e-6)
        paid += outcomes.reward.sum()
    assert paid > 0


@pytest.mark.parametrize("name", ["robot/push", "robot/pick-cone"])
def test_puck_signals(name):
    for at, _, info in simulate(name, 40, toward(lambda at: at["puck_position"])):
        np.testing.assert_allclose(at["puck_to_goal"], info["obj_to_target"], atol=1e-5)
    assert (at["hand_to_puck"] < 0.06).all()


def test_panda_signals():
    for at, _, info in simulate("robot/pick-cube", 20):
        np.testing.assert_allclose(1 - np.tanh(5 * at["hand_to_cube"]), info["reward_gripper_box"], atol=1e-5)
    for at, _, info in simulate("robot/push-box", 5):
        closeness = 1 / (1 + 9 * np.maximum(at["turn_to_goal"] - 0.2, 0) / np.pi)
        np.testing.assert_allclose(6 * closeness, info["reward_box_orientation"], atol=1e-2)
        closeness = 1 / (1 + 9 * np.maximum(at["box_to_goal"] - 0.005, 0) / 0.4)
        np.testing.assert_allclose(8 * closeness, info["reward_box_target"], atol=0.1)


def test_stacker_signals():
    for at, outcomes, _ in simulate("robot/stack-cube", 80):
        expected = 0.1 ** ((at["cube_to_goal"] / 0.044) ** 2) * 0.1 ** (
            ((0.1 - at["hand_to_goal"]).clip(0) / 0.01) ** 2
        )
        np.testing.assert_allclose(expected, outcomes.info[DENSE], atol=2e-3)


def test_walker_signals():
    steps = [(at["torso_height"], at["vertical_speed"]) for at, _, _ in simulate("robot/walk", 60)]
    heights, speeds = np.array(steps).transpose(1, 0, 2)
    assert np.corrcoef(np.diff(heights, axis=0).ravel(), (speeds[1:] + speeds[:-1]).ravel())[0, 1] > 0.95
    for at, outcomes, _ in simulate("robot/walk", 60):
        standing = 0.1 ** (((1.2 - at["torso_height"]).clip(0) / 0.6) ** 2)
        moving = outcomes.info[DENSE] / ((3 * standing + (1 + at["torso_upright"]) / 2) / 4)
        assert ((moving > 1 / 6 - 1e-4) & (moving < 1 + 1e-4)).all()


def test_the_hopper_has_no_clearance_while_its_foot_is_down_and_the_drop_is_no_jump():
    steps = [(at["clearance"], at["foot_contact"].max(1)) for at, _, _ in simulate("robot/jump", 150)]
    clearance, contact = np.array(steps).transpose(1, 0, 2)
    assert clearance[contact > 0].max() < 0.01
    assert clearance[0].max() > 0.3
    task, straight = build("robot/jump"), np.r_[0.44, np.zeros(14)]
    assert signals(task, straight)["jump_height"] == pytest.approx(0.5)
    assert [signals(task, straight, step=step)["success"] for step in (25, 26)] == [False, True]


def test_ant_signals():
    steps = [(at["forward_speed"], info["x_velocity"]) for at, _, info in simulate("robot/crawl", 60)]
    ours, theirs = np.array(steps).transpose(1, 0, 2)
    assert np.corrcoef((ours[1:] + ours[:-1]).ravel(), theirs[1:].ravel())[0, 1] > 0.9


@pytest.mark.parametrize(
    ("height", "speed", "score", "success"), [(1.2, 0.5, 0.5, 0), (1.2, 3, 1, 1), (1.2, -0.5, -0.5, 0), (0.5, 3, 0, 0)]
)
def test_walking_is_scored_on_speed_while_upright(height, speed, score, success):
    task, obs = build("robot/walk"), np.zeros(24)
    obs[[0, 14, 16]] = 1, height, speed
    at = signals(task, obs)
    assert (task.measures["score"].quantity.compute(at), at["success"]) == (score, success)


@pytest.mark.parametrize("name", ["robot/push-button", "robot/jump"])
def test_a_model_is_told_nothing_of_the_dense_reward(name):
    told = rs.describe_task(name, settings={"episode_length": 30})
    assert "success" in told
    for word in (DENSE, "_reward'", "'reward_", "expert", "near_object"):
        assert word not in told
    assert {key for name in NAMES for key in build(name).engine.info} == {"success"}


def test_one_environment_serves_another_trainer():
    check_env(robots.make("robot/walk"), skip_render_check=True)
    env = rs.wrap(robots.make("robot/walk", episode_length=2), build("robot/walk").rewards["expert"])
    env.reset(seed=0)
    for ends in (False, True):
        _, reward, terminated, truncated, info = env.step(np.zeros(6))
        assert (terminated, truncated) == (False, ends)
        assert 0 < reward == pytest.approx(info[DENSE])
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.unwrapped.step(np.zeros(6))


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [("robot/wlak", {}, "robot/walk"), ("robot/walk", {"episode_length": 0}, "episode_length")],
)
def test_bad_input(name, settings, message):
    with pytest.raises(rs.RewardsmithError, match=message):
        robots.make(name, **settings)
