"""A call that the application sends itself, watched as its reply passes."""

import asyncio
import threading
import zlib
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from stillgood.calls.tap.messages import ModelRequest, Reply
from stillgood.core import limits
from stillgood.text.strings import describe

_DRAIN_SECONDS = 5
"""How long to go on reading a stream that the application has left."""
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class LiveCall:
    """The hook sends `request`, and shows this what comes back. It may be used from any thread."""

    def __init__(self, request: ModelRequest, on_end: Callable[["LiveCall"], object]) -> None:
        self.request = request
        self.status = 0
        self.error = ""
        self.left = False
        """Nobody read the reply to its end."""
        self._on_end = on_end
        self._headers: dict[str, str] = {}
        self._body = bytearray()
        self._ending = threading.Lock()

    @property
    def reply(self) -> Reply:
        body = bytes(self._body)
        if self._headers.get("content-encoding", "").lower() in ("gzip", "deflate"):
            with suppress(zlib.error):
                body = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(body, limits.ANSWER_BYTES)
        return Reply(self.status, self._headers.get("content-type", "application/json"), body)

    @property
    def may_be_an_outcome(self) -> bool:
        """An error with this status may tell of the model's own failure, so it must be read at once."""
        return self.status in (400, 403)

    def headers_to_send(self, headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        """The application's, made to fit `request` and to ask for a reply that we can read."""
        ours = {"accept-encoding": "identity"}
        if self.request.fields:
            ours["content-length"] = str(len(self.request.body))
        dropped = {*ours, "transfer-encoding"} if self.request.fields else ours
        return [*(pair for pair in headers if pair[0].lower() not in dropped), *ours.items()]

    @contextmanager
    def sending(self) -> Iterator[None]:
        """A block in which any exception ends the call."""
        try:
            yield
        except Exception as error:
            self.end(error=describe(error))
            raise
        except GeneratorExit:
            raise
        except BaseException:  # The application's own timeout cancels its task.
            self.end(error="it was cancelled")
            raise

    def answered(self, status: int, headers: Iterable[tuple[str, str]]) -> None:
        self.status, self._headers = status, {name.lower(): value for name, value in headers}
        if status >= 300 and not self.may_be_an_outcome:  # Its body may never be read.
            self.end(error=f"it was answered with HTTP {status}")

    def add(self, chunk: bytes) -> bytes:
        if len(self._body) > limits.ANSWER_BYTES:
            self.end(error=f"the reply is larger than {limits.ANSWER_BYTES // limits.MEGABYTE} MB")
        else:
            self._body += chunk
        return chunk

    def watch(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        watched = self._watch(chunks)
        return iter(list(watched)) if self.may_be_an_outcome else watched

    def _watch(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        with self.sending():
            yield from map(self.add, chunks)
        self.end()

    async def watch_async(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        with self.sending():
            async for chunk in chunks:
                yield self.add(chunk)
        self.end()

    def drain(self, watched: Iterator[bytes], close: Callable[[], object]) -> None:
        """The application has closed the reply. Read on in its place, so that the reply can be kept."""

        def read_on() -> None:
            with suppress(Exception):
                while not self._ending.locked():
                    next(watched)
            close()

        if self._ending.locked():
            close()
            return
        # Only from another thread can a read that stalls be given up.
        reader = threading.Thread(target=read_on, daemon=True)
        reader.start()
        reader.join(_DRAIN_SECONDS)
        self.end(left=True)

    async def drain_async(self, watched: AsyncIterator[bytes]) -> None:
        async def read_on() -> None:
            with suppress(Exception):
                while not self._ending.locked():
                    await anext(watched)

        if not self._ending.locked():
            reader = asyncio.create_task(read_on())
            try:
                await asyncio.wait([reader], timeout=_DRAIN_SECONDS)
            finally:
                self.end(left=True)
                reader.cancel()

    def end(self, *, error: str = "", left: bool = False) -> None:
        """Only the first time counts."""
        if self._ending.acquire(blocking=False):
            self.error, self.left = error, left
            self._on_end(self)
