"""Times a coroutine that shares its loop with others, any of which may block it."""

import asyncio
import time
from collections.abc import Awaitable, Generator
from typing import Any

_BLOCKING_SECONDS = 0.01
_GAP_SECONDS = 0.05
"""A loop that was free for longer had nothing ready to run."""

_running: set["Clock"] = set()


async def _awaited(work: Awaitable[Any]) -> Any:
    return await work


class Clock:
    """Awaiting it awaits `work`. While another blocks the loop, `limit` is put off."""

    def __init__(self, work: Awaitable[Any], limit: asyncio.Timeout) -> None:
        self.held_up = 0.0
        """The seconds for which others blocked the loop right before each of its steps."""
        self._work, self._limit, self._loop = work, limit, asyncio.get_running_loop()
        self._blocked_for = self._blocked_until = 0.0

    def __await__(self) -> Generator[Any, Any, Any]:
        inner, thrown = _awaited(self._work), None
        _running.add(self)
        try:
            while True:
                began = time.perf_counter()
                self.held_up += self._blocked_before(began)
                self._blocked_for = 0.0
                try:
                    awaited = inner.throw(thrown) if thrown else inner.send(None)
                except StopIteration as ended:
                    return ended.value
                finally:
                    self._excuse_others(began, time.perf_counter())
                try:
                    thrown = yield awaited
                except BaseException as error:
                    thrown = error
        finally:
            _running.discard(self)

    def _blocked_before(self, moment: float) -> float:
        return self._blocked_for if moment - self._blocked_until < _GAP_SECONDS else 0.0

    def _excuse_others(self, began: float, ended: float) -> None:
        if (seconds := ended - began) < _BLOCKING_SECONDS:
            return
        for other in _running.copy():
            if other is not self and other._loop is self._loop:
                other._blocked_for, other._blocked_until = other._blocked_before(began) + seconds, ended
                if (when := other._limit.when()) and not other._limit.expired():
                    other._limit.reschedule(when + seconds)
