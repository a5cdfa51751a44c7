import numpy as np
import pytest

import rewardsmith as rs
from rewardsmith.training.scores import on_common_steps, read_scores


def read(tmp_path, content):
    (path := tmp_path / "scores.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_scores(path)


@pytest.mark.parametrize(
    "content",
    [
        "steps,score\n0,-0.5\n1000,1.5",
        "\ufeffsteps,score\r\n0,-0.5\r\n\r\n1000,1.5\r\n,\r\n",
        "sep=;\nSteps;Score\n0;-0,5\n1000;1,5\n",
        "steps\tscore\r0\t-0.5\r1000\t1.5\r",
        'My run\n\n,note,score, "steps"\n0,"a, b",-0.5,0\n1,,,500\n2,c,1.5,1000.0\n',
        "steps;score\n0;-0.5\n# half way\n1000;1.500\n",
        "\ufeffsteps,score\n0,-0.5\n\ufeffsteps,score\n1000,1.5\n",
        "# steps,score\n0.0e+00,-5.0e-01\n1.0e+03,1.5e+00\n",
        "steps,score\n1000,1\n0,-0.5\nsteps,score\n1000,2\n",
        "steps,score,note\n0,-0.5,é\n1000,1.5,\n".encode("cp1252"),
    ],
)
def test_files_as_people_write_them(tmp_path, content):
    np.testing.assert_array_equal(read(tmp_path, content), [[0, 1000], [-0.5, 1.5]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "needs the header"),
        ("0,1\n", "needs the header"),
        ("steps,score\n", "no rows"),
        ("steps,score\n0,nan\n5,1\n", "line 2: `score` must be a finite number"),
        ("steps,score\n0,1\n5,\n", "line 3: `score`"),
        ("steps,score\n0,tensor(1.)\n", "tensor"),
        ("steps,score\n-1,1\n", "negative"),
        ("steps,score\n10,0,5\n", "more cells"),
        ("steps;score\n1.000;1\n", "two ways"),
        ("steps;score\n0;-200\n5;1.500\n", "line 3: a score of '1.500' can be read in two ways"),
        ('steps,score,note\n0,1,"open\n5,2,\n', "line 2: .*quotes"),
        ("steps,score\n0,1e308\n0,1e308\n", "line 2: `score`"),
        ("steps,score,score\n1,1,2\n", "two columns"),
        ("steps,score\n1,1\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, content, message):
    with pytest.raises(rs.RewardsmithError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("rows", "curve", "covered"),
    [
        ({0: 0, 100: 4}, [0, 1, 2, 3, 4], True),
        ({100: 7}, [7] * 5, False),
        ({0: 0, 50: 2}, [0, 1, 2, 2, 2], False),
        ({0: 0, 200: 8}, [0, 2, 4, 6, 8], True),
        ({0: 0, 10: 0, 20: 2, 50: 3, 80: 4, 90: 6}, [0, 1, 3, 3 + 5 / 6, 5], True),
    ],
)
def test_any_rows_give_the_same_steps(rows, curve, covered):
    record = on_common_steps(np.array([*rows]), np.array([*rows.values()]), 100, 4)
    assert (record.steps, record.covered) == ([0, 25, 50, 75, 100], covered)
    assert record.measures["score"] == pytest.approx(curve)
    assert record.final == {"score": rows[max(rows)]}
