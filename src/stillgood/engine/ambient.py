"""The engine as a test's own code reaches it, outside any suite."""

import asyncio
import atexit
import os
import threading
from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from stillgood.calls.caller import Caller
from stillgood.calls.dispatch import Dispatcher
from stillgood.calls.options import Options
from stillgood.calls.session import Session
from stillgood.calls.wallet import Wallet
from stillgood.core.settings import Budget
from stillgood.engine.surroundings import here
from stillgood.store.state import find_state

T = TypeVar("T")


def with_caller(work: Callable[[Caller], Awaitable[T]]) -> T:
    """The result of `work`, from ordinary or async code. The caller's index is the current test sample's."""
    return _engine(os.getpid()).run(work)


class _Engine:
    """An event loop on a thread of its own, so that connections and the cache outlive each call."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="stillgood", daemon=True)
        self._sessions: dict[tuple[object, ...], Session] = {}
        self._busy = 0
        self._inner: _Engine | None = None
        self._pid = os.getpid()
        self._thread.start()
        atexit.register(self._close)

    def run(self, work: Callable[[Caller], Awaitable[T]]) -> T:
        if threading.current_thread() is self._thread:
            # An async check or mock asks in its turn, and this loop cannot wait for itself.
            self._inner = self._inner or _Engine()
            return self._inner.run(work)
        future = asyncio.run_coroutine_threadsafe(self._call(work, here.index), self._loop)
        try:
            result, error = future.result()
        finally:
            future.cancel()
        if error:
            raise error
        return result  # type: ignore[return-value]

    async def _call(
        self, work: Callable[[Caller], Awaitable[T]], index: int
    ) -> tuple[T | None, BaseException | None]:
        session = self._session()
        if not self._busy:
            # An outage or a bad key stops a run, but must not stop a notebook for good.
            session.dispatcher = Dispatcher(session.options, session.progress, session.cache)
        self._busy += 1
        try:
            return await work(Caller(session, Wallet(Budget()), index)), None
        except (SystemExit, KeyboardInterrupt) as error:  # These would end the loop.
            return None, error
        finally:
            self._busy -= 1
            session.cache.save()

    def _session(self) -> Session:
        state = find_state(here.root or Path.cwd())
        key = (state, *here.options.items())
        if key not in self._sessions:
            self._sessions[key] = Session(Options(**here.options), state)
        here.sessions.add(self._sessions[key])
        return self._sessions[key]

    def _close(self) -> None:
        async def close_all() -> None:
            for session in self._sessions.values():
                await session.__aexit__()

        if self._pid == os.getpid():
            asyncio.run_coroutine_threadsafe(close_all(), self._loop).result()


@cache
def _engine(pid: int) -> _Engine:
    """One for each process, since a thread does not survive a fork."""
    return _Engine()
