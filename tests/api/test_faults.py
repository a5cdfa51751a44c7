"""Faults from outside: each gives a right result or one clear error, and loses nothing."""

import json
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import filelock
import pytest
import toy_envs
from chat_server import ChatServer, completion

import rewardsmith as rs
from rewardsmith.api.datasets import task_of
from rewardsmith.core.errors import TaskError
from rewardsmith.data import snapshots
from rewardsmith.data.preferences import DATABASE, Preferences
from rewardsmith.data.trajectories import read_dataset
from rewardsmith.preferences import proxy
from rewardsmith.preferences.pool import FITTED_AT, Pool
from rewardsmith.rewards.models import RECORD, WEIGHTS
from rewardsmith.search.writing import MAX_TOKENS
from rewardsmith.training.checkpoints import read_record

TASK = "toy_envs:Corridor"
QUICK = {"workers": 0, "envs": 8, "rollout_steps": 32, "curve_points": 4, "learning_rate": 3e-3}
PROGRAM = "```python\ndef reward(action):\n    return action - 1\n```"
EXPERIMENT = f"""
title = "Two searches"
tasks = ["{TASK}"]
goals = {{ "{TASK}" = "Go far." }}
arms = [{{ name = "first", design = {{}} }}, {{ name = "second", design = {{}} }}]
"""


@pytest.fixture(scope="module")
def server():
    with ChatServer(lambda _: completion(PROGRAM, usage=(3000, 100))) as running, pytest.MonkeyPatch.context() as patch:
        running.serve_clients(patch)
        yield running


def design(out):
    settings = QUICK | {"candidates": 1, "rounds": 1, "race": False, "race_seeds": 1}
    return rs.design(TASK, "Go.", out=out, llm="openai:m", seeds=1, steps=1000, settings=settings, quiet=True)


@pytest.fixture(scope="module")
def finished(server, tmp_path_factory):
    design(out := tmp_path_factory.mktemp("run"))
    return out


@pytest.fixture
def run(finished, server, tmp_path):
    server.requests.clear()
    return shutil.copytree(finished, tmp_path / "run")


@pytest.fixture(scope="module")
def collected(tmp_path_factory):
    out = tmp_path_factory.mktemp("data")
    rs.collect(TASK, "random", out=out, episodes=24, settings={"snapshots": 1, "length": 6})
    return out


@pytest.fixture
def data(collected, tmp_path):
    return shutil.copytree(collected, tmp_path / "data")


def label(data, pairs=4):
    return rs.label(data, teacher="simulated", pairs=pairs, task=TASK, quiet=True)


