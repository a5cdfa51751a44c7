"""Rewards, runs and data sets from someone else run none of their code, and reach no file outside their folder."""

import importlib
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import h5py
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage
from PIL import Image

import rewardsmith as rs
from rewardsmith.data.recorded import read_recording
from rewardsmith.data.trajectories import read_dataset

PLANTED = "open('ran', 'w').close()\n"
SMALL = {"workers": 0, "curve_points": 1, "eval_episodes": 1, "final_episodes": 1}
TASKS = [{"env": "planted:make"}, {"env": "Plugged-v0", "kwargs": {"parts": {"plugin": "planted"}}}]


def plugged(parts):
    """As highway-env does with the class that its configuration names."""
    importlib.import_module(parts["plugin"])
    return CartPoleEnv()


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("theirs")
    rs.collect("CartPole-v1", "random", out=folder / "data", episodes=2, settings={"snapshots": 1}, quiet=True)
    return folder


@pytest.fixture(autouse=True)
def theirs(originals, tmp_path, monkeypatch):
    """Works in a copy of their files, in which importing `planted` leaves a mark."""
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "theirs"))
    Path("planted.py").write_text(PLANTED)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setitem(gymnasium.registry, "Plugged-v0", gymnasium.envs.registration.EnvSpec("Plugged-v0", plugged))
    yield
    sys.modules.pop("planted", None)
    assert not Path("ran").exists()


def name_task(task):
    Path("patch.json").write_text(json.dumps({"task": task}))
    Path("reward.py").write_text(rs.Program("def reward(obs):\n    return obs[0]", rs.load("patch.json").task).text())
    metadata = json.loads((file := Path("data/data/metadata.json")).read_text())
    metadata["rewardsmith"]["task"] = task
    file.write_text(json.dumps(metadata))


@pytest.mark.parametrize("task", TASKS, ids=["module", "setting"])
def test_a_stored_task_is_built_only_when_the_user_names_it(command, task):
    name_task(task)
    for line in ("check reward.py", "check patch.json", "extract code data --out out", "label data"):
        refusal = command(*line.split())
        assert refusal.returncode == 2
        assert "planted" in refusal.stderr
        assert "--task" in refusal.stderr
    for line in ("export reward.py --out exported.py", "check reward.py --data data"):
        assert command(*line.split()).returncode == 0
    assert command("collect", "CartPole-v1", "--policy", "data", "--out", "again").returncode == 2
    rs.load("reward.py").batched()
    rs.wrap(gymnasium.make("CartPole-v1"), "reward.py").reset()
    assert not Path("ran").exists()
    command("label", "data", "--task", task["env"], "--write-csv", "pairs.csv")
    Path("ran").unlink()  # so the mark does work


def test_settings_that_are_numbers_need_no_confirming(command):
    name_task({"env": "CartPole-v1", "kwargs": {"sutton_barto_reward": True}})
    assert command("check", "patch.json").returncode == 0


def test_a_run_is_reported_resumed_and_trained_from_without_its_task_or_its_links(command, tmp_path):
    name_task(TASKS[0])

    def train(out, **options):
        return rs.train("CartPole-v1", ["reward.py"], out=out, seeds=1, steps=64, settings=SMALL, quiet=True, **options)

    train("run")
    summary = json.loads((file := Path("run/summary.json")).read_text())
    summary["task"], summary["settings"]["task"] = TASKS[0]["env"], TASKS[0]
    file.write_text(json.dumps(summary))
    assert command("report", "run", "--out", "report.html").returncode == 0
    assert train("tuned", init="run").arms[0].final
    assert rs.collect("CartPole-v1", "run", out="played", episodes=1, quiet=True).episodes

    for folder in ("../tuned/" + summary["arms"][0]["folder"], str(Path("tuned").absolute())):
        file.write_text(json.dumps(summary | {"arms": [summary["arms"][0] | {"folder": folder}]}))
        with pytest.raises(rs.RewardsmithError, match="outside the run"):
            train("other", init="run")
    assert train("run").task == "CartPole-v1"

    arm = Path("run", summary["arms"][0]["folder"])
    shutil.rmtree(arm)
    (tmp_path / "mine").mkdir()
    arm.symlink_to(tmp_path / "mine")
    with pytest.raises(rs.RewardsmithError, match="is a link"):
        train("run")
    assert not any((tmp_path / "mine").iterdir())


@pytest.mark.parametrize("name", ["instructions.txt", "preferences.sqlite", "clips"])
def test_labelling_follows_no_link_out_of_the_data_set(tmp_path, name):
    (tmp_path / "mine").touch()
    Path("data", name).symlink_to(tmp_path / "mine")
    with pytest.raises(rs.RewardsmithError, match="is a link"):
        rs.label("data", write_csv="pairs.csv", quiet=True)
    assert not (tmp_path / "mine").read_bytes()


@pytest.mark.parametrize("way", ["raw", "link", "virtual"])
def test_a_data_set_reads_no_other_file(tmp_path, way):
    mine = tmp_path / "mine"
    with h5py.File("data/data/main_data.hdf5", "a") as file:
        episode = file["episode_0"]
        shape = episode.pop("rewards").shape
        with h5py.File(mine, "w") as other:
            other["private"] = np.ones(shape, np.uint8)
        if way == "raw":
            episode.create_dataset("rewards", shape, np.uint8, external=[(str(mine), 0, shape[0])])
        elif way == "link":
            episode["rewards"] = h5py.ExternalLink(str(mine), "private")
        else:
            layout = h5py.VirtualLayout(shape, np.uint8)
            layout[:] = h5py.VirtualSource(str(mine), "private", shape)
            episode.create_virtual_dataset("rewards", layout)
    for read in (read_dataset, read_recording):
        with pytest.raises(rs.RewardsmithError, match="another file"):
            read(Path("data"))


def test_a_data_sets_pictures_are_jpeg_and_never_postscript():
    pictures = gymnasium.spaces.Dict(eye=gymnasium.spaces.Box(0, 255, (32, 32, 3), np.uint8))
    Path("films").mkdir()
    storage = MinariStorage.new(Path("films/data").absolute(), pictures, gymnasium.spaces.Discrete(2))
    frames = {"eye": np.zeros((2, 32, 32, 3), np.uint8)}
    storage.update_episodes([EpisodeBuffer(None, None, None, frames, np.zeros(1, int), [0.0], [True], [False])])
    assert read_recording(Path("films")).episodes[0].obs["eye"].shape == (2, 32, 32, 3)
    Image.new("RGB", (32, 32)).save(program := io.BytesIO(), "EPS")
    with h5py.File("films/data/main_data.hdf5", "a") as file:
        del file["episode_0/observations/eye"]
        file["episode_0/observations/eye"] = np.stack([np.frombuffer(program.getvalue(), np.uint8)] * 2)
    with pytest.raises(rs.RewardsmithError, match="not JPEG"):
        read_recording(Path("films"))


def test_workers_import_nothing_from_the_current_folder(tmp_path):
    for name in ("selectors.py", "loky.py"):
        Path(name).write_text(PLANTED)
    settings = SMALL | {"workers": 1}
    # Like the `rewardsmith` command, a script elsewhere does not have the current folder on its own path.
    (script := tmp_path / "train.py").write_text(
        f"import rewardsmith as rs\nrs.train('CartPole-v1', out='run', seeds=1, steps=1, settings={settings})"
    )
    subprocess.run([sys.executable, script], timeout=300, check=True)
    assert Path("run/report.html").exists()
