"""Goldens whose case is gone."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from stillgood.core.errors import SuiteError
from stillgood.engine.prepare import PreparedSuite
from stillgood.store.files import shown
from stillgood.store.state import create_state
from stillgood.text.strings import counted, some_of


def stale_goldens(suites: Sequence[PreparedSuite]) -> list[Path]:
    """Files among the goldens that none of the suites reads."""
    stale = {path for suite in suites for goldens in suite.goldens for path in goldens.unclaimed()}
    if stale:
        for suite in suites:
            stale -= {path for goldens in suite.goldens for path in goldens.claimed()}
            stale -= suite.suite.inputs()
    return sorted(path for path in stale if not path.stem.lower().endswith("expected"))


def tend_stale_goldens(suites: Sequence[PreparedSuite], state: Path, *, prune: bool) -> str:
    """Returns the note for the run. Pruned files go to the state folder, as one may be no golden."""
    if not (stale := stale_goldens(suites)):
        return ""
    count, files = counted(len(stale), "stale golden"), some_of([shown(path) for path in stale])
    if not prune:
        return f"{count} with no case: {files}. `stillgood run --prune` removes what is stale."
    return f"Removed {count}: {files}. Copies are in {shown(set_aside(stale, state))}/."


def set_aside(paths: Sequence[Path], state: Path) -> Path:
    """Move files to a new folder in the state folder, and return that."""
    kept = state / "pruned" / time.strftime("%Y%m%d-%H%M%S")
    for number, path in enumerate(paths, len(list(kept.glob("*"))) + 1):
        try:
            create_state(state)
            kept.mkdir(parents=True, exist_ok=True)
            shutil.move(path, kept / f"{number}-{path.name}")
        except OSError as error:
            raise SuiteError(f"cannot remove {shown(path)}: {error.strerror}.") from None
    return kept
