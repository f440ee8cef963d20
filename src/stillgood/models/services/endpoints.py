"""Where each model was last asked, for a run that is not told: a fork's job has none of the secrets."""

from contextlib import closing
from pathlib import Path

from stillgood.store.database import Database
from stillgood.store.state import find_state

_FILE = "endpoints.sqlite"
_MIGRATIONS = [["CREATE TABLE endpoints (model TEXT PRIMARY KEY, endpoint TEXT NOT NULL)"]]


def remember_endpoint(folder: Path, model: str, endpoint: str) -> None:
    with _open(folder) as database:
        database.execute("REPLACE INTO endpoints VALUES (?, ?)", (model, endpoint))


def last_endpoint(folder: Path, model: str) -> str | None:
    if not (find_state(folder) / _FILE).exists():
        return None
    with _open(folder) as database:
        rows = database.execute("SELECT endpoint FROM endpoints WHERE model = ?", (model,))
    return rows[0][0] if rows else None


def _open(folder: Path) -> closing[Database]:
    """The cache, which lies beside it, reports a folder that cannot be written."""
    return closing(Database(find_state(folder) / _FILE, _MIGRATIONS, lambda _: None))
