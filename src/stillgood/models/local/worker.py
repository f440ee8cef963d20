"""A child process that does the blocking work.

Unlike a thread it can be stopped in mid-answer, so one endless answer does not time out all that follow. A
crash in llama.cpp costs one sample, and none of its libraries is loaded into the application under test.
"""

import asyncio
import atexit
import os
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from stillgood.core.errors import CallError, SuiteError

_ENVIRONMENT = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_VERBOSITY": "error"}


class Worker:
    """Does one job at a time, for any event loop. `first_job` is done again whenever it has to restart."""

    def __init__(self, first_job: tuple[str, Any] | None = None) -> None:
        self._first_job = first_job
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()
        atexit.register(self.stop)

    async def do(self, job: tuple[str, Any] | None) -> Any:
        """The job's result. With no job, only get ready."""
        future: Future[Any] = Future()
        threading.Thread(target=self._do_in_turn, args=(job, future), daemon=True).start()
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            if not future.cancel() and not future.done():
                self.stop()
            raise

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(OSError):
                    pipe.close()

    def _do_in_turn(self, job: tuple[str, Any] | None, future: "Future[Any]") -> None:
        with self._turn:
            if future.set_running_or_notify_cancel():
                try:
                    process = self._process or self._start()
                    future.set_result(job and self._exchange(process, job))
                except Exception as error:
                    future.set_exception(error)

    def _start(self) -> "subprocess.Popen[bytes]":
        process = self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __package__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ENVIRONMENT | dict(os.environ),
            start_new_session=True,  # Ctrl-C is for the parent to handle.
        )
        if self._first_job:
            try:
                self._exchange(process, self._first_job)
            except Exception:
                self.stop()
                raise
        return process

    def _exchange(self, process: "subprocess.Popen[bytes]", job: tuple[str, Any]) -> Any:
        assert process.stdin and process.stdout
        try:
            process.stdin.write(msgspec.json.encode(job) + b"\n")
            process.stdin.flush()
            kind, result = msgspec.json.decode(process.stdout.readline())
        except (OSError, ValueError):
            self.stop()
            ended = f"the local model's process ended (status {process.returncode}). Is there memory enough?"
            raise CallError(ended, fatal=job is self._first_job) from None
        if kind == "done":
            return result
        raise SuiteError(result) if kind == "suite" else CallError(result, fatal=kind == "fatal")


async def do_once(job: tuple[str, Any]) -> Any:
    worker = Worker()
    try:
        return await worker.do(job)
    finally:
        worker.stop()


def worker_for(loader: str, file: Path, *settings: str | int) -> Worker:
    """The one worker that has this version of `file` loaded with these settings."""
    return _shared((loader, (str(file), *settings)), file.stat().st_mtime_ns)


@cache
def _shared(first_job: tuple[str, Any], version: int) -> Worker:
    return Worker(first_job)
