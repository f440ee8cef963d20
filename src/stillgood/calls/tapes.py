"""The recording that a running test's model calls are replayed from or added to."""

from collections.abc import Callable
from typing import Protocol

from stillgood.store.recordings import Exchange


class Tape(Protocol):
    """`request` is a fingerprint. `about` gives its gist, for people."""

    def play(self, request: str, about: Callable[[], str]) -> Exchange | None:
        """The next answer to it, or None if it is to be sent. Raises `NoVerdict` if it may not be."""

    def record(
        self, request: str, about: str, content_type: str, reply: bytes, answer: str, status: int = 200
    ) -> Exchange:
        """`answer` is what the reply says, without its ids and times."""


tapes: list[Tape] = []
"""The last is in force, for every session and thread, since tests run one at a time."""
