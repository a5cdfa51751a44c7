import subprocess
import sys

import rewardsmith as rs
from rewardsmith.tasks import robots
from rewardsmith.tasks.crafter import rules


def test_the_list_has_every_built_in_task_and_needs_no_jax():
    names = {*robots.ROBOTS, *(rules.PREFIX + name for name in (rules.GAME, *rules.ACHIEVEMENTS))}
    assert {name for name in rs.list_tasks() if name.startswith(("robot/", "crafter/"))} == names
    script = "import sys, rewardsmith as rs; rs.list_tasks(); assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
