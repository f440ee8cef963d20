"""The project's files that a function reads, on which the answers of `cache: true` depend too."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

import msgspec

from stillgood.calls.context import Current
from stillgood.calls.user_code import carry_into_threads
from stillgood.store.cache import Cache, cache_key
from stillgood.store.state import FOLDER_NAME, INSTALLED_FOLDERS, project_of

_NO_DATA = INSTALLED_FOLDERS | {FOLDER_NAME, ".git", "__pycache__", ".env"}
"""Code and `.env` are in an answer's key already."""

_watching: Current[bool] = Current("data files")
_every: WeakSet["DataFiles"] = WeakSet()


class DataFiles:
    """A module may read a file once for all its callers, so an answer depends on all read so far."""

    def __init__(self, folder: Path) -> None:
        self._project = project_of(folder).resolve()
        self._digests: dict[str, str] = {}
        """By path in the project. Empty for a file that was looked for in vain."""
        self._written: set[str] = set()
        self._list, self._saved = os.urandom(16), -1
        """The cache's key for `_digests`, and how many of them it has."""
        self._holds: dict[bytes, bool] = {}
        for other in list(_every):
            for name in list(other._digests):
                self.saw(other._project / name, writes=False)
        _every.add(self)

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install()
        with _watching.holding(True):
            yield

    def saw(self, path: Path, *, writes: bool) -> None:
        """A file that the function writes, such as its log, is no input."""
        if not path.is_relative_to(self._project):
            return
        name = path.relative_to(self._project).as_posix()
        if writes:
            self._written.add(name)
            self._saved = -1 if self._digests.pop(name, None) is not None else self._saved
        elif name not in self._digests and name not in self._written:
            self._digests[name] = _digest(path)

    def remember(self, answers: Cache, key: bytes) -> None:
        """Call it as the answer with this key is saved."""
        if self._saved != len(digests := self._digests.copy()):
            answers.write(self._list, msgspec.json.encode(digests), pinned=False)
            self._saved = len(digests)
        answers.write(_beside(key), self._list, pinned=False)

    def are_unchanged(self, answers: Cache, key: bytes) -> bool:
        """Since the answer with this key was saved."""
        if (listed := answers.read(_beside(key))) in (None, self._list):
            return True
        assert listed
        if listed not in self._holds:
            saved = answers.read(listed)
            self._holds[listed] = saved is not None and all(
                _digest(self._project / name) == digest for name, digest in msgspec.json.decode(saved).items()
            )
        return self._holds[listed]


def _beside(key: bytes) -> bytes:
    return cache_key("data files", None, 0, key)


def _digest(path: Path) -> str:
    try:
        with _watching.holding(False):
            if not path.is_file():
                return ""
            with path.open("rb") as file:
                return hashlib.file_digest(file, "blake2b").hexdigest()[:24]
    except (OSError, ValueError):
        return ""


@cache
def _install() -> None:
    carry_into_threads(_watching.ticket)
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _watching.get() or isinstance(arguments[0], int):
        return
    name, _, flags = arguments
    path = Path(os.path.abspath(os.fsdecode(name)))  # noqa: PTH100
    if path.suffix != ".py" and _NO_DATA.isdisjoint(path.parts):
        for files in list(_every):
            files.saw(path.parent.resolve() / path.name, writes=bool(flags & (os.O_WRONLY | os.O_RDWR)))
