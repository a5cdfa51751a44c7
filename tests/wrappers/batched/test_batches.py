"""Batches give the numbers that `rs.wrap` gives on single steps."""

import pickle
from functools import cache

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import DummyVecEnv
from wrappers.export.standalone import make
from wrappers.toy_envs import POTENTIAL, Counter

import rewardsmith as rs
from rewardsmith.core.task_spec import TaskSpec

SIZE, STEPS = 3, 20
TASK = TaskSpec(
    env="unused:make",
    signals={"distance": "np.linalg.norm(obs['place'])"},
    events={"closer": "prev_distance - distance", "bonus": "info.get('bonus', -1) + 2 * prev_info.get('bonus', 0)"},
)
HISTORY = """
def potential(obs, past_obs, past_actions, step_count):
    return past_obs['place'][:, 0] @ np.arange(5) + past_actions.sum() + obs['cells'][0] - obs['cells'][1] + step_count
"""
WHOLE = "def reward(action, past_actions, next_obs, terminated):\n    return action @ past_actions[-1] + next_obs['place'][0] - terminated"  # noqa: E501
CASES = {
    "patch": (rs.Patch(shaping={"closer": 2, "bonus": 0.5}, task=TASK), "awkward", {}),
    "potential": (rs.Program(HISTORY), "awkward", {"gamma": 0.9}),
    "ending potential": (rs.Program(HISTORY), "awkward", {"gamma": 0.9, "bootstraps": False}),
    "reward": (rs.Program(WHOLE), "continuous", {"scale": 0.5}),
    "model": ("babyai/pref", "view", {"gamma": 0.9}),
}


def shown(obs, info):
    bonus = {"bonus": np.float64(info.get("bonus", 0)), "_bonus": np.bool_("bonus" in info)}
    return {key: part.copy() for key, part in obs.items() if key != "mission"}, bonus


@cache
def singly(case):
    """The first moment [environment], then the arguments of `step` and what `rs.wrap` paid [time, environment]."""
    reward, name, options = CASES[case]
    firsts, streams = [], []
    for seed in range(SIZE):
        env = rs.wrap(make(name), reward, **options)
        env.action_space.seed(seed)
        firsts.append(shown(*env.reset(seed=seed)))
        steps = []
        for _ in range(STEPS):
            action = env.action_space.sample()
            obs, paid, terminated, truncated, info = env.step(action)
            given = {"action": action, "task_reward": info["task_reward"], "terminated": terminated}
            given["final_obs"], given["final_info"] = final = shown(obs, info)
            given["obs"], given["info"] = shown(*env.reset()) if terminated or truncated else final
            steps.append((given | {"truncated": truncated}, (paid, info["reward_components"])))
        streams.append(jax.tree.map(lambda *rows: np.stack(rows), *steps))
    given, paid = jax.tree.map(lambda *rows: np.stack(rows, 1), *streams)
    assert given["terminated"].any()
    assert (given["truncated"] & ~given["terminated"]).any()
    return jax.tree.map(lambda *rows: np.stack(rows), *firsts), given, paid


def batched(case):
    reward, _, options = CASES[case]
    return rs.load(reward).batched(**options)


def at(tree, time):
    return jax.tree.map(lambda leaf: leaf[time], tree)


def assert_close(paid, expected):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4), tuple(paid), expected)


def scanned(reward, case, **changes):
    (obs, info), given, _ = singly(case)
    state = reward.init(obs, given["action"][0], info=info)
    return jax.lax.scan(lambda state, step: reward.step(state, **step | changes), state, given)[1]


@pytest.mark.parametrize("case", CASES)
def test_jax_under_scan(case):
    assert_close(scanned(batched(case), case), singly(case)[2])


def test_jax_in_64_bits():
    expected = singly("potential")[2]
    with jax.enable_x64(True):
        assert_close(scanned(batched("potential"), "potential"), expected)


@pytest.mark.parametrize(("case", "dlpack"), [*((case, False) for case in CASES), ("potential", True)])
def test_torch_tensors_that_the_simulator_reuses(case, dlpack, monkeypatch):
    if dlpack:  # as on a GPU
        monkeypatch.setattr("rewardsmith.wrappers.batched.tensors.NUMPY_DEVICES", ())
    (obs, info), given, expected = singly(case)
    reward, buffers = batched(case), jax.tree.map(torch.tensor, at(given, 0))

    def write(tensors, arrays):
        jax.tree.map(lambda tensor, array: tensor.copy_(torch.tensor(array)), tensors, arrays)

    write((buffers["obs"], buffers["info"]), (obs, info))
    reward.reset(buffers["obs"], info=buffers["info"])
    for time in range(STEPS):
        write(buffers, at(given, time))
        paid = reward(**buffers)
        assert isinstance(paid.reward, torch.Tensor)
        assert_close(paid, at(expected, time))


