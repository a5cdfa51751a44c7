"""A seeded fuzzer for the program compiler: `python benchmarks/fuzz_programs.py --minutes 10 --seed 0`.

Programs from the tests' grammar must give CPython's numbers, and fault on the line where it raises. Mutants of the
programs that a model wrote are never executed: they must be traced or refused, and soon.
"""

import ast
import json
import os
import sys
import time
import timeit
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from random import Random
from unittest.mock import patch

os.environ.update(PJRT_NPROC="1", OMP_NUM_THREADS="1")
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import jax
import numpy as np
from fuzzing import Finding, fuzz, watching
from rewards.program.cpython import always_raises, assert_rows_agree
from rewards.program.grammar import HEADER, INPUTS, expand, generate

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.llm import extract_code
from rewardsmith.rewards.program import ProgramError, parse_program, state
from rewardsmith.rewards.program.library import ATTRIBUTES, GLOBALS, NAMESPACES
from rewardsmith.rewards.programs import Program

REPLIES = Path(__file__).parent / "replies"
OBSERVATIONS = {
    "acrobot": np.zeros(6, np.float32),
    "babyai-code": np.zeros((7, 7, 3), np.uint8),
    "door-key": {"image": np.zeros((7, 7, 3), np.uint8), "direction": np.int32(0)},
    "feedback": np.zeros(3, np.float32),
    "frozen-lake": np.int32(0),
    "mountain-car": np.zeros(2, np.float32),
    "mountain-car-continuous": np.zeros(2, np.float32),
    "mpe": np.zeros(18, np.float32),
    "taxi": np.int32(0),
}
CONSTANTS = [0, -1, 2, 0.5, 1e39, 2**31, 10**20, 9999, None, True, "", "a", ...]
TOKENS = [
    *"()[]{}:,.=*#'\"\\\t\n\r\f\0\ufeff\xa0\u2028",
    "not ",
    "lambda: ",
    "\n    ",
    "[::-1]",
    "[None]",
    " if 0 else ",
]
# `tracing` turns any exception into a refusal. These are mistakes of the compiler's own.
INTERNAL = (AssertionError, NameError, jax.errors.UnexpectedTracerError, jax.errors.ConcretizationTypeError)
LARGE = "items, other, table, text = [1] * 3000, [v for v in x if v] * 300, {str(i): i for i in range(150)}, 'a' * 9999"


def compare(source: str, run) -> None:
    with watching("a generated program", source):
        try:
            results, faults = jax.device_get(run(parse_program(source)))
            assert_rows_agree(source, "reward", INPUTS, results, faults)
        except ProgramError as error:
            # The grammar can nest loops past the documented limit on operations.
            if "unrolls to more than" not in str(error) and not always_raises(source, INPUTS):
                raise Finding(f"refused: {str(error).partition(': ')[2][:50]}", brief(f"{source}{error}")) from None
        except AssertionError as error:
            kind = "wrong number" if "no fault" in str(error) and "at None" in str(error) else "wrong fault"
            raise Finding(kind, brief(str(error))) from None


def brief(text: str) -> str:
    return text.replace(HEADER, f"(the {HEADER.count(chr(10))} lines of the grammar's header)\n")


def batched(module):
    return jax.vmap(lambda arguments: module.run("reward", arguments))


def generated(random: Random) -> None:
    """Run one operation at a time, so that XLA compiles only those that it has not seen."""
    compare(generate(random), lambda module: batched(module)(INPUTS))


def compiled(random: Random) -> None:
    """Compile the whole program with XLA's optimiser, as training does."""
    options = {"xla_backend_optimization_level": 3}
    compare(generate(random), lambda module: jax.jit(batched(module)).lower(INPUTS).compile(options)(INPUTS))


def trace(source: str, arguments) -> None:
    """Trace `source`, or let it be refused. `arguments` gives each parameter's value from its name."""
    with watching("tracing", brief(source)):
        program = Program(source)
        program.text()
        given = {name: arguments(name) for name in program.module.parameters(program.kind)}
        try:
            jax.eval_shape(lambda values: [program.module.run(program.kind, values)][:0], given)
        except ProgramError as error:
            if isinstance(error.__cause__, INTERNAL):
                raise error.__cause__ from None


