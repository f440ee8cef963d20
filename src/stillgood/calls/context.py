"""Context variables that say what a user's code is running for. Importing this costs next to nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, TypeVar

T = TypeVar("T")


class Current(Generic[T]):
    """A context variable whose value lapses when its `with` ends, even in a task that lives on."""

    def __init__(self, name: str) -> None:
        self.open: dict[object, T] = {}
        """Each value in force in any thread or task, the oldest first."""
        self.ticket: ContextVar[object] = ContextVar(name, default=None)
        """This context's key to `open`."""

    def get(self) -> T | None:
        return self.open.get(self.ticket.get())

    @contextmanager
    def holding(self, value: T) -> Iterator[T]:
        token = self.ticket.set(ticket := object())
        self.open[ticket] = value
        try:
            yield value
        finally:
            del self.open[ticket]
            self.ticket.reset(token)
