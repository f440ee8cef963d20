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
from stillgood.text.strings import as_text, best_pairs, likeness


def settle_orphans(
    orphans: Sequence[Path], suites: Sequence[Suite], state: Path, *, may_remove: bool
) -> list[str]:
    """Move each to the suite that has most of its cases and no baseline, or remove it. Says which."""
    heirs = best_pairs(
        {
            (orphan, suite.baseline): claim
            for orphan in orphans
            for suite in suites
            if suite.baseline and not suite.baseline.exists() and (claim := _claim(suite, orphan))
        }
    )
    done = []
    for orphan in orphans:
        if heir := heirs.get(orphan):
            try:
                orphan.rename(heir)
            except OSError as error:
                raise SuiteError(f"cannot move {shown(orphan)}: {error.strerror}.") from None
            done.append(f"Moved {shown(orphan)} to {shown(heir)}, after its suite.")
        elif may_remove:
            kept = shown(set_aside([orphan], state))
            done.append(f"Removed {shown(orphan)}, whose suite is gone. A copy is in {kept}/.")
    return done


def _claim(suite: Suite, orphan: Path) -> tuple[int, bool, float] | None:
    """Suites may share their cases, as a promptfoo config's do. Then the prompt and the model decide."""
    baseline, now = read_baseline(orphan, mend=True) or Baseline(), suite.target.version()
    if not (shared := len(prepare([suite], Options())[0].matched(baseline).pairing.same)):
        return None
    texts = [as_text([*one.prompts.values(), one.model]) for one in (baseline.version_beside(now), now)]
    return shared, texts[0] == texts[1], likeness(*texts)
