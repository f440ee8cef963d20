"""Answers that were already paid for."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from hashlib import blake2b
from pathlib import Path

import msgspec

from stillgood.core.chat import Output
from stillgood.store.database import Database
from stillgood.text.privacy import keys

UNPINNED_DAYS = 14

_FILE = "cache.sqlite"
_MIGRATIONS = [
    [
        """CREATE TABLE entries (
            key BLOB NOT NULL UNIQUE,
            saved REAL NOT NULL,
            expires REAL,
            value BLOB NOT NULL
        )"""
    ]
]
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Output).decode


def cache_key(endpoint: str, weights: str | None, index: int, request: bytes) -> bytes:
    return blake2b(_encode((endpoint, weights, index)) + request, digest_size=16).digest()


class Cache:
    """With `fresh`, only what was saved since it was made is found.

    Answers that arrive together are saved together, at the event loop's next turn.
    A key in an answer is never saved. A process that has the key puts it back; any other finds no answer.
    """

    def __init__(self, state: Path, note: Callable[[str], None], *, fresh: bool = False) -> None:
        self._database = Database(state / _FILE, _MIGRATIONS, note)
        self.exists = (state / _FILE).exists()
        """There was a cache before this one was opened."""
        self._opened = time.time()
        self._not_before = self._opened if fresh else 0.0
        self._holding = self._erasing = False
        self._unwanted: set[bytes] = set()
        self._version: list[tuple[int]] | None = None
        self._findable: set[bytes] | None = None
        """Every key that can be found, where that is known: so a cold or fresh run looks nothing up."""
        self._unsaved: dict[bytes, tuple[bytes, float, float | None, bytes]] = {}

    def read(self, key: bytes) -> bytes | None:
        if row := self._unsaved.get(key):
            return keys.unseal(row[-1], key) or None
        self._hold()
        if self._findable is not None and key not in self._findable:
            return None
        rows = self._database.execute(
            "SELECT value FROM entries WHERE key = ? AND saved >= ? AND (expires IS NULL OR expires > ?)",
            (key, self._not_before, self._opened),
        )
        return (keys.unseal(rows[0][0], key) or None) if rows else None

    def write(self, key: bytes, value: bytes, *, pinned: bool) -> None:
        """An entry expires unless it is `pinned` to known weights."""
        self._hold()
        if self._findable is not None:
            self._findable.add(key)
        now = time.time()
        self._unsaved[key] = key, now, None if pinned else now + UNPINNED_DAYS * 86400, keys.seal(value, key)

    def erase(self, entries: Iterable[bytes], values: Iterable[str]) -> None:
        """Leave no trace of these entries, nor by `close` of any other that holds one of `values`."""
        for key in entries:
            self.write(key, b"", pinned=False)
        self._erasing = True
        self._unwanted.update(_encode(value)[1:-1] for value in values)

    @property
    def has_unsaved(self) -> bool:
        return bool(self._unsaved)

    def _save(self) -> None:
        if self._holding:
            rows, self._unsaved, self._holding = self._unsaved.values(), {}, False
            self._database.commit("REPLACE INTO entries VALUES (?, ?, ?, ?)", rows)
            if self._erasing:
                self._erasing = False
                self._database.empty_log()

    def _hold(self) -> None:
        if not self._holding:
            self._database.hold()
            self._holding = True
            asyncio.get_running_loop().call_soon(self._save)
            if self._version is None or self._findable is not None:
                self._look_for_others_entries()

    def _look_for_others_entries(self) -> None:
        """SQLite's data version changes when another connection writes."""
        version = self._database.execute("PRAGMA data_version")
        if self._version is None:
            is_cold = self._not_before or not self._database.execute("SELECT 1 FROM entries LIMIT 1")
            self._version, self._findable = version, set() if is_cold else None
        elif version != self._version:
            self._findable = None

    def get(self, key: bytes) -> Output | None:
        value = self.read(key)
        try:
            return None if value is None else _decode(value)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None

    def put(self, key: bytes, output: Output, *, pinned: bool) -> None:
        self.write(key, _encode(output), pinned=pinned)

    def close(self) -> None:
        self._save()
        if self._unwanted:
            self._database.remove_holding("entries", "value", self._unwanted)
        self._database.close()


def prune_cache(state: Path, note: Callable[[str], None], days: float) -> int:
    """Remove what has expired or is older than `days`, and return how many entries that was."""
    now = time.time()
    with closing(Database(state / _FILE, _MIGRATIONS, note)) as database:
        return database.remove("entries", "saved < ? OR expires <= ?", (now - days * 86400, now))
