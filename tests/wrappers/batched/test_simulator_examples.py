import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.mark.parametrize("script", ["brax_style.py", "torch_simulators.py"])
def test_the_last_step_is_shaped_on_the_true_final_observation(script, capsys):
    runpy.run_path(str(EXAMPLES / script))
    printed = capsys.readouterr().out
    assert "Shaping at the time limit: 0.050" in printed
    assert ("Refused" in printed) == (script == "torch_simulators.py")
