"""Runs users' code away from the engine's loop, under a timeout."""

import asyncio
import inspect
import os
import signal
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache, partial
from queue import SimpleQueue
from subprocess import Popen
from typing import Any, TypeVar

from stillgood.calls.loops import on_users_loop
from stillgood.calls.timing.clock import Clock
from stillgood.core.errors import NoVerdict
from stillgood.text.strings import describe

T = TypeVar("T")
_Result = tuple[Any, BaseException | None]
"""What the code returned, or else what it raised."""
_Inbox = SimpleQueue[Callable[[], None] | None]

still_running: set[object] = set()
"""The calls under way in threads. Any that outlasts its run has timed out."""
inheriting_thread: ContextVar[threading.Thread | None] = ContextVar("inheriting_thread", default=None)
"""The thread of a user's own that this code belongs to a sample through. It may serve later samples too."""


class _OutOfTime(NoVerdict, TimeoutError):
    """The code outlasted `--timeout`."""


class UserCode:
    """Plain functions run in daemon threads, so one that never returns does not keep the process alive."""

    def __init__(self, timeout: float) -> None:
        self.stopped = False
        """Begin nothing more. A cancellation would wait its turn behind coroutines that block."""
        self._timeout = timeout
        self._idle: list[_Inbox] = []
        self._all: list[_Inbox] = []

    async def run(self, function: Callable[[], T | Awaitable[T]]) -> tuple[T, float]:
        """The function's result and its seconds, which leave out any wait for a busy loop.

        Its exceptions come through.
        """
        seconds: list[float] = []
        if inspect.iscoroutinefunction(function):
            result, error = await on_users_loop(self._timed(function, seconds))
        else:
            result, error = await self._timed(partial(self._in_thread, function), seconds)
            result, error = result or (None, error)
            if inspect.isawaitable(pending := result):
                result, error = await on_users_loop(self._timed(lambda: pending, seconds))
        if isinstance(error, Exception):
            raise error
        if error:  # `sys.exit(0)` in the code under test must not end the run in success.
            raise NoVerdict(f"it raised {describe(error)}") from error
        return result, sum(seconds)

    def close(self) -> None:
        for inbox in self._all:
            inbox.put(None)

    async def _timed(self, start: Callable[[], Awaitable[Any]], seconds: list[float]) -> _Result:
        if self.stopped:
            return None, NoVerdict("interrupted")
        limit, began = asyncio.timeout(self._timeout), time.perf_counter()
        clock = None
        try:
            async with limit:
                return await (clock := Clock(start(), limit)), None
        except BaseException as error:
            if limit.expired():
                return None, _OutOfTime(f"no result within {self._timeout:g} s (--timeout)")
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            if isinstance(error, KeyboardInterrupt) and threading.current_thread() is threading.main_thread():
                raise  # Ctrl-C lands in whatever that thread is running.
            return None, error
        finally:
            seconds.append(time.perf_counter() - began - (clock.held_up if clock else 0))

    def _in_thread(self, function: Callable[[], Any]) -> "asyncio.Future[_Result]":
        loop, context = asyncio.get_running_loop(), copy_context()
        future: asyncio.Future[_Result] = loop.create_future()
        inbox = self._idle.pop() if self._idle else self._start_thread()

        def deliver(result: _Result) -> None:
            self._idle.append(inbox)
            if not future.done():
                future.set_result(result)

        def work() -> None:
            still_running.add(future)
            try:
                result: _Result = context.run(function), None
            except BaseException as error:
                result = None, error
            still_running.remove(future)
            loop.call_soon_threadsafe(deliver, result)

        inbox.put(work)
        return future

    def _start_thread(self) -> _Inbox:
        inbox: _Inbox = SimpleQueue()

        def serve() -> None:
            while work := inbox.get():
                work()

        threading.Thread(target=serve, daemon=True).start()
        self._all.append(inbox)
        return inbox


@cache
def carry_into_threads(variable: ContextVar[Any]) -> None:
    """Have threads and thread pools inherit `variable` where it is set, as tasks do by themselves."""
    start, submit = threading.Thread.start, ThreadPoolExecutor.submit

    def carrying(function: Callable[..., T], thread: threading.Thread | None) -> Callable[..., T]:
        if (value := variable.get()) is None:
            return function

        def carried(*arguments: Any, **keywords: Any) -> T:
            token, inherited = variable.set(value), inheriting_thread.set(thread)
            try:
                return function(*arguments, **keywords)
            finally:
                variable.reset(token)
                inheriting_thread.reset(inherited)

        return carried

    def start_carrying(thread: threading.Thread) -> None:
        if variable.get():
            vars(thread)["run"] = carrying(thread.run, thread)
        start(thread)

    def submit_carrying(pool: ThreadPoolExecutor, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return submit(pool, carrying(function, inheriting_thread.get()), *arguments, **keywords)

    threading.Thread.start = start_carrying  # type: ignore[method-assign,assignment]
    ThreadPoolExecutor.submit = submit_carrying  # type: ignore[method-assign,assignment]


def kill(process: asyncio.subprocess.Process | Popen[bytes]) -> None:
    """With whatever it started, where the system allows."""
    with suppress(ProcessLookupError, PermissionError):  # macOS raises that for a group that has just ended.
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
