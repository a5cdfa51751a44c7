"""What a failed call to a service means: its cause, whether it may be billed, and when to try again."""

import math
import random
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

FIRST_DELAY = 0.5
LONGEST_DELAY = 120
ATTEMPTS = 3
THROTTLED_ATTEMPTS = 9
"""Enough for the doubling delays to outlast a limit that is set by the minute."""

_MEANINGS = {
    401: "the key in {variable} was refused",
    402: "the account is out of credit",
    403: "the key in {variable} lacks permission",
    404: "the model's name or the base URL is wrong",
    429: "the account is over its rate limit",
    529: "the service is overloaded",
}
"""These come before the model runs. Any other status can come after, from a filter or a gateway, and be billed."""

_NO_CREDIT = ("insufficient_quota", "credit balance")


@dataclass
class CallFailed(Exception):
    cause: str
    may_be_billed: bool = True
    attempts: int = ATTEMPTS
    asked_delay: float | None = None

    def delay(self, attempt: int) -> float | None:
        """The seconds to wait after attempt number `attempt`, counted from 1, or None to give up."""
        if attempt >= self.attempts:
            return None
        if self.asked_delay is not None:
            return self.asked_delay
        # Calls that failed together must not all come back together.
        return FIRST_DELAY * 2 ** (attempt - 1) * random.SystemRandom().uniform(0.75, 1)


def status_failure(status: int, headers: Mapping[str, str], body: str, key_variable: str) -> CallFailed:
    kind = 402 if status in (400, 429) and any(sign in body for sign in _NO_CREDIT) else status
    meaning = _MEANINGS.get(kind, "the call failed").format(variable=key_variable)
    attempts = THROTTLED_ATTEMPTS if kind in (429, 529) else ATTEMPTS if kind in (408, 409) or kind >= 500 else 1
    delay = _asked_delay(headers)
    if attempts > 1 and delay is not None and delay > LONGEST_DELAY:
        meaning, attempts = f"{meaning}, and the server asks for a wait of {delay:,.0f} s", 1
    if headers.get("x-should-retry") == "false":
        attempts = 1
    return CallFailed(f"{meaning} (HTTP {status}): {excerpt(body)}", kind not in _MEANINGS, attempts, delay)


def excerpt(text: str) -> str:
    return repr(" ".join(text.split())[:300])


def _asked_delay(headers: Mapping[str, str]) -> float | None:
    for header, read in (
        ("retry-after-ms", lambda text: float(text) / 1000),
        ("retry-after", float),
        ("retry-after", lambda text: parsedate_to_datetime(text).timestamp() - time.time()),
    ):
        with suppress(KeyError, ValueError, OverflowError):
            if 0 < (seconds := read(headers[header])) < math.inf:
                return seconds
    return None