def cut_off(content):
    return content[: len(content) // 2]


def newer(content):
    return content.replace(b'"format": 1', b'"format": 2').replace(b'"format":"1"', b'"format":"2"')


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("pattern", ["run.json", "replies/reply-*", "replies/spending.json", "race/*/*/checkpoint*"])
@pytest.mark.parametrize(
    ("spoil", "message"), [(cut_off, "is damaged|is not a"), (newer, "has format 2.*upgrade rewardsmith")]
)
def test_a_stored_file_that_cannot_be_read_is_named_and_nothing_is_touched(run, server, pattern, spoil, message):
    (path,) = run.glob(pattern)
    path.write_bytes(spoil(path.read_bytes()))
    before = contents(run)
    with pytest.raises(rs.RewardsmithError, match=message) as raised:
        design(run)
    assert str(path) in str(raised.value)
    assert contents(run) == before
    assert not server.requests


def test_labels_that_cannot_be_read_are_named_and_kept(data):
    label(data)
    with closing(sqlite3.connect(path := data / DATABASE)) as database:
        database.execute("PRAGMA user_version = 2")
    for content, message in (
        (path.read_bytes(), "has format 2"),
        (cut_off(path.read_bytes()), "cannot use the labels"),
    ):
        path.write_bytes(content)
        with pytest.raises(rs.RewardsmithError, match=message):
            label(data, 8)
        assert path.read_bytes() == content


def test_a_checkpoint_that_does_not_fit_is_one_error_and_the_run_resumes(run, server):
    (checkpoint,) = run.glob("arms/designed-*/*/checkpoint*")
    size, expected = checkpoint.stat().st_size, json.loads((run / "summary.json").read_text())["arms"][1]["curve"]
    shutil.rmtree(checkpoint.parent)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size // 2, limits[1]))
    try:
        with pytest.raises(rs.RewardsmithError, match=r"cannot write .*checkpoint"):
            design(run)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(run.rglob("*.partial"))
    assert design(run).arms[1].curve.score == expected["score"]
    assert not server.requests


@pytest.mark.parametrize(("fault", "message"), [("raises", "failed in step: ValueError"), ("nan", "gave NaN")])
def test_an_environment_that_breaks_in_training_is_blamed_and_the_run_resumes(run, server, monkeypatch, fault, message):
    (folder,) = run.glob("race/*/*")
    expected, step = read_record(folder).measures, toy_envs.Corridor.step
    shutil.rmtree(folder)
    with monkeypatch.context() as patch:

        def breaking(env, action):
            env.breaks = fault if folder.exists() else None
            try:
                return step(env, action)
            finally:
                env.breaks = None

        patch.setattr(toy_envs.Corridor, "step", breaking)
        with pytest.raises(TaskError, match=message):
            design(run)
    design(run)
    assert read_record(folder).measures == expected
    assert not server.requests


@pytest.mark.parametrize(("spoil", "message"), [(cut_off, "is damaged"), (newer, "has format 2")])
def test_a_record_of_the_users_trainer_that_cannot_be_read_is_named(tmp_path, spoil, message):
    (script := tmp_path / "train.sh").write_text('printf "steps,score\\n0,0\\n$3,1\\n" > "$4/scores.csv"')
    options = {"trainer": f"sh {script} {{reward}} {{seed}} {{steps}} {{out}}", "seeds": 1, "steps": 100, "quiet": True}
    rs.train(TASK, out=tmp_path / "run", **options)
    (path,) = tmp_path.rglob("finished.json")
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(rs.RewardsmithError, match=rf"finished\.json {message}"):
        rs.train(TASK, out=tmp_path / "run", **options)


def test_a_path_that_the_system_refuses_is_one_message(command, tmp_path):
    result = command("report", tmp_path / ("long" * 100), "--out", tmp_path / "report.html")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "too long" in result.stderr


def test_episodes_that_do_not_fit_are_one_error_and_are_kept(disk):
    def collect():
        return rs.collect(TASK, "random", out=disk / "data", episodes=24, settings={"snapshots": 1, "length": 6})

    (disk / "filler").write_bytes(bytes(2**21 - 200_000))
    with pytest.raises(rs.RewardsmithError, match="too full for the episodes"):
        collect()
    assert list(disk.glob("data/.unfinished/snapshot-0.*"))
    (disk / "filler").unlink()
    assert len(collect().episodes) == 24


def test_a_read_only_folder_is_one_error(run, server):
    if subprocess.run(["mount", "--bind", "-o", "ro", run, run], capture_output=True).returncode:
        pytest.skip("a folder cannot be mounted here")
    try:
        for out in (run, run / "new"):
            with pytest.raises(rs.RewardsmithError, match=r"cannot write .*Read-only"):
                design(out)
    finally:
        subprocess.run(["umount", run], check=True)
    assert not server.requests


def test_two_commands_do_not_label_one_data_set(data):
    with filelock.FileLock(data / ".lock"), pytest.raises(rs.RewardsmithError, match="another command"):
        label(data)
    assert not Preferences(data / DATABASE).pairs()


def test_labelling_that_is_stopped_and_resumed_draws_the_same_pairs(data, tmp_path, monkeypatch):
    whole, ask = shutil.copytree(data, tmp_path / "whole"), Pool.ask

    def stop_after_a_fit(pool, teacher):
        ask(pool, teacher)
        if pool.store.count() == 100:
            raise KeyboardInterrupt

    monkeypatch.setattr(proxy, "RECIPE", proxy.RECIPE._replace(steps=10))
    figures = label(whole, 110).figures
    assert Preferences(whole / DATABASE).facts()[FITTED_AT] == "50 100"
    monkeypatch.setattr(Pool, "ask", stop_after_a_fit)
    with pytest.raises(KeyboardInterrupt):
        label(data, 110)
    assert label(data, 110).figures == figures
    assert Preferences(data / DATABASE).pairs() == Preferences(whole / DATABASE).pairs()


def test_max_cost_caps_all_the_searches_of_an_experiment_together(server, tmp_path):
    (config := tmp_path / "two.toml").write_text(EXPERIMENT)

    def reproduce(cap):
        settings = QUICK | {"candidates": 1, "rounds": 1, "race": False, "race_seeds": 1}
        options = {"llm": "openai:m", "seeds": 1, "steps": 1000, "settings": settings, "quiet": True}
        return rs.reproduce(config, out=tmp_path / "out", max_cost=cap, price=(0, 1000), **options)

    server.requests.clear()
    worst, each = MAX_TOKENS / 1000, 0.1
    for _ in range(2):
        with pytest.raises(rs.RewardsmithError, match=r"other runs have spent \$0\.1000 .*higher --max-cost"):
            reproduce(worst + each / 2)
    assert len(server.requests) == 1
    assert [arm.name for arm in reproduce(worst + 2 * each).arms] == ["first", "second"]
    assert len(server.requests) == 2


def test_a_killed_command_leaves_no_warning(tmp_path):
    script = """
import os, signal
from rich.console import Console
from rewardsmith.training.runner import Resources, Runner
with Runner(Resources(), Console()) as runner:
    runner._workers(1)
    os.kill(os.getpid(), signal.SIGKILL)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (-9, "")


def test_a_snapshot_or_a_proxy_that_cannot_be_read_is_named(data, monkeypatch):
    dataset, space = read_dataset(data), toy_envs.Corridor(6).observation_space
    with monkeypatch.context() as patch:
        patch.setattr(snapshots, "FORMAT", 2)
        snapshots.write_snapshot(path := data / "snapshot", dataset.episodes)
    for content, message in ((path.read_bytes(), "has format 2"), (cut_off(path.read_bytes()), "is damaged")):
        path.write_bytes(content)
        with pytest.raises(rs.RewardsmithError, match=f"snapshot {message}"):
            snapshots.read_snapshot(path, space)

    monkeypatch.setattr(proxy, "RECIPE", proxy.RECIPE._replace(steps=10))
    label(data, 50)
    pool = Pool(data, dataset, task_of(dataset.task, TASK))
    model = pool.proxy(proxy.Labels.of(pool.store.pairs()))
    for name, spoil, message in (
        (RECORD, newer, "has format 2"),
        (RECORD, cut_off, "is not"),
        (WEIGHTS, cut_off, "is"),
    ):
        model.write(folder := data / "proxy")
        (folder / name).write_bytes(spoil((folder / name).read_bytes()))
        with pytest.raises(rs.RewardsmithError, match=f"{name} {message}"):
            rs.load(folder)