def test_tensors_that_numpy_has_no_type_for_or_that_need_gradients():
    reward = rs.load(rs.Program("def reward(next_obs, action):\n    return next_obs[0] + action")).batched()
    obs = torch.full((2, 1), 1.5, dtype=torch.bfloat16, requires_grad=True)
    reward.reset(obs)
    paid = reward(torch.tensor([1, 2]), obs, torch.zeros(2, dtype=torch.float64), False, False, final_obs=obs)
    assert paid.reward.mul_(2).tolist() == [5, 7]


def test_resets_by_hand_and_pickling():
    (obs, _), given, expected = singly("potential")
    reward = batched("potential")
    reward.reset(obs)
    for time in range(STEPS):
        step = at(given, time)
        assert_close(reward(**step | {"obs": step["final_obs"]}), at(expected, time))
        reward.reset(step["obs"], mask=step["terminated"] | step["truncated"])
        if time == 3:
            reward = pickle.loads(pickle.dumps(reward))  # noqa: S301


def test_a_lost_final_observation_is_fine_where_it_does_not_matter():
    case = "ending potential"
    assert_close(scanned(batched(case), case, final_obs=None), singly(case)[2])
    reward = rs.load(rs.Program("def reward(obs, action):\n    return obs[0] + action")).batched()
    reward.reset(jnp.ones((2, 1)))
    assert reward(jnp.arange(2), jnp.zeros((2, 1)), 0, True, False, final_obs=None).reward.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("case", "lost"), [*((case, "final_obs") for case in CASES if case != "ending potential"), ("patch", "final_info")]
)
def test_what_is_lost_and_needed_is_refused_when_traced(case, lost):
    with pytest.raises(rs.RewardsmithError, match=f"{lost} is None"):
        scanned(batched(case), case, **{lost: None})


def test_a_lost_final_observation_is_refused_on_the_step_that_needs_it():
    reward, action = rs.load(POTENTIAL).batched(gamma=0.5), torch.zeros(2, dtype=torch.long)
    reward.reset(torch.ones(2, 1))
    first = torch.tensor([True, False])
    assert reward(action, torch.full((2, 1), 8.0), 0, first, False, final_obs=None).reward.tolist() == [-1, 3]
    with pytest.raises(rs.RewardsmithError, match="bootstraps=False"):
        reward(action, torch.ones(2, 1), 0, False, first, final_obs=None)


def test_a_fault_raises_or_is_nan_under_jit():
    reward = rs.load(rs.Program("def reward(obs):\n    return math.log(obs[0])")).batched()
    obs, action = jnp.array([[1.0], [-1.0]]), jnp.zeros(2, int)
    given = reward.init(obs, action), action, obs, 0.0, False, False
    with pytest.raises(rs.RewardsmithError, match=r"line 2: math\.log"):
        reward.step(*given, final_obs=obs)
    np.testing.assert_array_equal(jax.jit(reward.step)(*given, final_obs=obs)[1].reward, [0, np.nan])


def test_bad_batches():
    with pytest.raises(rs.RewardsmithError, match="gamma"):
        rs.load(POTENTIAL).batched()
    reward, obs = rs.load(POTENTIAL).batched(gamma=1), np.zeros((2, 1))
    with pytest.raises(rs.RewardsmithError, match="call reset"):
        reward(np.zeros(2), obs, 0, False, False, final_obs=obs)
    with pytest.raises(rs.RewardsmithError, match="use init and step"):
        jax.jit(reward.reset)(obs)
    reward.reset(obs)
    with pytest.raises(rs.RewardsmithError, match="final_obs must have a row"):
        reward(np.zeros(2), obs, 0, False, False, final_obs=obs[:1])
    with pytest.raises(rs.RewardsmithError, match="don't match"):
        rs.load(POTENTIAL).batched(gamma=1, task="spread").init(obs, np.zeros(2, int))


def test_a_loaded_reward_equals_the_reward():
    patch = rs.Patch(shaping={"closer": 1})
    assert rs.load(patch) == patch != rs.load(rs.Patch())
    assert POTENTIAL in {rs.load(POTENTIAL)}


def announced():
    env = Counter()
    env.num_envs = 4
    return gymnasium.wrappers.TimeLimit(env, 9)


class Adapted(DummyVecEnv):
    """As Isaac Lab's Sb3VecEnvWrapper, it unwraps to the batched environment."""

    unwrapped = announced().unwrapped


def with_tensors(declared):
    return gymnasium.wrappers.TransformObservation(Counter(), lambda obs: torch.tensor(obs[None]), declared)


@pytest.mark.parametrize(
    "build",
    [
        announced,
        lambda: Adapted([Counter]),
        lambda: with_tensors(None),
        lambda: gymnasium.wrappers.TransformReward(with_tensors(spaces.Box(0, 9, (1, 1))), lambda _: torch.ones(1)),
        lambda: gymnasium.wrappers.vector.TransformObservation(gymnasium.vector.SyncVectorEnv([Counter]), torch.tensor),
    ],
)
def test_wrap_refuses_batched_environments(build):
    def use():
        env = rs.wrap(build(), POTENTIAL, gamma=0.9)
        env.reset()
        env.step(env.action_space.sample())

    with pytest.raises(rs.RewardsmithError, match=r"rs\.load\(REWARD\)\.batched"):
        use()
