"""The parent's end of a worker."""

import asyncio
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

from stillgood.calls.user_code import kill
from stillgood.core.chat import Output
from stillgood.core.errors import NoVerdict


class Worker:
    """A process that loads one function, and calls it for many samples at once.

    Its first order is to load the function, and holds the relay for the calls made meanwhile.
    """

    def __init__(self, setup: object, folder: Path, environment: Mapping[str, str]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.close = weakref.finalize(self, _end, self._process)
        self._numbers = count()
        self._waiting: dict[int, Future[Output]] = {}
        self._ended = ""
        """Why it answers no more."""
        self._writer = ThreadPoolExecutor(1)  # A full pipe must not stop the engine's loop.
        self._writer.submit(self._write, setup)
        threading.Thread(target=self._read, daemon=True).start()

    async def ask(self, *order: object) -> Output:
        reply = self._waiting[number := next(self._numbers)] = Future()
        try:
            if self._ended:
                raise NoVerdict(self._ended)
            self._writer.submit(self._write, (number, *order))
            return await asyncio.wrap_future(reply)
        finally:
            del self._waiting[number]

    def _write(self, message: object) -> None:
        assert self._process.stdin
        self._process.stdin.write(pickle.dumps(message))
        self._process.stdin.flush()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as replies:
            try:
                while (message := pickle.load(replies))[0] is not None:
                    self._deliver(*message)
                self._ended = str(message[1])
            except (EOFError, pickle.UnpicklingError):
                self._ended = f"its process exited with {self._process.wait()}"
        for number in list(self._waiting):
            self._deliver(number, NoVerdict(self._ended))

    def _deliver(self, number: int, result: Output | NoVerdict) -> None:
        with suppress(KeyError, InvalidStateError):  # It has timed out.
            if isinstance(result, NoVerdict):
                self._waiting[number].set_exception(result)
            else:
                self._waiting[number].set_result(result)


def _end(process: subprocess.Popen[bytes]) -> None:
    kill(process)
    process.wait()
    with suppress(OSError):
        assert process.stdin
        process.stdin.close()
