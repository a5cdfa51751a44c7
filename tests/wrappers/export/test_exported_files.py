"""Exported files run in a new virtual environment, where neither rewardsmith nor JAX can be imported."""

import importlib.metadata
import json
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest
from wrappers.export import standalone

import rewardsmith as rs
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.llm.code_extraction import extract_code

REPLIES = Path(__file__).parents[3] / "benchmarks" / "replies"
NUMPY_AND_GYMNASIUM = ["numpy", "gymnasium", "cloudpickle", "farama-notifications", "typing-extensions"]
ESCAPE = "'''\"\"\"\\\nraise SystemExit(1)\rraise SystemExit(2)\x0c\x00\u202e {{ 1 / 0 }}"

TASK = TaskSpec(
    env="unused:make",
    description=ESCAPE,
    signals={
        "gap": {"value": "obs['cells'][0] - obs['cells'][1]  # negative at times", "description": ESCAPE},
        "distance": "np.linalg.norm(obs['place'])",
        "spaces": "[distance, gap]",
        "bonus": "info.get('bonus', 0)",
    },
    events={
        "closer": "prev_distance - distance",
        "moved": "np.abs(next_obs['place'] - obs['place']).sum()",
        ESCAPE: "abs(gap) > 2 and not terminated",
        "pushed": "info['force'][0] - (prev_info['force'][0] if 'force' in prev_info else 0) + prev_bonus",
    },
)
PATCH = rs.Patch({"moved": -0.5}, {"closer": 2, "pushed": 0.3}, {ESCAPE: 1}, TASK)
POTENTIAL = rs.Program(
    """
def potential(obs, past_obs, past_actions, spaces, step_count, info, unused=2):
    obs['place'][0] += 1
    recent = past_obs['place'][:, 0] @ np.arange(5) + past_actions.sum() + past_obs['cells'][0, 0] * 100
    return recent + obs['place'][0] + spaces[1] + step_count * unused + info.get('bonus', -1)
""",
    TASK,
)
REWARD = rs.Program(
    """
def reward(obs, next_obs, action, task_reward, terminated, truncated, gap, prev_gap, prev_step_count, past_actions):
    if terminated:
        return 5 * task_reward
    parts = {"gap": gap - prev_gap, "move": next_obs['place'][0] - obs['place'][0]}
    ties = np.argsort(np.arange(40) * obs['cells'][0] % 3)[7]
    return sum(parts.values()) + np.sum(action - past_actions[-1]) + truncated + prev_step_count + ties, parts
""",
    TASK,
)
# It takes the file's own names, and hides code wherever the compiler does not look.
UNRULY = rs.Program(
    f'''from __future__ import annotations
from typing import Any
import numpy.typing as npt, numpy as gymnasium
{ESCAPE!r}
Rewarded = _call = copy = inspect = PARAMETERS = _program = 2
size: open("ran", "w") = 3

def _number(x: open("ran", "w")) -> open("ran", "w"):
    """Halves it."""
    print(open("ran", "w"))
    return x / Rewarded

def reward(next_obs):
    if next_obs['place'][0] > 0:  # east
        pass
    # then west
    elif next_obs['place'][0] > -9:
        assert size, open("ran", "w")
    else:
        raise open("ran", "w")
    return _number(gymnasium.sum(next_obs['place'])) + math.pi

if __name__ == "__main__":
    open("ran", "w")
'''
)


def written(folder, count=2):
    lines = (REPLIES / folder / "replies.jsonl").read_text().splitlines()[:count]
    return [extract_code(json.loads(line)["response"]["body"]["choices"][0]["message"]["content"]) for line in lines]


