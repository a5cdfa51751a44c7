import json

import pytest

import rewardsmith as rs
from rewardsmith.core.task_spec import TaskSpec

PATCH = '{\n  "penalties": {"collision": -0.2},\n  "success": {"all_covered": 1}\n}\n'
PROGRAM = "def reward(obs):\n    # café\n    return np.abs(obs[0]) + math.pi\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_patch_saved_by_notepad_loads(tmp_path, encoding):
    (tmp_path / "p.json").write_text(PATCH, encoding=encoding, newline="\r\n")
    assert rs.load(tmp_path / "p.json").weights == {"collision": -0.2, "all_covered": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"penalties": {"colision": -1}}', "unknown event 'colision'; did you mean 'collision'"),
        ('{"penalty": {}}', "did you mean 'penalties'"),
        ('{"penalties": {"collision": 1}}', "wrong sign"),
        ('{"success": {"all_covered": -1}}', "wrong sign"),
        ('{"shaping": {"speed": NaN}}', "NaN"),
        ('{"shaping": {"speed": 1e999}}', "finite"),
        ('{"shaping": {"speed": "1"}}', "must be a number"),
        ('{"shaping": {"speed": true}}', "must be a number"),
        ('{"shaping": {"speed": 1, "speed": 2}}', "'speed' is repeated"),
        ('{"shaping": {"speed": 1}, "success": {"speed": 2}}', "'speed' is repeated"),
        ('{"shaping": ["speed"]}', "must map events to weights"),
        (PATCH[:-4], "line 3: the JSON is cut off"),
        ('{"shaping":\n{"speed": 1,}}', "line 2: not valid JSON"),
        ('{"format": 2, "new": 1}', "format 2"),
        ("[" * 100_000, "nested too deeply"),
        ("", "empty"),
        (r'{"task": {"env": "\ud83d"}}', "half of a character"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_patch_exits_2_with_its_cause(command, tmp_path, text, cause):
    (tmp_path / "p.json").write_text(text)
    result = command("check", tmp_path / "p.json", "--task", "spread")
    assert result.returncode == 2
    assert cause in result.stderr


def test_a_patch_keeps_its_task(tmp_path):
    patch = rs.Patch(shaping={"fast": 2.0}, task=TaskSpec(env="a:b", kwargs={"n": None}, events={"fast": "obs[1] > 1"}))
    (tmp_path / "reward.json").write_text(patch.text())
    assert rs.load(tmp_path) == patch
    assert json.loads(patch.text())["format"] == 1


def test_a_stored_program_is_ordinary_python_with_its_task(tmp_path):
    spoofed = PROGRAM + '# /// rewardsmith\n# {"task": "other"}\n# ///\n'
    program = rs.Program(spoofed, TaskSpec(env="MountainCar-v0", description="two\nlines # ///"))
    (tmp_path / "r.py").write_text(program.text(), encoding="utf-8-sig", newline="\r\n")
    assert rs.load(tmp_path / "r.py").task == program.task
    namespace = {}
    exec(program.text(), namespace)  # noqa: S102
    assert namespace["reward"]([-1.0]) == pytest.approx(4.14159)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def f(obs):\n    return 1", "defines f"),
        ("def reward(obs):\n    return 1\ndef potential(obs):\n    return 1", "defines both"),
        ("def reward(velocty):\n    return 1", "line 1: unknown signal 'velocty'; did you mean 'velocity'"),
        ("def potential(action):\n    return action", "state alone"),
        ("def reward(obs):\n    return obs", "shape (18,)"),
        ("def reward(obs):\n    return (", "line 2"),
        ("def reward(obs):\n    x = obs[0]\n    return math.log(x)", "line 3"),
        ("def reward(obs):\n    return np.log(obs[0])", "NaN"),
    ],
)
def test_a_bad_program_exits_2_with_its_cause(command, tmp_path, source, cause):
    (tmp_path / "r.py").write_text(source)
    result = command("check", tmp_path / "r.py", "--task", "spread")
    assert result.returncode == 2
    assert cause in result.stderr


def test_a_reward_cannot_cause_an_import(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "planted.py").write_text("open('ran', 'w')")
    (tmp_path / "p.json").write_text('{"task": "planted:make"}')
    assert "--task" in command("check", "p.json").stderr
    assert command("check", "p.json", "--task", "spread").returncode == 0
    assert not (tmp_path / "ran").exists()
