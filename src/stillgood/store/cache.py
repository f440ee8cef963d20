"""Answers that were already paid for."""

import time
from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path

import msgspec

from stillgood.core.chat import Output
from stillgood.store.database import Database

UNPINNED_DAYS = 14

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
    """With `fresh`, only what was saved since it was made is found."""

    def __init__(self, state: Path, note: Callable[[str], None], *, fresh: bool = False) -> None:
        self._database = Database(state / "cache.sqlite", _MIGRATIONS, note)
        self._opened = time.time()
        self._not_before = self._opened if fresh else 0.0

    def read(self, key: bytes) -> bytes | None:
        rows = self._database.execute(
            "SELECT value FROM entries WHERE key = ? AND saved >= ? AND (expires IS NULL OR expires > ?)",
            (key, self._not_before, self._opened),
        )
        return rows[0][0] if rows else None

    def write(self, key: bytes, value: bytes, *, pinned: bool) -> None:
        """Save at once. An entry expires unless it is `pinned` to known weights."""
        now = time.time()
        expires = None if pinned else now + UNPINNED_DAYS * 86400
        self._database.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", (key, now, expires, value))

    def get(self, key: bytes) -> Output | None:
        value = self.read(key)
        try:
            return None if value is None else _decode(value)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None

    def put(self, key: bytes, output: Output, *, pinned: bool) -> None:
        self.write(key, _encode(output), pinned=pinned)

    def prune(self, days: float) -> int:
        """Remove what has expired or is older than `days`, and return how many entries that was."""
        now = time.time()
        return self._database.remove("entries", "saved < ? OR expires <= ?", (now - days * 86400, now))

    def close(self) -> None:
        self._database.close()
