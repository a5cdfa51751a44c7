import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import gymnasium
import psutil
import pytest
from chat_server import ChatServer

import rewardsmith as rs
from rewardsmith.api import arms
from rewardsmith.api.configuring import configure
from rewardsmith.core.errors import RewardError
from rewardsmith.training.runner import Runner

EXAMPLES = Path(__file__).parents[2] / "examples"
SCRIPT = """
import os, pathlib, subprocess, sys, time
from tuning import BEST

reward, seed, steps, out = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), pathlib.Path(sys.argv[4])
with open("calls", "a") as calls:
    print(sys.argv[1:], file=calls)
text = "" if reward == "none" else open(reward).read()
with open(out / "scores.csv", "a") as scores:
    scores.write("steps,score\\n0,0\\n")
print("warming up")
{}
with open(out / "scores.csv", "a") as scores:
    scores.write(f"{{steps // 3 + seed}},0\\n{{steps + seed}},{{BEST * ('good' in text)}}\\n")
"""
HANG = """
sleep = [sys.executable, "-c", "import time; time.sleep(600)"]
children = [subprocess.Popen(sleep, start_new_session=apart).pid for apart in (False, True)]
pathlib.Path("partial").write_text(" ".join(map(str, [os.getpid(), *children])))
os.rename("partial", "pids")
time.sleep(600)
"""
COMMAND = f"{shlex.quote(sys.executable)} 'my trainer.py' {{reward}} {{seed}} {{steps}} {{out}} --config={{a:1}}"
GOOD, BAD = (rs.Program(f"def reward(obs):\n    return obs[0], {{'{word}': obs[0]}}\n") for word in ("good", "bad"))


@pytest.fixture(autouse=True)
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tuning.py").write_text("BEST = 3")

    def write(twist=""):
        Path("my trainer.py").write_text(SCRIPT.format(twist))

    write()
    return write


def calls():
    return Path("calls").read_text().splitlines()


