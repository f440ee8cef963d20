"""The hook for aiohttp."""

import asyncio
from collections.abc import Callable
from functools import partial
from http.client import responses
from importlib import import_module
from inspect import signature
from types import ModuleType, SimpleNamespace
from typing import Any

from stillgood.calls.tap.hooks.wrapping import decide_async, wrap
from stillgood.calls.tap.live import LiveCall
from stillgood.calls.tap.messages import Reply, may_be_a_call
from stillgood.core import limits

_NO_FLOW_CONTROL = SimpleNamespace(
    connected=True, pause_reading=lambda: None, resume_reading=lambda **_: None
)
_pumps: set[asyncio.Task[None]] = set()


def hook(aiohttp: ModuleType) -> None:
    wrap(aiohttp.ClientSession, "_request", partial(_request, aiohttp))


async def _request(
    aiohttp: ModuleType, send: Any, session: Any, method: str, *more: Any, **given: Any
) -> Any:
    options = dict(given)
    url = session._build_url(more[0] if more else options.pop("str_or_url"))
    if not may_be_a_call(method, str(url)):
        return await send(session, method, *more, **given)
    url = url.extend_query(params) if (params := options.pop("params", None)) else url
    headers = session._prepare_headers(options.get("headers"))
    call = await decide_async(str(url), headers.items(), await _body(session, options))
    if call is None:
        return await send(session, method, *more, **given)
    check = options.pop("raise_for_status", None)
    if isinstance(call, Reply):
        response = _replayed(aiohttp, session, url, call)
    else:
        if call.request.fields:
            headers.setdefault("content-type", "application/json")
            options |= {"data": call.request.body, "json": None}
        options |= {"headers": call.headers_to_send(headers.items()), "raise_for_status": False}
        with call.sending():
            response = await send(session, method, type(url)(call.request.url, encoded=True), **options)
        await _watch(aiohttp, session, call, response, options)
    await _check(response, session._raise_for_status if check is None else check)
    return response


async def _body(session: Any, options: dict[str, Any]) -> bytes:
    """Empty for a form or a file. One that can be read only once is put back in `options`."""
    data: Any = options.get("data")
    if options.get("json") is not None:
        data = session._json_serialize(options["json"])
    elif hasattr(data, "__aiter__"):
        data = options["data"] = b"".join([chunk async for chunk in data])
    return data.encode() if isinstance(data, str) else data if isinstance(data, bytes) else b""


async def _check(response: Any, check: bool | Callable[..., Any] | None) -> None:
    if callable(check):
        await check(response)
    elif check:
        response.raise_for_status()


async def _watch(
    aiohttp: ModuleType, session: Any, call: LiveCall, response: Any, options: dict[str, Any]
) -> None:
    """Give `response` a body that is filled from its own as that arrives."""
    is_decoded = options.get("auto_decompress") is not False and session.auto_decompress
    headers = response.headers.items()
    call.answered(response.status, [h for h in headers if not (is_decoded and "encoding" in h[0].lower())])
    source, body = response.content, _reader(aiohttp)

    async def pump() -> None:
        try:
            with call.sending():
                async for chunk in source.iter_any():
                    body.feed_data(call.add(chunk))
        except Exception as error:
            body.set_exception(error)
        else:
            call.end()
            body.feed_eof()

    def leave(close: Callable[[], Any]) -> Any:
        if not source.is_eof():  # Or else the pump has the rest.
            task = asyncio.current_task()
            call.end(error="it was cancelled" if task and task.cancelling() else "", left=True)
        return close()

    response.content = body
    response.close, response.release = partial(leave, response.close), partial(leave, response.release)
    _pumps.add(task := asyncio.create_task(pump()))
    task.add_done_callback(_pumps.discard)
    if call.may_be_an_outcome:
        await task


def _replayed(aiohttp: ModuleType, session: Any, url: Any, reply: Reply) -> Any:
    multidict = import_module("multidict")
    headers = multidict.CIMultiDictProxy(multidict.CIMultiDict(reply.headers))
    # What it takes grows with each version, and all the rest is of the request's sending.
    parameters = list(signature(aiohttp.ClientResponse).parameters)[2:]
    known = {
        "request_info": aiohttp.RequestInfo(url, "POST", headers, url),
        "traces": [],
        "loop": asyncio.get_running_loop(),
        "stream_writer": SimpleNamespace(output_size=0),
    }
    response = session._response_class("POST", url, **{name: known.get(name) for name in parameters})
    response.version, response.status = aiohttp.HttpVersion11, reply.status
    response.reason, response._headers = responses.get(reply.status, ""), headers
    response._raw_headers = tuple((name.encode(), value.encode()) for name, value in reply.headers)
    response.content = _reader(aiohttp)
    response.content.feed_data(reply.body)
    response.content.feed_eof()
    return response


def _reader(aiohttp: ModuleType) -> Any:
    return aiohttp.StreamReader(_NO_FLOW_CONTROL, limits.ANSWER_BYTES, loop=asyncio.get_running_loop())
