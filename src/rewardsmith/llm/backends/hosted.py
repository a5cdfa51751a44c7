"""What the hosted back ends share: keys, concurrent calls, and failures turned into messages."""

import json
import math
import os
from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from types import ModuleType
from typing import Any

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.llm.backends.base import Backend
from rewardsmith.llm.backends.token_counts import prompt_cut
from rewardsmith.llm.errors import LLMError
from rewardsmith.llm.messages import Reply, Request
from rewardsmith.llm.store import Store

CONCURRENT_CALLS = 8
TIMEOUT_VARIABLE = "REWARDSMITH_LLM_TIMEOUT"
_SHORTEST_REAL_KEY = 16


class HostedBackend(Backend):
    """A service behind OpenAI's or Anthropic's SDK. The two name their client's arguments and their errors alike."""

    kind: str

    def __init__(self, model: str) -> None:
        self.name = f"{self.kind}:{model}"
        self._model = model
        self._key_variable = f"{self.kind.upper()}_API_KEY"

    def prepare(self) -> None:
        self._sdk = self._import_sdk()
        self._key = _key(self.name, self._key_variable)
        self._timeout = _timeout()
        self._client = self._sdk.Client(api_key=self._key, timeout=self._timeout)

    @abstractmethod
    def _import_sdk(self) -> ModuleType: ...

    @abstractmethod
    def _send(self, request: Request) -> Any:
        """The SDK's raw response. Its parsed one is unchecked: for an HTML page it is a string."""

    @abstractmethod
    def _parse(self, request: Request, body: object) -> Reply:
        """Raises `ValueError` if `body` is not a reply."""

    def write(self, requests: Sequence[Request], store: Store) -> None:
        pool = ThreadPoolExecutor(CONCURRENT_CALLS)
        try:
            calls = [pool.submit(self._call, request, store) for request in requests]
            wait(calls, return_when=FIRST_EXCEPTION)
        finally:
            # After a failure or Ctrl-C no more calls start, but those under way are paid for, so they finish.
            pool.shutdown(cancel_futures=True)
        for call in calls:
            if not call.cancelled():
                call.result()

    def _call(self, request: Request, store: Store) -> None:
        # `from None`, since the SDK's exceptions can quote the key.
        try:
            text = self._send(request).http_response.text
        except self._sdk.APIError as error:
            raise self._failure(self._cause(error)) from None
        try:
            # A short key is a stand-in such as "ollama", and could be an ordinary word of the reply.
            body = json.loads(self._hide_key(text) if len(self._key) >= _SHORTEST_REAL_KEY else text)
            reply = self._parse(request, body)
        except (ValueError, RecursionError):
            cause = f"the server sent something other than a reply; check its base URL. It sent: {self._quote(text)}"
            raise self._failure(cause) from None
        cut = prompt_cut(request, reply)
        store.keep(request, reply, serve=cut is None)
        store.ledger.settle({request.key: reply})
        if cut:
            raise self._failure(cut)

    def _cause(self, error: Any) -> str:
        host = self._client.base_url.host
        if isinstance(error, self._sdk.APITimeoutError):
            return f"the call to {host} timed out after {self._timeout:g} s ({TIMEOUT_VARIABLE} sets this)"
        if not isinstance(error, self._sdk.APIStatusError):
            return f"the connection to {host} failed: {self._quote(str(error.__cause__ or error))}"
        meaning = {
            401: f"the key in {self._key_variable} was refused",
            403: f"the key in {self._key_variable} lacks permission",
            404: "the model's name or the base URL is wrong",
            429: "the account is over its rate limit, or out of credit",
        }.get(error.status_code, "the call failed")
        return f"{meaning} (HTTP {error.status_code}): {self._quote(error.response.text)}"

    def _failure(self, cause: str) -> LLMError:
        return LLMError(f"{self.name}: {cause}. The replies so far are kept; run again to ask for the rest.")

    def _quote(self, text: str) -> str:
        return repr(" ".join(self._hide_key(text).split())[:300])

    def _hide_key(self, text: str) -> str:
        return text.replace(self._key, "[key]")


def _key(name: str, variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise RewardsmithError(f"{name} needs a key: set {variable} (to any word, for a server that checks none)")
    if not (key.isascii() and key.isprintable()):
        raise RewardsmithError(f"{variable} holds a character that no key has; copy the key again")
    return key


def _timeout() -> float:
    text = os.environ.get(TIMEOUT_VARIABLE, "600")
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise RewardsmithError(f"{TIMEOUT_VARIABLE} must be a positive number of seconds, not {text!r}")
    return seconds
