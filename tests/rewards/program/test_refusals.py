"""What is outside the subset, over a limit, or outside the tables."""

import time

import jax
import numpy as np
import pytest

from rewardsmith.rewards.program import ProgramError, compile_program, parse_program


def refusal(body):
    source = "def reward(x):\n" + "".join(f"    {line}\n" for line in body.split("\n"))
    with pytest.raises(ProgramError) as caught:
        jax.eval_shape(compile_program(source), np.ones(4, np.float32))
    return str(caught.value)


@pytest.mark.parametrize(
    ("body", "start"),
    [
        ("return (", "line 2: syntax error"),
        ("break", "line 2: syntax error"),
        ("distance = 1\nreturn distnce", "line 3: unknown name 'distnce'; did you mean 'distance'?"),
        ("return np.tanhh(x)", "line 2: unknown numpy function 'tanhh'; did you mean 'tanh'?"),
        ("return {'speed': 1}['sped']", "line 2: unknown key 'sped'; did you mean 'speed'?"),
        ("return np.random.rand()", "line 2: a reward must be a function of its inputs"),
        ("try:\n    pass\nexcept Exception:\n    pass", "line 2: try is not supported; test"),
        ("global seen", "line 2: global is not supported"),
        ("class A:\n    pass", "line 2: classes are not supported"),
        ("reward.last = 1", "line 2: attributes cannot be assigned"),
        ("while x[0] > 0:\n    x = x - 1", "line 2: this while loop's length depends on the data"),
        ("for i in range(int(x[0])):\n    pass", "line 2: this range's length depends on the data"),
        ("for i in {1, 2}:\n    pass", "line 2: the order of a set"),
        ("if x[0] > 0:\n    return x + x[:3]\nreturn x", "line 3: shapes (4,) and (3,) do not broadcast"),
        ("return x.reshape(3)", "line 2: .reshape cannot take these arguments"),
        ("return x[4]", "line 2: index 4 is out of range for length 4"),
        ("if x > 0:\n    return 1", "line 2: the truth of an array is ambiguous"),
        ("return np.sum(x, out=x)", "line 2: np.sum cannot take these arguments"),
        ("return x.astype('uint8')", "line 2: this dtype is not supported"),
        ("y = x[::2].reshape(-1)\ny[0] = 1\nreturn x", "line 3: this array may share memory"),
        ("y = x[::2].reshape(-1)\nz = y[:1]\nx[0] = 1\nreturn z + 1", "line 5: this array may share memory"),
        ("y = x[::2].reshape(-1)[:1]\ny[0] = 1\nreturn x", "line 3: this array may share memory"),
        ("p = np.argwhere(x)[0]\np[0] = 1\nreturn p", "line 3: this array may share memory"),
        ("g = (v for v in x)\nreturn sum(g) + sum(g)", "line 3: an iterator is used twice"),
        ("return x[x > 0]", "line 1: the result holds an array of varying length"),
        ("return 'high'", "line 1: the result holds a string"),
        ("pass", "line 1: the result is None"),
    ],
)
def test_refusal_names_line_and_reason(body, start):
    assert refusal(body).startswith(start)


@pytest.mark.parametrize("header", ["seen = []\ndef reward(x):", "\ndef reward(x, seen=[]):"])
def test_state_between_calls_is_refused(header):
    with pytest.raises(ProgramError, match=r"line 3: .* keeps no state"):
        compile_program(header + "\n    seen.append(x)\n    return len(seen)")(1.0)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("while True:\n    pass", "10,000 items"),
        ("while True:\n    x = np.tanh(x) * x + 1", "array operations"),
        ("while True:\n    x = np.append(x, x.mean())", "array operations"),
        ("while True:\n    if x[0] > 0:\n        break", "shorten the loops"),
        ("a = np.arange(10**6)\nwhile True:\n    a.sum()", "steps"),
        ("for i in range(10**12):\n    pass", "10,000 items"),
        ("for i in range(9999):\n    for j in range(9999):\n        pass", "steps"),
        ("import itertools\nreturn list(itertools.permutations(range(99)))", "steps"),
        ("return 10**10**10", "bits"),
        ("return 1 << 10**10", "bits"),
        ("n = 3\nfor i in range(99):\n    n *= n", "bits"),
        ("return np.zeros((10**5, 10**5))", "elements"),
        ("return np.arange(1e12)", "elements"),
        ("a = np.ones(10**5)\nreturn a[:, None] * a", "elements"),
        ("a = [np.ones(10**6) + i for i in range(999)]", "elements in all"),
        ("return [0] * 10**10", "items"),
        ("s = 'a'\nfor i in range(99):\n    s = f'{s}{s}'", "items"),
        ("a = [1]\nfor i in range(99):\n    a = [a, a]\nreturn a == a", "steps"),
        ("a = []\na.append(a)\nreturn np.array(a)", "nested too deeply"),
        ("return reward(x)", "recursion"),
        ("return " + "-" * 500 + "x", "nested"),
        ("return " + "x+" * 40_000 + "x", "nested"),
        ("pass\n" * 20_000, "characters"),
    ],
    ids=lambda text: text[:30],
)
def test_limit(body, reason):
    start = time.process_time()
    assert reason in refusal(body)
    assert time.process_time() - start < 5


@pytest.mark.parametrize(
    "statement",
    [
        "import os",
        "import numpy.ctypeslib",
        "from numpy import load",
        "from . import math",
        "__import__('os')",
        "eval('1')",
        "open('file')",
        "getattr(x, 'data')",
        "x.__class__",
        "x.tofile('file')",
        "(lambda: 0).__globals__",
        "np.save('file', x)",
        "np.linalg.lapack_lite",
        "alias = np\n    alias.load",
        "'{0.__class__}'.format(x)",
    ],
)
def test_nothing_outside_the_tables_can_be_named(statement):
    with pytest.raises(ProgramError, match=r"^line \d"):
        parse_program(f"def reward(x):\n    {statement}")


def test_annotations_and_messages_are_not_evaluated(tmp_path):
    effect = f"open({str(tmp_path / 'file')!r}, 'w')"
    assert compile_program(f"def f(x: {effect}):\n    print({effect})\n    assert x, {effect}\n    return x")(1) == 1
    assert not list(tmp_path.iterdir())
