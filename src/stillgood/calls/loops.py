"""The event loops, and the ways from one to another.

The engine has one to itself, on its own thread, and users' coroutines run on another. So a user's code,
plain or async, can block on a model call without stopping the loop that makes it.
"""

import asyncio
import inspect
import os
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from traceback import walk_tb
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
    # Users' modules are imported on the main thread, and may hold what only it can use, such as SQLite.
    hosts = not (blocked or users_loop.get()) and threading.current_thread() is threading.main_thread()
    if hosts:
        context.run(users_loop.set, main := _loop("main"))
    future = context.run(start, work)
    if hosts:
        future.add_done_callback(lambda _: main.call_soon_threadsafe(main.stop))
    try:
        while not (_host_until if hosts else _sleep_until)(future):
            tick()
        return future.result()
    finally:
        future.cancel()


def _sleep_until(future: Future[T]) -> bool:
    """Whether `future` ended within a tick."""
    with suppress(TimeoutError):
        future.exception(_TICK_SECONDS)
    return future.done()


def _host_until(future: Future[T]) -> bool:
    """The same, with users' coroutines running on this thread meanwhile."""
    loop = _loop("main")
    timer = loop.call_later(_TICK_SECONDS, loop.stop)
    try:
        loop.run_forever()
    except SystemExit as ending:
        # A task passes its exit to whoever awaits it. Any other comes from a signal's handler.
        if not any(
            frame.f_code.co_flags & inspect.CO_COROUTINE for frame, _ in walk_tb(ending.__traceback__)
        ):
            raise
    finally:
        timer.cancel()
    return future.done()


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
            job = _keep if name == "main" else _serve
            threading.Thread(target=job, args=[_loops[name]], name=f"stillgood {name}", daemon=True).start()
        return _loops[name]


def _new_loop(name: str) -> asyncio.AbstractEventLoop:
    """uvloop is quicker, but an application's code may patch its loop, which only asyncio's allows."""
    if sys.platform == "win32" or name != "engine":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


def _keep(loop: asyncio.AbstractEventLoop) -> None:
    """Hold `loop` for good. Once freed it would close, and in a forked child that deafens the parent's."""
    threading.Event().wait()


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # asyncio lets these end a loop. The task that raised one still passes it to whoever awaits it.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
