"""What a back end provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from rewardsmith.llm.messages import Request, Usage
from rewardsmith.llm.store import Store


class Backend(ABC):
    name: str
    small = False
    letter_tokens = 2048
    """The room for an answer to an A/B question. A reasoning model thinks before it gives its letter."""

    @property
    def identity(self) -> str:
        """Back ends with the same identity share stored replies."""
        return self.name

    def prepare(self) -> None:  # noqa: B027 (not every back end needs anything)
        """Check for the keys and extras that calls need."""

    @abstractmethod
    def write(self, requests: Sequence[Request], store: Store) -> None:
        """Put a reply to each request in `store` as soon as it arrives, and account for it in `store.ledger`.

        Requests that are left unanswered without an error are asked again, as far as the caps allow.
        """

    def judge(self, requests: Sequence[Request], store: Store, *, context: str, twins: Mapping[str, Request]) -> None:
        """`write` for A/B questions that start with `context`. `twins` maps a request's key to its other order."""
        self.write(requests, store)

    def worst_case(self, request: Request) -> Usage:
        return request.worst_case

    def release(self) -> None:  # noqa: B027 (most back ends hold nothing)
        """Free what can be loaded again."""
