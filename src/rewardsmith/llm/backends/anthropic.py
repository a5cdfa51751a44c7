"""Anthropic's Messages API."""

from types import ModuleType
from typing import Any

from pydantic import BaseModel

from rewardsmith.core.errors import require
from rewardsmith.llm.backends.hosted import HostedBackend
from rewardsmith.llm.backends.token_counts import TokenCount, counted_reply
from rewardsmith.llm.messages import Ending, Reply, Request

_ENDINGS: dict[str | None, Ending] = {
    "max_tokens": "cut",
    "model_context_window_exceeded": "cut",
    "refusal": "refused",
    "schema_enforcement_failed": "invalid",
}


class _Block(BaseModel):
    type: str
    text: str = ""


class _Usage(BaseModel):
    input_tokens: TokenCount = 0
    cache_creation_input_tokens: TokenCount | None = None
    cache_read_input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None


class _Message(BaseModel):
    content: list[_Block]
    stop_reason: str | None = None
    usage: _Usage | None = None


class AnthropicBackend(HostedBackend):
    kind = "anthropic"

    def _import_sdk(self) -> ModuleType:
        return require("anthropic", "anthropic")

    def _send(self, request: Request) -> Any:
        # The SDK takes no temperature.
        body: dict[str, Any] = {
            "model": self._model,
            "max_tokens": request.max_tokens,
            "messages": [message for message in request.chat if message["role"] != "system"],
        }
        if system := [message.content for message in request.messages if message.role == "system"]:
            body["system"] = "\n\n".join(system)
        if request.schema is not None:
            schema = self._sdk.transform_schema(request.schema)
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        # Unless the call has its own timeout, the SDK refuses a large `max_tokens` without streaming.
        return self._client.messages.with_streaming_response.create(**body, timeout=self._client.timeout)

    def _parse(self, request: Request, body: object) -> Reply:
        message = _Message.model_validate(body)
        usage = message.usage or _Usage()
        read = usage.input_tokens + (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
        content = "".join(block.text for block in message.content if block.type == "text")
        return counted_reply(request, content, _ENDINGS.get(message.stop_reason, "complete"), read, usage.output_tokens)
