import pytest

from rewardsmith.llm import Reply, ReplyError
from rewardsmith.search.writing import _without_run_on

CODE = "Speed helps.\n```python\ndef reward(obs):\n    return obs[1]\n```"


def test_a_reply_that_was_cut_after_its_code_ends_with_the_code():
    assert _without_run_on(Reply(f"{CODE}\nThis works, beca", "cut", 1, 1)).text == CODE


@pytest.mark.parametrize("content", ["Speed", CODE[:-5], f"{CODE}\nBetter:\n{CODE[:-5]}", f"<think>{CODE} or"])
def test_a_reply_that_was_cut_before_its_last_code_ended_is_refused(content):
    with pytest.raises(ReplyError, match="cut off"):
        _ = _without_run_on(Reply(content, "cut", 1, 1)).text
