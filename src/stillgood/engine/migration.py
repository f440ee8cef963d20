"""Brings a baseline of format 1 up to date, in memory. The next `accept` writes it so."""

import re
from collections.abc import Mapping

from stillgood.checks.bound import BoundCheck
from stillgood.store.baseline import FORMAT, Baseline, Entry


def upgrade(
    baseline: Baseline, former_keys: Mapping[str, str], cases: list[tuple[list[BoundCheck], Entry | None]]
) -> None:
    """Format 1 knew a `python` check by its file's whole text, and did not count when a check was idle.

    `former_keys` has such a check's old key by its new one. `cases` has today's checks beside each entry.
    """
    baseline.format = FORMAT
    for checks, entry in cases:
        could_idle = any(bound.when or re.search(r"[*?:]|\.\.", bound.check.at or "") for bound in checks)
        # The checks of a step, whose keys begin with its name, are not at hand.
        if entry and (could_idle or any(re.match(r"step \d|\w+\.", key) for key in entry.checks)):
            entry.idle = None
    new_keys = {old: new for new, old in former_keys.items()}
    for entry in baseline.cases.values() if new_keys else ():
        entry.checks = {
            re.sub(r"(?:not_)?python:[0-9a-f]{12}", lambda old: new_keys.get(old[0], old[0]), key): counts
            for key, counts in entry.checks.items()
        }
