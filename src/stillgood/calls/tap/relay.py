"""A loopback server that brings the model calls of another process to a sample's tap."""

import asyncio
import os
import re
import threading
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from secrets import token_urlsafe
from typing import Any

from stillgood.calls import loops
from stillgood.calls.tap.live import LiveCall
from stillgood.calls.tap.messages import (
    CALL_MARKS,
    Headers,
    ModelRequest,
    Reply,
    model_request,
    on_the_wire,
    passed_on,
    refusal,
)
from stillgood.calls.tap.remote import ADDRESS_HEADER
from stillgood.calls.tap.tap import ENDED, Tap
from stillgood.calls.tap.workers import Worker, current_tap
from stillgood.core.errors import CallError
from stillgood.models.http import Http, chunks_of

_STRAY_HEADER = "x-stillgood-stray"
"""The request may be another sample's, since the code that made it has outlived its own."""
ANTHROPIC = "https://api.anthropic.com"

_open: dict[str, "Relay"] = {}


class Relay:
    """One sample's address on the server. `child` is the process that has it, if that may live on."""

    def __init__(self, tap: Tap, url: str, child: Worker | None = None) -> None:
        self.url, self.is_over = url, False
        self._tap, self._child = tap, child

    @property
    def tap(self) -> Tap:
        """Once its sample is over, the child works for those that run now."""
        running = (each for each in reversed(list(current_tap.open.values())) if isinstance(each, Tap))
        return next(running, self._tap) if self.is_over else self._tap

    def decide(self, request: ModelRequest, *, is_stray: bool) -> Reply | LiveCall:
        if (tap := self.tap).caller.session.options.concurrency == 1:
            return tap.begin(request).result()
        if is_stray or self.is_over:
            return tap.apart().begin(request).result()
        decided = tap.begin(request, self._child).result()
        return self.decide(request, is_stray=True) if decided is ENDED and self._child else decided


def by_way_of(relay: str, address: str) -> str:
    """An address below a relay's `url` that leads on to `address`."""
    place = urlsafe_b64encode(address.rstrip("/").encode()).decode().rstrip("=")
    return f"{relay}/{place}{'/' * address.endswith('/')}"


def upstream(path: str) -> str | None:
    """Where a program would have sent what it sent to `path` below a relay's `url`."""
    place, rest = re.split(r"(?=[/?])|$", path, maxsplit=1)
    try:
        base = urlsafe_b64decode(f"{place}==").decode()
    except ValueError:
        return None
    # Some of Anthropic's SDKs count the version as part of the address.
    return f"{base}/v1{rest}" if base == ANTHROPIC and not rest.startswith("/v1/") else base + rest


@contextmanager
def sample_relay(child: Worker | None = None) -> Iterator[Relay | None]:
    """The relay of the sample that is being drawn. None where its calls are left alone."""
    if not isinstance(tap := current_tap.get(), Tap):
        yield None
        return
    token = token_urlsafe(16)
    relay = _open[token] = Relay(tap, f"http://127.0.0.1:{_server(os.getpid()).server_port}/{token}", child)
    try:
        yield relay
    finally:
        relay.is_over = True
        if child and child.is_at_work():
            tap.let_go(child)
        else:
            del _open[token]


@contextmanager
def fetch_relay() -> Iterator[dict[str, Any] | None]:
    """The same, as Node's `fetch` needs to know it."""
    with sample_relay() as relay:
        yield {"url": relay.url, "calls": CALL_MARKS} if relay else None


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A program may hang up at any point."""


@cache
def _server(_pid: int) -> _Server:
    server = _Server(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, name="stillgood relay", daemon=True).start()
    return server


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self) -> None:
        token, _, path = self.path.removeprefix("/").partition("/")
        headers = {name.lower(): value for name, value in self.headers.items()}
        relay = _open.get(token)
        if not (relay and (url := upstream(path) if path else headers.get(ADDRESS_HEADER))):
            self.send_error(404)
            return
        body = self._body()
        ours = ("host", "expect", "accept-encoding", ADDRESS_HEADER, _STRAY_HEADER)
        sent = [(name, value) for name, value in passed_on(headers.items()) if name not in ours]
        request = model_request(url, sent, body) if self.command == "POST" else None
        call = relay.decide(request, is_stray=_STRAY_HEADER in headers) if request else None
        if isinstance(call, Reply):
            self._write(call.status, call.headers, iter([call.body]))
        else:
            self._forward(relay.tap.caller.session.http, url, sent, body, call)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def log_message(self, *_: Any) -> None:
        """The paths are secret."""

    def _body(self) -> bytes:
        if "chunked" not in self.headers.get("transfer-encoding", ""):
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _forward(self, http: Http, url: str, headers: Headers, body: bytes, call: LiveCall | None) -> None:
        if call:
            url, body = call.request.url, call.request.body
        arrivals: SimpleQueue[Any] = SimpleQueue()
        fetching = loops.start(_fetch(http, self.command, url, headers, body, arrivals))
        parts = _until_the_end(arrivals)
        try:
            status, answered = next(parts)
        except CallError as error:
            if call:
                call.end(error=str(error))
            failure = refusal(str(error))
            self._write(502, failure.headers, iter([failure.body]))
            return
        if call:
            call.answered(status, answered)
            parts = call.watch(parts)
        try:
            self._write(status, answered, parts)
        finally:
            if call:
                call.drain(parts, fetching.cancel)
            fetching.cancel()

    def _write(self, status: int, headers: Headers, chunks: Iterator[bytes]) -> None:
        for data in on_the_wire(status, headers, chunks):
            self.wfile.write(data)


async def _fetch(
    http: Http, method: str, url: str, headers: Headers, body: bytes, arrivals: "SimpleQueue[Any]"
) -> None:
    """Puts the status and headers in `arrivals`, then each chunk, and then None or what went wrong."""
    try:
        async with http.stream(method, url, dict(headers), body or None) as response:
            arrivals.put((response.status, list(response.headers.items())))
            async for chunk in chunks_of(response):
                arrivals.put(chunk)
        arrivals.put(None)
    except (Exception, asyncio.CancelledError) as error:
        arrivals.put(CallError(str(error) or "it was cancelled"))


def _until_the_end(arrivals: "SimpleQueue[Any]") -> Iterator[Any]:
    for arrival in iter(arrivals.get, None):
        if isinstance(arrival, CallError):
            raise arrival
        yield arrival
