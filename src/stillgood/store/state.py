"""The `.stillgood/` folder."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

FOLDER_NAME = ".stillgood"
INSTALLED_FOLDERS = frozenset({"site-packages", "dist-packages", "node_modules"})


def find_state(near: Path) -> Path:
    """The state folder for suites in the folder `near`: one for a whole repository."""
    if chosen := os.environ.get("STILLGOOD_DIR"):
        return Path(chosen).absolute()
    return project_of(near) / FOLDER_NAME


def place_in_project(path: Path) -> str:
    """A name for a file or folder that is the same in every checkout."""
    return Path(os.path.relpath(path, project_of(path if path.is_dir() else path.parent))).as_posix()


def project_of(near: Path) -> Path:
    """The top folder of the project that `near` is in."""
    here = Path.cwd()
    start = here if near.absolute().is_relative_to(here) else near.absolute()
    marked = (
        one for one in (start, *start.parents) if (one / FOLDER_NAME).is_dir() or (one / ".git").exists()
    )
    return next(marked, start)


def last_run_path(state: Path) -> Path:
    """The JSON report of the latest run."""
    return state / "last-run.json"


def create_state(state: Path) -> None:
    """Make the folder, which ignores itself in git."""
    state.mkdir(parents=True, exist_ok=True)
    ignore = state / ".gitignore"
    if not (ignore.exists() and ignore.stat().st_size):
        ignore.write_text("*\n", encoding="utf-8")


@contextmanager
def project_lock(path: Path) -> Iterator[None]:
    """Held from reading a file to writing it, so that two processes lose nothing of each other's."""
    state = find_state(path.parent)
    with ExitStack() as held:
        # A state folder that cannot be written must not stop `accept`.
        with suppress(OSError, sqlite3.Error):
            create_state(state)
            # An empty database is a lock that works on every system, and that a kill lets go of.
            lock = held.enter_context(closing(sqlite3.connect(state / "baselines.lock", timeout=86_400)))
            lock.execute("BEGIN IMMEDIATE")
        yield
