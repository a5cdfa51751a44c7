"""Serving a Gradio page to whoever has its secret address, and to no other account or site."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rewardsmith.core.errors import RewardsmithError

ADDRESS = "127.0.0.1"
PAGES = ("/", "/config", "/theme.css", "/manifest.json", "/favicon.ico", "/gradio_api/info", "/gradio_api/app_id")
FOLDERS = ("/assets/", "/static/", "/svelte/", "/gradio_api/queue/", "/gradio_api/heartbeat/")
"""What the page needs. Gradio also has routes that read, fetch and take in files, and those stay shut."""

POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
HEADERS = {"Content-Security-Policy": POLICY, "Referrer-Policy": "same-origin"}
FORBIDDEN = "Forbidden. Open the whole address that `rewardsmith label` printed. It is new at each start."


def guarded(app: ASGIApp, secret: str) -> ASGIApp:
    """`app` under the path `/secret`, answering only its own page.

    The secret stays in the path, because a browser would send a cookie to every other port of this machine too.
    Checking the host stops a site that points its own name at this machine.
    """

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        allowed = scope["type"] == "lifespan" or _is_allowed(scope, secret)
        answer = app if allowed else PlainTextResponse(FORBIDDEN, 403)
        await answer({**scope, "root_path": f"/{secret}"}, receive, send_with_policy)

    return guard


def listen(port: int | None) -> socket.socket:
    """A socket on loopback, at `port` or else at a free one."""
    try:
        return socket.create_server((ADDRESS, port or 0))
    except (OSError, OverflowError) as error:
        raise RewardsmithError(f"cannot use port {port} ({error}); choose another --port, or leave it out") from error


@contextmanager
def serving(app: ASGIApp, listener: socket.socket) -> Iterator[tuple[str, threading.Thread]]:
    """Gives the page's address, and its thread: the caller's may have an event loop already, as in a notebook."""
    secret = secrets.token_hex(16)
    # An open tab holds a stream that never ends, so there is no use in waiting long for it.
    config = uvicorn.Config(guarded(app, secret), ws="none", log_level="critical", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield f"http://{ADDRESS}:{listener.getsockname()[1]}/{secret}/", thread
    finally:
        server.should_exit = True
        thread.join()


def _is_allowed(scope: Scope, secret: str) -> bool:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    given, _, rest = scope["path"].removeprefix("/").partition("/")
    return (
        secrets.compare_digest(given.encode(), secret.encode())
        and host.partition(":")[0] in (ADDRESS, "localhost")
        and headers.get("origin") in (None, f"http://{host}")
        and (f"/{rest}" in PAGES or f"/{rest}".startswith(FOLDERS))
    )
