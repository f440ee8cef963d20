"""Sends one call until it is answered: concurrency, timeouts and retries."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from stillgood.calls.lanes import FIRST_WIDTH, WIDEST, Lane
from stillgood.calls.options import Options
from stillgood.calls.timing.deadlines import Deadline, Deadlines
from stillgood.calls.wallet import Wallet
from stillgood.core.chat import Output
from stillgood.core.errors import CallError, NoVerdict
from stillgood.core.progress import Meter, Progress
from stillgood.models.retry import pause_before_retry
from stillgood.store.cache import Cache
from stillgood.text.strings import counted

T = TypeVar("T")

RETRIES = 5
MOST_RETRIES = 12
"""While the endpoint answers other calls, a failure is bad luck and worth more tries."""
_GIVEN_UP_WHEN_DOWN = 32
_A_YEAR = 365 * 86400


class _TimedOut(CallError):
    """An attempt outlasted `--timeout`."""


class Dispatcher:
    """Sends calls through their endpoints' lanes, until it is stopped."""

    def __init__(self, options: Options, progress: Progress, cache: Cache) -> None:
        self.stopped = ""
        """Why no more calls are sent, if none are."""
        self._options = options
        self._progress = progress
        self._cache = cache
        self._lanes: dict[str, Lane] = {}
        self._stopping = asyncio.Event()
        self._deadlines = Deadlines()

    def stop(self, reason: str) -> None:
        """Send nothing more. Calls in flight are paid for, so they may finish."""
        self.stopped = self.stopped or reason
        self._stopping.set()

    def aside(self) -> "Dispatcher":
        """One that shares the lanes, but can be stopped alone."""
        other = Dispatcher(self._options, self._progress, self._cache)
        other._lanes = self._lanes
        return other

    def lane(self, name: str, *, most: int | None = None, usual: int = WIDEST) -> Lane:
        """`most` is a hard limit, and `usual` one that `--concurrency` replaces."""
        if (lane := self._lanes.get(name)) is None:
            chosen = self._options.concurrency
            widest = min(chosen or usual, most or chosen or usual)
            lane = Lane(widest, first=chosen or FIRST_WIDTH, slow_seconds=self._options.timeout / 4)
            self._lanes[name] = lane
        return lane

    def send(
        self, lane: Lane, send: Callable[[], Awaitable[Output]], wallet: Wallet, meter: Meter
    ) -> Awaitable[Output]:
        sent = False

        async def attempt() -> Output:
            nonlocal sent
            await lane.enter()
            try:
                if self._cache.has_unsaved:
                    await asyncio.sleep(0)  # They are saved first, so a kill loses only the calls in flight.
                while (closed_for := lane.closed_for) and not self._is_shut_out(lane):
                    await self._pause(closed_for, wallet)
                self._ensure_open(lane)
                timeout = wallet.seconds_left(_A_YEAR if lane.times_itself else self._options.timeout)
                if not sent:
                    sent = True
                    meter.made += 1
                return await self._timed(lane, send, timeout, wallet)
            finally:
                lane.leave()

        return self.persist(lane, attempt, wallet)

    def get_ready(self, step: Callable[[], Awaitable[T]], wallet: Wallet) -> Awaitable[T]:
        """A step that comes before a model's calls. It has no timeout, and its refusals narrow no lane."""
        lane = Lane(1, first=1, slow_seconds=0)

        async def attempt() -> T:
            try:
                return await step()
            except CallError as error:
                _count_refusal(lane, error)
                raise

        return self.persist(lane, attempt, wallet)

    async def persist(self, lane: Lane, attempt: Callable[[], Awaitable[T]], wallet: Wallet) -> T:
        """Repeat `attempt` for as long as the retry policy allows."""
        answers_at_start = answers = lane.answers
        tries = in_a_row = timeouts = 0
        while True:
            try:
                return await attempt()
            except CallError as error:
                if error.fatal:
                    self.stop(str(error))
                    raise
                error.retry = error.retry and not self._is_shut_out(lane)
                if not error.repeatable:
                    raise
                in_a_row = 0 if lane.answers > answers else in_a_row
                answers = lane.answers
                timeouts += isinstance(error, _TimedOut)
                may_retry = self._has_retries(tries, in_a_row) and timeouts <= lane.timeouts_retried
                pause = pause_before_retry(error, in_a_row) if may_retry else None
                if pause is None:
                    lane.given_up += error.retry and lane.answers == answers_at_start
                    raise
                self._progress.wait(f"retrying: {error}", pause)
            await self._pause(pause, wallet)
            tries += 1
            in_a_row += 1

    def _has_retries(self, tries: int, in_a_row: int) -> bool:
        chosen = self._options.retries
        return in_a_row < RETRIES and tries < MOST_RETRIES if chosen is None else tries < chosen

    def _is_shut_out(self, lane: Lane) -> bool:
        """One who asks for more retries than usual is willing to wait for them."""
        return lane.shut_out and (self._options.retries or 0) <= RETRIES

    async def _timed(
        self, lane: Lane, send: Callable[[], Awaitable[Output]], timeout: float, wallet: Wallet
    ) -> Output:
        start = time.perf_counter()
        try:
            with Deadline(self._deadlines, timeout):
                output = await send()
        except TimeoutError:
            wallet.seconds_left(0)
            lane.timed_out()
            raise _TimedOut(f"no answer within {self._options.timeout:g} s (--timeout)", retry=True) from None
        except CallError as error:
            if error.fatal:
                self.stop(str(error))  # Before the lane lets the next call in.
            _count_refusal(lane, error, time.perf_counter() - start)
            raise
        seconds = time.perf_counter() - start
        lane.answered(seconds)
        if output.seconds is None:
            output.seconds = round(seconds, 4)
        return output

    def _ensure_open(self, lane: Lane) -> None:
        if self.stopped:
            raise NoVerdict(self.stopped)
        if self._is_shut_out(lane):
            raise NoVerdict("not sent: the service refuses every call. Try later, or raise `--retries`.")
        if lane.given_up >= _GIVEN_UP_WHEN_DOWN:
            raise NoVerdict(
                f"not sent: the endpoint gave no answer to {counted(_GIVEN_UP_WHEN_DOWN, 'call')}"
            )

    async def _pause(self, seconds: float, wallet: Wallet) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), wallet.seconds_left(seconds))
        if self.stopped:
            raise NoVerdict(self.stopped)


def _count_refusal(lane: Lane, error: CallError, seconds: float = 0) -> None:
    """An application gets no retries, as it makes its own. The `seconds` that it took count as waiting."""
    if error.crowded and pause_before_retry(error, 0) is None:
        lane.refused(None, waited=seconds)
    elif error.crowded:
        lane.refused(error.wait)
