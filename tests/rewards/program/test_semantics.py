"""The corners of Python and NumPy, and every entry of the function tables, against CPython."""

import numpy as np
import pytest
from rewards.program.cpython import assert_agrees

from rewardsmith.rewards.program.math_functions import MATH
from rewardsmith.rewards.program.numpy_elementwise import ELEMENTWISE
from rewardsmith.rewards.program.reductions import REDUCTIONS

RANDOM = np.random.default_rng(0)
INPUTS = {"x": RANDOM.integers(-4, 5, (40, 4)).astype(np.float32) / 2, "k": RANDOM.integers(-3, 6, 40, np.int32)}


def agrees(body):
    return assert_agrees("def f(x, k):\n" + "".join(f"    {line}\n" for line in body.split("\n")), **INPUTS)


@pytest.mark.parametrize(
    "body",
    [
        "return x[k]",
        "return [1, 2.5, x[0]][k]",
        "return math.log(x[0]) + math.sqrt(x[1])",
        "return math.exp(-abs(x[0])) + min(math.exp(x[1] * 400), 0)",
        "return 1 / float(x[0]) + 7 // int(k) + 2 % float(x[1])",
        "d = 0.0\nif k > 0:\n    d = x[0]\nreturn 1 / d",
        "return int(x[0] / x[1])",
        "return float(x[0]) ** -1",
        "if k > 0:\n    y = 1\nreturn y",
        "y = None\nif k > 0:\n    y = 1\nreturn y + 1",
        "d = {}\nif k > 0:\n    d['a'] = 1\nreturn d['a']",
        "if k > 0:\n    return {'a': 1}['b']\nreturn 0",
        "return min(v for v in x if v > 0) + x[x < 0].max()",
        "assert k > 0, 'positive'\nif x[0] > 0:\n    raise ValueError('no')\nreturn 1",
        "a, b = [v for v in x if v > 0]\nreturn a - b",
        "return any(math.log(v) > 0 for v in x)",
        "return [0, 1, 2].index(k)",
        "return np.argwhere(x > 1)[0][0]",
    ],
)
def test_faults_on_the_same_inputs_and_line(body):
    assert 0 < agrees(body) < len(INPUTS["k"])


