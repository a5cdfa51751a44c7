import copy
import runpy

import gymnasium
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from toy_envs import Corridor

import rewardsmith as rs
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.rewards.programs import Program
from rewardsmith.tasks import registry

TASK = TaskSpec(env="toy_envs:Corridor", kwargs={"limit": 2}, attributes={"clock": "time", "place": "obs[0]"})
REWARD = Program("def reward(clock, prev_place):\n    return 10 * clock + prev_place", TASK)
PAID = [10, 21, 0, 10, 21]  # the third step is the reset


def make():
    return Corridor(limit=2)


def test_wrappers_read_the_value_before_a_reset(tmp_path):
    exported = runpy.run_path(str(rs.export(REWARD, tmp_path / "out.py")))["Rewarded"]
    wrapped = copy.deepcopy(rs.wrap(gymnasium.wrappers.Autoreset(make()), REWARD))
    for env in (wrapped, exported(gymnasium.wrappers.Autoreset(make()))):
        env.reset()
        assert [env.step(1)[1] for _ in PAID] == PAID
    vector = rs.wrap(SyncVectorEnv([make] * 2), REWARD)
    vector.reset()
    assert [vector.step([1, 0])[1][0] for _ in PAID] == PAID


def test_where_the_value_is_lost_only_a_reward_that_uses_it_is_refused():
    env = SyncVectorEnv([make], autoreset_mode=AutoresetMode.SAME_STEP)
    for use in (lambda: rs.wrap(env, REWARD), rs.load(REWARD).batched):
        with pytest.raises(rs.RewardsmithError, match=r"reads the attribute env\.time"):
            use()
    plain = rs.wrap(env, Program("def reward(action):\n    return action", TASK))
    plain.reset()
    assert plain.step([1])[1] == [1]


def test_a_task_without_the_attribute_refuses_the_reward():
    with pytest.raises(rs.RewardsmithError, match=r"clock = 'time' under \[attributes\]"):
        rs.check(REWARD, "toy_envs:Corridor")


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("action_space.strat", "in action_space, unknown name 'strat'; did you mean 'start'"),
        ("obs[3]", "IndexError"),
        ("close", "must be a number"),
        *((path, "is not a path") for path in ["close()", "_np_random", "obs.__class__", "obs[time]", "obs[0:1]", ""]),
    ],
)
def test_a_wrong_path_is_explained(path, message):
    with pytest.raises(rs.RewardsmithError, match=message):
        registry.build(TaskSpec(env="toy_envs:Corridor", attributes={"value": path}))
