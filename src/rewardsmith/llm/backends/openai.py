"""OpenAI, and any server that speaks its chat completions."""

from types import ModuleType
from typing import Any

from rewardsmith.llm.backends.chat_format import chat_body, chat_reply
from rewardsmith.llm.backends.hosted import HostedBackend
from rewardsmith.llm.messages import Reply, Request


def limit_field(host: str) -> str:
    """OpenAI's reasoning models refuse `max_tokens`, and Ollama ignores `max_completion_tokens`."""
    return "max_completion_tokens" if host.endswith((".openai.com", ".azure.com")) else "max_tokens"


class OpenAIBackend(HostedBackend):
    kind = "openai"

    def _import_sdk(self) -> ModuleType:
        import openai

        return openai

    def _send(self, request: Request) -> Any:
        body = chat_body(request, self._model, limit_field(self._client.base_url.host))
        return self._client.chat.completions.with_streaming_response.create(**body)

    def _parse(self, request: Request, body: object) -> Reply:
        return chat_reply(request, body)
