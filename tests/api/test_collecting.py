import jax
import minari
import numpy as np
import pytest
from PIL import Image

import rewardsmith as rs
from rewardsmith.api import collecting
from rewardsmith.api.collecting import collect
from rewardsmith.data.trajectories import has_dataset, read_dataset

SMALL = {"workers": 0, "envs": 4, "rollout_steps": 16, "snapshots": 2}


def at_random(task, out, settings=None, **options):
    return collect(task, "random", out=out, settings=SMALL | (settings or {}), quiet=True, **options)


def lengths(dataset):
    return [len(episode.rewards) for episode in dataset.episodes]


def assert_same(first, second):
    jax.tree.map(lambda *both: np.testing.assert_array_equal(*both, strict=True), first.episodes, second.episodes)


def test_the_command_writes_a_data_set_and_its_histograms(command, tmp_path):
    result = command("collect", "CartPole-v1", "--policy", "random", "--episodes", 13, "--out", tmp_path)
    assert result.returncode == 0
    assert all(words in result.stdout for words in ("Episode return", "Episode length", "#", "13 episodes"))
    assert Image.open(tmp_path / "histograms.png").width > 500
    assert minari.MinariDataset(tmp_path / "data").total_episodes == 13
    assert len({episode.obs.tobytes() for episode in read_dataset(tmp_path).episodes}) == 13


def test_episodes_are_what_the_environment_did(tmp_path):
    dataset = at_random("toy_envs:Corridor", tmp_path, {"length": 3, "limit": 8}, episodes=20)
    rows = dataset.transitions()
    np.testing.assert_array_equal(rows.after.obs[:, 0], np.maximum(rows.before.obs[:, 0] + 2 * rows.action - 1, 0))
    np.testing.assert_array_equal(rows.terminated, rows.task_reward == 1)
    np.testing.assert_array_equal(rows.after.info["is_success"].present, rows.terminated)
    np.testing.assert_array_equal(rows.after.info["time"].value, rows.after.step)
    assert {episode.terminated for episode in dataset.episodes} == {True, False}
    assert dataset.task.kwargs == {"length": 3, "limit": 8}


def test_each_agent_of_a_jax_task_gets_an_episode(tmp_path):
    dataset = at_random("spread", tmp_path, episodes=4)
    assert [episode.agent for episode in dataset.episodes] == [0, 1, 2] * 4
    assert set(lengths(dataset)) == {25}
    assert_same(dataset, read_dataset(tmp_path))
    assert len({episode.obs.tobytes() for episode in dataset.episodes}) == 12


def test_a_data_set_is_played_again_as_it_was(tmp_path):
    first = at_random("spread", tmp_path / "first", episodes=4)
    again = collect("spread", tmp_path / "first", out=tmp_path / "again")
    jax.tree.map(lambda *both: np.testing.assert_allclose(*both, atol=1e-5), first.episodes, again.episodes)
    assert_same(again, read_dataset(tmp_path / "again"))


def test_an_agent_that_leaves_has_a_shorter_episode(tmp_path):
    assert lengths(at_random("toy_envs:Leavers", tmp_path, episodes=2)) == [2, 6, 2, 6]


@pytest.mark.parametrize("policy", ["random", "rnd"])
def test_an_environment_that_never_ends_stops_at_the_budget(tmp_path, policy):
    dataset = collect("toy_envs:Steady", policy, out=tmp_path, steps=301, settings=SMALL, quiet=True)
    assert sum(lengths(dataset)) == 301
    assert all(episode.truncated and not episode.terminated for episode in dataset.episodes)


def test_a_run_lends_its_policy(tmp_path):
    task, settings = "toy_envs:Echo", {"workers": 0, "curve_points": 1, "envs": 4, "rollout_steps": 16}
    rs.train(task, out=tmp_path / "run", seeds=1, steps=1500, settings=settings, quiet=True)
    dataset = collect(task, tmp_path / "run", out=tmp_path / "data", episodes=40, settings=SMALL, quiet=True)
    assert dataset.transitions().task_reward.mean() > 0.8


def test_a_stopped_collection_resumes_to_the_same_data(tmp_path, monkeypatch):
    def run(name):
        return collect("toy_envs:Corridor", out=tmp_path / name, steps=512, episodes=6, settings=SMALL, quiet=True)

    whole, write, written = run("whole"), collecting.write_snapshot, []

    def write_or_stop(path, *rest):
        written.append(path.stem)
        if len(written) == 2:
            raise KeyboardInterrupt
        write(path, *rest)

    monkeypatch.setattr(collecting, "write_snapshot", write_or_stop)
    with pytest.raises(KeyboardInterrupt):
        run("stopped")
    assert not has_dataset(tmp_path / "stopped")
    for _ in range(2):
        assert_same(run("stopped"), whole)
    assert written == ["snapshot-0", "snapshot-1", "snapshot-1"]
    assert not (tmp_path / "stopped" / collecting.UNFINISHED).exists()


def test_other_data_is_never_overwritten(tmp_path):
    at_random("toy_envs:Echo", tmp_path / "ours", episodes=2)
    with pytest.raises(rs.RewardsmithError, match="choose another --out"):
        at_random("toy_envs:Echo", tmp_path / "ours", episodes=3)
    (tmp_path / "theirs" / "data").mkdir(parents=True)
    with pytest.raises(rs.RewardsmithError, match="would be lost"):
        at_random("toy_envs:Echo", tmp_path / "theirs")
    assert [path.name for path in (tmp_path / "theirs").iterdir()] == ["data"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--policy", "randon"], "did you mean 'random'"),
        (["--policy", "."], "--policy . holds no trained policy"),
        (["--episodes", "0"], "episodes"),
        (["--set", "snapshots=0"], "snapshots"),
        (["--policy", "random", "--set", "breaks=nan"], "NaN"),
    ],
)
def test_bad_input_is_one_message(command, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = command("collect", "toy_envs:Corridor", "--out", "data", *arguments)
    assert result.returncode == 2
    assert message in result.stderr
