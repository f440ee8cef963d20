"""A user's function as Node finds it, and what may come of a call."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from stillgood.core.errors import NoVerdict, SuiteError, Where
from stillgood.store.files import read_text, shown

UNDEFINED = msgspec.UNSET
"""The result of a function that returned nothing. `null` is None."""


@dataclass(frozen=True)
class Function:
    """The export `name` of `file`, or else its default; or an async function whose `body` is at its `line`.

    An `adapter` is a module of ours. Its default export gets that value and `setup`, once in each process,
    and returns what is called in its place.
    """

    file: Path
    name: str = ""
    body: str | None = None
    parameters: Sequence[str] = ()
    line: int = 1
    adapter: Path | None = None
    setup: Any = None

    @cached_property
    def key(self) -> str:
        return msgspec.json.encode(self, enc_hook=str).decode()

    @cached_property
    def where(self) -> Where:
        """The line that defines it, as near as a search can tell."""
        line = self.line
        if self.body is None:
            name = re.escape(self.name.rpartition(".")[2])
            start = (
                rf"\b(function|const|exports\.)[ *]*{name}\b" if name else r"export default|module\.exports"
            )
            with suppress(SuiteError):
                source = read_text(self.file)
                found = re.search(start, source) or re.search(rf"\b{name}\b", source)
                line = source.count("\n", 0, found.start()) + 1 if found else 1
        return Where(shown(self.file), line)


class Failure(NoVerdict):
    """A call gave no result. The message has no subject, and ends on the user's line if that is known."""

    kinds: Sequence[str] = ()

    def __init__(self, reason: str, where: Where | None = None) -> None:
        super().__init__(f"{reason} ({where})" if where else reason)
        self.reason, self.where = reason, where


class Thrown(Failure):
    """`kinds` has the error's name and code, and the names of its classes."""

    def __init__(self, reason: str, where: Where | None, kinds: Sequence[str]) -> None:
        super().__init__(reason, where)
        self.kinds = kinds
