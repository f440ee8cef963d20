"""Time limits that share one timer, since one for each call is a twentieth of a large run."""

import asyncio
from math import inf
from time import monotonic
from types import TracebackType


class Deadlines:
    """The limits in force on one event loop."""

    def __init__(self) -> None:
        self.open: set[Deadline] = set()
        self.next_look = inf
        self._timer: asyncio.TimerHandle | None = None

    def look_at(self, moment: float) -> None:
        if self._timer:
            self._timer.cancel()
        self.next_look = moment
        self._timer = asyncio.get_running_loop().call_later(moment - monotonic(), self._look)

    def _look(self) -> None:
        now, self.next_look = monotonic(), inf
        for deadline in [each for each in self.open if each.due <= now]:
            self.open.remove(deadline)
            deadline.task.cancel()
        if self.open:
            self.look_at(min(each.due for each in self.open))


class Deadline:
    """A block that is cancelled after `seconds`, and then raises `TimeoutError`."""

    __slots__ = ("_deadlines", "due", "task")

    def __init__(self, deadlines: Deadlines, seconds: float) -> None:
        task = asyncio.current_task()
        assert task
        self._deadlines, self.task, self.due = deadlines, task, monotonic() + seconds

    def __enter__(self) -> None:
        self._deadlines.open.add(self)
        if self.due < self._deadlines.next_look:
            self._deadlines.look_at(self.due)

    def __exit__(
        self, kind: type[BaseException] | None, _error: object, _trace: TracebackType | None
    ) -> None:
        if self in self._deadlines.open:
            self._deadlines.open.remove(self)
        elif not self.task.uncancel() and kind is asyncio.CancelledError:  # Or else it was interrupted too.
            raise TimeoutError
