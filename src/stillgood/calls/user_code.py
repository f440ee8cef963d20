"""Runs users' code where it can be timed out."""

import asyncio
import contextlib
import inspect
import threading
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any, TypeVar

from stillgood.core.errors import NoVerdict
from stillgood.text.strings import describe

T = TypeVar("T")

still_running: set[object] = set()
"""The calls under way. Any that outlasts its run has timed out."""


class UserThreads:
    """Daemon threads: unlike an executor's, one that never returns does not keep the process alive."""

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[Callable[[], None] | None]] = []
        self._all: list[SimpleQueue[Callable[[], None] | None]] = []

    async def run(self, function: Callable[[], T | Awaitable[T]], timeout: float) -> T:
        limit = asyncio.timeout(timeout)
        try:
            async with limit:
                if inspect.iscoroutinefunction(function):
                    result: Any = function()
                else:
                    result, error = await self._in_thread(function)
                    if error:
                        raise error
                return await result if inspect.isawaitable(result) else result  # type: ignore[no-any-return]
        except TimeoutError:
            if limit.expired():
                raise NoVerdict(f"no result within {timeout:g} s (--timeout)") from None
            raise
        except (Exception, KeyboardInterrupt):
            raise
        except BaseException as error:
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            # `sys.exit(0)` in the code under test must not end the run in success.
            raise NoVerdict(f"it raised {describe(error)}") from error

    def close(self) -> None:
        for inbox in self._all:
            inbox.put(None)

    def _in_thread(self, function: Callable[[], Any]) -> "asyncio.Future[tuple[Any, BaseException | None]]":
        loop, context = asyncio.get_running_loop(), copy_context()
        future: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()
        inbox = self._idle.pop() if self._idle else self._start()

        def deliver(outcome: tuple[Any, BaseException | None]) -> None:
            self._idle.append(inbox)
            if not future.done():
                future.set_result(outcome)

        def work() -> None:
            still_running.add(future)
            try:
                outcome: tuple[Any, BaseException | None] = context.run(function), None
            except BaseException as error:
                outcome = None, error
            still_running.remove(future)
            with contextlib.suppress(RuntimeError):  # The run ended without waiting for this.
                loop.call_soon_threadsafe(deliver, outcome)

        inbox.put(work)
        return future

    def _start(self) -> "SimpleQueue[Callable[[], None] | None]":
        inbox: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

        def serve() -> None:
            while work := inbox.get():
                work()

        threading.Thread(target=serve, daemon=True).start()
        self._all.append(inbox)
        return inbox
