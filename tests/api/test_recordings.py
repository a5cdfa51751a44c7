import json
import shutil

import gymnasium
import minari
import numpy as np
import pytest

import rewardsmith as rs
from rewardsmith.api.configuring import configure
from rewardsmith.core.errors import RewardError, TaskError
from rewardsmith.search.sample import Sample

RISKY = rs.Program("def reward(next_obs):\n    return np.sqrt(-next_obs[0])\n")


@pytest.fixture(scope="module")
def collected(tmp_path_factory):
    out = tmp_path_factory.mktemp("data")
    settings = {"snapshots": 1, "length": 4}
    return out, rs.collect("toy_envs:Corridor", "random", out=out, episodes=20, settings=settings)


def test_the_sample_is_the_data_with_whole_episodes_in_each_stream(collected):
    out, dataset = collected
    found = Sample(configure("toy_envs:Corridor", data=out, trains=False).task, 0.99).transitions
    stored = dataset.transitions()
    for part in (lambda one: one.after.obs, lambda one: one.after.step, lambda one: one.terminated):
        np.testing.assert_array_equal(np.sort(part(found), axis=0), np.sort(part(stored), axis=0))


def test_check_audits_on_the_data(collected, command, tmp_path):
    with pytest.raises(RewardError, match="NaN"):
        rs.check(RISKY, "toy_envs:Corridor", data=collected[0])
    (tmp_path / "reward.py").write_text("def reward(obs, info):\n    return obs[0] + info.get('never', 0.0)\n")
    done = command("check", tmp_path / "reward.py", "--task", "toy_envs:Corridor", "--data", collected[0])
    assert (done.returncode, "is valid" in done.stdout) == (0, True)


def test_data_that_does_not_fit_is_refused(collected, tmp_path):
    out = collected[0]
    with pytest.raises(TaskError, match="collected on 'toy_envs:Corridor'"):
        rs.check(RISKY, "CartPole-v1", data=out)
    with pytest.raises(TaskError, match="did you mean 'gamma'"):
        rs.check(RISKY, "toy_envs:Corridor", data=out, settings={"gama": 0.9})
    with pytest.raises(rs.RewardsmithError, match="holds no data set"):
        rs.check(RISKY, "toy_envs:Corridor", data=tmp_path)

    file = shutil.copytree(out, tmp_path / "copy") / "data" / "metadata.json"
    file.write_text(
        json.dumps({key: one for key, one in json.loads(file.read_text()).items() if key != "action_space"})
    )
    with pytest.raises(rs.RewardsmithError, match="both spaces"):
        rs.check(RISKY, "toy_envs:Corridor", data=tmp_path / "copy")


@pytest.mark.filterwarnings("ignore")
def test_a_data_set_that_minari_recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(gymnasium.make("FrozenLake-v1", max_episode_steps=3), record_infos=True)
    for seed in range(3):
        env.reset(seed=seed)
        while not any(env.step(3)[2:4]):
            pass
    env.create_dataset("lake-v0")
    task = configure("not_here:Lake", data=tmp_path / "lake-v0", trains=False).task
    transitions = Sample(task, 0.99).transitions
    assert task.spec.spaces == "obs Discrete(16), action Discrete(4)"
    assert transitions.action.tolist() == [3] * 9
    assert transitions.after.info["prob"].value == pytest.approx([1 / 3] * 9)
    with pytest.raises(TaskError, match="but the task has"):
        configure("CartPole-v1", data=tmp_path / "lake-v0")


def test_check_knows_a_tasks_own_rewards(command):
    done = command("check", "expert", "--task", "robot/walk")
    assert (done.returncode, "expert is valid" in done.stdout) == (0, True)