@pytest.mark.parametrize(
    "body",
    [
        "return 1 / x[0], k // int(x[1]), k % int(x[1]), np.log(x[0])",
        "return math.log(x[0]) if x[0] > 0 else 0, x[1] > 0 and math.log(x[1]), k == 0 or 1 / int(k)",
        "a, b = x[0] > 0, x[1] > 0\nreturn a + b, bool(a) + bool(b), (a or False) + (b or True), ~a, a is True",
        "a = [1]\nb = a\nif k > 0:\n    b.append(2)\nreturn sum(a), a[-1], a == [1, 2], a < [1, 1]",
        "a, b = [0], [0]\nc = a if k > 0 else b\nc[0] = 5\nreturn a[0], b[0]",
        "y = x[1:3]\ny[0] = 9\nx[2] += 1\nreturn x, y",
        "a, b = np.zeros(2), np.ones(2)\nc = a if k > 0 else b\nc += 3\na[0] = 7\nreturn a, b, c",
        "m = np.zeros((2, 2), dtype=int)\nif k > 0:\n    m[k % 2][1] = x[0]\nfor row in m:\n    row += 1\nreturn m",
        "m, y = np.outer(x, x), np.zeros(4, dtype=x.dtype)\nm[m > 0] += 1\ny[x > 0] = x[x > 0]\nreturn m, y",
        "m = np.sqrt(x).reshape(2, 2)\nreturn np.nanmin(m, 0), np.nanmax(m), np.nanmean(m, 1), np.delete(x, 1)",
        "import itertools\nreturn min(x[i] - x[j] * k for i, j in itertools.permutations(range(4), 2))",
        "from itertools import combinations\nreturn sum(a - b for a, b in combinations(x[x > 0], 2))",
        "m = np.zeros((2, 3))\nm[k % 2, -(k % 3)] = x[0]\nm[-(k % 2)] = 2\nm[1, k % 3] += 1\nreturn m",
        "return max([x[0], 0.5, 1], key=abs), min([x[0], 1, x[1]], key=abs), np.median(x[1:0])",
        "total = x[::-1].reshape(2, 2).sum()\nx += total\nreturn x",
        "x[x > 0] *= 2\nx[:k] = 1\nreturn x",
        "for i in range(4):\n    if x[i] > 1:\n        break\nelse:\n    i = -1\nreturn i",
        "i = t = 0\nwhile i < 4:\n    t += x[i]\n    i += 1\nreturn t",
        "return sorted([(v, i) for i, v in enumerate(x)], reverse=True)[1], max(range(4), key=lambda i: x[i])",
        "a = [v for v in x if v]\nreturn sum(i * v for i, v in enumerate(reversed(a))), sum(a[1:k]), np.sum(a)",
        "a = list(x)\nif k > 0:\n    a.pop(k % 4)\nreturn a[1], len(a)",
        "d = {'a': 1}\nif k > 0:\n    d.pop('a')\nd['b'] = 2\nd.setdefault('a', 3)\nreturn list(d.values())[0], d",
        "return round(x[0]), round(x[0] / 3, 2), divmod(int(k), -2), x[0] // 0.75, x[0] % -0.75, 2 ** int(k), k << 2",
        "return max(x[0] / x[1], 1), max(1, x[0] / x[1]), (y := k * 2) + y",
        "return isinstance(x, np.ndarray), isinstance(k, (int, np.integer)), isinstance(float(k), int), k is None",
        "return sum(map(abs, filter(lambda v: v < 1, x))), len({int(v) for v in x} & {0, 1}), 1.0 in x",
        "m = x.reshape(2, 2)\nreturn m.T @ m, np.diag(m), np.triu(m), m[np.triu_indices(2, 1)], np.outer(x, x)",
        "return np.tile(x, 2), np.repeat(x, 2), np.roll(x, 1), np.flip(x), np.diff(x), np.append(x, k), np.eye(2)",
        "return np.vstack([x, x]), np.hstack([x, k]), np.column_stack([x, x]), np.stack([x, x], axis=-1), x[[0, -1]]",
        "return np.unravel_index(x.argmax(), (2, 2)), np.meshgrid(x, np.arange(2)), np.full_like(x, k), x.astype(int)",
        "return np.allclose(x, 0), np.array_equal(x, -x), np.linalg.norm(x, np.inf), np.flatnonzero(x).sum()",
        "m = np.outer(x, x)\nnp.fill_diagonal(m, np.inf)\nreturn m.min(axis=1), np.expand_dims(x, 0).squeeze()",
        "v = x[x != 0]\nreturn v.std(), v.prod(), v[v > 0].sum(), np.sort(v)[:2].sum(), len(np.unique(v)), v[1:].sum()",
    ],
)
def test_agrees_without_faults(body):
    assert agrees(body) == 0


def test_numpy_functions():
    special = {"clip": "x, -1, k", "interp": "x, [0, 1], [2, 3]", "where": "x, k, 0.5", "round": "x", "around": "x"}
    arguments = {name: "x, 1.5" if getattr(getattr(np, name), "nin", 1) == 2 else "x" for name in ELEMENTWISE}
    arguments |= dict.fromkeys(REDUCTIONS, "x") | special | {"isclose": "x, 1", "argsort": "x, kind='stable'"}
    calls = [f"np.{name}({text}){'.sum()' * (name == 'unique')}" for name, text in arguments.items()]
    assert agrees(f"return {', '.join(calls)}") == 0


def test_math_functions():
    special = dict.fromkeys(("atan2", "copysign", "fmod", "hypot", "isclose"), "x[0], x[1]")
    special |= {"dist": "x[:2], x[2:]", "fsum": "x", "prod": "x", "pow": "x[0], x[1]"}
    lines = [f"if k == {i}:\n    return math.{name}({special.get(name, 'x[0]')})" for i, name in enumerate(MATH)]
    source = "def f(x, k):\n" + "".join(f"    {line}\n" for line in "\n".join(lines).split("\n"))
    inputs = {"x": np.tile(INPUTS["x"], (len(MATH), 1)), "k": np.repeat(np.arange(len(MATH), dtype=np.int32), 40)}
    assert assert_agrees(source, **inputs) > 0
