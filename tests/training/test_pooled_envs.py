"""Environments that are stepped as one pool."""

from dataclasses import replace

import jax
import numpy as np

from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.tasks import registry
from rewardsmith.training.host import HostTrainer
from rewardsmith.training.host_envs import HostEnvs, PooledEnvs
from rewardsmith.training.settings import Settings


def build(name, length):
    return registry.build(TaskSpec(env=name, kwargs={"episode_length": length}))


def test_an_episodes_last_transition_has_its_own_last_observation():
    limited, endless = PooledEnvs(build("robot/walk", 3), 2), PooledEnvs(build("robot/walk", 100), 2)
    actions = np.full((2, 6), 0.5, np.float32)
    limited.reset([1, 2], None)
    endless.reset([1, 2], None)
    steps = [limited.step(actions, restart=True) for _ in range(7)]
    transitions = [transition for transition, _ in steps]
    assert all(active.all() for _, active in steps)
    assert [one.after.step[0] for one in transitions] == [1, 2, 3, 1, 2, 3, 1]
    assert [one.truncated[0] for one in transitions] == [0, 0, 1, 0, 0, 1, 0]
    assert not any(one.terminated.any() for one in transitions)
    for transition in transitions[:3]:
        np.testing.assert_array_equal(transition.after.obs, endless.step(actions, restart=True)[0].after.obs)
    first = transitions[3].before
    assert (first.step == 0).all()
    assert (first.obs[:, 15:] == 0).all()  # it starts at rest


def test_environments_that_end_at_different_times_restart_or_idle_as_single_ones_do():
    task = build("robot/push-box", 40)
    actions = np.random.default_rng(0).uniform(-1, 1, (3, 7)).astype(np.float32)
    pooled, single = PooledEnvs(task, 3), HostEnvs(task, 3)
    for restart in (True, False):
        pooled.reset([1, 2, 3], frozenset())
        single.reset([1, 2, 3], frozenset())
        ends = []
        while len(ends) < 45 and pooled.present.any():
            (ours, active), (theirs, expected) = pooled.step(actions, restart), single.step(actions, restart)
            np.testing.assert_array_equal(active, expected)
            for one, other in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
                np.testing.assert_array_equal(one[active], other[active])
            ends.append(ours.terminated)
        assert any(ended.any() and not ended.all() for ended in ends)


def test_play_depends_on_its_seed_alone_and_can_be_reenacted():
    task = build("robot/push-button", 10)
    trainer = HostTrainer(task, Settings())
    policy = trainer.untrained_policy(0)
    first = trainer.play(policy, 4, 10, 7, None)
    other = trainer.play(policy, 4, 4, 8, None)
    assert not np.array_equal(other.transition.before.obs[0], first.transition.before.obs[0])
    jax.tree.map(np.testing.assert_array_equal, trainer.play(policy, 4, 10, 7, None), first)
    unpooled = HostTrainer(replace(task, engine=replace(task.engine, pool=None)), Settings())
    jax.tree.map(np.testing.assert_array_equal, unpooled.play(policy, 4, 10, 7, None), first)

    pictures, last = trainer.reenact((7, 2), first.transition.action[:, 2:3], every=5)
    np.testing.assert_array_equal(last, first.transition.after.obs[-1, 2:3])
    assert len({picture.tobytes() for picture in pictures}) == len(pictures) == 3
