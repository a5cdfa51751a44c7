"""The bodies of OpenAI's chat completions, which the live client and batch files share."""

from typing import Any

from pydantic import BaseModel, Field

from rewardsmith.llm.backends.token_counts import TokenCount, counted_reply
from rewardsmith.llm.messages import Ending, Reply, Request

_ENDINGS: dict[str | None, Ending] = {"length": "cut", "content_filter": "refused"}


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: TokenCount | None = None
    completion_tokens: TokenCount | None = None
    total_tokens: TokenCount | None = None

    @property
    def output_tokens(self) -> int | None:
        # Some servers bill for thinking, and count it only in the total.
        if self.completion_tokens is None:
            return None
        return max(self.completion_tokens, (self.total_tokens or 0) - (self.prompt_tokens or 0))


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def chat_body(request: Request, model: str, limit_field: str = "max_completion_tokens") -> dict[str, Any]:
    body: dict[str, Any] = {"model": model, "messages": request.chat, limit_field: request.max_tokens}
    # Reasoning models refuse any temperature, even the default.
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if request.schema is not None:
        schema = {"name": "reply", "strict": True, "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return body


def chat_reply(request: Request, body: object) -> Reply:
    """Raises `ValueError` if `body` is not a chat completion."""
    completion = _Completion.model_validate(body)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    ending = "refused" if choice.message.refusal else _ENDINGS.get(choice.finish_reason, "complete")
    content = choice.message.refusal or choice.message.content or ""
    return counted_reply(request, content, ending, usage.prompt_tokens, usage.output_tokens)
