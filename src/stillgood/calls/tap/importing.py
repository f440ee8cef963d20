"""The model calls that an application makes as it is imported, such as those that build an index."""

from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, asynccontextmanager, contextmanager, nullcontext
from pathlib import Path
from threading import Lock

from stillgood.calls.caller import Caller
from stillgood.calls.loops import wait
from stillgood.calls.options import ON_IMPORT
from stillgood.calls.session import Session
from stillgood.calls.tap import hooks
from stillgood.calls.tap.live import LiveCall
from stillgood.calls.tap.messages import ModelRequest, Reply
from stillgood.calls.tap.replies import replies_for
from stillgood.calls.tap.settings import Tapping
from stillgood.calls.tap.tap import Tap
from stillgood.calls.tap.workers import Worker, current_tap, running_alone
from stillgood.core.errors import NotCached, NoVerdict, SuiteError
from stillgood.core.settings import Budget


@contextmanager
def while_importing(tapping: Tapping | None, folder: Path, budget: Budget) -> Iterator[None]:
    """A block whose calls pass through a session of their own, and count towards the suite's `budget`."""
    with ExitStack() as closing:
        if tapping:
            hooks.install()
            closing.enter_context(running_alone(lazy := _LazyTap(tapping, folder, budget, closing)))
            closing.callback(lazy.raise_if_refused)
        yield


@contextmanager
def while_importing_elsewhere(tapping: Tapping | None, folder: Path, budget: Budget) -> Iterator[None]:
    """The same for another process, whose calls come through a relay that is opened in the block."""
    with ExitStack() as closing:
        if tapping:
            lazy = _LazyTap(tapping, folder, budget, closing)
            closing.enter_context(current_tap.holding(lazy.opened()))
            closing.callback(lazy.raise_if_refused)
        yield


@asynccontextmanager
async def importing_for(first: Caller, tapping: Tapping | None) -> AsyncIterator[None]:
    """The same once a run is under way. The calls are no sample's, and share the replies of other imports."""
    caller = Caller(first.session, first.wallet, 0)
    tap = tapping and Tap(caller, tapping, replies_for(caller, tapping))
    try:
        with current_tap.holding(tap) if tap else nullcontext():
            yield
    finally:
        if tap:
            await tap.close()
    if tap and tap.refused:
        raise NoVerdict(str(tap.refused))


class _LazyTap:
    """Most imports make no call, and need no session."""

    def __init__(self, tapping: Tapping, folder: Path, budget: Budget, closing: ExitStack) -> None:
        self._tapping, self._folder, self._budget, self._closing = tapping, folder, budget, closing
        self._tap: Tap | None = None
        self._opening = Lock()

    def apart(self) -> "_LazyTap":
        return self

    def begin(self, request: ModelRequest, worker: Worker | None = None) -> Future[Reply | LiveCall]:
        return self.opened().begin(request)

    def opened(self) -> Tap:
        with self._opening:
            self._tap = self._tap or self._open()
        return self._tap

    def raise_if_refused(self) -> None:
        """In place of whatever the application made of that."""
        if refused := self._tap and self._tap.refused:
            if self._tapping.mode == "live" and isinstance(refused, NotCached):
                raise SuiteError(
                    "code calls a model as it is imported or before the run, and that call is never "
                    "replayed. Leave out --offline or --dry-run."
                )
            remedy = " Run it once without --offline or --dry-run." * isinstance(refused, NotCached)
            why = str(refused).rstrip(".")
            raise SuiteError(f"the application calls a model as it is imported, but {why}.{remedy}")

    def _open(self) -> Tap:
        session = self._closing.enter_context(Session(ON_IMPORT.options, self._folder))
        ON_IMPORT.wallets.append(wallet := session.wallet("import", self._budget))
        caller = Caller(session, wallet, 0)
        tap = Tap(caller, self._tapping, replies_for(caller, self._tapping))
        self._closing.callback(lambda: wait(tap.close()))
        ON_IMPORT.spent.append(session.progress.target)
        return tap
