"""The ways in which a run can go wrong without the prompt being at fault."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct


class Where(Struct, frozen=True, gc=False):
    """A place in a user's file."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def below(self, lines: int) -> "Where":
        return Where(self.file, (self.line or 1) + lines)


class SuiteError(Exception):
    """A bad suite, file or option. The message gives the cause and the remedy. Exit code 2."""

    def __init__(self, message: str, where: Where | None = None, nameless: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.nameless = nameless or message
        """The message without the id of the case at fault, so that like errors can be counted together."""
        self.where = where

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message


@contextmanager
def errors_at(where: Where | None) -> Iterator[None]:
    """A block whose `SuiteError` is placed at `where`, unless it already has a place."""
    try:
        yield
    except SuiteError as error:
        error.where = error.where or where
        raise error from None


def the_extra(name: str) -> str:
    """An extra and how to get it, as the end of a sentence."""
    return (
        f'the `{name}` extra: `pip install ".[{name}]"` in a clone of stillgood, '
        f'or `pip install "stillgood[{name}] @ git+URL"`.'
    )


class NoVerdict(Exception):
    """One sample or check could not be judged. It is neither a pass nor a failure."""


class NotCached(NoVerdict):
    """Nothing may be sent, and the cache has no answer."""

    def __init__(self) -> None:
        super().__init__("the answer is not in the cache, and the run is offline")


class Misapplied(NoVerdict):
    """A check does not fit this answer. Where it fits none, the suite is at fault."""


class CallError(NoVerdict):
    """A service gave no answer."""

    repeatable = True
    """False where a retry must begin further back than the call that failed."""

    def __init__(
        self,
        message: str,
        *,
        retry: bool = False,
        wait: float | None = None,
        crowded: bool = False,
        fatal: bool = False,
    ) -> None:
        super().__init__(message)
        self.retry = retry
        """The same request may succeed later."""
        self.wait = wait
        """Seconds that the service asked us to wait."""
        self.crowded = crowded
        """The service wants fewer requests at once."""
        self.fatal = fatal
        """No other request can succeed either: a bad key, a spent quota, an unknown model."""


class InvalidRequest(CallError):
    """A service refused a request for what it holds. Written otherwise, it may be answered."""


class TooLong(InvalidRequest):
    """A text is more than the model can read at once."""
