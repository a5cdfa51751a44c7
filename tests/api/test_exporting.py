from pathlib import Path

import pytest

import rewardsmith as rs
from rewardsmith.core.task_spec import TaskSpec

EXAMPLES = Path(__file__).parents[2] / "examples"
CAR = EXAMPLES / "rewards" / "mountain_car.py"


def test_a_patch_takes_the_definitions_that_it_needs_from_the_task(command, tmp_path):
    events = '[events]\nfast = "abs(obs[1]) > 0.01"\nspare = "obs[0]"\n'
    (tmp_path / "task.toml").write_text(f'env = "MountainCar-v0"\n{events}')
    (tmp_path / "patch.json").write_text('{"shaping": {"fast": 1}}')
    arguments = "export", tmp_path / "patch.json", "--out", tmp_path / "shaped.py"
    refused = command(*arguments)
    assert refused.returncode == 2
    assert "--task" in refused.stderr
    assert command(*arguments, "--task", tmp_path / "task.toml").returncode == 0
    text = (tmp_path / "shaped.py").read_text()
    assert "'fast': lambda obs: abs(obs[1]) > 0.01" in text
    assert "spare" not in text
    assert "pettingzoo" not in text


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        ("babyai/pref", "fitted model.*rs.wrap"),
        (EXAMPLES / "rewards" / "spread.json", "collision, team_progress.*JAX.*task.toml"),
        (rs.Patch(shaping={"x": 1}, task=TaskSpec(env="spread", events={"x": "prev_position[0]"})), "uses position"),
    ],
)
def test_what_needs_jax_is_refused(reward, message, tmp_path):
    with pytest.raises(rs.RewardsmithError, match=message):
        rs.export(reward, tmp_path / "shaped.py")
    assert not list(tmp_path.iterdir())


def test_only_an_unedited_export_is_replaced(tmp_path):
    reward, out = tmp_path / "reward.py", tmp_path / "shaped.py"
    reward.write_text(CAR.read_text())
    rs.export(rs.Patch(), out)
    assert "def potential" in rs.export(reward, out).read_text()
    out.write_text(out.read_text().replace("20000", "10000"))
    for path in (reward, out):
        before = path.read_bytes()
        with pytest.raises(rs.RewardsmithError, match="not an unedited export"):
            rs.export(reward, path)
        assert path.read_bytes() == before
    with pytest.raises(rs.RewardsmithError, match=r"end in \.py"):
        rs.export(reward, tmp_path)
