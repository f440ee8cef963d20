"""The session: what all the model calls of one command share."""

import asyncio
import gc
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from stillgood.calls.application import Application
from stillgood.calls.dispatch import Dispatcher
from stillgood.calls.lanes import WIDEST, Lane
from stillgood.calls.loops import wait
from stillgood.calls.options import ON_IMPORT, Options
from stillgood.calls.user_code import UserCode
from stillgood.calls.wallet import Wallet
from stillgood.core.progress import Progress
from stillgood.core.run import Run, SuiteResult, run_verdict
from stillgood.core.settings import Budget
from stillgood.models import prices
from stillgood.models.base import Model
from stillgood.models.http import Http
from stillgood.store.cache import Cache
from stillgood.store.environment import learn_environment
from stillgood.store.files import Folder
from stillgood.store.git import head_commit, uncommitted_edits
from stillgood.store.spool import Spool
from stillgood.store.state import find_state

T = TypeVar("T")
R = TypeVar("R")

_ALLOCATIONS_A_COLLECTION = 500_000


class Session:
    """The cache, budgets, connections and counts for suites in `folder`.

    Use it as `with`. Its coroutines run on the engine's loop.
    """

    def __init__(self, options: Options, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.state = find_state(folder)
        learn_environment([folder])
        self.notes: dict[str, None] = {}
        self.progress = Progress()
        self.cache = Cache(self.state, self.note, fresh=options.fresh)
        self.spool = Spool()
        self.http = Http()
        self.user_code = UserCode(options.timeout)
        self.dispatcher = Dispatcher(options, self.progress, self.cache)
        self._in_flight: dict[bytes, asyncio.Event | None] = {}
        """The cache keys being fetched, each with an event if another sample waits for it."""
        self.weights: dict[object, str | None] = {}
        self.warm: dict[object, Lane] = {}
        """With `weights`, what `once` has found for each model, where it is quicker to look up."""
        self.swapped_in: dict[str, Model] = {}
        """The models that answer in place of an application's own."""
        self.has_shown_churn = False
        self.interrupted = False
        self._applications: dict[tuple[str, Wallet], Application] = {}
        self._started = datetime.now(UTC).isoformat(timespec="milliseconds")
        self._once: dict[object, asyncio.Task[Any]] = {}
        self._wallets: dict[str, Wallet] = {}
        self._workers: set[asyncio.Task[None]] = set()

    def note(self, text: str) -> None:
        self.notes[text] = None

    def wallet(self, suite: str, budget: Budget) -> Wallet:
        """One for each suite's name, so that its budget covers every stage of a command."""
        if suite not in self._wallets:
            self._wallets[suite] = Wallet(budget)
            if on_import := ON_IMPORT.wallet_of(budget):
                ON_IMPORT.wallets.remove(on_import)
                self._wallets[suite].carry_on_from(on_import)
        return self._wallets[suite]

    def application(self, lane: str, name: str, wallet: Wallet) -> Application:
        """`name` is empty for one whose model calls are left alone."""
        if (key := (name or lane, wallet)) not in self._applications:
            self._applications[key] = Application(name, wallet, self.cache, self.progress)
        return self._applications[key]

    def twin_of(self, key: bytes | None) -> asyncio.Event | None:
        """What to wait for, if another sample is fetching the answer with this cache key."""
        if key not in self._in_flight:
            return None
        twin = self._in_flight[key] = self._in_flight[key] or asyncio.Event()
        return twin

    def claim(self, key: bytes) -> None:
        """Make other samples wait for this answer until `release`."""
        self._in_flight[key] = None

    def release(self, key: bytes | None) -> None:
        if key and (twin := self._in_flight.pop(key)):
            twin.set()

    def as_run(self, suites: Sequence[SuiteResult] = (), *, partial: bool = False) -> Run:
        """These results, with all that has been spent and noted."""
        calls, commit = self.progress.calls, head_commit(self.folder) if suites else ""
        if calls.usd is None and (calls.made or calls.cached) and (advice := prices.advice()):
            self.note(advice)
        return Run(
            verdict=run_verdict(suites, self.dispatcher.stopped),
            calls=calls,
            judge_calls=self.progress.judge_calls,
            usd=calls.usd,
            seconds=round(self.progress.seconds, 3),
            started=self._started,
            commit=commit,
            edits=commit and uncommitted_edits(self.folder, {suite.file for suite in suites} - {""}),
            partial=partial,
            stopped=self.dispatcher.stopped,
            notes=list(self.notes),
            suites=list(suites),
        )

    async def interrupt(self) -> None:
        """Drop the work in flight, so that what is known so far can be reported."""
        self.interrupted = self.user_code.stopped = True
        self.dispatcher.stop("interrupted")
        for worker in self._workers:
            worker.cancel()

    async def once(self, key: object, work: Callable[[], Awaitable[T]]) -> T:
        """The result of `work`, done once for each `key` however many ask for it."""
        if (task := self._once.get(key)) is None:
            task = self._once[key] = asyncio.ensure_future(work())
        result: T = task.result() if task.done() else await asyncio.shield(task)
        return result

    async def each(self, items: Sequence[T], work: Callable[[T], Awaitable[R]]) -> list[R | None]:
        """The result of `work` on every item, or None where an interrupt came first.

        Enough of them are under way at once to fill the lanes.
        """
        results: list[R | None] = [None] * len(items)
        queue = enumerate(items)

        async def worker() -> None:
            for place, item in queue:
                results[place] = await work(item)
                # Cached answers never wait, which would keep Ctrl-C out. And workers that keep step are
                # quicker, as the processor runs one stretch of code many times in a row.
                await asyncio.sleep(0)

        if items and not self.interrupted:
            count = min(len(items), 2 * max(self.options.concurrency or WIDEST, 8))
            workers = {asyncio.create_task(worker()) for _ in range(count)}
            self._workers |= workers
            try:
                await _all_or_first_error(workers)
            finally:
                self._workers -= workers
        return results

    async def together(self, work: Sequence[Coroutine[Any, Any, None]]) -> None:
        """Await jobs that each call `each`. An interrupt lets them wind up with what they have."""
        if work:
            await _all_or_first_error({asyncio.create_task(job) for job in work})

    async def side_by_side(
        self, work: Sequence[tuple[Folder, Callable[[], Coroutine[Any, Any, None]]]]
    ) -> None:
        """Like `together`, for a job on each suite's folder. Those whose `.env` differ take turns."""
        for environment in dict.fromkeys(folder.environment for folder, _ in work):
            with environment:
                await self.together([job() for folder, job in work if folder.environment is environment])

    def __enter__(self) -> Self:
        # A run makes many objects that last, and few cycles: frequent collections would find nothing.
        self._thresholds = gc.get_threshold()
        gc.set_threshold(max(self._thresholds[0], _ALLOCATIONS_A_COLLECTION))
        return self

    def __exit__(self, *_: object) -> None:
        if self._thresholds[0] < _ALLOCATIONS_A_COLLECTION:  # Or else an outer session will put it back.
            gc.set_threshold(*self._thresholds)
        self.close()

    def close(self) -> None:
        self.user_code.stopped = True
        wait(self._close())

    async def _close(self) -> None:
        await _cancel({*self._workers, *self._once.values()})
        self.user_code.close()
        self.cache.close()
        await self.http.close()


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
