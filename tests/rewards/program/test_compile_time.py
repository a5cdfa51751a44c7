"""Loops that reach their last value by several routes, which XLA compiles in exponential time unless they are cut."""

import subprocess
import sys

import jax
import numpy as np
import pytest

from rewardsmith.rewards.program import compile_program

SOURCE = """\
def potential(obs):
    best = 0.0
    for x in range(7):
        for y in range(7):
            near = 1 - (abs(x - 3) + 6 - y) / 10
            if obs[x, y] >= 5:
                best = {update}
    return best
"""

SCRIPT = """\
import sys, jax, numpy as np
from rewardsmith.rewards.program import compile_program

grids = np.random.default_rng(0).integers(0, 6, (16, 7, 7), np.int32)
plain = {"np": np}
exec(sys.argv[1], plain)
expected = np.float32([plain["potential"](grid) for grid in grids])
np.testing.assert_array_equal(jax.jit(jax.vmap(compile_program(sys.argv[1])))(grids), expected)
"""


@pytest.mark.parametrize("update", ["max(best, near)", "max(best, near) * 1.0", "np.where(best < near, near, best)"])
def test_running_maximum_compiles(update):
    # A compile cannot be interrupted, so it gets a process of its own.
    subprocess.run([sys.executable, "-c", SCRIPT, SOURCE.format(update=update)], check=True, timeout=120)


def test_gradient_passes_through_a_cut_chain():
    function = compile_program(SOURCE.format(update="max(best, obs[x, y])"))
    grid = np.arange(49, dtype=np.float32).reshape(7, 7)
    np.testing.assert_array_equal(jax.grad(function)(grid), grid == 48)


def test_a_chain_that_is_cut_by_loops_keeps_its_values_and_gradient():
    function = compile_program("def f(x):\n    for i in range(20):\n        x = x[::-1] + 1\n    return x[0]")
    assert "scan" in str(jax.make_jaxpr(function)(np.zeros(2)))
    value, gradient = jax.jit(jax.value_and_grad(function))(np.float32([3, np.inf]))
    assert (value, *gradient) == (23, 1, 0)
