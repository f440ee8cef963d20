"""One Node process. Orders and replies are lines of JSON on a loopback socket, which nothing prints to."""

import asyncio
import os
import socket
import subprocess
import sys
import threading
import weakref
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, suppress
from io import BufferedReader
from itertools import count
from pathlib import Path
from secrets import token_hex
from typing import Any, cast

import msgspec
from msgspec import Struct

from stillgood.calls.node.function import UNDEFINED, Failure, Function, Thrown
from stillgood.calls.user_code import kill
from stillgood.core import limits
from stillgood.core.errors import Where
from stillgood.store.files import shown
from stillgood.text.privacy import keys

_MAIN = Path(__file__).with_name("main.mjs")


class Reply(Struct):
    """What Node says of the call with this `id`: that it `began`, and later its `value` or its `failure`."""

    id: int
    began: bool = False
    value: Any = UNDEFINED
    seconds: float = 0.0
    failure: str = ""
    kinds: list[str] | None = None
    file: str = ""
    line: int | None = None
    stuck: bool = False
    """The process will do nothing more."""
    mixed: bool = False
    """Its model calls may have been taken for another call's, or another's for its own."""

    def error(self, otherwise_at: Where | None = None) -> Failure:
        where = Where(shown(Path(self.file)), self.line) if self.file else otherwise_at
        return Thrown(self.failure, where, self.kinds) if self.kinds else Failure(self.failure, where)


class Interrupted(Exception):
    """The process ended under a call, which is no suspect if it was still waiting its turn."""

    def __init__(self, cause: Failure, *, is_suspect: bool) -> None:
        self.cause, self.is_suspect = cause, is_suspect


class Mixed(Interrupted):
    """A call ran, but its model calls cannot be told from others'."""

    def __init__(self) -> None:
        reason = "shares its model calls with other cases. Run with --concurrency 1"
        super().__init__(Failure(reason), is_suspect=False)


_decode = msgspec.json.Decoder(Reply).decode
_encode = msgspec.json.Encoder(enc_hook=str).encode


class Process:
    """It serves many calls at once, and lives on the engine's loop. Unless `quiet`, its output is shown."""

    def __init__(self, program: str, folder: Path, environment: Mapping[str, str], *, quiet: bool) -> None:
        self.has_ended = False
        self._token, self._numbers = token_hex(16), count(1)
        self._waiting: dict[int, asyncio.Future[Reply]] = {}
        self._begun: set[int] = set()
        self._channel: asyncio.StreamWriter | None = None
        self._unsent: list[bytes] = []
        self._ending = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._has_worked = False
        self._stuck: Failure | None = None
        self._turn: asyncio.Lock | None = None
        listener = socket.create_server(("127.0.0.1", 0))
        try:
            self._process = subprocess.Popen(
                [program, "--enable-source-maps", _MAIN],
                cwd=folder,
                env={**environment, "STILLGOOD_NODE": f"{listener.getsockname()[1]} {self._token}"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            listener.close()
            raise Failure(f"cannot run {program}: {error.strerror}") from None
        self._printer = threading.Thread(target=self._show_output, args=[quiet], daemon=True)
        self._printer.start()
        self._kill = weakref.finalize(self, _end, self._process, self._printer, os.getpid())
        self._life = asyncio.create_task(self._live(listener))

    async def call(
        self,
        function: Function,
        arguments: Sequence[Any] | None,
        *,
        timeout: float,
        relay: Any = None,
        may_mix: bool = False,
    ) -> Reply:
        """With no `arguments`, it is only loaded, and gives its source. `relay` is from `fetch_relay`."""
        if self.has_ended:
            raise Interrupted(Failure("gave no result, since Node had ended"), is_suspect=False)
        number = next(self._numbers)
        order = _encode([number, function.key, arguments, timeout, relay]) + b"\n"
        future = self._waiting[number] = self._loop.create_future()
        try:
            self._send(order)
            reply: Reply = await future
        finally:
            del self._waiting[number]
            self._begun.discard(number)
        if reply.mixed and may_mix:
            self._turn = self._turn or asyncio.Lock()
            raise Mixed
        if reply.failure:
            raise reply.error(None if arguments is None else function.where)
        return reply

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[bool]:
        """A block for one case's call. It says whether that runs alone, as it does once any were `Mixed`."""
        if not self._turn:
            yield False
            return
        async with self._turn:
            if self._waiting:
                await asyncio.wait(self._waiting.values())
            yield True

    def close(self) -> None:
        """From any thread."""
        self.has_ended = True
        self._kill()

    def _send(self, order: bytes) -> None:
        if not self._channel:
            self._unsent.append(order)
        elif not self._channel.is_closing():
            self._channel.write(order)

    async def _live(self, listener: socket.socket) -> None:
        with closing(await asyncio.start_server(self._listen, sock=listener, limit=8 * limits.ANSWER_BYTES)):
            await self._ending.wait()
        self.close()
        code = self._process.wait()
        how = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
        cause = self._stuck or Failure(f"gave no result, since Node {how}")
        for number, future in self._waiting.items():
            if not future.done():
                future.set_exception(
                    Interrupted(cause, is_suspect=number in self._begun or not self._has_worked)
                )

    async def _listen(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """The main thread connects first, and then its watchdog."""
        with closing(writer), suppress(ConnectionError):
            if (await reader.readline()).strip() != self._token.encode():
                return
            if not self._channel:
                self._channel = writer
                writer.writelines(self._unsent)
                self._unsent.clear()
            try:
                while (line := await reader.readline()).endswith(b"\n"):
                    self._receive(_decode(line))
            finally:
                self._ending.set()

    def _receive(self, reply: Reply) -> None:
        self._has_worked = True
        if reply.stuck:
            self._stuck = reply.error()
            self._ending.set()
        if (future := self._waiting.get(reply.id)) and not future.done():
            if reply.began:
                self._begun.add(reply.id)
            else:
                future.set_result(reply)

    def _show_output(self, quiet: bool) -> None:
        with cast(BufferedReader, self._process.stdout) as output:
            for line in output:  # A key is hidden only if it is whole.
                if not quiet:
                    with suppress(OSError, ValueError):
                        print(keys.hide(line.decode(errors="replace")), end="", file=sys.stderr, flush=True)
        if not self._channel:
            self._loop.call_soon_threadsafe(self._ending.set)


def _end(process: subprocess.Popen[bytes], printer: threading.Thread, owner: int) -> None:
    if os.getpid() == owner:  # A fork of ours leaves it be.
        kill(process)
        process.wait()
        printer.join(1)  # A child that got away may hold the pipe open.
