import pytest
from chat_server import ChatServer

import rewardsmith as rs

QUICK = {"workers": 0, "envs": 8, "rollout_steps": 32, "curve_points": 8, "learning_rate": 3e-3, "race_seeds": 1}
FORWARD = "def reward(action):\n    return action - 1\n"


def fenced(value):
    return f"```python\ndef reward(action):\n    return {value}\n```"


@pytest.fixture
def revise(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(FORWARD)

    def run(text, out="run", goal="Go.", previous="mine.py", **options):
        with ChatServer(lambda body: text) as server:
            server.serve_clients(monkeypatch)
            run.requests = server.requests
            options |= {
                "llm": "openai:m",
                "seeds": 2,
                "steps": 6000,
                "settings": QUICK | {"candidates": 1, "rounds": 1},
            }
            return rs.design("toy_envs:Corridor", goal, out=tmp_path / out, previous=tmp_path / previous, **options)

    return run


def test_a_revision_that_keeps_the_score_wins_and_is_shown_beside_the_previous(revise, tmp_path):
    summary = revise(fenced("2 * action - 2"), feedback="<b>bolder</b>", prefer="-abs(action - prev_action)")
    _, said, asked = (message["content"] for message in revise.requests[0]["messages"])
    assert FORWARD in said
    assert "<b>bolder</b>" in asked
    assert "-abs(action - prev_action)" in asked
    assert [arm.name for arm in summary.arms[:1]] == ["none"]
    assert all(-0.2 < value <= 0 for value in summary.arms[-1].final_metrics["prefer"])
    assert min(summary.arms[0].final_metrics["prefer"]) < -0.3

    summary = revise(fenced("3 * action - 3"), out="again", goal=None, previous="run", feedback="more")
    assert summary.goal == "Go."
    assert [arm.name for arm in summary.arms] == ["none", "previous", "designed"]
    assert "+    return 3 * action - 3" in summary.changes.splitlines()
    assert "The revision changes the score from" in summary.verdict
    assert "What changed" in (tmp_path / "again/report.html").read_text()
    assert "<b>bolder" not in (tmp_path / "run/report.html").read_text()


@pytest.mark.parametrize("value", ["-action", "action - 1"])
def test_a_worse_or_equal_revision_leaves_the_reward_as_it_was(revise, tmp_path, value):
    summary = revise(fenced(value), feedback="slower", prefer="-action")
    assert "the reward is unchanged" in summary.verdict
    assert (tmp_path / "run/reward.py").read_text() == FORWARD


def test_feedback_needs_a_reward(tmp_path):
    with pytest.raises(rs.RewardsmithError, match="--from"):
        rs.design("CartPole-v1", "Go.", feedback="less", out=tmp_path)


def test_a_dry_run_shows_the_first_prompt_and_writes_nothing(command, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    options = ["--llm", "openai:m", "--price", "0,10", "--out", tmp_path / "run", "--dry-run"]
    result = command("design", "toy_envs:Corridor", "--goal", "Walk to the end.", *options)
    assert result.returncode == 0
    assert "Walk to the end." in result.stdout
    assert "16 calls" in result.stdout
    assert f"${16 * 8192 * 10 / 1e6:.2f}" in result.stdout
    assert "23.0 runs" in result.stdout
    assert not (tmp_path / "run").exists()
