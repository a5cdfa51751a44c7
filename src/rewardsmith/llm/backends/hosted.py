"""What the hosted back ends share: concurrent calls, each attempt reserved under the caps before it is sent."""

import itertools
import json
import math
import os
import threading
import time
import uuid
from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from types import ModuleType
from typing import Any

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.llm.backends.base import Backend
from rewardsmith.llm.backends.credentials import SHORTEST_REAL_KEY, Secrets, read_key
from rewardsmith.llm.backends.failures import CallFailed, excerpt, status_failure
from rewardsmith.llm.backends.token_counts import prompt_cut
from rewardsmith.llm.errors import BudgetSpent, LLMError
from rewardsmith.llm.messages import Reply, Request
from rewardsmith.llm.store import Store

CONCURRENT_CALLS = 8
TIMEOUT_VARIABLE = "REWARDSMITH_LLM_TIMEOUT"
LARGEST_RESPONSE = 16_000_000
_CONNECT_SECONDS = 10
_LONGEST_TIMEOUT = 1_000_000
_STORED_BYTES_PER_TOKEN = 8


class HostedBackend(Backend):
    """A service behind OpenAI's or Anthropic's SDK. The two name their client's arguments and their errors alike."""

    kind: str

    def __init__(self, model: str) -> None:
        self.name = f"{self.kind}:{model}"
        self._model = model
        self._key_variable = f"{self.kind.upper()}_API_KEY"

    def prepare(self) -> None:
        import httpx2

        self._sdk = self._import_sdk()
        key, self._seconds = read_key(self.name, self._key_variable), _timeout()
        timeout = httpx2.Timeout(self._seconds, connect=min(self._seconds, _CONNECT_SECONDS))
        # The URL is never quoted, since it can hold a key.
        bad_url = RewardsmithError(f"{self.kind.upper()}_BASE_URL must be a URL such as https://HOST/PATH, or unset")
        try:
            # The SDK's own retries would be sent, and billed, without a reservation.
            self._client = self._sdk.Client(api_key=key, timeout=timeout, max_retries=0)
        except httpx2.InvalidURL:
            raise bad_url from None
        url = self._client.base_url
        if url.scheme not in ("http", "https") or not url.host or (url.port or 0) >= 2**16:
            raise bad_url
        self._secrets = Secrets(key, url)
        self._secrets.hide_from_logs()

    @abstractmethod
    def _import_sdk(self) -> ModuleType: ...

    @abstractmethod
    def _send(self, request: Request) -> AbstractContextManager[Any]:
        """The SDK's unread response. Its parsed one is unchecked: for an HTML page it is a string."""

    @abstractmethod
    def _parse(self, request: Request, body: object) -> Reply:
        """Raises `ValueError` if `body` is not a reply."""

    def write(self, requests: Sequence[Request], store: Store) -> None:
        pool, stop = ThreadPoolExecutor(CONCURRENT_CALLS), threading.Event()

        def answer(request: Request) -> None:
            # A retry can take another call's room under a cap. That one is asked again once the rest have settled.
            with suppress(BudgetSpent):
                self._answer(request, store, stop)

        try:
            calls = [pool.submit(answer, request) for request in requests]
            wait(calls, return_when=FIRST_EXCEPTION)
        finally:
            # After a failure or Ctrl-C no more calls start, but those under way are paid for, so they finish.
            stop.set()
            pool.shutdown(cancel_futures=True)
        for call in calls:
            if not call.cancelled():
                call.result()

    def _answer(self, request: Request, store: Store, stop: threading.Event) -> None:
        worst = request.worst_case
        for attempt in itertools.count(1):
            reservation = f"{request.key}-{uuid.uuid4().hex[:8]}"
            store.check_room(CONCURRENT_CALLS * _STORED_BYTES_PER_TOKEN * worst.tokens)
            store.ledger.reserve({reservation: worst})
            try:
                reply = self._reply(request, self._call(request))
                break
            except CallFailed as failure:
                if not failure.may_be_billed:
                    store.ledger.release(reservation)
                if (delay := failure.delay(attempt)) is None:
                    # `from None`, since the SDK's exceptions can quote the key.
                    raise self._error(failure.cause) from None
            if stop.wait(delay):
                return
        cut = prompt_cut(request, reply)
        store.keep(request, reply, serve=cut is None)
        store.ledger.settle({reservation: reply})
        if cut:
            raise self._error(cut)

    def _call(self, request: Request) -> str:
        import httpx2

        deadline, body = time.monotonic() + self._seconds, bytearray()
        try:
            with self._send(request) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > LARGEST_RESPONSE:
                        raise CallFailed(f"the server sent more than {LARGEST_RESPONSE:,} bytes", attempts=1)
                    # The SDK's timeout starts again at each byte, and some servers send blank lines while they stall.
                    if time.monotonic() > deadline:
                        raise httpx2.ReadTimeout("no reply")
        except self._sdk.APIStatusError as error:
            text = self._secrets.hide(error.response.text)
            raise status_failure(error.status_code, error.response.headers, text, self._key_variable) from None
        except (self._sdk.APIError, httpx2.HTTPError) as error:
            cause = (error.__cause__ or error) if isinstance(error, self._sdk.APIError) else error
            host = self._client.base_url.host
            sent = not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
            if sent and isinstance(cause, httpx2.TimeoutException):
                text = f"the call to {host} timed out after {self._seconds:g} s ({TIMEOUT_VARIABLE} sets this)"
            else:
                text = f"the connection to {host} failed: {excerpt(self._secrets.hide(str(cause)))}"
            raise CallFailed(text, may_be_billed=sent) from None
        return body.decode("utf-8-sig", errors="replace")

    def _reply(self, request: Request, text: str) -> Reply:
        try:
            reply = self._parse(request, json.loads(text))
        except (ValueError, RecursionError):
            sent = excerpt(self._secrets.hide(text))
            cause = f"the server sent something other than a reply; check its base URL. It sent: {sent}"
            raise CallFailed(cause, attempts=1) from None
        return replace(reply, content=self._secrets.hide(reply.content, SHORTEST_REAL_KEY))

    def _error(self, cause: str) -> LLMError:
        return LLMError(f"{self.name}: {cause}. The replies so far are kept; run again to ask for the rest.")


def _timeout() -> float:
    text = os.environ.get(TIMEOUT_VARIABLE, "600")
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= _LONGEST_TIMEOUT:
        raise RewardsmithError(f"{TIMEOUT_VARIABLE} must be above 0 and at most {_LONGEST_TIMEOUT:,} s, not {text!r}")
    return seconds
