"""A few of the programs that benchmarks/fuzz_programs.py tries by the thousand."""

from random import Random

import pytest
from rewards.program.cpython import always_raises, assert_agrees
from rewards.program.grammar import INPUTS, generate

from rewardsmith.rewards.program import ProgramError


@pytest.mark.parametrize("seed", range(20))
def test_generated_programs_agree_with_cpython(seed):
    source = generate(Random(seed))
    try:
        assert_agrees(source, **INPUTS)
    except ProgramError:
        if not always_raises(source, INPUTS):
            raise