def long_loop(random: Random) -> None:
    """A loop that feeds on its own results must compile in time that is in step with its length."""
    body = expand(random, "¶$E¶y = $A¶a = $N", 2).replace("\n", "\n        ")
    source = f"{HEADER}    for _ in range(30):{body}\n    return a, b, n, y, z, m\n"
    with watching("compiling a loop", brief(source)):
        jax.jit(batched(parse_program(source))).lower(INPUTS).compile({"xla_backend_optimization_level": 3})


def runaway(random: Random) -> None:
    """All work must be counted: with a tenth of the limits, an endless loop must end in well under half the time."""
    body = expand(random, "¶$E", 2).replace("\n", "\n            ")
    loops = "    for _ in range(9999):\n        for _ in range(9999):"
    source = f"{HEADER}    {LARGE}\n{loops}{body}\n    return a\n"
    with patch.multiple(state, MAX_STEPS=state.MAX_STEPS // 10, MAX_OPERATIONS=state.MAX_OPERATIONS // 10):
        # timeit stops the garbage collector, which takes seconds once JAX has cached thousands of programs.
        seconds = timeit.timeit(lambda: trace(source, lambda name: INPUTS[name][0]), timer=time.process_time, number=1)
    if seconds > 2:
        raise Finding("work that no limit counts", brief(source))


@cache
def stored() -> list[tuple[str, str]]:
    programs = []
    for folder in OBSERVATIONS:
        for line in (REPLIES / folder / "replies.jsonl").read_text().splitlines():
            with suppress(RewardsmithError):
                reply = json.loads(line)["response"]["body"]["choices"][0]["message"]["content"]
                programs.append((folder, extract_code(reply)))
    return programs


def mutate(random: Random, source: str) -> str:
    tree = ast.parse(source)
    nodes = list(ast.walk(tree))
    node = random.choice([node for node in nodes if isinstance(node, ast.expr | ast.stmt)])
    donor = random.choice([other for other in nodes if isinstance(other, type(node).__base__)])
    new, old = ast.unparse(donor), ast.unparse(node)
    if isinstance(node, ast.expr):
        function = random.choice([*GLOBALS, *(f"np.{name}" for name in NAMESPACES["numpy"])])
        calls = [f"{function}({old})", f"{function}({old}, {new})", f"({old}).{random.choice(sorted(ATTRIBUTES))}()"]
        new = random.choice([new, new, repr(random.choice(CONSTANTS)), f"({old})[{new}]", f"[{old}]", *calls])
    if random.random() < 0.1:
        new = old + random.choice(TOKENS)
    lines = source.split("\n")
    start, end = lines[node.lineno - 1].encode()[: node.col_offset], lines[node.end_lineno - 1].encode()
    middle = start.decode() + new.replace("\n", "\n" + " " * len(start)) + end[node.end_col_offset :].decode()
    return "\n".join([*lines[: node.lineno - 1], middle, *lines[node.end_lineno :]])


def mutant(random: Random) -> None:
    folder, source = random.choice(stored())

    def argument(name: str):
        if name == "past_obs":
            return jax.tree.map(lambda leaf: np.stack([leaf] * 5), OBSERVATIONS[folder])
        known = {"past_actions": np.zeros(5, np.int32), "action": np.int32(0), "info": {}}
        return OBSERVATIONS[folder] if name.endswith("obs") else known.get(name, np.float32(0))

    with suppress(SyntaxError, ValueError):
        for _ in range(random.randint(1, 3)):
            source = mutate(random, source)
    trace(source, argument)


if __name__ == "__main__":
    warnings.simplefilter("ignore", SyntaxWarning)
    jax.config.update("jax_disable_most_optimizations", True)
    fuzz(__doc__, {generated: 100, mutant: 40, compiled: 2, runaway: 2, long_loop: 0.3})
