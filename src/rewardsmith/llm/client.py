"""A model behind its store and its caps."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.llm.backends import open_backend
from rewardsmith.llm.backends.base import Backend
from rewardsmith.llm.backends.hosted import CONCURRENT_CALLS
from rewardsmith.llm.caps import Caps, parse_price
from rewardsmith.llm.errors import ReplyError
from rewardsmith.llm.judging import Choice, both_orders, log_odds_of_a
from rewardsmith.llm.ledger import Charge
from rewardsmith.llm.messages import Message, Reply, Request, Usage
from rewardsmith.llm.store import Store

_NO_CAPS = Caps()


class LLM:
    """Answers from the store where it can, and otherwise calls the back end, as far as the caps allow."""

    def __init__(self, backend: Backend, store: Store | None, caps: Caps) -> None:
        self.name = backend.name
        self.small = backend.small
        self._backend = backend
        self._optional_store = store
        self._price = parse_price(caps.price)

    @property
    def usage(self) -> Usage:
        """The total over everything in the store, so earlier runs count."""
        return self._store.usage

    @property
    def spent(self) -> float | None:
        """USD over all resumes, with unanswered calls at their worst case. None if no price was ever given."""
        return self._store.ledger.spent

    def estimate(self, requests: Sequence[Request]) -> tuple[Usage, float | None]:
        """The most that one attempt at each unanswered request can use, and its cost in USD if there is a price."""
        usage = sum((request.worst_case for request in self._missing(requests).values()), Usage())
        return usage, float(Charge(usage=usage, price=self._price).cost) if self._price else None

    def write(self, requests: Sequence[Request]) -> list[Reply]:
        """One reply for each request, in order."""
        self._fetch(requests, self._backend.write)
        return [self._store[request] for request in requests]

    def has_answered(self, request: Request) -> bool:
        """Whether the reply to `request` is stored, so that asking costs nothing."""
        return self._optional_store is not None and request in self._optional_store

    def judging_requests(self, context: str, questions: Sequence[Choice]) -> list[Request]:
        """What `judge` asks: each question in both orders."""
        return [
            Request((Message("user", prompt),), max_tokens=self._backend.letter_tokens)
            for question in questions
            for prompt in both_orders(context, question)
        ]

    def judge(self, context: str, questions: Sequence[Choice]) -> list[float]:
        """For each question, the log-odds that `first` is right, averaged over both orders to cancel position bias.

        `context` starts every prompt. A reply that picks no letter counts as 0, unless no reply picks one.
        """
        requests = self.judging_requests(context, questions)
        pairs = zip(requests[::2], requests[1::2], strict=True)
        twins = {one.key: other for pair in pairs for one, other in (pair, pair[::-1])}
        self._fetch(requests, partial(self._backend.judge, context=context, twins=twins))
        odds = [log_odds_of_a(self._store[request]) for request in requests]
        if odds and all(value is None for value in odds):
            example = self._store[requests[0]].text[:200]
            raise ReplyError(f"{self.name} answered no question with A or B. Its first reply: {example!r}")
        return [((a or 0.0) - (b or 0.0)) / 2 for a, b in zip(odds[::2], odds[1::2], strict=True)]

    def release(self) -> None:
        """Free a local model's memory. It loads again when it is next needed."""
        self._backend.release()

    @property
    def _store(self) -> Store:
        if self._optional_store is None:
            raise RewardsmithError(f"{self.name} was opened without a store, so it can only estimate")
        return self._optional_store

    def _missing(self, requests: Iterable[Request]) -> dict[str, Request]:
        return {request.key: request for request in requests if not self.has_answered(request)}

    def _fetch(self, requests: Iterable[Request], call: Callable[[Sequence[Request], Store], None]) -> None:
        store, missing = self._store, self._missing(requests)
        worst = {key: self._backend.worst_case(request) for key, request in missing.items()}
        # Calls mostly use less than was set aside for them, which makes room for another wave.
        while missing := self._missing(missing.values()):
            wave = store.ledger.affordable({key: worst[key] for key in missing})
            with store.holding_room(min(len(wave), CONCURRENT_CALLS), max(worst[key].tokens for key in wave)):
                call([missing[key] for key in wave], store)


def open_llm(
    name: str,
    store: Path | None,
    caps: Caps = _NO_CAPS,
) -> LLM:
    """The model called `name`, with its replies kept in the folder `store`. Makes no call and loads no weights.

    Without a `store` it can only `estimate`, and needs no key, extra or folder.
    """
    backend = open_backend(name)
    if store is None:
        return LLM(backend, None, caps)
    backend.prepare()
    return LLM(backend, Store(store, backend.identity, caps), caps)
