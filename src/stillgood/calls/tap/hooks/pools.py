"""The hook for httpx and httpx2. It is on their connection pools, below the transports that mocks replace."""

from collections.abc import AsyncIterator, Iterator
from functools import partial
from types import ModuleType
from typing import Any

from stillgood.calls.tap.hooks.wrapping import decide, decide_async, wrap
from stillgood.calls.tap.live import LiveCall
from stillgood.calls.tap.messages import Headers, Reply, may_be_a_call


def hook(core: ModuleType) -> None:
    wrap(core.ConnectionPool, "handle_request", partial(_handle, core))
    wrap(core.AsyncConnectionPool, "handle_async_request", partial(_handle_async, core))


def _handle(core: ModuleType, send: Any, pool: Any, request: Any) -> Any:
    if not may_be_a_call(request.method.decode(), url := bytes(request.url).decode()):
        return send(pool, request)
    body = b"".join(request.stream)
    call = decide(url, _text(request.headers), body)
    if isinstance(call, Reply):
        return core.Response(call.status, headers=call.headers, content=call.body)
    if call is None:
        return send(pool, _outgoing(core, request, body))
    with call.sending():
        response = send(pool, _outgoing(core, request, call))
    call.answered(response.status, _text(response.headers))
    response.stream = _Stream(call, response.stream)
    return response


async def _handle_async(core: ModuleType, send: Any, pool: Any, request: Any) -> Any:
    if not may_be_a_call(request.method.decode(), url := bytes(request.url).decode()):
        return await send(pool, request)
    body = b"".join([chunk async for chunk in request.stream])
    call = await decide_async(url, _text(request.headers), body)
    if isinstance(call, Reply):
        return core.Response(call.status, headers=call.headers, content=call.body)
    if call is None:
        return await send(pool, _outgoing(core, request, body))
    with call.sending():
        response = await send(pool, _outgoing(core, request, call))
    call.answered(response.status, _text(response.headers))
    response.stream = _AsyncStream(call, response.stream)
    return response


def _outgoing(core: ModuleType, request: Any, sent: LiveCall | bytes) -> Any:
    """The request once more, since its body has been read."""
    url, headers, body = request.url, request.headers, sent
    if isinstance(sent, LiveCall):
        url, body = url if bytes(url).decode() == sent.request.url else sent.request.url, sent.request.body
        pairs = sent.headers_to_send(_text(headers))
        headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in pairs]
    again = core.Request(request.method, url, content=body, extensions=request.extensions)
    again.headers = headers  # They were validated once.
    return again


def _text(headers: list[tuple[bytes, bytes]]) -> Headers:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]


class _Stream:
    def __init__(self, call: LiveCall, stream: Any) -> None:
        self._call, self._stream, self._watched = call, stream, call.watch(stream)

    def __iter__(self) -> Iterator[bytes]:
        # A generator that delegated to `_watched` would close it when it is dropped itself.
        return iter(partial(next, self._watched, None), None)

    def close(self) -> None:
        self._call.drain(self._watched, self._stream.close)


class _AsyncStream:
    def __init__(self, call: LiveCall, stream: Any) -> None:
        self._call, self._stream, self._watched = call, stream, call.watch_async(aiter(stream))

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._watched:
            yield chunk

    async def aclose(self) -> None:
        try:
            await self._call.drain_async(self._watched)
        finally:
            await self._stream.aclose()
