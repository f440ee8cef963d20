"""Baselines whose suite was renamed, moved or removed."""

from collections.abc import Sequence
from pathlib import Path

from stillgood.approvals.prune import set_aside
from stillgood.calls.options import Options
from stillgood.core.errors import SuiteError
from stillgood.engine.prepare import prepare
from stillgood.engine.suite import Suite
from stillgood.store.baseline import Baseline, read_baseline
from stillgood.store.files import shown


def settle_orphans(
    orphans: Sequence[Path], suites: Sequence[Suite], state: Path, *, may_remove: bool
) -> list[str]:
    """Move each to the suite that has most of its cases and no baseline, or remove it. Says which."""
    done = []
    for orphan in orphans:
        baseline = read_baseline(orphan, mend=True) or Baseline()
        shared = {
            suite.baseline: len(prepare([suite], Options())[0].matched(baseline).pairing.same)
            for suite in suites
            if suite.baseline and not suite.baseline.exists()
        }
        if any(shared.values()):
            heir = max(shared, key=shared.__getitem__)
            try:
                orphan.rename(heir)
            except OSError as error:
                raise SuiteError(f"cannot move {shown(orphan)}: {error.strerror}.") from None
            done.append(f"Moved {shown(orphan)} to {shown(heir)}, after its suite.")
        elif may_remove:
            kept = shown(set_aside([orphan], state))
            done.append(f"Removed {shown(orphan)}, whose suite is gone. A copy is in {kept}/.")
    return done
