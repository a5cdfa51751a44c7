import shutil

import pytest

import rewardsmith as rs
from rewardsmith.api.experiments import read_experiment
from rewardsmith.tasks import packaged
from rewardsmith.tasks.registry import read_spec


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.json", '{\n"shaping": {"a": 1},\n}', "line [23]: .*remove the comma"),
        ("p.json", "// mine\n{}", "line 1: .*remove the comment"),
        ("p.json", "```json\n{}\n```", "remove the code fence"),
        ("p.json", "{\u201cshaping\u201d: {}}", "straight quotes"),
        ("p.json", '{"shaping": {"a": \u22121}}', "plain minus"),
        ("r.py", "```python\ndef reward():\n    return 1\n```", "remove the code fence"),
        ("t.toml", 'env =\xa0"a"', "no-break"),
        ("t.toml", 'env = "a"\rdescription = ""', "line ends"),
        ("t.toml", 'env = "a"\r\nkwargs = { map = "C:\\Users\\me" }', "line 2.*single quotes"),
        ("t.toml", 'env = "a"\n[events]\nalive = 1', "events.alive: write an expression in quotes"),
        ("t.toml", 'env = "a"\n[events]\nscore = { value = "1", over = "any" }', "'over' does not belong here"),
    ],
)
def test_a_slip_is_named(tmp_path, name, text, message):
    (path := tmp_path / name).write_bytes(text.encode())
    with pytest.raises(rs.RewardsmithError, match=message):
        (read_spec if name.endswith("toml") else rs.load)(path)


def test_an_experiment_may_have_its_extension_in_capitals(tmp_path):
    shutil.copy(packaged.experiments()["patches"], tmp_path / "MINE.TOML")
    assert read_experiment(tmp_path / "MINE.TOML") == read_experiment("patches")
