"""Goldens whose case is gone."""

from collections.abc import Sequence
from pathlib import Path

from stillgood.core.errors import SuiteError
from stillgood.core.text import counted
from stillgood.engine.goldens import some_of
from stillgood.engine.preparing import PreparedSuite
from stillgood.store.files import shown


def stale_goldens(suites: Sequence[PreparedSuite]) -> list[Path]:
    """Files among the goldens that none of the suites reads."""
    stale = {path for suite in suites for goldens in suite.goldens for path in goldens.unclaimed()}
    if stale:
        for suite in suites:
            stale -= {path for goldens in suite.goldens for path in goldens.claimed()}
            cases = {each.case.where.file for each in suite.all_cases if each.case.where}
            read = [*suite.suite.folder.used, *map(Path, cases), *filter(None, [suite.suite.baseline])]
            stale -= {path.resolve() for path in read}
    return sorted(path for path in stale if not path.stem.lower().endswith("expected"))


def tend_stale_goldens(suites: Sequence[PreparedSuite], *, prune: bool) -> str:
    """Remove them if asked to. Returns the note for the run."""
    if not (stale := stale_goldens(suites)):
        return ""
    count, files = counted(len(stale), "stale golden"), some_of([shown(path) for path in stale])
    if not prune:
        return f"{count} with no case: {files}. `stillgood run --prune` removes what is stale."
    for path in stale:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise SuiteError(f"cannot remove {shown(path)}: {error.strerror}.") from None
    return f"Removed {count}: {files}."
