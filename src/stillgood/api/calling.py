"""How `expect` and `Conversation` reach a model: as part of whatever sample they are called for."""

import atexit
import os
import threading
from functools import cache
from pathlib import Path

from stillgood.api.running_test import running_test
from stillgood.calls.caller import Caller, current_sample
from stillgood.calls.dispatch import Dispatcher
from stillgood.calls.options import Options
from stillgood.calls.session import Session
from stillgood.calls.wallet import Wallet
from stillgood.core.settings import Budget
from stillgood.store.state import find_state

_SERVES_SEVERAL = (
    "this thread serves several samples, so its calls belong to none. Hand it the work with "
    "`contextvars.copy_context().run`, or use a `ThreadPoolExecutor`."
)
_NEVER_CACHED = -1


class _LoneCaller(Caller):
    """The caller of a test or a script, outside any suite."""


def current_caller() -> Caller:
    """That of a suite's sample; or else one for the running test, or for a script."""
    if caller := current_sample.get():
        return caller
    # A thread that outlives samples, such as a queue's worker, must not escape the run's budget.
    is_main = threading.current_thread() is threading.main_thread()
    possible = set() if is_main else set(filter(is_of_a_suite, current_sample.open.copy().values()))
    if len(possible) == 1:
        return possible.pop()
    test = running_test()
    session = test.run.session if test else _script_session(find_state(Path.cwd()), os.getpid())
    # An outage or a bad key stops a dispatcher, but must not stop a notebook for good.
    dispatcher, index = (
        Dispatcher(session.options, session.progress, session.cache),
        test.index if test else 0,
    )
    if possible:
        dispatcher.stopped, index = _SERVES_SEVERAL, _NEVER_CACHED
    return _LoneCaller(session, Wallet(Budget()), index, dispatcher=dispatcher)


def is_of_a_suite(caller: Caller | None) -> bool:
    return type(caller) is Caller


@cache
def _script_session(state: Path, pid: int) -> Session:
    """One for each project and process, which lasts until that ends."""
    session = Session(Options(), Path.cwd())
    atexit.register(lambda: session.close() if pid == os.getpid() else None)
    return session
