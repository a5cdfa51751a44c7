"""BK-Code: a model writes a potential, and revises it on seeing its values along sampled segments."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from gymnasium import spaces

from rewardsmith.core.errors import RewardError
from rewardsmith.core.transition import View
from rewardsmith.knowledge.asking import text_of
from rewardsmith.knowledge.corpus import SEGMENT, Corpus
from rewardsmith.knowledge.fitting import moments, reference_rows
from rewardsmith.knowledge.settings import KnowledgeSettings
from rewardsmith.llm import LLM, Message, ReplyError, Request, extract_code
from rewardsmith.rewards.interface import Payment, raise_for
from rewardsmith.rewards.models import Figures
from rewardsmith.rewards.programs import Program
from rewardsmith.rewards.shaping import History
from rewardsmith.rewards.signals import Vocabulary
from rewardsmith.search.prompts import render
from rewardsmith.search.writing import MAX_TOKENS, SMALL_MAX_TOKENS

PARAMETERS = ("obs", *History._fields)
SEGMENTS_SHOWN, SMALL_SEGMENTS_SHOWN = 6, 1

_SCALED = """


{scale} = {gain:.6g}
{offset} = {bias:.6g}


def potential({parameters}):
    value, parts = {inner}({arguments})
    scaled = {{name: {scale} * part for name, part in parts.items()}}
    scaled["{offset}"] = {offset}
    return {scale} * value + {offset}, scaled
"""


@dataclass(frozen=True)
class Draft:
    """A program that works on the data."""

    program: Program
    mean: float
    spread: float
    shown: Payment  # [segments, SEGMENT]: its values along the segments of the next round
    overall: Payment  # [states]

    def scaled(self, scale: float, offset: float, corpus: Corpus) -> Program:
        """The program whose potential is scale x z + offset, where z is this one's, standardised."""
        source = self.program.source
        names = {"inner": "unscaled_potential", "scale": "SCALE", "offset": "OFFSET"}
        for key in names:
            while names[key] in source:
                names[key] += "_"
        lines = source.split("\n")
        for node in ast.parse(source).body:
            if isinstance(node, ast.FunctionDef) and node.name == "potential":
                lines[node.lineno - 1] = lines[node.lineno - 1].replace("potential", names["inner"], 1)
        taken = [name for name in self.program.module.parameters("potential") if name in PARAMETERS]
        ending = _SCALED.format(
            gain=scale / self.spread,
            bias=offset - scale * self.mean / self.spread,
            parameters=", ".join(taken),
            arguments=", ".join(f"{name}={name}" for name in taken),
            **names,
        )
        return Program("\n".join(lines).rstrip() + ending, corpus.task.spec)


def code(corpus: Corpus, llm: LLM, settings: KnowledgeSettings, say: Callable[[str], None]) -> tuple[Draft, Figures]:
    """The last program that worked. The rounds stop early at one whose repairs all fail."""
    count = SMALL_SEGMENTS_SHOWN if llm.small else SEGMENTS_SHOWN
    samples = corpus.informative(count * (settings.rounds + 1), "code").reshape(-1, count)
    background = "\n\n".join(filter(None, [corpus.background, corpus.task.captioner.layout]))
    values = {"background": background, "shortening": corpus.captioner.shortening}
    draft, done = None, 0
    for done in range(settings.rounds):
        prompt = render("knowledge_code", **values, **_feedback(corpus, samples[done], draft))
        try:
            draft = _converse(llm, prompt, settings.repairs, corpus, samples[done + 1])
        except RewardError as error:
            if draft is None:
                raise RewardError(
                    f"{llm.name} wrote no working program in {1 + settings.repairs} tries. Use a stronger model, or "
                    f"`extract pref`, which asks only for choices. The last problem: {error}"
                ) from error
            say(f"Round {done + 1} gave no working program, so that of round {done} is kept. The problem: {error}")
            break
    else:
        done = settings.rounds
    llm.release()
    assert draft is not None
    return draft, {"rounds": done}


def _converse(llm: LLM, prompt: str, repairs: int, corpus: Corpus, next_rows: np.ndarray) -> Draft:
    talk: tuple[Message, ...] = (Message("user", prompt),)
    for _ in range(1 + repairs):
        (reply,) = llm.write([Request(talk, max_tokens=SMALL_MAX_TOKENS if llm.small else MAX_TOKENS)])
        try:
            return _try(Program(extract_code(reply.text, ["potential"])), corpus, next_rows)
        except (ReplyError, RewardError) as error:
            problem = str(error)
        said = Message("assistant", text_of(reply) or "(no usable reply)")
        talk += (said, Message("user", render("repair", problem=problem)))
    raise RewardError(problem)


def _try(program: Program, corpus: Corpus, next_rows: np.ndarray) -> Draft:
    """Run `program` along the next round's segments, and on the reference states."""
    if program.kind != "potential":
        raise RewardError("the function must be called `potential`")
    for name, has_default in program.module.parameters("potential").items():
        if name not in PARAMETERS and (not has_default or name in Vocabulary().step_names()):
            raise RewardError(f"`potential` may take only {', '.join(PARAMETERS)}, not {name!r}")
    shown = corpus.window_rows(next_rows, SEGMENT)
    paid = evaluate(program, corpus, np.concatenate([shown.ravel(), reference_rows(corpus)]))
    raise_for({origin: codes[np.argmax(codes != 0)] for origin, codes in paid.faults.items()})
    if not all(np.isfinite(values).all() for values in (paid.value, *paid.components.values())):
        raise RewardError("the potential or a component is NaN or infinite on some states")
    along = jax.tree.map(lambda leaf: leaf[: shown.size].reshape(shown.shape), paid)
    overall = jax.tree.map(lambda leaf: leaf[shown.size :], paid)
    if set(paid.components) == {"potential"}:
        raise RewardError("`potential` must return a number and a dict of its parts, under names of their own")
    return Draft(program, *moments(overall.value, "the potential"), along, overall)


def evaluate(program: Program, corpus: Corpus, rows: np.ndarray) -> Payment:
    """The potential at each row."""
    action_space = corpus.task.action_space
    function = program.bind(Vocabulary(), action_space=action_space, gamma=1.0)

    def potential(window: Any) -> Payment:
        history = History(jax.tree.map(lambda leaf: leaf[:-1], window.obs), window.action[1:])
        return function.potential(history, View(jax.tree.map(lambda leaf: leaf[-1], window.obs), {}, 0, 0))

    windows = corpus.windows(rows, SEGMENT)
    windows.action[~windows.moved] = 0 if isinstance(action_space, spaces.Box) else -1
    return jax.device_get(jax.jit(jax.vmap(potential))(windows))


def _feedback(corpus: Corpus, rows: np.ndarray, draft: Draft | None) -> dict[str, Any]:
    """The template's values: each line of each segment, with the current program's value and its parts there."""
    segments = [segment.split("\n") for segment in corpus.segments(rows)]
    if draft is None:
        return {"code": None, "segments": [[(line, None, {}) for line in lines] for lines in segments]}
    values, parts = draft.shown.value, draft.shown.components
    return {
        "code": draft.program.source.strip(),
        "segments": [
            [
                (line, values[index, step], {name: part[index, step] for name, part in parts.items()})
                for step, line in enumerate(lines, SEGMENT - len(lines))
            ]
            for index, lines in enumerate(segments)
        ],
        "ranges": {name: (part.min(), part.mean(), part.max()) for name, part in draft.overall.components.items()},
    }
