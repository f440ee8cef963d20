"""SQLite files that carry a format number and survive kills, neighbours and damage."""

import re
import sqlite3
import time
from collections.abc import Callable, Collection, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

from stillgood.core.errors import SuiteError, Where
from stillgood.store.files import shown
from stillgood.store.state import create_state

T = TypeVar("T")

_BUSY_SECONDS = 30
_PAGES_A_CHECKPOINT = 8000
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_MOST_BRANCHINGS = 40


class Database:
    """One database, opened on first use. Trouble with it is told to `note` and never ends a run.

    `migrations` is append-only: its length is the format number, and each entry is one step.
    """

    def __init__(self, path: Path, migrations: Sequence[Sequence[str]], note: Callable[[str], None]) -> None:
        self._path = path
        self._migrations = migrations
        self._note = note
        self._connection: sqlite3.Connection | None = None

    def execute(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        """The rows of one statement. None come from a database that cannot be used."""
        return self._attempt(lambda connection: connection.execute(statement, values).fetchall()) or []

    def hold(self) -> None:
        """Keep the lock for reading until `commit`, as taking it costs more than a look-up does."""
        self.execute("BEGIN")

    def commit(self, statement: str, rows: Collection[Sequence[Any]]) -> None:
        """End `hold`, and write all of `rows` at once."""

        def write(connection: sqlite3.Connection) -> None:
            connection.rollback()
            if rows:
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    connection.executemany(statement, rows)

        self._attempt(write)

    def _attempt(self, work: Callable[[sqlite3.Connection], T]) -> T | None:
        for _ in range(2):
            try:
                return work(self._connection or self._open())
            except sqlite3.Error as error:
                if _code(error) not in _DAMAGE:
                    self._cannot_use(error)
                    break
                self._set_aside()
        return None

    def remove(self, table: str, condition: str, values: Sequence[Any] = ()) -> int:
        """Delete rows and give their room back. Returns how many there were."""
        statement = f"DELETE FROM {table} WHERE {condition}"
        removed = self._attempt(lambda connection: connection.execute(statement, values).rowcount) or 0
        if removed:
            self.execute("VACUUM")
        return removed

    def remove_holding(self, table: str, column: str, values: Collection[bytes]) -> None:
        """Delete the rows whose `column` holds any of `values`, in one pass."""
        search = re.compile(_any_of(sorted(values))).search
        self._attempt(lambda connection: connection.create_function("holds", 1, lambda v: bool(search(v))))
        self.execute(f"DELETE FROM {table} WHERE holds({column})")
        self.empty_log()

    def empty_log(self) -> None:
        """What was overwritten or deleted is in the write-ahead log until then."""
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _open(self) -> sqlite3.Connection:
        try:
            create_state(self._path.parent)
            return self._connect(self._path)
        except (OSError, sqlite3.OperationalError) as error:
            self._cannot_use(error)
            return self._connect(":memory:")

    def _connect(self, place: Path | str) -> sqlite3.Connection:
        self.close()
        self._connection = connection = sqlite3.connect(
            place, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        # With a write-ahead log, this setting loses nothing to a kill and damages nothing in a power cut.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute(f"PRAGMA wal_autocheckpoint = {_PAGES_A_CHECKPOINT}")
        if self._format(connection) < len(self._migrations):
            _use_write_ahead_log(connection)
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                for step in self._migrations[self._format(connection) :]:
                    for statement in step:
                        connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {len(self._migrations)}")
        return connection

    def _format(self, connection: sqlite3.Connection) -> int:
        found: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if found > len(self._migrations):
            self.close()
            raise SuiteError(
                f"this database has format {found}, from a newer stillgood, and was left untouched. "
                "Upgrade stillgood, or set STILLGOOD_DIR to another folder.",
                Where(shown(self._path)),
            )
        return found

    def _set_aside(self) -> None:
        self.close()
        aside = self._path.with_name(f"{self._path.name}.damaged-{time.time_ns()}")
        try:
            for suffix in ("", "-wal", "-shm"):
                if (part := Path(f"{self._path}{suffix}")).exists():
                    part.rename(f"{aside}{suffix}")
        except OSError as error:
            self._cannot_use(error)
            self._connect(":memory:")
        else:
            self._note(
                f"{shown(self._path)} was damaged. It is kept as {aside.name}, and a new one was begun."
            )

    def _cannot_use(self, error: Exception) -> None:
        cause = error.strerror if isinstance(error, OSError) else error
        self._note(
            f"Could not save to {shown(self._path)} ({cause}). Set STILLGOOD_DIR to a writable folder."
        )


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # SQLite does not wait for a neighbour during this one switch.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _any_of(ordered: list[bytes], depth: int = 0) -> bytes:
    """A pattern that branches byte by byte. A flat one would try each of thousands at every place."""
    if len(ordered) == 1 or depth == _MOST_BRANCHINGS:
        return b"(?:" + b"|".join(map(re.escape, ordered)) + b")"
    branches = (
        re.escape(first) + _any_of([value[1:] for value in values], depth + 1)
        for first, values in groupby(ordered, lambda value: value[:1])
    )
    return b"(?:" + b"|".join(branches) + b")"
