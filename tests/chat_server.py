"""A scripted model server on loopback. It speaks OpenAI's chat completions, and Anthropic's messages.

with ChatServer(lambda body: "the reply") as server:
    server.serve_clients(monkeypatch)    # or pass `server.environment` to a subprocess
    ...
assert server.requests[0]["model"] == ...
"""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdef"


@dataclass(frozen=True)
class Raw:
    """A response sent as it is. With `length` above the body's, the line drops before the body ends.

    A `body` that is an iterator of strings is sent piece by piece. With no `status`, the line drops at once.
    """

    body: str | dict | Iterator[str]
    status: int | None = 200
    content_type: str = "application/json"
    length: int | None = None
    headers: dict[str, str] = field(default_factory=lambda: {"retry-after-ms": "1"})


def completion(content, finish_reason="stop", usage=None, **message):
    """The body of a chat completion. `usage` is (input tokens, output tokens)."""
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content, **message},
    }
    counts = {"usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1]}} if usage else {}
    return {"object": "chat.completion", "choices": [choice], **counts}


def anthropic_message(content, stop_reason="end_turn", usage=None):
    """The body of a reply from Anthropic's Messages API."""
    counts = {"usage": {"input_tokens": usage[0], "output_tokens": usage[1]}} if usage else {}
    blocks = [{"type": "text", "text": content}] if content else []
    return {"type": "message", "role": "assistant", "content": blocks, "stop_reason": stop_reason, **counts}


class ChatServer:
    """`script` maps a request's body to the reply's text, a whole body, or a `Raw`. It runs on several threads."""

    def __init__(self, script: Callable[[dict], str | dict | Raw]):
        self.script = script
        self.requests: list[dict] = []

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.chat = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{root}/v1"
        self.environment = {
            "OPENAI_BASE_URL": self.url,
            "OPENAI_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": root,
            "ANTHROPIC_API_KEY": KEY,
            "no_proxy": "127.0.0.1",
        }
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def serve_clients(self, monkeypatch):
        """Point `openai:` and `anthropic:` at this server."""
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if len(request := self.rfile.read(length)) < length:  # The client was killed as it sent.
            return
        body = json.loads(request)
        self.server.chat.requests.append(body)
        reply = self.server.chat.script(body)
        if isinstance(reply, str):
            shape = anthropic_message if self.path.endswith("/messages") else completion
            reply = shape(reply, usage=(len(request) // 3, len(reply) // 3 + 1))
        raw = reply if isinstance(reply, Raw) else Raw(reply)
        if raw.status is None:
            return
        content = json.dumps(raw.body) if isinstance(raw.body, dict) else raw.body
        with suppress(ConnectionError):  # A client that timed out has gone.
            self.send_response(raw.status)
            self.send_header("Content-Type", raw.content_type)
            if isinstance(content, str):
                self.send_header("Content-Length", str(raw.length or len(content.encode())))
            for header in raw.headers.items():
                self.send_header(*header)
            self.end_headers()
            for piece in [content] if isinstance(content, str) else content:
                self.wfile.write(piece.encode())

    def log_message(self, *_):
        pass
