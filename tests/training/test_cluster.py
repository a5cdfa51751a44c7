"""A real Ray cluster of two nodes, on loopback. The commands that use it run in processes of their own."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
import safetensors.numpy
from chat_server import ChatServer
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

# The module tells where it runs, and on the cluster it kills its worker once in the middle of a run.
MODULE = """
import os, signal, sys, time
from pathlib import Path
import gymnasium, numpy as np
from lengths import LENGTH

class Walk(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(-99, 99, (1,)), gymnasium.spaces.Discrete(2)
    steps = 0

    def __init__(self, notes, render_mode=None):
        self.notes = Path(notes)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.time = self.np_random.normal(), 0
        return np.float32([self.at]), {}

    def step(self, action):
        Walk.steps += 1
        if Walk.steps % 500 == 0 and "RAY_JOB_ID" in os.environ:
            self.trouble()
        self.at, self.time = self.at + action - 0.5, self.time + 1
        return np.float32([self.at]), self.at, False, self.time == LENGTH, {}

    def render(self):
        return np.full((8, 8, 3), self.time, np.uint8)

    def trouble(self):
        node = sys.modules["ray"].get_runtime_context().get_node_id()
        (self.notes / node).write_text(__file__)
        if Walk.steps == 1500 and (self.notes / "kill").exists():
            (self.notes / "kill").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        if node != HEAD_NODE and (self.notes / "stall").exists() and Walk.steps >= 1500:
            (self.notes / "stall").rename(self.notes / "stalled")
            time.sleep(600)
"""
SETTINGS = {
    "envs": 4,
    "rollout_steps": 32,
    "epochs": 1,
    "hidden": 8,
    "curve_points": 4,
    "checkpoint_steps": 600,
    "final_episodes": 4,
}
REPLY = "```python\ndef reward(action):\n    return action - 1\n```"


@pytest.fixture
def cluster(monkeypatch):
    # With this off, Ray binds to loopback, and doesn't look for its own address by a route to a public one.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    from ray._private import node, ray_constants
    from ray.cluster_utils import Cluster

    assert not ray_constants.ENABLE_RAY_CLUSTER
    # Even with the dashboard and statistics off, this process would ask the clouds' metadata services where it is.
    monkeypatch.setattr(node.Node, "start_api_server", lambda *_, **__: None)
    with tempfile.TemporaryDirectory() as folder:  # short, since it holds sockets
        monkeypatch.setenv("RAY_TMPDIR", folder)
        monkeypatch.chdir(folder)
        options = {"node_ip_address": "127.0.0.1", "resources": {"TPU": 0}, "num_cpus": 1}
        health = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
        started = Cluster(enable_token_auth=False)
        try:
            started.add_node(**options, include_dashboard=False, no_monitor=True, _system_config=health)
            started.add_node(**options)
            yield started
        finally:
            started.shutdown()


def start(folder, *arguments, **settings):
    settings = SETTINGS | {"notes": str(folder)} | settings
    pairs = [word for pair in settings.items() for word in ("--set", "{}={}".format(*pair))]
    command = [sys.executable, "-m", "rewardsmith", *arguments, "--seeds", "2", "--steps", "1024", *pairs]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def finish(process):
    try:
        errors = process.communicate(timeout=600)[1]
    finally:
        process.kill()
    assert process.returncode == 0, errors


def results(run):
    summary = json.loads((run / "summary.json").read_text())
    curves = [one["curve"] for one in summary["arms"] + summary["candidates"]]
    files = {path.relative_to(run): path.read_bytes() for path in run.rglob("*.gif")}
    for path in run.rglob("*.safetensors"):
        files[path.relative_to(run)] = {name: one.tobytes() for name, one in safetensors.numpy.load_file(path).items()}
    return curves, files


def test_a_search_that_loses_a_worker_and_a_node_equals_a_local_one(cluster, tmp_path, monkeypatch):
    (tmp_path / "walk.py").write_text(MODULE.replace("HEAD_NODE", repr(cluster.head_node.node_id)))
    (tmp_path / "lengths.py").write_text("LENGTH = 10")
    finish(start(tmp_path, "train", "walk:Walk", "--out", "first", workers=0))
    design = "design", "walk:Walk", "--goal", "Go right.", "--llm", "openai:m", "--init", "first"
    search = {"candidates": 1, "rounds": 1}
    with ChatServer(lambda body: REPLY) as server:
        server.serve_clients(monkeypatch)
        finish(start(tmp_path, *design, "--out", "local", workers=1, **search))
        (tmp_path / "kill").touch()
        (tmp_path / "stall").touch()
        process = start(tmp_path, *design, "--out", "ray", "--ray", cluster.address, **search)
        while process.poll() is None and not (tmp_path / "stalled").exists():
            time.sleep(0.1)
        (other,) = cluster.worker_nodes
        cluster.remove_node(other, allow_graceful=False)
        finish(process)

    assert (tmp_path / "stalled").exists()
    assert not (tmp_path / "kill").exists()
    for node in (cluster.head_node, other):
        assert not Path((tmp_path / node.node_id).read_text()).is_relative_to(tmp_path)
    curves, files = results(tmp_path / "ray")
    assert (curves, files) == results(tmp_path / "local")
    assert sorted(path.suffix for path in files) == [".gif"] * 2 + [".safetensors"] * 6
    events = EventAccumulator(str(next((tmp_path / "ray").glob("arms/*/seed-0")))).Reload()
    assert [event.step for event in events.Scalars("evaluation/score")] == curves[0]["steps"]


def test_an_address_that_does_not_answer(command, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address, message in {
            f"127.0.0.1:{closed.getsockname()[1]}": "no Ray cluster",
            "local": "HOST:PORT",
        }.items():
            done = command("train", "toy_envs:Corridor", "--out", tmp_path, "--ray", address)
            assert (done.returncode, message in done.stderr) == (2, True)
