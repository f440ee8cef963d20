"""The `.stillgood/` folder."""

import os
from pathlib import Path

FOLDER_NAME = ".stillgood"


def find_state(near: Path) -> Path:
    """The state folder for suites in the folder `near`: one for a whole repository."""
    if chosen := os.environ.get("STILLGOOD_DIR"):
        return Path(chosen).absolute()
    here = Path.cwd()
    start = here if near.absolute().is_relative_to(here) else near.absolute()
    for folder in (start, *start.parents):
        if (folder / FOLDER_NAME).is_dir() or (folder / ".git").exists():
            return folder / FOLDER_NAME
    return start / FOLDER_NAME


def last_run_path(state: Path) -> Path:
    """The JSON report of the latest run."""
    return state / "last-run.json"


def create_state(state: Path) -> None:
    """Make the folder, which ignores itself in git."""
    state.mkdir(parents=True, exist_ok=True)
    ignore = state / ".gitignore"
    if not (ignore.exists() and ignore.stat().st_size):
        ignore.write_text("*\n", encoding="utf-8")
