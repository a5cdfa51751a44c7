"""What a new user is told on the way to a first reward."""

from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from chat_server import ChatServer
from gymnasium import spaces

import rewardsmith as rs
from rewardsmith.core.task_spec import TaskSpec

SMALL = {"workers": 0, "envs": 2, "rollout_steps": 8, "curve_points": 1, "eval_episodes": 1, "final_episodes": 1}


class Pair(gymnasium.Env):
    action_space = spaces.Tuple([spaces.Discrete(2)] * 2)
    observation_space = spaces.Tuple([spaces.Box(0, 1, (1,))] * 2)

    def reset(self, seed=None, options=None):
        return (np.zeros(1, np.float32),) * 2, {}

    def step(self, actions):
        return tuple(np.float32([action]) for action in actions), [0.0, 1.0], all(actions), False, {"both": 0}


def test_a_tuple_of_agents_is_led_to_an_adapter_that_works(monkeypatch):
    monkeypatch.setitem(gymnasium.registry, "Pair-v0", gymnasium.envs.registration.EnvSpec("Pair-v0", Pair))
    with pytest.raises(rs.RewardsmithError, match=r"examples/team_adapter\.py"):
        rs.describe_task("Pair-v0")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    assert "# An expression may read info['both']." in rs.starter_toml(
        "team_adapter:Team", settings={"name": "Pair-v0"}
    )

    from team_adapter import Team

    env = rs.wrap(Team("Pair-v0"), rs.Program("def reward(action, task_reward):\n    return task_reward + 2 * action"))
    env.reset()
    assert env.step({"agent_0": 1, "agent_1": 0})[1] == {"agent_0": 2, "agent_1": 1}


def test_an_id_that_is_not_registered_is_led_to_its_module():
    with pytest.raises(rs.RewardsmithError, match="MODULE:Flappy-v0"):
        rs.describe_task("Flappy-v0")


def test_random_patches_ask_for_events(tmp_path):
    with pytest.raises(rs.RewardsmithError, match=r"\[events\]"):
        rs.design("CartPole-v1", "Balance.", out=tmp_path, settings={"proposer": "random"})


def test_the_verdict_says_what_the_audit_found_in_the_winner(monkeypatch, tmp_path):
    reply = "```python\ndef reward(obs):\n    return 1.0\n```"
    settings = SMALL | {"rounds": 1, "candidates": 1, "race_seeds": 1, "episode_limit": 8}
    with ChatServer(lambda _: reply) as server:
        server.serve_clients(monkeypatch)
        summary = rs.design("MountainCar-v0", "Go.", llm="openai:m", out=tmp_path, seeds=1, steps=16, settings=settings)
    assert "Warning: The audit doubts the winner (constant)" in summary.verdict


def test_random_play_can_be_shortened():
    assert "240 steps" in rs.describe_task("CartPole-v1", settings={"random_steps": 240})


def test_naming_a_rewards_own_task_keeps_its_settings():
    lake = TaskSpec(env="FrozenLake-v1", kwargs={"map_name": "8x8"})
    # Its hole at 19 is on the larger map alone.
    reward = replace(rs.Program("def reward(next_obs):\n    return 1 / (next_obs - 19)"), task=lake)
    with pytest.raises(rs.RewardsmithError, match="zero"):
        rs.check(reward, "FrozenLake-v1")
