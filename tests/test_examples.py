"""The examples run as a user would run them, on small budgets."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(folder, *arguments):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("script", ["sb3.py", "cleanrl_style.py"])
def test_trainers_log_the_tasks_own_return(script, tmp_path):
    printed = run(tmp_path, EXAMPLES / script, EXAMPLES / "rewards" / "mountain_car.py", 2048)
    assert printed.strip().endswith("-200.0")


def test_pettingzoo(tmp_path):
    printed = run(tmp_path, EXAMPLES / "pettingzoo_spread.py")
    means = {name: float(mean) for name, mean in re.findall(r"(\w+): (\S+) per", printed)}
    assert means["paid"] == pytest.approx(means["task_reward"] + means["collision"] + means["team_progress"], abs=1e-3)
