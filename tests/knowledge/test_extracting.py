import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from toy_envs import Corridor

import rewardsmith as rs
from rewardsmith.api.configuring import FIRST_RACE_SEED, configure
from rewardsmith.api.extracting import extract
from rewardsmith.data.trajectories import read_dataset
from rewardsmith.knowledge.corpus import Corpus, _background
from rewardsmith.knowledge.library import exact_potential
from rewardsmith.llm import RepliesPending

TASK = "toy_envs:Corridor"
LOCAL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
METHODS = ["code", "pref", "goal", "motif", "ellm"]
BRIEF = {"steps": 512, "envs": 4, "rollout_steps": 32, "epochs": 1, "final_episodes": 2, "workers": 0}


def paid(reward, actions):
    env = rs.wrap(Corridor(), reward, gamma=1.0)
    env.reset()
    return np.array([env.step(action)[1] for action in actions])


@pytest.mark.parametrize("method", METHODS)
def test_a_method_pays_for_what_the_teacher_prefers_and_resumes_with_no_call(method, run, server, tmp_path):
    made = run(method, fit_steps=300)
    calls, reward = len(server.requests), rs.load(tmp_path / "out")
    assert reward.text() == made.reward.text()
    first, back, again = paid(reward, [1] * 7 + [0] * 7 + [1] * 7).reshape(3, 7).sum(1)
    assert first > 0
    if method in ("motif", "ellm"):
        assert reward.kind == "bonus"
        assert 0 <= again < first / 4
    else:
        assert reward.kind == "potential"
        assert (again, back) == pytest.approx((first, -first), abs=0.3 * first)
    if method in ("pref", "motif"):
        assert made.figures["held_out_accuracy"] >= 0.8
    if method == "goal":
        assert made.figures["held_out_correlation"] > 0.9
        near, reached = exact_potential(reward.record.library, ["obs = [0]", "obs = [6]"])
        assert near < reached == pytest.approx(1, abs=1e-5)
    assert run(method, fit_steps=300).reward.text() == reward.text()
    assert len(server.requests) == calls


@pytest.mark.parametrize("method", METHODS[1:])
def test_the_local_model_goes_from_data_to_training(method, run, tmp_path):
    run(method, LOCAL, pairs=8, captions=2, fit_steps=5)
    assert rs.train(TASK, tmp_path / "out", out=tmp_path / "run", seeds=1, settings=BRIEF, quiet=True).arms[0].final


def test_the_local_model_fails_clearly_at_code(run, monkeypatch):
    monkeypatch.setattr("rewardsmith.knowledge.coding.SMALL_MAX_TOKENS", 24)
    with pytest.raises(rs.RewardsmithError, match="no working program in 1 tries"):
        run("code", LOCAL, repairs=0)


def test_the_last_working_program_is_kept_after_bounded_repairs(run, server, tmp_path):
    good, broken = server.script, "```python\ndef potential(obs):\n    return obs[5], {'far': obs[5]}\n```"
    server.script = lambda body: good(body) if len(server.requests) == 1 else broken
    made = run("code", out=tmp_path / "potential.py", rounds=5, repairs=2)
    assert made.figures["rounds"] == 1
    assert "'position'" in rs.load(tmp_path / "potential.py").source
    assert [len(request["messages"]) for request in server.requests] == [1, 1, 3, 5]
    revision, _, repair = (message["content"] for message in server.requests[2]["messages"])
    assert re.search(r"obs = \[(\d+)\] => \1, position \1", revision)
    assert "line 2" in repair


def test_the_race_picks_a_scale_on_its_own_seeds(run, server, tmp_path):
    made = run("pref", scale=None, scales=[0.1, 1], offsets=0, race_seeds=1, **BRIEF)
    areas = {scale: float(made.figures[f"area at scale {scale}, offset 0"]) for scale in (0.1, 1)}
    assert areas[made.reward.record.scale] == max(areas.values())
    assert {path.name for path in tmp_path.glob("out/race/*/*/seed-*")} == {f"seed-{FIRST_RACE_SEED}"}
    assert not [finding for finding in rs.check(tmp_path / "out", TASK) if finding.fatal]


def test_no_prompt_names_a_task_or_depends_on_its_rewards(tmp_path):
    name = "babyai/goto-green-box-20"
    rs.collect(name, "random", out=tmp_path / "data", episodes=2, settings={"workers": 0}, quiet=True)
    for method, count in {"code": 1, "pref": 4, "goal": 2, "motif": 4}.items():
        settings = {"pairs": 50, "captions": 40}
        with pytest.raises(RepliesPending):
            extract(method, tmp_path / "data", out=tmp_path / method, llm=f"batch:{tmp_path}", settings=settings)
        lines = (tmp_path / "requests.jsonl").read_text().splitlines()
        assert len(lines) == count
        for line in lines:
            prompt = json.loads(line)["body"]["messages"][0]["content"]
            assert not re.search(r"(?i)babyai|goto|go to|reward|success|target|approach", prompt)
    dataset = read_dataset(tmp_path / "data")
    own, other = (Corpus(dataset, configure(task).task, 0) for task in (name, "babyai/pickup-blue-ball-25"))
    assert own.background == other.background
    assert own.informative(20, "segment").tolist() == other.informative(40, "segment")[:20].tolist()


def test_a_gymnasium_docstring_loses_its_aim_and_rewards():
    background = _background(configure("MountainCar-v0").task.captioner)
    assert "velocity" in background
    assert not re.search(r"(?i)reward|goal|flag", background)


def test_bad_input_is_refused(data, run, tmp_path):
    with pytest.raises(rs.RewardsmithError, match="--task"):
        extract("pref", data, out=tmp_path)
    with pytest.raises(rs.RewardsmithError, match="but CartPole-v1 has"):
        run("pref", race_tasks="CartPole-v1")
    with pytest.raises(rs.RewardsmithError, match="did you mean 'pref'"):
        run("prefs")
    with pytest.raises(rs.RewardsmithError, match="did you mean 'pairs'"):
        run("pref", pears=5)


def test_a_model_loads_without_torch_or_a_backend_and_notices_damage(run, server, tmp_path):
    run("pref", fit_steps=1)
    script = (
        "import sys, rewardsmith as rs, jax._src.xla_bridge as bridge\n"
        "rs.load(sys.argv[1]).bind(None, action_space=None, gamma=0.9)\n"
        "assert 'torch' not in sys.modules and not bridge.backends_are_initialized()"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "out"], check=True)
    os.truncate(tmp_path / "out" / "weights.safetensors", 100)
    with pytest.raises(rs.RewardsmithError, match="damaged"):
        rs.load(tmp_path / "out")
