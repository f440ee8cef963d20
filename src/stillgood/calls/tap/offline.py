"""Keeps the model calls of a user's check or mock from going out in an offline run, or past a recording."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractContextManager, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from stillgood.calls.tapes import tapes
from stillgood.core.errors import NoVerdict
from stillgood.core.settings import Budget

if TYPE_CHECKING:
    from stillgood.calls.caller import Caller

T = TypeVar("T")


def may_call_out(caller: "Caller") -> bool:
    """Whether such calls are left alone."""
    return not (caller.session.options.offline or tapes)


async def run_unless_it_calls_out(caller: "Caller", function: Callable[[], T | Awaitable[T]]) -> T:
    """As `Caller.run_user_code`. Offline, a model call is a `NoVerdict`, whatever the function made of it."""
    if may_call_out(caller):
        return await caller.run_user_code(function)
    from stillgood.calls.tap import hooks, workers
    from stillgood.calls.user_code import carry_into_threads

    hooks.install()
    carry_into_threads(workers.current_tap.ticket)
    async with refusing_calls(caller):
        return await caller.run_user_code(function)


@asynccontextmanager
async def refusing_calls(caller: "Caller") -> AsyncIterator[None]:
    """A block whose model calls go to the test's recording, if any. A refused one ends it in `NoVerdict`."""
    from stillgood.calls.loops import on_engine_loop
    from stillgood.calls.tap.replies import replies_for
    from stillgood.calls.tap.settings import Tapping
    from stillgood.calls.tap.tap import Tap
    from stillgood.calls.tap.workers import current_tap

    if current_tap.get():  # It is part of an application, whose tap replays or refuses the call.
        yield
        return
    tap = Tap(aside := caller.aside(), live := Tapping("live"), replies_for(aside, live))
    try:
        with current_tap.holding(tap):
            yield
    finally:
        await on_engine_loop(tap.close())
        if tap.refused and tapes:
            raise tap.refused
        if tap.refused:
            raise NoVerdict("it calls a model by itself, which an offline run cannot replay")


def refusing_early_calls(*, elsewhere: bool) -> AbstractContextManager[None]:
    """The same while a suite is being read. Code that runs `elsewhere` is in another process."""
    from stillgood.calls.tap.importing import while_importing, while_importing_elsewhere
    from stillgood.calls.tap.settings import Tapping

    block = while_importing_elsewhere if elsewhere else while_importing
    return block(Tapping("live"), Path.cwd(), Budget())
