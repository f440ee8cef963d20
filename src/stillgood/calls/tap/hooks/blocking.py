"""The hooks for urllib and urllib3, which requests and boto3 use. Both read replies with `http.client`."""

import http.client
import io
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from copy import copy
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

from stillgood.calls.tap.hooks.wrapping import decide, wrap
from stillgood.calls.tap.live import LiveCall
from stillgood.calls.tap.messages import Headers, Reply, may_be_a_call, on_the_wire

_CHUNK_BYTES = 65536
_sending: ContextVar[bool] = ContextVar("sending", default=False)
"""urllib3 calls itself to retry."""


def hook(library: ModuleType) -> None:
    if library.__name__ == "urllib3":
        wrap(library.HTTPConnectionPool, "urlopen", partial(_urlopen, library))
    else:
        wrap(library.AbstractHTTPHandler, "do_open", _do_open)


def _do_open(send: Any, handler: Any, connection: type, request: Any, **options: Any) -> Any:
    url, headers = request.full_url, request.header_items()
    call = _decide(connection, request.get_method(), url, headers, request.data)
    if call is None:
        return send(handler, connection, request, **options)
    if isinstance(call, Reply):
        response = _replayed(call)
    else:
        sent = copy(request)
        sent.headers, sent.unredirected_hdrs = dict(call.headers_to_send(headers)), {}
        sent._data, sent.selector = _body(call, request.data), _target(call, url, request.selector)
        with call.sending():
            real = send(handler, connection, sent, **options)
        response = _watched(call, real.status, real.getheaders(), _chunks(real), real.close)
    response.url, response.msg = url, response.reason  # type: ignore[assignment]
    return response


def _chunks(response: http.client.HTTPResponse) -> Iterator[bytes]:
    yield from iter(partial(response.read1, _CHUNK_BYTES), b"")
    if response.length:
        raise http.client.IncompleteRead(b"", response.length)


def _urlopen(
    urllib3: ModuleType,
    send: Any,
    pool: Any,
    method: str,
    url: str,
    body: Any = None,
    headers: Any = None,
    *more: Any,
    **options: Any,
) -> Any:
    host = f"[{pool.host}]" if ":" in pool.host else pool.host
    port = "" if pool.port in (None, {"http": 80, "https": 443}[pool.scheme]) else f":{pool.port}"
    whole = f"{pool.scheme}://{host}{port}{url}" if url.startswith("/") else url
    given = [(_text(name), _text(value)) for name, value in (headers or pool.headers).items()]
    call = None if _sending.get() else _decide(pool.ConnectionCls, method, whole, given, body)
    if call is None:
        return send(pool, method, url, body, headers, *more, **options)
    if isinstance(call, Reply):
        response = _replayed(call)
    else:
        sent = _target(call, whole, url), _body(call, body), dict(call.headers_to_send(given))
        unread = {"preload_content": False, "decode_content": False, "release_conn": False}
        token = _sending.set(True)
        try:
            with call.sending():
                real = send(pool, method, *sent, *more, **options | unread)
        finally:
            _sending.reset(token)
        chunks = real.stream(_CHUNK_BYTES, decode_content=False)
        response = _watched(call, real.status, list(real.headers.items()), chunks, real.close)
    return urllib3.HTTPResponse(
        body=response,
        headers=response.getheaders(),
        status=response.status,
        reason=response.reason,
        version=response.version,
        original_response=response,
        request_method=method,
        request_url=url,
        preload_content=options.get("preload_content", True),
        decode_content=options.get("decode_content", True),
    )


def _decide(connection: type, method: str, url: str, headers: Headers, body: Any) -> Reply | LiveCall | None:
    # vcrpy puts its mock below these hooks, in the connection's place.
    is_real = any(base.__module__ == "http.client" for base in getattr(connection, "__mro__", ()))
    if not (is_real and may_be_a_call(method, url)):
        return None
    data = body.encode() if isinstance(body, str) else body
    return decide(url, headers, bytes(data) if isinstance(data, bytes | bytearray) else b"")


def _body(call: LiveCall, own: Any) -> Any:
    return call.request.body if call.request.fields else own


def _target(call: LiveCall, url: str, own: str) -> str:
    """What follows the method. A swap may have changed the path, and never the host."""
    parts = call.request.parts
    if call.request.url == url:
        return own
    return parts._replace(scheme="", netloc="").geturl() if own.startswith("/") else call.request.url


def _text(value: str | bytes) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _replayed(reply: Reply) -> http.client.HTTPResponse:
    return _response(on_the_wire(reply.status, reply.headers, [reply.body]), lambda: None)


def _watched(
    call: LiveCall, status: int, headers: Headers, chunks: Iterator[bytes], close: Callable[[], None]
) -> http.client.HTTPResponse:
    call.answered(status, headers)
    watched = call.watch(chunks)
    return _response(on_the_wire(status, headers, watched), partial(call.drain, watched, close))


def _response(wire: Iterator[bytes], close: Callable[[], None]) -> http.client.HTTPResponse:
    socket: Any = SimpleNamespace(makefile=lambda _mode: io.BufferedReader(_Pipe(wire, close)))
    response = http.client.HTTPResponse(socket, method="POST")
    response.begin()
    return response


class _Pipe(io.RawIOBase):
    """Chunks as a file, of which each read gives what has arrived."""

    def __init__(self, chunks: Iterator[bytes], on_close: Callable[[], None]) -> None:
        self._chunks, self._on_close, self._rest = chunks, on_close, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._on_close()