WRITTEN_FOR = {
    "acrobot": "Acrobot-v1",
    "frozen-lake": "FrozenLake8x8-v1",
    "mountain-car": "MountainCar-v0",
    "mountain-car-continuous": "MountainCarContinuous-v0",
    "taxi": "Taxi-v4",
}
CASES = {
    "patch": (PATCH, "awkward", {}),
    "scaled_patch": (PATCH, "autoreset", {"scale": 0.5}),
    "potential": (POTENTIAL, "awkward", {"gamma": 0.9}),
    "ending_potential": (POTENTIAL, "continuous", {"gamma": 0.9, "bootstraps": False, "scale": 2}),
    "reward": (REWARD, "awkward", {}),
    "scaled_reward": (REWARD, "continuous", {"scale": 0.25}),
    "unruly": (UNRULY, "awkward", {}),
    "built_in": (
        rs.Program("def potential(obs):\n    return (obs[0] - obs[1]).sum()", TaskSpec(env="babyai/goto-red-ball-20")),
        "view",
        {"gamma": 0.9},
    ),
} | {
    f"written_{folder.replace('-', '_')}_{index}": (rs.Program(source, TaskSpec(env=name)), name, {"gamma": 0.99})
    for folder, name in WRITTEN_FOR.items()
    for index, source in enumerate(written(folder))
}
REFUSED = {
    "no_gamma": (POTENTIAL, "awkward", {}),
    "other_spaces": (rs.Patch(task=TaskSpec(env="MountainCar-v0")), "CartPole-v1", {}),
    "not_finite": (rs.Program("def reward(obs):\n    return obs[0] / 0"), "CartPole-v1", {}),
}


def run_exported(folder, cases, distributions):
    venv.create(folder / "venv", symlinks=True)
    paths = sysconfig.get_paths("venv", {"base": folder / "venv", "platbase": folder / "venv"})
    for distribution in map(importlib.metadata.distribution, distributions):
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            Path(paths["purelib"], top).symlink_to(distribution.locate_file(top))
    for name, (reward, _, _) in cases.items():
        rs.export(reward, folder / f"{name}.py")
    plan = json.dumps({name: case[1:] for name, case in cases.items()})
    command = [Path(paths["scripts"], "python"), "-E", "-s", shutil.copy(standalone.__file__, folder), plan]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_pays_as_wrap(paid, reward, name, options):
    assert not isinstance(paid, str), paid
    expected = standalone.play(rs.wrap(standalone.make(name), reward, **options), name)
    for (total, own, parts), (wrapped_total, wrapped_own, wrapped_parts) in zip(paid, expected, strict=True):
        assert own == wrapped_own
        assert total == pytest.approx(wrapped_total, rel=1e-5, abs=2e-4)
        if any(wrapped_parts.values()):
            assert dict.fromkeys(wrapped_parts, 0) | parts == pytest.approx(wrapped_parts, rel=1e-5, abs=2e-4)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("exported")


@pytest.fixture(scope="module")
def results(folder):
    return run_exported(folder, CASES | REFUSED, NUMPY_AND_GYMNASIUM)


def test_nothing_else_can_be_imported(results):
    assert results["importable"] == []


@pytest.mark.parametrize("case", CASES)
def test_it_pays_what_wrap_pays(results, case):
    assert_pays_as_wrap(results[case], *CASES[case])


def test_what_the_compiler_skips_is_left_out_and_comments_stay(results, folder):
    text = (folder / "unruly.py").read_text()
    assert "open(" not in text
    assert not (folder / "ran").exists()
    assert "# Halves it." in text
    assert "# east" in text


def test_it_refuses_what_wrap_refuses(results):
    assert "gamma=0.99" in results["no_gamma"]
    assert "spaces don't match" in results["other_spaces"]
    assert "not finite on step 1" in results["not_finite"]


def test_agents_that_join_and_leave(tmp_path):
    source = """
def potential(obs, agent_index, step_count, past_actions, info):
    return obs[0] + 10 * agent_index + step_count**2 + past_actions.sum() + info.get('time', 7)
"""
    case = rs.Program(source), "relay", {"gamma": 0.9}
    results = run_exported(tmp_path, {"team": case}, [*NUMPY_AND_GYMNASIUM, "pettingzoo"])
    assert results["importable"] == ["pettingzoo"]
    assert_pays_as_wrap(results["team"], *case)
