"""Event loops on threads of their own.

The engine has one to itself, and users' coroutines run on another. So a user's code, plain or async, can
block on a model call without stopping the loop that makes it.
"""

import asyncio
import os
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

T = TypeVar("T")

_TICK_SECONDS = 0.1

users_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("users_loop", default=None)
"""Where users' coroutines run, if not on the usual loop for them."""

_loops: dict[str, asyncio.AbstractEventLoop] = {}
_starting = threading.RLock()  # A signal handler may come back for it.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_loops.clear)  # Threads do not survive a fork.


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Begin `work` on the engine's loop."""
    return asyncio.run_coroutine_threadsafe(work, _loop("engine"))


def wait(work: Coroutine[Any, Any, T], tick: Callable[[], None] = lambda: None) -> T:
    """Run `work` on the engine's loop, and block until it ends. Meanwhile `tick` is called now and then."""
    context, blocked = copy_context(), asyncio._get_running_loop()
    if blocked is _loop("engine"):
        work.close()
        raise RuntimeError("the engine's loop cannot wait for itself")
    if blocked and blocked is (users_loop.get() or _loops.get("users")):
        context.run(users_loop.set, _loop(f"users beside {id(blocked)}"))
    future, ended = context.run(start, work), threading.Event()
    future.add_done_callback(lambda _: ended.set())
    try:
        while not ended.wait(_TICK_SECONDS):
            tick()
        return future.result()
    finally:
        future.cancel()


def on_engine_loop(work: Coroutine[Any, Any, T]) -> Awaitable[T]:
    return _on(_loop("engine"), work)


def on_users_loop(work: Coroutine[Any, Any, T]) -> Awaitable[T]:
    return _on(users_loop.get() or _loop("users"), work)


async def on_commands_loop(work: Coroutine[Any, Any, T]) -> T:
    """For work with a subprocess. uvloop would give it sockets for pipes, and `/dev/stdin` opens none."""
    try:
        return await _on(_loop("commands"), work)
    except asyncio.CancelledError:
        # A loop takes its jobs in turn, so after this one the work has killed its process.
        await _on(_loop("commands"), asyncio.sleep(0))
        raise


def _on(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> Awaitable[T]:
    if loop is asyncio.get_running_loop():
        return work
    return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))


def _loop(name: str) -> asyncio.AbstractEventLoop:
    with _starting:
        if name not in _loops:
            _loops[name] = _new_loop(name)
            threading.Thread(
                target=_serve, args=[_loops[name]], name=f"stillgood {name}", daemon=True
            ).start()
        return _loops[name]


def _new_loop(name: str) -> asyncio.AbstractEventLoop:
    """uvloop is quicker, but an application's code may patch its loop, which only asyncio's allows."""
    if sys.platform == "win32" or name != "engine":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # asyncio lets these end a loop. The task that raised one still passes it to whoever awaits it.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
