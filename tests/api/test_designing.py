import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from chat_server import ChatServer

import rewardsmith as rs

QUICK = {"workers": 0, "envs": 8, "rollout_steps": 32, "curve_points": 8, "learning_rate": 3e-3, "race_seeds": 1}
FORWARD = "Right is good.\n```python\ndef reward(action):\n    return action - 1, {'distance': action - 1}\n```"
GENEROUS = "```python\ndef reward(obs):\n    return 100.0\n```"
BACKWARD = "```python\ndef reward(next_obs):\n    return -next_obs[0]\n```"
BROKEN = {
    "```python\ndef reward(speed):\n    return speed\n```": "unknown signal 'speed'",
    "```python\ndef reward(obs):\n    return np.array([obs[0], 1])\n```": "shape (2,)",
    "```python\ndef reward(obs):\n    return np.sqrt(-1 - obs[0])\n```": "NaN",
    "```python\ndef reward(obs)\n    return 1\n```": "line 1",
}


@pytest.fixture
def design(tmp_path, monkeypatch):
    """Designs with a server that gives `replies` in turn, and gives the summary and the prompts."""

    def run(replies, task="toy_envs:Corridor", out="run", max_calls=None, **settings):
        replies = iter(replies)
        with ChatServer(lambda body: next(replies)) as server:
            server.serve_clients(monkeypatch)
            run.requests = server.requests
            settings = QUICK | {"candidates": 1, "rounds": 1} | settings
            return rs.design(
                task,
                "Go.",
                out=tmp_path / out,
                llm="openai:m",
                seeds=2,
                steps=6000,
                settings=settings,
                max_calls=max_calls,
            )

    return run


def test_the_winner_is_confirmed_on_fresh_seeds_and_stored_whole(design, tmp_path):
    summary = design([FORWARD, GENEROUS, GENEROUS], candidates=3)
    assert sorted(candidate.fate for candidate in summary.candidates) == ["duplicate", "outraced", "winner"]
    assert [arm.name for arm in summary.arms] == ["none", "designed"]
    assert summary.verdict.startswith("The designed reward beats")
    assert summary.arms[1].reward.reasons == "Right is good."
    assert (summary.cost.calls, len(design.requests)) == (3, 3)
    raced, confirmed = ({path.name for path in (tmp_path / "run" / part).glob("*/seed-*")} for part in ("race", "arms"))
    assert raced.isdisjoint(confirmed)
    assert rs.load(tmp_path / "run").task.env == "toy_envs:Corridor"

    (tmp_path / "run/reward.py").write_text("# my edit")
    assert design([], candidates=3).arms[1].final == summary.arms[1].final
    assert [path.read_text() for path in (tmp_path / "run").glob("earlier-*.py")] == ["# my edit"]


def test_a_generous_reward_is_reported_at_the_tasks_score(design):
    summary = design([GENEROUS])
    assert summary.candidates[0].standing == 0
    assert summary.arms[1].final == [0, 0]
    assert summary.arms[1].curve.components["reward"][0][-1] == 100
    assert "does not beat the unshaped task" in summary.verdict.splitlines()[0]


def test_a_goal_that_opposes_the_score_is_said_first(design):
    summary = design([BACKWARD], length=4)
    assert "does not beat the unshaped task: it is worse" in summary.verdict.splitlines()[0]
    assert "goal and the score seem to disagree" in summary.verdict.splitlines()[1]


def test_each_bad_reply_gets_its_own_reason_and_a_repair(design):
    summary = design([*BROKEN, FORWARD], repairs=4)
    for cause, candidate, request in zip(BROKEN.values(), summary.candidates, design.requests[1:], strict=False):
        assert (candidate.fate, candidate.curve) == ("rejected", None)
        assert cause in candidate.detail
        assert cause in request["messages"][-1]["content"]
    assert summary.candidates[4].fate == "winner"


def test_repair_is_bounded_and_nothing_is_trained_if_none_survives(design, tmp_path):
    with pytest.raises(rs.RewardsmithError, match="none of the model's rewards") as raised:
        design(BROKEN)
    assert (len(design.requests), raised.value.exit_code) == (3, 2)
    assert not list(tmp_path.rglob("*.safetensors"))


@pytest.mark.parametrize("breaks", ["raises", "nan"])
def test_a_broken_environment_is_blamed_before_any_call(design, breaks):
    with pytest.raises(rs.RewardsmithError, match=r"^the environment"):
        design([FORWARD], breaks=breaks)
    assert not design.requests


