"""Keeps a large run's answers on disk."""

import os
from functools import partial
from typing import IO

from stillgood.core import limits
from stillgood.core.run import Deferred

_IN_MEMORY_CHARS = 24 * limits.MEGABYTE
_SMALL_CHARS = 512


class Spool:
    """Texts stay in memory up to a total. Later ones go to a nameless file that lasts as long as they do."""

    def __init__(self) -> None:
        self._held = 0
        self._file: IO[bytes] | None = None

    def keep(self, text: str) -> str | Deferred:
        self._held += len(text)
        if self._held <= _IN_MEMORY_CHARS or len(text) <= _SMALL_CHARS:
            return text
        try:
            if self._file is None:
                import tempfile

                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            start, data = self._file.seek(0, os.SEEK_END), text.encode()
            if self._file.write(data) == len(data):
                return Deferred(partial(self._fetch, self._file, start, len(data)))
        except OSError:
            pass  # With no room on disk, memory is the only place left.
        return text

    def _fetch(self, file: IO[bytes], start: int, size: int) -> str:
        file.seek(start)
        return file.read(size).decode()

    def __del__(self) -> None:
        if self._file:
            self._file.close()