def run(rewards, share=1.0, task="toy_envs:Corridor", **settings):
    setup = configure(task, settings, trainer=COMMAND, steps=1000)
    plans = [arms.Plan("arm", reward, setup.settings) for reward in rewards]
    with Runner(setup.resources, arms.console(True)) as runner:
        return runner.run([replace(plan.job(setup, Path.cwd() / "out", 0), share=share) for plan in plans], "")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def all_ended():
    for pid in Path("pids").read_text().split():
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def test_arms_are_compared_on_their_scores():
    out = Path("a {seed} b").absolute()
    command = f"{COMMAND} --key=hunter2"
    summary = rs.train("toy_envs:Corridor", ["none", GOOD], out=out, seeds=2, steps=1000, trainer=command)
    assert [arm.final for arm in summary.arms] == [[0, 0], [3, 3]]
    assert summary.arms[0].curve.steps == list(range(0, 1001, 20))
    given = ["none", "1", "1000", str(out / summary.arms[0].folder / "seed-1" / "out"), "--config={a:1}"]
    assert str([*given, "--key=hunter2"]) in calls()
    assert not [path for path in out.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def test_the_reward_file_is_whole():
    Path("task.toml").write_text('env = "CartPole-v1"\n[events]\nalive = "2"')
    run([rs.Patch(shaping={"alive": 1.0})], task="task.toml")
    env = rs.wrap(gymnasium.make("CartPole-v1"), next(Path("out").rglob("reward.json")))
    env.reset(seed=0)
    assert env.step(0)[1] == 3


def test_a_share_is_a_run_of_its_own_and_finished_runs_stay_finished():
    first = [run([GOOD], share) for share in (0.25, 1.0)]
    assert [records[0].steps[-1] for records in first] == [250, 1000]
    assert [run([GOOD], share) for share in (0.25, 1.0)] == first
    assert len(calls()) == 2


def test_an_edit_to_what_the_script_imports_trains_again():
    run([GOOD])
    Path("tuning.py").write_text("BEST = 40")
    assert run([GOOD])[0].final == {"score": 40}


def test_an_edit_in_the_middle_of_a_run_stops_it(script):
    script("open('tuning.py', 'a').write(' ')")
    with pytest.raises(rs.RewardsmithError, match=r"tuning\.py changed"):
        run([GOOD])


def test_a_half_written_run_starts_afresh(script):
    script("if not os.path.exists('mended'): open(out / 'scores.csv', 'a').write('5,nan\\n'); sys.exit(1)")
    with pytest.raises(rs.RewardsmithError, match="exited with code 1"):
        run([None])
    Path("mended").touch()
    assert run([None])[0].final == {"score": 0}


@pytest.mark.parametrize(
    ("twist", "message"),
    [("1 / 0", "ZeroDivisionError"), ("os.remove(out / 'scores.csv'); sys.exit()", "wrote no scores.csv")],
)
def test_a_reward_is_blamed_only_if_the_trainer_works_without_it(script, twist, message):
    script(f"if 'bad' in text: {twist}")
    failure, record = run([BAD, GOOD])
    assert isinstance(failure, RewardError)
    assert message in str(failure)
    assert "warming up" in str(failure)
    assert record.final == {"score": 3}

    for condition, rewards, blame in (("text", [BAD, GOOD], "fails even with"), ("True", [None], "unshaped task")):
        script(f"if {condition}: {twist}")
        with pytest.raises(rs.RewardsmithError, match=f"(?s){blame}.*{message}") as raised:
            run(rewards)
        assert not isinstance(raised.value, RewardError)


def test_a_hang_is_ended_with_all_that_it_started(script):
    script(HANG)
    with pytest.raises(rs.RewardsmithError, match=r"(?s)stopped after 3 seconds.*warming up"):
        run([None], trainer_timeout=3)
    assert wait_until(all_ended)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_the_trainer_ends_when_we_do(script, number):
    script(HANG)
    arguments = ["train", "CartPole-v1", "--out", "out", "--seeds", "1", "--trainer", COMMAND]
    with subprocess.Popen(
        [sys.executable, "-m", "rewardsmith", *arguments],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as ours:
        started = wait_until(Path("pids").exists)
        ours.send_signal(number)
    assert started
    assert wait_until(all_ended)


def test_runs_go_side_by_side(script):
    script("while len(open('calls').readlines()) < 2: time.sleep(0.01)")
    assert [record.final["score"] for record in run([None, GOOD], workers=2, trainer_timeout=60)] == [0, 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--trainer", "python x.py {reward} {out}"], "lacks {seed}, {steps}"),
        (["--trainer", f"{COMMAND} 'open"], "cannot be split"),
        (["--trainer", f"{COMMAND} > log"], "without a shell"),
        (["--trainer", f"no-such-{COMMAND}"], "not a program"),
        (["--trainer", COMMAND, "--init", "."], "--init"),
        (["--trainer", COMMAND, "--reward", "rnd"], "bonus rnd"),
        (["--trainer", COMMAND, "--set", "learning_rate=0.1"], "learning_rate is for our learner"),
        (["--trainer", COMMAND, "--ray", "127.0.0.1:1"], "ray is for our learner"),
        (["--set", "trainer_timeout=5"], "without --trainer"),
    ],
)
def test_what_makes_no_sense_is_refused(command, arguments, message):
    done = command("train", "toy_envs:Corridor", "--out", "out", *arguments)
    assert done.returncode == 2
    assert message in " ".join(done.stderr.split())


def design(monkeypatch, task, sources, trainer, **options):
    replies = iter(f"```python\n{source}```" for source in sources)
    with ChatServer(lambda body: next(replies)) as server:
        server.serve_clients(monkeypatch)
        settings = {"candidates": len(sources), "rounds": 1, "race_seeds": 1} | options.pop("settings", {})
        return rs.design(task, "Arrive.", out="out", llm="openai:m", trainer=trainer, settings=settings, **options)


def test_a_search_with_data_never_imports_the_environment(script, monkeypatch):
    Path("far_away.py").write_text("from toy_envs import Corridor")
    rs.collect("far_away:Corridor", "random", out="data", episodes=4, settings={"snapshots": 1})
    Path("far_away.py").unlink()
    del sys.modules["far_away"]
    script("assert 'bad' not in text")
    sources = [BAD.source, "def reward(obs):\n    return -obs[0]\n", GOOD.source, "def reward(obs):\n    return 1.0\n"]
    options = {"seeds": 2, "steps": 1000, "data": "data", "settings": {"candidates": 2, "rounds": 2}}
    summary = design(monkeypatch, "far_away:Corridor", sources, COMMAND, **options)
    assert sorted(one.fate for one in summary.candidates) == ["failed", "outraced", "outraced", "winner"]
    assert [arm.final for arm in summary.arms] == [[0, 0], [3, 3]]


def test_a_search_through_stable_baselines3_on_a_robotics_task(monkeypatch):
    task = EXAMPLES / "own_trainer" / "task.toml"
    words = [sys.executable, str(EXAMPLES / "sb3_trainer.py"), str(task), "{reward}", "{seed}", "{steps}", "{out}"]
    source = "def potential(position, goal):\n    return -np.linalg.norm(position - goal)\n"
    monkeypatch.setattr("rewardsmith.search.race.SHARES", (1.0,))  # each run spends seconds importing torch
    summary = design(monkeypatch, task, [source], shlex.join(words), seeds=1, steps=1024)
    assert [arm.name for arm in summary.arms] == ["none", "designed"]
    assert all(
        0 <= arm.final[0] <= 1 and (Path("out") / arm.folder / "seed-0/out/model.zip").exists() for arm in summary.arms
    )
    assert rs.load("out").task.signals.keys() == {"position", "velocity", "goal"}
