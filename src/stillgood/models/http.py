"""The one HTTP client of a run."""

import atexit
import os
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from urllib.parse import urljoin, urlsplit

from msgspec import Struct

from stillgood.core import limits
from stillgood.core.errors import CallError
from stillgood.text.privacy import keys

if TYPE_CHECKING:
    from pyreqwest.client import Client
    from pyreqwest.request import RequestBuilder
    from pyreqwest.response import Response

    from stillgood.models.tunnel import Tunnel

_Route = Literal["loopback", "direct", "usual"]

_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 5
_WINDING_UP_SECONDS = 0.01
_last_closed = [float("-inf")]
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class Reply(Struct, gc=False):
    status: int
    headers: Mapping[str, str]
    """Names match in any case."""
    body: bytes


class Http:
    """Opens its client on first use, so that a cached run never pays for it.

    Every failure is a `CallError`.
    """

    def __init__(self) -> None:
        import asyncio  # A program that only renders its prompts does without it.

        self._clients: dict[_Route, Client] = {}
        self._route_to = lru_cache(maxsize=256)(_route_to)
        self._tunnels: dict[str, Tunnel] = {}
        self._tunnelling = asyncio.Lock()

    async def fetch(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> Reply:
        """A whole reply, whatever its status."""
        # Going through `stream` would add a tenth to the time of a large run.
        for _ in range(_MOST_REDIRECTS):
            try:
                # Streaming costs no more than reading at once, and lets an endless body be refused.
                async with self._request(method, url, headers, body).build_streamed() as response:
                    if response.status not in _REDIRECTS:
                        content = await response.body_reader.read(limits.ANSWER_BYTES + 1) or b""
                        _refuse_past_limit(len(content))
                        return Reply(response.status, response.headers, bytes(content))
                    url = self._redirected(method, url, response)
            except Exception as error:
                await self._raise_or_tunnel(error, url)
        raise _redirect_loop(url)

    @asynccontextmanager
    async def stream(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> AsyncIterator["Response"]:
        """A reply that is still to be read: `chunks_of` gives its chunks as they arrive."""
        for _ in range(_MOST_REDIRECTS):
            try:
                request = self._request(method, url, headers, body).streamed_read_buffer_limit(0)
                async with request.build_streamed() as response:
                    if response.status not in _REDIRECTS:
                        yield response
                        return
                    url = self._redirected(method, url, response)
            except Exception as error:
                await self._raise_or_tunnel(error, url)
        raise _redirect_loop(url)

    async def close(self) -> None:
        """Release the connections."""
        while self._clients:
            await self._clients.popitem()[1].close()
            _last_closed[0] = time.monotonic()
        while self._tunnels:
            self._tunnels.popitem()[1].close()

    def _request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> "RequestBuilder":
        if self._tunnels and (tunnel := self._tunnels.get(origin(url))):
            url, host = tunnel.entrance(url)
            headers = {"host": host, **headers}
        route = self._route_to(url)
        if (client := self._clients.get(route)) is None:
            client = self._clients[route] = _open_client(route)
        try:
            request = client.request(method, url).headers(headers)
        except ValueError as error:
            raise CallError(
                f"cannot make a request to {origin(url)}: {error}. Check the address, and look for "
                "a line break or a stray character in the key and the headers.",
                fatal=True,
            ) from None
        return request if body is None else request.body_bytes(body)

    def _redirected(self, method: str, url: str, response: "Response") -> str:
        """The next address. Neither a key nor a prompt is ever sent on to another host."""
        target = urljoin(url, response.get_header("location") or "")
        same_host = origin(target) in (origin(url), origin(url).replace("http:", "https:", 1))
        if same_host and (method == "GET" or response.status in (307, 308)):
            return target
        raise CallError(
            f"{origin(url)} redirects (HTTP {response.status}) to {origin(target)}{urlsplit(target).path}. "
            "The request was not sent on. If you trust that address, put it in the suite.",
            fatal=True,
        )

    async def _raise_or_tunnel(self, error: Exception, url: str) -> None:
        """Returns only if the request is to be sent again, through a tunnel."""
        from pyreqwest.exceptions import BuilderError, DetailedPyreqwestError

        if isinstance(error, DetailedPyreqwestError):
            causes = error.details.get("causes")
            cause = causes[-1]["message"] if causes else error.message
            if isinstance(error, BuilderError):
                error = CallError(f"cannot make a request to {origin(url)}: {cause}.", fatal=True)
            elif "certificate" not in cause.lower():
                error = CallError(f"no reply from {origin(url)}: {cause}", retry=True)
            elif remedy := await self._open_tunnel(url):
                error = CallError(f"cannot trust {origin(url)}: {cause}. {remedy}", fatal=True)
            else:
                return
        if isinstance(error, CallError):
            error.args = (keys.hide_in_error(str(error)),)
        raise error from None

    async def _open_tunnel(self, url: str) -> str:
        """Let OpenSSL judge a certificate by the user's own bundles. Returns the remedy if that fails."""
        from urllib.request import getproxies, proxy_bypass

        from stillgood.models.tunnel import Tunnel

        if not (bundles := _bundles()):
            return "To trust a private authority, set SSL_CERT_FILE to the path of its PEM file."
        check = f"Its certificate, or its authority's, must be in SSL_CERT_FILE (read: {', '.join(bundles)})."
        if getproxies().keys() & {"https", "all"} and not proxy_bypass(_host_and_port(url)):
            return f"{check} If it signs itself, put the host in NO_PROXY."
        async with self._tunnelling:
            try:
                if origin(url) not in self._tunnels:
                    await (tunnel := Tunnel(url, bundles)).open()
                    self._tunnels[origin(url)] = tunnel
            except OSError as error:
                return f"OpenSSL says: {getattr(error, 'verify_message', str(error)).rstrip('.')}. {check}"
        return ""


@atexit.register
def let_the_client_thread_finish() -> None:
    """It wakes us before it lets go of Python, and aborts the process if Python has ended by then."""
    if (left := _last_closed[0] + _WINDING_UP_SECONDS - time.monotonic()) > 0:
        time.sleep(left)


def origin(url: str) -> str:
    """Scheme, host and port: the part of an address that is safe to show."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"


def _route_to(url: str) -> _Route:
    parts = urlsplit(url)
    if parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1"):
        return "loopback"
    # The client reads NO_PROXY itself, but for the entries that have a port.
    if ":" not in (os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")):
        return "usual"
    from urllib.request import proxy_bypass

    return "direct" if proxy_bypass(_host_and_port(url)) else "usual"


def _host_and_port(url: str) -> str:
    scheme, _, host = origin(url).partition("://")
    return host if ":" in host.rpartition("]")[2] else f"{host}:{443 if scheme == 'https' else 80}"


def _bundles() -> list[str]:
    named = {os.environ.get(variable, "") for variable in _BUNDLE_VARIABLES}
    return sorted(path for path in named if Path(path).is_file())


def _open_client(route: _Route) -> "Client":
    from pyreqwest.client import ClientBuilder

    builder = ClientBuilder().user_agent("stillgood").follow_redirects(False)
    if route == "loopback":
        # A proxy cannot reach this machine's loopback. This client never speaks TLS, so it is spared
        # the loading of the certificate store.
        return builder.no_proxy().danger_accept_invalid_certs(True).build()
    # The system's store heeds the first of these only on Linux, and the others nowhere.
    for bundle in _bundles():
        builder = builder.add_root_certificate_pem(Path(bundle).read_bytes())
    return (builder.no_proxy() if route == "direct" else builder).build()


async def chunks_of(response: "Response") -> AsyncIterator[bytes]:
    size = 0
    while (chunk := await response.body_reader.read_chunk()) is not None:
        size += len(chunk)
        _refuse_past_limit(size)
        yield bytes(chunk)


def _refuse_past_limit(size: int) -> None:
    if size > limits.ANSWER_BYTES:
        raise CallError(f"the reply is larger than {limits.ANSWER_BYTES // limits.MEGABYTE} MB")


def _redirect_loop(url: str) -> CallError:
    return CallError(f"{origin(url)} redirects in a loop. Check the address.", fatal=True)
