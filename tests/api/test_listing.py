import subprocess
import sys

import rewardsmith as rs
from rewardsmith.tasks import registry


def test_the_list_has_every_built_in_task_and_needs_no_jax():
    assert list(rs.list_tasks().items()) == list(registry.listing().items())
    script = "import sys, rewardsmith as rs; rs.list_tasks(); assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
