import importlib.util
import shlex
import sys

import pytest

from rewardsmith.core.errors import RewardsmithError, require


def named_command(extra):
    with pytest.raises(RewardsmithError, match=rf"rewardsmith\[{extra}\]") as refusal:
        require("a_module_that_nobody_has", extra)
    return shlex.split(str(refusal.value).rpartition(" with: ")[2])


def test_a_missing_extra_names_its_packages_and_this_python():
    command = named_command("mpe")
    assert sys.executable in command
    assert [word.partition(">")[0] for word in command[-2:]] == ["mpe2", "pettingzoo"]


def test_an_environment_without_pip_is_sent_to_uv(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert named_command("anthropic")[:5] == ["uv", "pip", "install", "--python", sys.executable]


def test_an_extra_that_the_install_predates_comes_from_the_clone():
    assert named_command("newer")[-2:] == ["--editable", ".[newer]"]
