"""Rewards that a model writes out in full, with a bounded number of repairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rewardsmith.core.errors import RewardError
from rewardsmith.llm import LLM, BudgetSpent, Message, Reply, ReplyError, Request, extract_code, extract_json, prose
from rewardsmith.llm.parsing import without_thinking
from rewardsmith.rewards.patch import SECTIONS, Patch
from rewardsmith.rewards.programs import Program
from rewardsmith.rewards.storage import parse_json, without_repeats
from rewardsmith.search.candidates import Candidate, Feedback
from rewardsmith.search.prompts import render
from rewardsmith.search.sample import Sample

OTHERS_SHOWN = 2
FENCE = "```"
# A reasoning model's thinking counts toward its limit. A small model that runs on has lost its way.
MAX_TOKENS, SMALL_MAX_TOKENS = 8192, 768


@dataclass
class Writer:
    """A `Proposer` that samples whole replies, going through the `prompts` and the `temperatures`."""

    llm: LLM
    sample: Sample
    prompts: Sequence[str]
    read: Callable[[Candidate], None]  # fills a candidate in from its reply
    repairs: int
    schema: dict[str, Any] | None = None
    temperatures: Sequence[float | None] = (None,)
    cut_short: BudgetSpent | None = None

    def opening(self, count: int, feedback: Feedback | None) -> list[Request]:
        return self._requests(self._conversations(count, feedback))

    def propose(self, count: int, feedback: Feedback | None) -> list[Candidate]:
        return self.converse(self._conversations(count, feedback))

    def converse(self, conversations: dict[int, tuple[Message, ...]]) -> list[Candidate]:
        """Every attempt in the conversations, which are keyed by sample number. Each ends with its first good reply."""
        candidates: list[Candidate] = []
        for _ in range(1 + self.repairs):
            answered = self._write(self._requests(conversations), fallback=any(one.fate is None for one in candidates))
            conversations = {}
            for request, reply in answered:
                candidates.append(candidate := self._candidate(reply))
                if candidate.fate:
                    said = Message("assistant", candidate.reply or "(no usable reply)")
                    repair = Message("user", render("repair", problem=candidate.detail))
                    conversations[request.sample] = (*request.messages, said, repair)
        return candidates

    def _conversations(self, count: int, feedback: Feedback | None) -> dict[int, tuple[Message, ...]]:
        following: tuple[Message, ...] = ()
        if feedback:
            best, *others = feedback.ranked
            prefer = self.sample.task.measures.get("prefer")
            revise = render(
                "revise",
                results=feedback.results,
                others=others[:OTHERS_SHOWN],
                round=feedback.round,
                wish=feedback.wish,
                prefer=prefer and prefer.quantity.description,
            )
            following = (Message("assistant", best.reply), Message("user", revise))
        return {index: (Message("user", self.prompts[index % len(self.prompts)]), *following) for index in range(count)}

    def _requests(self, conversations: dict[int, tuple[Message, ...]]) -> list[Request]:
        limit, temperatures = SMALL_MAX_TOKENS if self.llm.small else MAX_TOKENS, self.temperatures
        return [
            Request(
                talk, self.schema, limit, temperatures[sum(divmod(index, len(self.prompts))) % len(temperatures)], index
            )
            for index, talk in conversations.items()
        ]

    def _write(self, requests: list[Request], fallback: bool) -> list[tuple[Request, Reply]]:
        """The replies. At the cap, those that were paid for, unless that leaves the search with nothing."""
        try:
            return list(zip(requests, self.llm.write(requests), strict=True))
        except BudgetSpent as error:
            self.cut_short = error
            paid = [request for request in requests if self.llm.has_answered(request)]
            if not paid and not fallback:
                raise
            return list(zip(paid, self.llm.write(paid), strict=True))

    def _candidate(self, reply: Reply) -> Candidate:
        candidate = Candidate("")
        try:
            candidate.text = candidate.reply = (_without_run_on(reply) if self.llm.small else reply).text
            self.read(candidate)
        except (ReplyError, RewardError) as error:
            candidate.fate, candidate.detail = "rejected", str(error)
        candidate.check(self.sample)
        return candidate


def _without_run_on(reply: Reply) -> Reply:
    """A small model often talks on after its code. If the limit cut only that talk, the reply ends with the code."""
    text = without_thinking(reply.content)
    if reply.ending != "cut" or FENCE not in text or text.count(FENCE) % 2:
        return reply
    return replace(reply, content=text.rpartition(FENCE)[0] + FENCE, ending="complete")


def read_program(candidate: Candidate) -> None:
    """Take the program and its reasons from the reply."""
    candidate.reasons = prose(candidate.reply)
    candidate.text = extract_code(candidate.reply)
    candidate.reward = Program(candidate.text)


def read_patch(candidate: Candidate) -> None:
    """Take the patch and its reasons from the reply. A section is a list as the schema has it, or a map as in files."""
    data = parse_json(extract_json(candidate.reply), ("reasons", *SECTIONS))
    candidate.reasons = str(data.pop("reasons", ""))
    for section, entries in data.items():
        if isinstance(entries, list):
            if not all(isinstance(entry, dict) and entry.keys() >= {"event", "weight"} for entry in entries):
                raise RewardError(f'each entry of {section} must be {{"event": NAME, "weight": NUMBER}}')
            data[section] = without_repeats([(str(entry["event"]), entry["weight"]) for entry in entries])
    patch = Patch(**data)
    if not any(patch.weights.values()):
        raise RewardError("the patch is empty: give at least one event a weight")
    candidate.reward, candidate.text = patch, patch.text()


def patch_schema(events: list[str]) -> dict[str, Any]:
    """Every field is named and required, and no number is bounded, since hosted services allow nothing else."""

    def record(**properties: Any) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}

    entry = record(event={"type": "string", "enum": events}, weight={"type": "number"})
    return record(reasons={"type": "string"}, **{section: {"type": "array", "items": entry} for section in SECTIONS})
