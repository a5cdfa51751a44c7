"""What goes to a model and what comes back, whatever the back end."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

from rewardsmith.core.files import digest
from rewardsmith.llm.errors import ReplyError
from rewardsmith.llm.parsing import without_thinking

Ending = Literal["complete", "cut", "refused", "invalid"]


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    """One reply to ask for. `schema` is a JSON schema for it, and `sample` tells apart samples of one prompt."""

    messages: tuple[Message, ...]
    schema: dict[str, Any] | None = None
    max_tokens: int = 4096
    temperature: float | None = None
    sample: int = 0

    @cached_property
    def key(self) -> str:
        """A name that depends only on the fields. Keys stay unsorted: a model writes in the schema's order."""
        temperature = None if self.temperature is None else float(self.temperature)
        content = json.dumps([self.chat, self.schema, self.max_tokens, temperature])
        return f"{digest(content, length=32)}-{self.sample}"

    @property
    def chat(self) -> list[dict[str, str]]:
        """The messages as SDKs and chat templates take them."""
        return [asdict(message) for message in self.messages]

    @property
    def prompt(self) -> str:
        return "\n".join(message.content for message in self.messages)

    @property
    def worst_case(self) -> "Usage":
        """A bound that needs no tokenizer: a token holds at least a byte, and a server adds its chat template."""
        content = json.dumps([self.chat, self.schema], ensure_ascii=False).encode(errors="replace")
        return Usage(1, len(content) + 256, self.max_tokens)


@dataclass(frozen=True)
class Reply:
    """`content` is as the model gave it. `log_odds` is of "A" against "B", where a judge's logits were read."""

    content: str
    ending: Ending
    input_tokens: int
    output_tokens: int
    tokens_estimated: bool = False
    log_odds: float | None = None

    @property
    def usage(self) -> "Usage":
        return Usage(1, self.input_tokens, self.output_tokens)

    @property
    def text(self) -> str:
        """The answer without any thinking. Raises `ReplyError` if there is no whole answer."""
        if self.ending == "cut":
            raise ReplyError(f"the reply was cut off at the token limit, after {self.output_tokens:,} tokens")
        if self.ending == "refused":
            raise ReplyError(f"the model refused: {self.content.strip()[:200] or 'it gave no reason'}")
        if self.ending == "invalid":
            raise ReplyError("the service could not hold the reply to its JSON schema")
        answer = without_thinking(self.content).strip()
        if not answer:
            raise ReplyError("the reply is empty" + (", apart from its thinking" if self.content.strip() else ""))
        return answer


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls, self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        )
