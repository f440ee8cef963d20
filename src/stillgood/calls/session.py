"""What all the suites of one run share."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from stillgood.calls.dispatch import Dispatcher
from stillgood.calls.lanes import WIDEST
from stillgood.calls.options import Options
from stillgood.calls.progress import Progress
from stillgood.calls.user_code import UserThreads
from stillgood.calls.wallet import Wallet
from stillgood.core.settings import Budget
from stillgood.models.http import Http
from stillgood.store.cache import Cache
from stillgood.store.spool import Spool

T = TypeVar("T")

_BREATHE_SECONDS = 0.05


class Session:
    """Use as `async with`."""

    def __init__(self, options: Options, state: Path) -> None:
        self.options = options
        self.state = state
        self.notes: dict[str, None] = {}
        self.progress = Progress()
        self.cache = Cache(self.state, self.note, _soon, fresh=options.fresh)
        self.spool = Spool()
        self.http = Http()
        self.threads = UserThreads()
        self.dispatcher = Dispatcher(options, self.progress, self.cache)
        self.in_flight: dict[bytes, asyncio.Event | None] = {}
        self.interrupted = False
        self.started = datetime.now(UTC).isoformat(timespec="milliseconds")
        self._clock = time.perf_counter()
        self._once: dict[object, asyncio.Task[Any]] = {}
        self._wallets: dict[str, Wallet] = {}
        self._workers: set[asyncio.Task[None]] = set()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._clock

    def note(self, text: str) -> None:
        self.notes[text] = None

    def wallet(self, suite: str, budget: Budget) -> Wallet:
        """One for each suite's name, so that its budget covers every stage of a command."""
        if suite not in self._wallets:
            self._wallets[suite] = Wallet(budget)
        return self._wallets[suite]

    def interrupt(self) -> None:
        """Drop the work in flight, so that what is known so far can be reported."""
        self.interrupted = True
        self.dispatcher.stop("interrupted")
        for worker in self._workers:
            worker.cancel()

    async def once(self, key: object, work: Callable[[], Awaitable[T]]) -> T:
        """The result of `work`, done once for each `key` however many ask for it."""
        if (task := self._once.get(key)) is None:
            task = self._once[key] = asyncio.ensure_future(work())
        result: T = task.result() if task.done() else await asyncio.shield(task)
        return result

    async def each(self, items: Sequence[T], work: Callable[[T], Awaitable[None]]) -> None:
        """Do `work` on every item, with enough of them under way to fill the lanes."""
        queue = iter(items)
        next_breath = 0.0

        async def worker() -> None:
            nonlocal next_breath
            for item in queue:
                await work(item)
                # Cached answers never wait, which would freeze the progress line and Ctrl-C.
                if (now := time.monotonic()) > next_breath:
                    next_breath = now + _BREATHE_SECONDS
                    await asyncio.sleep(0)

        if self.interrupted or not items:
            return
        count = min(len(items), 2 * max(self.options.concurrency or WIDEST, 8))
        workers = {asyncio.create_task(worker()) for _ in range(count)}
        self._workers |= workers
        try:
            await _all_or_first_error(workers)
        finally:
            self._workers -= workers

    async def together(self, work: Sequence[Coroutine[Any, Any, None]]) -> None:
        """Await jobs that each call `each`. An interrupt lets them wind up with what they have."""
        if work:
            await _all_or_first_error({asyncio.create_task(job) for job in work})

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await _cancel({*self._workers, *self._once.values()})
        self.threads.close()
        self.cache.close()
        await self.http.close()


def _soon(work: Callable[[], None]) -> None:
    asyncio.get_running_loop().call_soon(work)


async def _all_or_first_error(tasks: set[asyncio.Task[None]]) -> None:
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
    finally:
        errors = await _cancel(tasks)
    if errors:
        raise errors[0]


async def _cancel(tasks: set[asyncio.Task[Any]]) -> list[BaseException]:
    """End the tasks, and return what went wrong in them."""
    if running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running)
    return [error for task in tasks if not task.cancelled() and (error := task.exception())]
