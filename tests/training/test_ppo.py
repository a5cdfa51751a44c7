import jax
import numpy as np
import pytest

import rewardsmith as rs
from rewardsmith.api.configuring import configure
from rewardsmith.networks.layers import Moments
from rewardsmith.training import checkpoints
from rewardsmith.training.advantages import advantages
from rewardsmith.training.jobs import trainer_for

QUICK = {"workers": 0, "envs": 8, "rollout_steps": 32, "curve_points": 2, "learning_rate": 3e-3}


@pytest.mark.parametrize(
    ("terminated", "truncated", "gae_lambda", "targets"),
    [
        (True, False, 0, [11, 17, 3]),
        (True, False, 1, [2.75, 3.5, 3]),
        (False, True, 0, [11, 17, 23]),
        (False, True, 1, [7.75, 13.5, 23]),
        (True, True, 0, [11, 17, 3]),
        (True, True, 1, [2.75, 3.5, 3]),
    ],
)
def test_targets_equal_worked_values(terminated, truncated, gae_lambda, targets):
    # A fourth step belongs to the next episode, and must not leak into the first three.
    rewards, values, next_values = np.array([[1, 2, 3, 99], [10, 20, 30, 99], [20, 30, 40, 99]], np.float32)
    ends = [np.array([False, False, flag, False]) for flag in (terminated, truncated)]
    assert (advantages(rewards, values, next_values, *ends, 0.5, gae_lambda) + values)[:3].tolist() == targets


@pytest.mark.parametrize(("ending", "value"), [("terminated", 1), ("truncated", 2)])
def test_the_critic_bootstraps_on_truncation_only(tmp_path, ending, value):
    settings = QUICK | {"ending": ending, "gamma": 0.5, "normalize_reward": False, "normalize_obs": False}
    summary = rs.train("toy_envs:Steady", out=tmp_path, seeds=1, steps=5000, settings=settings)
    setup = configure("toy_envs:Steady", settings)
    like = trainer_for(setup.task, setup.settings).new_policy(0)
    policy = checkpoints.load_policy(tmp_path / summary.arms[0].folder / "seed-0", like)
    assert policy.weights(np.ones((1, 1), np.float32))[1] == pytest.approx(value, abs=0.05)


@pytest.mark.parametrize("kind", ["discrete", "continuous", "dict"])
def test_it_learns_on_each_kind_of_space(tmp_path, kind):
    arm = rs.train("toy_envs:Echo", out=tmp_path, seeds=1, steps=12_000, settings=QUICK | {"kind": kind}).arms[0]
    assert arm.curve.score[0][0] < 0.76
    assert arm.final[0] > 0.8


def test_an_agent_that_left_adds_nothing_to_the_loss():
    setup = configure("toy_envs:Leavers", QUICK)
    trainer = trainer_for(setup.task, setup.settings)
    rollout = trainer.wander(12, None)
    assert rollout.active[:, :2].T.tolist() == [[1, 1, 0, 0, 0, 0] * 2, [1] * 12]

    def updated(filler):
        def fill(leaf):
            return np.where(rollout.active.reshape(*rollout.active.shape, *[1] * (leaf.ndim - 2)), leaf, filler)

        before, after = (
            view._replace(obs=fill(view.obs)) for view in (rollout.transition.before, rollout.transition.after)
        )
        changed = rollout._replace(transition=rollout.transition._replace(before=before, after=after))
        learner = trainer.algorithm.init(trainer.new_policy(0), trainer.streams)
        learner, _ = update(learner, changed, fill(rollout.transition.task_reward), 1.0, jax.random.PRNGKey(0))
        return jax.tree.leaves(learner.policy)

    update = jax.jit(trainer.algorithm.update)
    for first, second in zip(updated(0), updated(777), strict=True):
        np.testing.assert_array_equal(first, second)


def test_each_epoch_uses_every_row_once():
    setup = configure("spread", {"epochs": 2, "minibatches": 4})
    order = trainer_for(setup.task, setup.settings).algorithm._minibatches(jax.random.PRNGKey(0), 64).reshape(2, 64)
    assert np.sort(order).tolist() == [list(range(64))] * 2
    assert order[0].tolist() != order[1].tolist()


def test_running_moments_equal_those_of_all_the_counted_rows():
    rows = np.random.default_rng(0).normal(50, 3, (60, 2)).astype(np.float32)
    counted = np.arange(60) % 3 > 0
    moments = Moments.start((2,)).update(rows[:20], counted[:20]).update(rows[20:], counted[20:])
    np.testing.assert_allclose(moments.mean, rows[counted].mean(0), rtol=1e-5)
    np.testing.assert_allclose(moments.variance, rows[counted].var(0), rtol=1e-4)
