"""Groups of agents and action masks. `Doors` and `Crew` raise on a masked action, or one outside the agent's space."""

import runpy
from pathlib import Path

import jax
import numpy as np
import pytest
from chat_server import ChatServer
from gymnasium import spaces
from mpe2 import simple_speaker_listener_v4
from toy_envs import Crew

import rewardsmith as rs
from rewardsmith.api.configuring import configure
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.networks.policy import Categorical, Masked
from rewardsmith.rewards.programs import Program
from rewardsmith.training.jobs import bind, trainer_for

SPEAKER_LISTENER = Path(__file__).parents[2] / "examples/speaker_listener/task.toml"
QUICK = {"workers": 0, "envs": 8, "rollout_steps": 24, "curve_points": 2, "learning_rate": 1e-2, "final_episodes": 4}
SEARCH = {"candidates": 1, "rounds": 1, "race_seeds": 1}
CREW = TaskSpec(env="toy_envs:Crew", attributes={"time": "clock['time'][-1]"})
TRIO = TaskSpec(env="toy_envs:Crew", kwargs={"roles": ["guard_0", "pilot_0", "guard_1"]})


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """These runs are so short that optimising their code would take most of their time."""
    monkeypatch.setattr("rewardsmith.search.sample.HOST_ENVS", 2)
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


def design(task, program, out, monkeypatch, steps):
    with ChatServer(lambda body: f"```python\n{program}\n```") as server:
        server.serve_clients(monkeypatch)
        summary = rs.design(task, "Win.", out=out, llm="openai:m", seeds=1, steps=steps, settings=QUICK | SEARCH)
    return summary, server.requests[0]["messages"][-1]["content"]


def test_a_masked_head_samples_and_assesses_only_what_is_allowed():
    head, outputs, mask = Categorical(spaces.Discrete(4)), np.log([50.0, 1, 3, 50]), np.array([0, 1, 1, 0], bool)
    noise = np.array([[0], [0.24], [0.26], [1]], np.float32)
    assert head.choose_among(np.tile(outputs, (4, 1)), np.tile(mask, (4, 1)), noise).tolist() == [1, 1, 2, 2]
    assert head.choose_among(outputs, mask, None) == 2
    expected = np.log(0.75), -0.25 * np.log(0.25) - 0.75 * np.log(0.75)
    assert head.assess(outputs, None, Masked(2, mask)) == pytest.approx(expected, abs=1e-5)
    gradient = jax.grad(lambda given: sum(head.assess(given, None, Masked(2, mask))))(outputs)
    assert (gradient != 0).tolist() == mask.tolist()


@pytest.mark.parametrize(("task", "best"), [(TaskSpec(env="toy_envs:Doors"), 4), (TRIO, 3)], ids=["one", "several"])
def test_every_command_obeys_masks_and_every_group_learns(task, best, tmp_path, monkeypatch):
    summary, prompt = design(
        task, "def reward(task_reward):\n    return task_reward", tmp_path / "a", monkeypatch, 3000
    )
    assert "action_mask` forbids" in prompt
    assert summary.arms[1].final[0] > 0.9 * best
    assert not any(finding.fatal for finding in rs.check(tmp_path / "a", task))
    rs.train(task, out=tmp_path / "b", seeds=1, steps=192, settings=QUICK, init=tmp_path / "a")
    for index, policy in enumerate(["random", "untrained", tmp_path / "b"]):
        data = rs.collect(task, policy, out=tmp_path / str(index), episodes=2, settings=QUICK | {"snapshots": 1})
        assert len(data.teams()) == 2
    findings = rs.check(Program("def reward(obs):\n    return 1.0"), task, data=tmp_path / "0")
    assert findings
    assert all("recorded play" in one.message and "andom actions" not in one.message for one in findings)


def test_greedy_actions_obey_masks():
    setup = configure(CREW, QUICK | {"greedy": True})
    trainer = trainer_for(setup.task, setup.settings)
    assert not trainer.evaluate([trainer.untrained_policy(0)], [0], 4)[0].cut_short


def test_a_mask_that_shows_late_is_not_ignored():
    late = TaskSpec(env="toy_envs:Doors", kwargs={"shown_from": 600})
    with pytest.raises(rs.RewardsmithError, match="action_mask = true"):
        rs.describe_task(late)
    assert "forbids" in rs.describe_task(late.model_copy(update={"action_mask": True}))
    with pytest.raises(rs.RewardsmithError, match="a masked action"):
        rs.describe_task(TaskSpec(env="toy_envs:Doors", action_mask=False))


def test_sac_refuses_groups(tmp_path):
    with pytest.raises(rs.RewardsmithError, match="needs --algo ppo"):
        rs.train(CREW, out=tmp_path, seeds=1, steps=64, settings={"algo": "sac", "workers": 0})


def test_training_wrap_and_export_pay_the_same(tmp_path):
    source = """
def reward(obs, next_obs, action, past_actions, agent_index, time, prev_time):
    seen = next_obs["guard"]["action_mask"] @ np.arange(5) + obs["pilot"][0] / 100 + obs["scout"] * obs["clerk"][1]
    return seen + action[0] * agent_index + past_actions[-1][0] + time * prev_time
"""
    setup = configure(CREW, QUICK)
    reward, trainer = Program(source, setup.task.spec), trainer_for(setup.task, setup.settings)
    function = bind(reward, setup.task, 0.9)
    steps, _, active = trainer.play(trainer.new_policy(0), 1, 6, 0, function.info_keys)[:3]
    trained = np.asarray(function.pay(function.first_states(steps), steps)[1].value)
    exported = runpy.run_path(str(rs.export(reward, tmp_path / "out.py")))["Rewarded"]
    seed = int(np.random.default_rng((0, 2)).integers(2**31, size=1)[0])  # that of `play`
    for env in (rs.wrap(Crew(), reward), exported(Crew())):
        env.reset(seed=seed)
        for actions, expected, playing in zip(steps.action, trained, active, strict=True):
            own = zip(env.possible_agents, actions, strict=True)
            paid = env.step({name: action if name == "pilot_0" else int(action[0]) for name, action in own})[1]
            assert list(paid.values()) == pytest.approx(expected[playing], rel=1e-5)


def test_design_on_speaker_listener(tmp_path, monkeypatch):
    program = """
def reward(next_obs, distance):
    seen = np.linalg.norm(next_obs["listener"][2:8].reshape(3, 2)[np.argmax(next_obs["speaker"])])
    return -seen - distance, {"seen": -seen, "read": -distance}
"""
    summary, prompt = design(SPEAKER_LISTENER, program, tmp_path, monkeypatch, 384)
    assert [candidate.fate for candidate in summary.candidates] == ["winner"]
    assert "listener_0 (agent_index 1). It observes `obs['listener']`" in prompt
    env = rs.wrap(simple_speaker_listener_v4.parallel_env(), tmp_path)
    env.reset(seed=0)
    while env.agents:
        for info in env.step({"speaker_0": 2, "listener_0": 4})[4].values():
            distance = np.sqrt(-info["task_reward"])
            assert info["reward_components"] == pytest.approx({"seen": -distance, "read": -distance}, rel=1e-4)
