"""A way to a server whose certificate OpenSSL accepts and our client does not.

What `openssl req -x509` makes is such a one: it is marked as an authority, and may have only a common name.
"""

import asyncio
import ssl
from contextlib import closing, suppress
from urllib.parse import urlsplit

_CHUNK_BYTES = 65536


class Tunnel:
    """A loopback port whose connections go on to one server, each verified against `bundles` alone."""

    def __init__(self, url: str, bundles: list[str]) -> None:
        self._parts = urlsplit(url)
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        for bundle in bundles:
            self._context.load_verify_locations(bundle)

    async def open(self) -> None:
        """Raises `OSError` unless the server is there, and the bundles vouch for it."""
        (await self._connect())[1].close()
        self._server = await asyncio.start_server(self._carry, "127.0.0.1", 0)

    def close(self) -> None:
        self._server.close()

    def entrance(self, url: str) -> tuple[str, str]:
        """The address to use for `url`, and the `host` header that goes with it."""
        parts, port = urlsplit(url), self._server.sockets[0].getsockname()[1]
        user, at, host = parts.netloc.rpartition("@")
        return parts._replace(scheme="http", netloc=f"{user}{at}127.0.0.1:{port}").geturl(), host

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        return await asyncio.open_connection(self._parts.hostname, self._parts.port or 443, ssl=self._context)

    async def _carry(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        # Python 3.11 prints a traceback for a handler that ends by being cancelled.
        with closing(to_client), suppress(OSError, asyncio.CancelledError):
            from_server, to_server = await self._connect()
            await asyncio.gather(_copy(from_client, to_server), _copy(from_server, to_client))


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with closing(sink), suppress(OSError):
        while (chunk := await source.read(_CHUNK_BYTES)) and not sink.is_closing():
            sink.write(chunk)
            await sink.drain()
