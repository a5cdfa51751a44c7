"""The program compiler: a pure subset of Python with NumPy, evaluated onto JAX arrays and never executed.

`syntax` parses and checks. `statements` and `expressions` walk the tree, running both sides of each data-dependent
branch under a path condition (`conditions`, `paths`). `library` lists everything that a program can call, and
`staging` looks over the traced result.
"""

from rewardsmith.rewards.program.faults import ProgramError, describe_fault
from rewardsmith.rewards.program.module import Expression, Module, compile_program, parse_expression, parse_program
from rewardsmith.rewards.program.state import Budget

__all__ = [
    "Budget",
    "Expression",
    "Module",
    "ProgramError",
    "compile_program",
    "describe_fault",
    "parse_expression",
    "parse_program",
]
