"""Reading a service's key, and keeping it, and any secret in the base URL, out of replies, messages and logs."""

import base64
import logging
import os
from typing import Any
from urllib.parse import quote

from rewardsmith.core.errors import RewardsmithError

SHORTEST_REAL_KEY = 16
"""Anything shorter is a stand-in such as "ollama", and could be an ordinary word."""

# These log each request's whole URL.
_LOGGERS = ("httpx2", "anthropic._base_client")


def read_key(name: str, variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise RewardsmithError(f"{name} needs a key: set {variable} (to any word, for a server that checks none)")
    if not (key.isascii() and key.isprintable()):
        raise RewardsmithError(f"{variable} holds a character that no key has; copy the key again")
    return key


class Secrets:
    """`key`, and the parts of the `httpx2.URL` that may be one, in each spelling that a server or a log may use."""

    def __init__(self, key: str, url: Any) -> None:
        found = {key, url.password or url.username, url.userinfo.decode()}
        # Anthropic's SDK adds a slash to the URL, even after a query.
        parts = (*url.path.split("/"), *(value.rstrip("/") for _, value in url.params.multi_items()))
        found |= {part for part in parts if len(part) >= SHORTEST_REAL_KEY}
        if url.userinfo:
            found.add(base64.b64encode(f"{url.username}:{url.password}".encode()).decode())
        spellings = {one for text in found for one in (text, quote(text, safe=""), text.replace("/", "\\/")) if one}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def hide(self, text: str, shortest: int = 1) -> str:
        for secret in self._spellings:
            if len(secret) >= shortest:
                text = text.replace(secret, "[key]")
        return text

    def hide_from_logs(self) -> None:
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if (hidden := self.hide(message)) != message:
            record.msg, record.args = hidden, ()
        return True

    def __eq__(self, other: object) -> bool:
        # A logger takes no filter that equals one it has, so opening a model many times adds one.
        return isinstance(other, Secrets) and self._spellings == other._spellings
