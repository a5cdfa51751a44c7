"""A person's turn at labelling, from the checks before the page opens until they finish."""

from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from rewardsmith.core.errors import RewardsmithError, require
from rewardsmith.labeling.desk import Desk
from rewardsmith.labeling.instructions import INSTRUCTIONS, draft_instructions, read_instructions
from rewardsmith.llm import LLM
from rewardsmith.preferences.pool import Pool


def ask_person(
    pool: Pool,
    wanted: int,
    goal: str | None,
    llm: LLM | None,
    port: int | None,
    say: Callable[[str], None],
    opened: Callable[[], None],
) -> None:
    """Serve the page until Finish or Ctrl+C is pressed. With a `goal`, `llm` drafts the instructions.

    `opened` is called once nothing stands in the way of the page.
    """
    require("gradio", "label")
    from rewardsmith.labeling import page, server

    with server.listen(port) as listener, closing(Desk(pool, wanted)) as desk:
        desk.refill()
        if not (first := desk.pair_for("")):
            return
        desk.leave("")
        for clip in (first.left, first.right):
            desk.films.film(clip)
        if llm and goal:
            draft_instructions(pool.folder, llm, pool.clips.task, goal)
        instructions = partial(read_instructions, pool.folder, goal, pool.store.facts().get("instructions"))
        instructions()
        opened()
        shown = page.Page(desk, instructions)
        with server.serving(shown.app(), listener) as (address, thread), suppress(KeyboardInterrupt):
            say(f"To change the instructions, write them in {pool.folder / INSTRUCTIONS} and reload the page.")
            say(f"Open {address} in a browser. Ctrl+C stops; labels are kept.")
            while not shown.finished.wait(0.5):
                if not thread.is_alive():
                    raise RewardsmithError("the page's server stopped. The labels are kept; run the command again")