def test_a_missing_folder_key_or_extra_fails_before_any_call(design, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(rs.RewardsmithError, match="cannot write"):
        design([FORWARD], out="file/run")
    assert not design.requests
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(rs.RewardsmithError, match="OPENAI_API_KEY"):
        rs.design("spread", "Go.", out=tmp_path / "run", llm="openai:m")
    monkeypatch.setitem(sys.modules, "anthropic", None)
    with pytest.raises(rs.RewardsmithError, match=r"rewardsmith\[anthropic\]"):
        rs.design("spread", "Go.", out=tmp_path / "run", llm="anthropic:m")


def test_feedback_follows_the_curves_and_the_best_is_never_dropped(design):
    summary = design([GENEROUS, FORWARD, BACKWARD], rounds=3)
    second, third = (request["messages"][-1]["content"] for request in design.requests[1:])
    assert "Score with this reward: 0, 0, 0, 0, 0, 0" in second
    assert "- reward: 100, 100" in second
    assert "Score with this reward: 0, 0, 0, 0, 0, 0" not in third
    assert "- distance: " in third
    assert [candidate.fate for candidate in summary.candidates] == ["outraced", "winner", "outraced"]


def test_at_the_cap_the_best_so_far_is_confirmed(design):
    summary = design([FORWARD], rounds=2, candidates=2, max_calls=1)
    assert summary.cost.calls == 1
    assert "stopped with only some replies of round 1" in summary.verdict
    assert min(summary.arms[1].final) > 0.9


def test_a_written_patch_is_checked_like_a_file(design, tmp_path):
    (tmp_path / "task.toml").write_text('env = "toy_envs:Corridor"\nevents.moved = "obs[0] - prev_obs[0] - 1"')
    good = {"reasons": "Onward.", "penalties": [], "shaping": [{"event": "moved", "weight": 1}], "success": []}
    summary = design(["{}", '{"shaping": {"move": 1}}', json.dumps(good)], tmp_path / "task.toml")
    assert "empty" in summary.candidates[0].detail
    assert "did you mean 'moved'" in summary.candidates[1].detail
    assert rs.load(tmp_path / "run/reward.json").weights == {"moved": 1}
    assert min(summary.arms[1].final) > 0.9


def test_a_real_local_model_designs_a_patch(tmp_path):
    (tmp_path / "task.toml").write_text('env = "toy_envs:Corridor"\nevents.moved = "obs[0] - prev_obs[0] - 1"')
    model = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
    settings = QUICK | {"candidates": 2}
    summary = rs.design(
        tmp_path / "task.toml", "Go.", out=tmp_path / "run", llm=model, seeds=1, steps=1000, settings=settings
    )
    assert summary.cost.calls == 6
    assert "log-odds" in summary.arms[1].reward.reasons


def test_killed_and_run_again_it_ends_the_same_and_repeats_no_call(tmp_path):
    def answer(body):
        event = "team_progress" if len(body["messages"]) == 1 else "covered_share"
        return json.dumps({"shaping": {event: 1}})

    def start(out):
        settings = ["--set", "candidates=2", "--set", "checkpoint_steps=20000", "--steps", "200000", "--seeds", "2"]
        command = [sys.executable, "-m", "rewardsmith", "design", "spread", "--goal", "Go.", "--llm", "openai:m"]
        return subprocess.Popen([*command, *settings, "--out", "run"], cwd=out, env=os.environ | server.environment)

    def result(out):
        summary = json.loads(Path(out, "run/summary.json").read_text())
        del summary["cost"]["training_seconds"], summary["arms"][0]["seconds"], summary["arms"][1]["seconds"]
        return json.dumps(summary)

    whole, killed = tmp_path / "whole", tmp_path / "killed"
    whole.mkdir(), killed.mkdir()
    with ChatServer(answer) as server:
        assert start(whole).wait() == 0
        calls = len(server.requests)
        for moment in ("race/r1-*/*/*.safetensors", "race/r2-*/*/*.safetensors", "arms/*/*/*.safetensors"):
            process = start(killed)
            while not any(killed.glob(f"run/{moment}")):
                assert process.poll() is None
                time.sleep(0.01)
            process.send_signal(signal.SIGKILL)
            process.wait()
        assert start(killed).wait() == 0
        assert len(server.requests) == 2 * calls
    assert result(killed) == result(whole)
