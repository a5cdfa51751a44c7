import json
import sys

import jax
import minari
import numpy as np
import pytest
from gymnasium import spaces

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.spaces import leaves, stack
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.core.transition import Entry
from rewardsmith.data.snapshots import read_snapshot, write_snapshot
from rewardsmith.data.trajectories import Dataset, Episode, as_stored, has_dataset, read_dataset, write_dataset

OBSERVATIONS = spaces.Dict(
    image=spaces.Box(0, 255, (32, 32, 3), np.uint8),
    pair=spaces.Tuple([spaces.Discrete(3, start=4), spaces.Box(-np.inf, np.inf, (2,), np.float64)]),
    note=spaces.Text(3),
    seed=0,
)
ACTIONS = spaces.Discrete(5)


def episode(steps, terminated, agent):
    time = np.arange(steps + 1, dtype=np.int32)
    info = {"arm/height": Entry(time.astype(np.float32), time >= 0), "won": Entry(time == steps, time == steps)}
    obs = stack(leaves(OBSERVATIONS), [OBSERVATIONS.sample() for _ in time])
    made = Episode(obs, time[1:], time[1:] / np.float32(2), terminated, not terminated, info, agent, (2**31 - 1, steps))
    return as_stored(made, OBSERVATIONS)


@pytest.fixture
def dataset():
    episodes = [episode(3, True, 0), episode(1, False, 1)]
    episodes = [one._replace(rewards=one.rewards.astype(np.float32)) for one in episodes]
    return Dataset(TaskSpec(env="planted:make", kwargs={"size": 2}), episodes)


@pytest.fixture
def folder(dataset, tmp_path):
    write_dataset(tmp_path / "walks-v0", dataset, OBSERVATIONS, ACTIONS, "random")
    return tmp_path / "walks-v0"


def edit(folder, change):
    file = folder / "data" / "metadata.json"
    metadata = json.loads(file.read_text())
    change(metadata)
    file.write_text(json.dumps(metadata))


def test_what_is_read_is_what_was_written(dataset, folder):
    read = read_dataset(folder)
    assert read.task == dataset.task
    jax.tree.map(lambda *both: np.testing.assert_array_equal(*both, strict=True), read.episodes, dataset.episodes)


def test_a_snapshot_gives_its_episodes_back(dataset, tmp_path):
    write_snapshot(file := tmp_path / "snapshot", dataset.episodes)
    read = read_snapshot(file, OBSERVATIONS)
    jax.tree.map(lambda *both: np.testing.assert_array_equal(*both, strict=True), read, dataset.episodes)
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(RewardsmithError, match="damaged"):
        read_snapshot(file, OBSERVATIONS)


def test_transitions_never_cross_an_episode(dataset):
    rows = dataset.transitions()
    assert rows.before.step.tolist() == [0, 1, 2, 0]
    assert rows.after.info["arm/height"].value.tolist() == [1, 2, 3, 1]
    assert rows.after.agent.tolist() == [0, 0, 0, 1]
    assert rows.terminated.tolist() == [False, False, True, False]
    assert rows.truncated.tolist() == [False, False, False, True]


def test_minari_opens_it(folder, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(folder.parent))
    opened = minari.load_dataset("walks-v0")
    assert (opened.total_episodes, opened.total_steps) == (2, 4)
    assert opened.observation_space["image"].contains(opened[0].observations["image"][0])
    assert opened[0].terminations.tolist() == [False, False, True]


def test_reading_imports_nothing_that_it_names(folder, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    spec = {"id": "Planted-v0", "entry_point": "planted:make", "additional_wrappers": []}
    edit(folder, lambda metadata: metadata.update(env_spec=json.dumps(spec)))
    read_dataset(folder)
    edit(folder, lambda metadata: metadata.pop("action_space"))
    with pytest.raises(RewardsmithError, match="both spaces"):
        read_dataset(folder)
    assert "planted" not in sys.modules


def test_a_data_set_is_never_replaced(dataset, folder):
    with pytest.raises(RewardsmithError, match="would be lost"):
        write_dataset(folder, dataset, OBSERVATIONS, ACTIONS)


def test_a_failed_write_leaves_nothing(dataset, tmp_path):
    dataset.episodes.append(dataset.episodes[0]._replace(obs=np.zeros(4)))
    with pytest.raises(ValueError, match="dict"):
        write_dataset(tmp_path, dataset, OBSERVATIONS, ACTIONS)
    assert not has_dataset(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "data" / "metadata.json").unlink(), "holds no data set"),
        (lambda folder: (folder / "data" / "metadata.json").write_text("[1"), "damaged"),
        (lambda folder: (folder / "data" / "main_data.hdf5").write_text("half"), "damaged"),
        (lambda folder: edit(folder, lambda metadata: metadata.update(total_episodes=3)), "damaged"),
        (lambda folder: edit(folder, lambda metadata: metadata.pop("rewardsmith")), "names no task"),
        (lambda folder: edit(folder, lambda metadata: metadata["rewardsmith"].update(format=99)), "format 99"),
    ],
)
def test_a_bad_folder_is_refused(folder, spoil, message):
    spoil(folder)
    with pytest.raises(RewardsmithError, match=message):
        read_dataset(folder)
