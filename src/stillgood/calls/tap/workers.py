"""Which sample a request is made for."""

import asyncio
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Protocol

from stillgood.calls.caller import current_sample
from stillgood.calls.context import Current
from stillgood.calls.tap.live import LiveCall
from stillgood.calls.tap.messages import ModelRequest, Reply
from stillgood.calls.user_code import inheriting_thread

_WINDING_UP_SECONDS = 0.02


class Worker:
    """The task that makes a call, or the thread that was started for its sample."""

    def __init__(self) -> None:
        self.thread: threading.Thread | None = inheriting_thread.get()
        self._task: asyncio.Task[object] | None = None
        with suppress(RuntimeError):
            self._task = asyncio.current_task()

    def is_at_work(self) -> bool:
        if self.thread:
            self.thread.join(_WINDING_UP_SECONDS)
            return self.thread.is_alive()
        return self._task is not None and not self._task.done()


class Receiver(Protocol):
    """What the hooks hand a request to."""

    def begin(self, request: ModelRequest, worker: Worker | None = None) -> Future[Reply | LiveCall]: ...

    def apart(self) -> "Receiver": ...


current_tap: Current[Receiver] = Current("tap")
_alone: list[Receiver] = []


@contextmanager
def running_alone(tap: Receiver) -> Iterator[None]:
    """A block in which no other sample runs, so that `tap` owns the calls of every thread."""
    _alone.append(tap)
    try:
        yield
    finally:
        _alone.remove(tap)


def is_tapped() -> bool:
    """Whether a model call from here is ours to handle. Those of a check or a mock are not."""
    return current_tap.get() is not None or (bool(current_tap.open or _alone) and not current_sample.get())


def begin(request: ModelRequest) -> Future[Reply | LiveCall] | None:
    """Hand a request to its sample's tap. None where that sample has ended meanwhile."""
    others = list(current_tap.open.values())
    if tap := current_tap.get():
        return tap.begin(request, None if tap in _alone else Worker())
    if _alone and (not others or others == _alone[-1:]):
        return _alone[-1].begin(request)
    return others[-1].apart().begin(request) if others else None
