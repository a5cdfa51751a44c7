"""The Gradio page."""

import base64
import threading
from collections.abc import Callable, Iterator
from typing import Any

import gradio as gr
import jinja2
from fastapi import FastAPI

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.data.preferences import Pair
from rewardsmith.labeling.desk import Desk

BUTTONS = {"left": "←  Left", "tie": "↑  Tie", "unsure": "↓  Can't tell", "right": "Right  →"}
SAVED = {"left": "left is better", "right": "right is better", "tie": "a tie", "unsure": "can't tell"}
NOT_SAVED = "Not saved: that pair has a label from elsewhere, or belongs to another data set."
DONE = "All done. Press Finish to end the command."
NO_MORE = "These clips give no more pairs. Press Finish, and collect more episodes if you need more labels."
SECONDS_PER_STEP, SHORTEST, LONGEST = 0.1, 1.5, 10.0
PAUSE = 0.8  # seconds on the last frame

Updates = Iterator[Any]
_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__), autoescape=True, undefined=jinja2.StrictUndefined
)


class Page:
    """`instructions` is called at each load, so that an edit shows. `finished` is set by the Finish button."""

    def __init__(self, desk: Desk, instructions: Callable[[], str]) -> None:
        self.desk, self.instructions, self.finished = desk, instructions, threading.Event()

    def app(self) -> FastAPI:
        """The page as a web application."""
        with gr.Blocks(title="rewardsmith label", analytics_enabled=False) as blocks:
            header, stage = gr.HTML(elem_id="header"), gr.HTML(elem_id="stage")
            with gr.Row():
                answers = {
                    choice: gr.Button(
                        text, variant="primary" if choice in ("left", "right") else "secondary", elem_id=choice
                    )
                    for choice, text in BUTTONS.items()
                }
            with gr.Row(equal_height=True):
                notice = gr.HTML(elem_id="notice", scale=1)
                undo = gr.Button("Undo (U)", size="md", scale=0, elem_id="undo")
                finish = gr.Button("Finish", size="md", scale=0, elem_id="finish")
            text = gr.Textbox(label="Instructions", interactive=False, max_lines=30, autoscroll=False, elem_id="text")
            ticket = gr.Textbox(visible=False)
            outputs = [header, stage, notice, undo, *answers.values()]
            shared: dict[str, Any] = {"outputs": outputs, "show_progress": "hidden", "concurrency_limit": None}
            # The browser says which pair it shows. The server may be a pair ahead of it.
            seen: dict[str, Any] = {"inputs": ticket, "js": "() => seenTicket()"}
            for choice, button in answers.items():
                button.click(self._answering(choice), **seen, **shared)
            undo.click(self._undo, **seen, **shared)
            finish.click(self._farewell, **shared)
            blocks.load(self._open, **shared)
            blocks.load(self._read, outputs=text, show_progress="hidden")
            blocks.unload(self._leave)
        return gr.mount_gradio_app(
            FastAPI(openapi_url=None),
            blocks,
            "",
            theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
            css=_render("page.css"),
            head=_render("keys.html"),
            footer_links=[],
            run_history=False,
            ssr_mode=False,
            mcp_server=False,
        )

    def _read(self) -> str:
        try:
            return self.instructions()
        except RewardsmithError as error:
            return str(error)

    def _open(self, request: gr.Request) -> Updates:
        yield from self._next(_tab(request), lambda: "")

    def _leave(self, request: gr.Request) -> None:
        self.desk.leave(_tab(request))

    def _answering(self, choice: str) -> Callable[[str, gr.Request], Updates]:
        def answer(ticket: str, request: gr.Request) -> Updates:
            tab, saved = _tab(request), f"Saved: {SAVED[choice]}."
            if not ticket or self.desk.has_answered(tab, ticket):
                yield gr.skip()
                return
            yield from self._next(tab, lambda: saved if self.desk.answer(tab, ticket, choice) else NOT_SAVED)

        return answer

    def _undo(self, ticket: str, request: gr.Request) -> Updates:
        tab = _tab(request)
        if not ticket:
            yield gr.skip()
            return
        yield from self._next(tab, lambda: "Label taken back." if self.desk.undo(tab) else "Nothing to undo.")

    def _farewell(self) -> Updates:
        yield self._view("", "", message="Your labels are saved. You can close this tab.")
        self.finished.set()

    def _next(self, tab: str, act: Callable[[], str]) -> Updates:
        """Do what the person asked, then show their next pair, and say why if that takes a while."""
        desk, notice = self.desk, "Not saved."
        try:
            notice = act()
            while not (pair := desk.pair_for(tab)):
                if desk.progress().labelled < desk.wanted:
                    yield self._view(tab, notice, message="Fitting the proxy, to choose the next pairs…", busy=True)
                    desk.refill()
                if not desk.pair_for(tab):
                    yield self._view(tab, notice, message=DONE if desk.progress().labelled >= desk.wanted else NO_MORE)
                    return
            if not (desk.films.is_ready(pair.left) and desk.films.is_ready(pair.right)):
                yield self._view(tab, notice, message="Drawing the clips…", busy=True)
            yield self._view(tab, notice, pair)
        except RewardsmithError as error:
            stage = _render("message.html", message=str(error), busy=False)
            yield gr.skip(), stage, notice, gr.skip(), *[gr.update(interactive=False)] * len(BUTTONS)

    def _view(self, tab: str, notice: str, pair: Pair | None = None, message: str = "", busy: bool = False) -> Any:
        header = _render("header.html", task=self.desk.pool.clips.task.name, progress=self.desk.progress())
        stage = self._stage(pair) if pair else _render("message.html", message=message, busy=busy)
        buttons = [self.desk.can_undo(tab) and not busy, *[pair is not None] * len(BUTTONS)]
        return header, stage, notice, *(gr.update(interactive=enabled) for enabled in buttons)

    def _stage(self, pair: Pair) -> str:
        """Both films are moved by CSS animations of one length, which the browser starts together."""
        films = {"left": self.desk.films.film(pair.left), "right": self.desk.films.film(pair.right)}
        steps = max(film.times[-1] for film in films.values())
        playing = min(max(steps * SECONDS_PER_STEP, SHORTEST), LONGEST)
        return _render(
            "stage.html",
            ticket=self.desk.ticket(pair),
            films=films,
            strips={side: base64.b64encode(film.strip).decode() for side, film in films.items()},
            seconds=playing + PAUSE,
            percent_per_step=100 * playing / (playing + PAUSE) / steps,
        )


def _tab(request: gr.Request) -> str:
    return str(request.session_hash)


def _render(name: str, **values: Any) -> str:
    return _templates.get_template(name).render(values)
