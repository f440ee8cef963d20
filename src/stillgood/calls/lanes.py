"""How many calls one endpoint gets at once."""

import asyncio
import time
from collections import deque

FIRST_WIDTH = 16
WIDEST = 128
_LONGEST_REST = 31
_PATIENCE_SECONDS = 100
"""For an endpoint that only refuses. With a wait's jitter, the run ends within two minutes."""
_PATIENCE_ONCE_ANSWERED = 300
_MOST_BROKEN_PROMISES = 300


class Lane:
    """Widens while the endpoint keeps up, and narrows to what it accepts when it pushes back.

    The width is reviewed once for each `width` answers. It doubles until answers slow down or the endpoint
    first refuses one, and grows by one after that: ever more rarely, while the same width is refused.
    """

    def __init__(self, widest: int, *, first: int, slow_seconds: float) -> None:
        self.width = min(first, widest)
        self.answers = 0
        self.timeouts_retried = 1
        self.times_itself = False
        """Its calls raise `TimeoutError` at `--timeout`, by a clock that starts when they really do."""
        self.given_up = 0
        """Calls that ran out of retries with no answer on this lane since they began."""
        self.shut_out = False
        """It has refused every call for so long that no further wait is worth while."""
        self._refusing_since = 0.0
        self._broken_promises = 0
        self._widest = widest
        self._slow_seconds = slow_seconds
        self._active = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._closed_until = 0.0
        self._doubling = True
        self._refused_at = self._rest = self._resting = 0
        self._window: list[float] = []
        self._last_mean = float("inf")

    @property
    def closed_for(self) -> float:
        """Seconds until the endpoint wants to hear from us again."""
        return self._closed_until and max(0.0, self._closed_until - time.monotonic())

    async def enter(self) -> None:
        if self._active < self.width and not self._waiting:
            self._active += 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave()
            raise

    def leave(self) -> None:
        self._active -= 1
        while self._waiting and self._active < self.width:
            if not (turn := self._waiting.popleft()).done():
                self._active += 1
                turn.set_result(None)

    def answered(self, seconds: float) -> None:
        self.answers += 1
        self.given_up = self._broken_promises = 0
        self.shut_out, self._refusing_since = False, 0.0
        self._window.append(seconds)
        if len(self._window) < self.width:
            return
        mean = sum(self._window) / len(self._window)
        self._window.clear()
        # A server that only queues what it is given answers twice as slowly at twice the width.
        if mean > 1.75 * self._last_mean + 0.02:
            self._doubling = False
        self._last_mean = mean
        self._resting -= 1
        if self._waiting and mean < self._slow_seconds and self._resting < 0:
            if self._refused_at and self.width >= self._refused_at:
                self._refused_at = self._rest = 0
            self.width = min(self._widest, self.width * 2 if self._doubling else self.width + 1)

    def refused(self, wait: float | None, waited: float = 0) -> None:
        """Call before `leave`. The calls still in flight show how many the endpoint takes."""
        self._doubling = False
        # Each try at a width that is refused costs a case a wait, so such tries grow rarer.
        self._rest = min(2 * self._rest + 1, _LONGEST_REST) if self.width == self._refused_at else 0
        self._refused_at, self._resting = self.width, self._rest
        self.width = max(1, min(self.width, self._active - 1))
        self._window.clear()
        now = time.monotonic()
        if self._active == 1 and wait:
            self._closed_until = now + wait
            self._broken_promises += 1
        self._refusing_since = self._refusing_since or now - waited
        patience = _PATIENCE_ONCE_ANSWERED if self.answers else _PATIENCE_SECONDS
        is_too_long = now + (wait or 0) - self._refusing_since > patience
        self.shut_out |= is_too_long or self._broken_promises > _MOST_BROKEN_PROMISES

    def timed_out(self) -> None:
        self._doubling = False
        self.width = max(1, self.width - 1)
