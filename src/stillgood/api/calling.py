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
from stillgood.core.errors import NoVerdict
from stillgood.core.settings import Budget
from stillgood.store.state import find_state


def current_caller() -> Caller:
    """That of a suite's sample; or else one for the running test, or for a script."""
    if caller := current_sample.get() or _for_a_stray_thread():
        return caller
    test = running_test()
    session = test.run.session if test else _script_session(find_state(Path.cwd()), os.getpid())
    # An outage or a bad key stops a dispatcher, but must not stop a notebook for good.
    dispatcher = Dispatcher(session.options, session.progress, session.cache)
    return Caller(session, Wallet(Budget()), test.index if test else 0, dispatcher=dispatcher)


def _for_a_stray_thread() -> Caller | None:
    """A thread that outlives samples, such as a queue's worker, must not escape the run's budget."""
    callers = set(current_sample.open.copy().values())
    if not callers or threading.current_thread() is threading.main_thread():
        return None
    if len(callers) > 1:
        raise NoVerdict(
            "this thread serves several samples, so its calls belong to none. Hand it the work with "
            "`contextvars.copy_context().run`, or use a `ThreadPoolExecutor`."
        )
    return callers.pop()


@cache
def _script_session(state: Path, pid: int) -> Session:
    """One for each project and process, which lasts until that ends."""
    session = Session(Options(), Path.cwd())
    atexit.register(lambda: session.close() if pid == os.getpid() else None)
    return session
