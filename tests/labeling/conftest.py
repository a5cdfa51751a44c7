import shutil

import pytest

import rewardsmith as rs
from rewardsmith.api.datasets import task_of
from rewardsmith.data.trajectories import read_dataset
from rewardsmith.preferences.pool import Pool


@pytest.fixture(scope="session")
def slider_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slider")
    rs.collect("filmed_envs:Slider", "random", out=folder, episodes=30, settings={"snapshots": 1}, quiet=True)
    return folder


@pytest.fixture
def data(slider_data, tmp_path):
    return shutil.copytree(slider_data, tmp_path / "slider")


@pytest.fixture
def pool(data):
    dataset = read_dataset(data)
    return Pool(data, dataset, task_of(dataset.task, dataset.task.env))
