import shutil
import sqlite3

import pytest
from chat_server import ChatServer

import rewardsmith as rs
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.data.preferences import DATABASE, Preferences
from rewardsmith.data.trajectories import read_dataset

QUICK = {"workers": 0, "envs": 8, "rollout_steps": 32, "curve_points": 4, "learning_rate": 3e-3}
REWARDS = ["-next_obs[0]", "next_obs[0] / 24", "-1.0 * action", "0.5 - action"]


def corridor(sign):
    score = {"value": f"{sign} * obs[0]", "over": "mean", "description": "SECRET"}
    return TaskSpec(env="toy_envs:Corridor", kwargs={"length": 40}, score=score)


def reply(body):
    text = body["messages"][0]["content"]
    if text.startswith("List the keywords"):
        return "corridor,\n far end"
    variant = next((place for place, words in enumerate(["stages", "few terms", "improvement"], 1) if words in text), 0)
    return f"```python\ndef reward(next_obs, action):\n    return {REWARDS[variant]}\n```"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labels")
    rs.collect(corridor(1), "untrained", out=folder, episodes=40, settings={"snapshots": 1}, quiet=True)
    rs.label(folder, teacher="simulated", pairs=50, task=corridor(1), quiet=True)
    return folder


@pytest.fixture
def design(tmp_path, monkeypatch):
    with ChatServer(reply) as server:
        server.serve_clients(monkeypatch)

        def run(task, preferences, **settings):
            settings = QUICK | {"candidates": 4} | settings
            options = {"llm": "openai:m", "seeds": 2, "steps": 4000, "settings": settings, "quiet": True}
            return rs.design(task, "Go far.", out=tmp_path / "run", preferences=preferences, **options)

        run.requests = server.requests
        yield run


def test_the_labels_choose_and_the_score_takes_no_part(design, data, tmp_path):
    summary = design(corridor(-1), data / DATABASE, check_labels=0, temperatures=[1.0, 1.5], rounds=2)
    assert [one.fate for one in summary.candidates if "next_obs[0] / 24" in one.reward.text] == ["winner", "duplicate"]
    assert [one.fate for one in summary.candidates].count("screened") == 2
    assert max(summary.arm("designed").final) < -10
    assert "not tested on trained policies" in summary.verdict
    prompts = [request["messages"][0]["content"] for request in design.requests[1:]]
    assert len(set(prompts)) == 4
    assert all(
        "Keywords: corridor, far end" in text and "obs[0]: " in text and "SECRET" not in text for text in prompts
    )
    assert {request["temperature"] for request in design.requests[1:]} == {1.0, 1.5}
    assert "task's score" not in str(design.requests)
    assert rs.load(tmp_path / "run/proxy").kind == "reward"


def test_the_simulated_teacher_judges_trained_policies_by_the_true_score(design, data, tmp_path):
    shutil.copytree(data, own := tmp_path / "data")
    Preferences(own / DATABASE).note({"error_rate": "0"})
    summary = design(corridor(1), own, check_labels=24, candidates=2)
    checks = sorted(path.parent for path in (tmp_path / "run/checks").glob(f"*/{DATABASE}"))
    assert len(checks) == 4
    for folder in checks:
        # One of these policies was trained to go left, and is paid most where it scores least.
        scores = [episode.obs[1:].mean() for episode in read_dataset(folder).episodes]
        for _, left, right, choice, _ in Preferences(folder / DATABASE).pairs():
            gap = round(float(scores[left] - scores[right]), 4)
            assert choice == ("left" if gap > 0 else "right" if gap < 0 else "tie")
    assert len(summary.tables[0].rows) == 6
    assert len(Preferences(own / DATABASE).pairs()) == 50
    calls = len(design.requests)
    assert design(corridor(1), own, check_labels=24, candidates=2).candidates == summary.candidates
    assert len(design.requests) == calls


def test_a_person_is_asked_about_trained_policies(design, data, tmp_path):
    shutil.copytree(data, own := tmp_path / "data")
    with sqlite3.connect(own / DATABASE) as database:
        database.execute("UPDATE facts SET value = 'person' WHERE name = 'teacher'")
    with pytest.raises(rs.RewardsmithError, match="Label 30 pairs with `rewardsmith label") as waiting:
        design(corridor(1), own)
    assert waiting.value.exit_code == 3
    (store,) = map(Preferences, (tmp_path / "run/checks").glob(f"demonstrations-*/{DATABASE}"))
    store.answer({pair.id: ["left", "right"][pair.id % 2] for pair in store.waiting()}, "person")
    with pytest.raises(rs.RewardsmithError, match=r"agrees with \d\d% of your labels .* Label 90 pairs"):
        design(corridor(1), own)


@pytest.mark.parametrize(
    ("task", "name", "message"),
    [("toy_envs:Corridor", "missing.csv", "no labels at"), ("CartPole-v1", DATABASE, "the data has")],
)
def test_wrong_labels_are_refused_before_any_call(design, data, task, name, message):
    with pytest.raises(rs.RewardsmithError, match=message):
        design(task, data / name)
    assert not design.requests


def test_an_experiment_designs_its_arms_and_tests_them_against_one(design, tmp_path):
    (tmp_path / "table.toml").write_text("""
        title = "A table"
        tasks = ["toy_envs:Corridor"]
        goals = { "toy_envs:Corridor" = "Go far." }
        reference = "sparse"
        arms = [
            { name = "sparse" },
            { name = "in full", design = { settings = { race = false, rounds = 1, candidates = 1 } } },
        ]
    """)
    summary = rs.reproduce(
        tmp_path / "table.toml", out=tmp_path / "out", llm="openai:m", seeds=2, steps=1000, settings=QUICK
    )
    assert REWARDS[0] in summary.arms[1].reward.text
    assert [table.columns for table in summary.tables] == [["Task", "sparse", "in full"]] * 2
    assert len(design.requests) == 1
