import jax
import numpy as np
import pytest
from gymnasium import spaces
from scipy import stats

import rewardsmith as rs
from rewardsmith.api.configuring import configure
from rewardsmith.networks.soft import Squashed, values
from rewardsmith.training import checkpoints
from rewardsmith.training.jobs import trainer_for
from rewardsmith.training.replay import Replay

QUICK = {"workers": 0, "curve_points": 2, "hidden": 32, "replay_batch": 32, "learning_starts": 64, "buffer_size": 500}
QUICK |= {"learning_rate": 3e-3, "algo": "sac"}


def test_it_learns_and_a_finished_run_keeps_no_buffer(tmp_path):
    arm = rs.train("toy_envs:Echo", out=tmp_path, seeds=1, steps=3000, settings=QUICK | {"kind": "continuous"}).arms[0]
    assert arm.curve.score[0][0] < 0.6
    assert arm.final[0] > 0.85
    assert b"replay.rows" not in (tmp_path / arm.folder / "seed-0" / checkpoints.CHECKPOINT).read_bytes()


@pytest.mark.parametrize(("ending", "value"), [("terminated", 1), ("truncated", 2)])
def test_the_critics_bootstrap_on_truncation_only(tmp_path, ending, value):
    settings = QUICK | {"ending": ending, "continuous": True, "gamma": 0.5, "tau": 0.1, "temperature": 1e-4}
    settings |= {"normalize_reward": False, "normalize_obs": False}
    arm = rs.train("toy_envs:Steady", out=tmp_path, seeds=1, steps=1200, settings=settings).arms[0]
    setup = configure("toy_envs:Steady", settings)
    policy = checkpoints.load_policy(
        tmp_path / arm.folder / "seed-0", trainer_for(setup.task, setup.settings).new_policy(0)
    )
    assert values(policy.weights.critics, np.ones(1), np.zeros(1)).tolist() == pytest.approx([value] * 2, abs=0.05)


def test_the_density_is_that_of_a_squashed_gaussian():
    head, outputs = Squashed(spaces.Box(-1, 1, (1,))), np.array([0.3, np.log(0.5)], np.float32)
    choice, log_density = head.sample(outputs, np.zeros(1), np.array([0.8]))
    assert log_density == pytest.approx(stats.norm.logpdf(0.7, 0.3, 0.5) - np.log(1 - choice[0] ** 2), abs=1e-5)
    assert np.isfinite(head.sample(100 * outputs, np.zeros(1), np.array([0.8]))[1])


def test_the_buffer_keeps_the_latest_rows_of_active_agents():
    replay = Replay.empty(0.0, 4)
    for start in range(0, 15, 3):
        replay = replay.add(np.arange(start, start + 3.0), np.array([True, False, True]))
    assert set(replay.take(replay.places(jax.random.PRNGKey(0), (50,))).tolist()) == {9, 11, 12, 14}


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("CartPole-v1", {"algo": "sac"}, "SAC needs a Box"),
        ("Pendulum-v1", {"algo": "sac", "epochs": 2}, "epochs has no effect without --algo ppo"),
        ("Pendulum-v1", {"algo": "sac", "buffer_size": 2**28}, "would pass 4 GB"),
        ("Pendulum-v1", {"tau": 0.1}, "tau has no effect without --algo sac"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, task, settings, message):
    with pytest.raises(rs.RewardsmithError, match=message):
        rs.train(task, out=tmp_path, settings=settings | {"workers": 0})
