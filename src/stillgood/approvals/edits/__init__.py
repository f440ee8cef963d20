"""Edits to files that the user wrote: a few characters change, and only once the suite reads as it should.

The modules here propose edits for each format. They need not be right, since `UserFile` tries each on the
suite's own readers.
"""

import os
import re
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from yaml import YAMLError

from stillgood.core.errors import SuiteError, Where
from stillgood.store.files import decode, read_bytes, shown, supposing, write_atomically
from stillgood.store.state import project_lock
from stillgood.text.strings import fingerprint

_MOST_TRIES = 6


class Splice(NamedTuple):
    """New text, with `\\n` ending its lines, in place of a stretch of the old."""

    start: int
    end: int
    text: str


def changed_meanwhile(file: str) -> SuiteError:
    return SuiteError(f"{file} has changed since it was shown, so it was left alone. Look at it again.")


class UserFile:
    """A file as it was when it was opened. Its encoding and its line ends are kept."""

    def __init__(self, path: Path) -> None:
        self.path, self.where = path, Where(shown(path))
        self._content = read_bytes(path)
        self.version = fingerprint(self._content)
        self.text, self._codec = decode(self._content, path)
        """With its own line ends."""
        encoded = self._codec.encode(self.text, "replace")[0]
        if not self._content.endswith(encoded):
            raise SuiteError("its encoding would not survive an edit. Save it as UTF-8.", self.where)
        self._mark = self._content.removesuffix(encoded)
        self._line_end = found[0] if (found := re.search(r"\r\n?|\n", self.text)) else "\n"

    def edit(self, proposals: Iterable[list[Splice]], is_right: Callable[[], bool], what: str) -> None:
        """Write the first proposal under which `is_right`, which reads the file as if it were written."""
        refusal = None
        try:
            tries = list(islice(proposals, _MOST_TRIES))
        except (ValueError, LookupError, YAMLError):  # Another tool's file, laid out in a way of its own.
            tries = []
        for splices in tries:
            content = self._with(splices)
            try:
                with supposing(self.path, content):
                    if not is_right():
                        continue
            except SuiteError as error:
                refusal = refusal or error  # The first proposal is the likeliest.
            else:
                return self._write(content)
        if refusal:
            raise SuiteError(f"nothing was written, since the suite would then be refused: {refusal}")
        raise SuiteError(f"{what} cannot be written here without changing more. Edit the file.", self.where)

    def _with(self, splices: list[Splice]) -> bytes:
        text = self.text
        for start, end, new in sorted(splices, reverse=True):
            text = text[:start] + new.replace("\n", self._line_end) + text[end:]
        try:
            return self._mark + self._codec.encode(text)[0]
        except UnicodeEncodeError as error:
            message = f"its encoding, {self._codec.name}, has no `{text[error.start]}`. Save it as UTF-8."
            raise SuiteError(message, self.where) from None

    def _write(self, content: bytes) -> None:
        if not os.access(self.path, os.W_OK):
            raise SuiteError("the file is read-only, so it was left alone.", self.where)
        with project_lock(self.path):
            if read_bytes(self.path) != self._content:
                raise changed_meanwhile(self.where.file)
            write_atomically(self.path, [content], verbatim=True)
