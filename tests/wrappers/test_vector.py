from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from wrappers.toy_envs import OWN, POTENTIAL, Counter, episode

import rewardsmith as rs

INFOS = [{"x": 5.0}, {"x": 1.0}, {"won": np.True_}, {"x": 3.0}]
MAKERS = [partial(Counter, 3, infos=INFOS), partial(Counter, 2, terminates=True, infos=INFOS)]
EVERYTHING = rs.Program(
    "def reward(past_obs, next_obs, info, prev_info, step_count, terminated, truncated):\n"
    '    seen = info.get("x", 0) + 2 * prev_info.get("x", 0) + 7 * info.get("won", 0)\n'
    "    return seen + past_obs.sum() + 10 * next_obs[0] + 100 * step_count + 1000 * terminated + 2000 * truncated"
)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("reward", [POTENTIAL, EVERYTHING], ids=["potential", "everything"])
def test_every_mode_pays_what_a_single_environment_does(mode, reward):
    env = rs.wrap(SyncVectorEnv(MAKERS, copy=False, autoreset_mode=mode), reward, gamma=0.9)
    env.reset()
    paid = [[], []]
    for _ in range(9):
        _, rewards, terminated, truncated, info = env.step(np.zeros(2, int))
        for row, made_transition in enumerate(info["_task_reward"]):
            if made_transition:
                paid[row].append(rewards[row])
            else:
                assert rewards[row] == 0
        if mode is AutoresetMode.DISABLED and (ended := terminated | truncated).any():
            env.reset(options={"reset_mask": ended})
    for make, rewards in zip(MAKERS, paid, strict=True):
        expected = np.tile(episode(rs.wrap(make(), reward, gamma=0.9)), 2)
        assert rewards[: len(expected)] == pytest.approx(expected)


def test_a_partial_reset_replaces_the_pending_autoreset():
    env = rs.wrap(SyncVectorEnv(MAKERS), POTENTIAL, gamma=0.9)
    env.reset()
    env.step([0, 0]), env.step([0, 0])
    env.reset(options={"reset_mask": np.array([False, True])})
    assert env.step([0, 0])[1] - OWN == pytest.approx([0.7, 0.9])


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_info_follows_gymnasiums_convention(mode):
    outside = rs.wrap(SyncVectorEnv(MAKERS, autoreset_mode=mode), POTENTIAL, gamma=0.9)
    inside = SyncVectorEnv([lambda m=make: rs.wrap(m(), POTENTIAL, gamma=0.9) for make in MAKERS], autoreset_mode=mode)
    outside.reset(), inside.reset()
    for _ in range(3):
        ours, theirs = outside.step([0, 0])[4], inside.step([0, 0])[4]
        ours, theirs = ours.get("final_info", ours), theirs.get("final_info", theirs)
        np.testing.assert_equal(ours, theirs)


def test_a_native_vector_environment_keeps_its_rewards_under_an_empty_patch():
    bare, env = gymnasium.make_vec("CartPole-v1", 3), rs.wrap(gymnasium.make_vec("CartPole-v1", 3), rs.Patch())
    bare.reset(seed=0), env.reset(seed=0)
    for _ in range(15):
        np.testing.assert_array_equal(env.step(np.ones(3, int))[1], bare.step(np.ones(3, int))[1], strict=True)


def test_the_reset_step_raises_no_fault():
    backwards = rs.Program("def reward(obs, next_obs):\n    return math.log(next_obs[0] - obs[0])")
    env = rs.wrap(SyncVectorEnv(MAKERS), backwards)
    env.reset()
    assert not np.any([env.step([0, 0])[1] for _ in range(5)])


def test_envpool_is_a_vector_environment_unless_it_is_asynchronous():
    import envpool

    potential = rs.Program("def potential(obs):\n    return obs[0]")
    env = rs.wrap(envpool.make_gymnasium("CartPole-v1", num_envs=3), potential, gamma=0.9)
    (obs, _), resetting, endings = env.reset(), np.zeros(3, bool), 0
    for _ in range(40):
        following, paid, terminated, _, _ = env.step(np.ones(3, np.int32))
        expected = 1 + np.where(terminated, 0, 0.9 * following[:, 0]) - obs[:, 0]
        assert paid == pytest.approx(np.where(resetting, 0, expected), abs=1e-5)
        obs, resetting, endings = following, terminated, endings + terminated.sum()
    env.close()
    assert endings > 3
    with pytest.raises(rs.RewardsmithError, match="batch_size"):
        rs.wrap(envpool.make_gymnasium("CartPole-v1", num_envs=4, batch_size=2), potential, gamma=0.9)
