"""What the person is asked to look for: a text file in the data set's folder, which is theirs to edit."""

from pathlib import Path

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.files import LARGEST_TEXT, read_bytes, write_atomic
from rewardsmith.core.links import refuse_links_out
from rewardsmith.llm import LLM, Message, Request
from rewardsmith.search.prompts import render
from rewardsmith.tasks.task import Task

INSTRUCTIONS = "instructions.txt"
DEFAULT = (
    "Choose the clip that does better. If neither succeeds, choose the one that comes closer.\n"
    "Choose Tie if they are equally good, and Can't tell if you cannot judge: that pair is left out."
)


def draft_instructions(folder: Path, llm: LLM, task: Task, goal: str) -> None:
    """Have `llm` write the file, unless there is one."""
    path = folder / INSTRUCTIONS
    if not path.exists():
        [reply] = llm.write([Request((Message("user", render("instructions", task=task, goal=goal)),))])
        llm.release()
        if not path.exists():  # the user may have written one while the model did
            write_atomic(path, reply.text + "\n")


def read_instructions(folder: Path, goal: str | None, inherited: str | None = None) -> str:
    """The file's text, or else the one `inherited` from the data that a search began with, or the default."""
    refuse_links_out(folder, [INSTRUCTIONS])
    path = folder / INSTRUCTIONS
    if not path.exists():
        return inherited or (f"The goal: {goal}\n{DEFAULT}" if goal else DEFAULT)
    try:
        return read_bytes(path, LARGEST_TEXT).decode("utf-8-sig").strip()
    except UnicodeDecodeError as error:
        raise RewardsmithError(f"{path} is not UTF-8 text: save it as UTF-8") from error
