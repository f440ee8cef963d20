"""What a change gives up: checks that are gone, and failures that its baseline accepts."""

import re
from collections import Counter
from collections.abc import Collection

from stillgood.core.run import Change
from stillgood.core.verdict import Tally
from stillgood.gate.stats import fisher
from stillgood.store.baseline import Entry
from stillgood.text.strings import counted, some_of

_MORE_THAN_NOISE = 0.05


def kind_of(key: str) -> str:
    """`not_contains` for a key of that check."""
    return key.partition(":")[0]


def gone_checks(before: Collection[str], now: Collection[str]) -> list[str]:
    """The kinds of which a case has fewer checks than it had. One that was only edited is not gone.

    Keys without a digest are of checks that no user writes, such as `finished`.
    """
    if all(key in now for key in before):
        return []
    old, new = (Counter(kind_of(key) for key in keys if ":" in key) for keys in (before, now))
    # The checks of a step that was renumbered or renamed are still there.
    fewer = Counter(map(_without_step, old.elements())) - Counter(map(_without_step, new.elements()))
    return sorted(kind for kind in old - new if _without_step(kind) in fewer)


def _without_step(kind: str) -> str:
    """`contains` for `step 2 contains` and `extract.contains`."""
    return re.split(r"[ .]", kind)[-1]


def judged_keys(entry: Entry) -> list[str]:
    """The keys of the checks that ever applied."""
    return [key for key, tally in entry.tallies.items() if tally.trials]


def gone_text(cases: list[str], checks: Counter[str]) -> list[str]:
    """`2 cases (a, b)` and `the check no_pii, from 5 cases`."""
    texts = [f"{counted(len(cases), 'case')} ({some_of(cases)})"] if cases else []
    return texts + [f"the check `{kind}`, from {counted(n, 'case')}" for kind, n in sorted(checks.items())]


def losses(entry: Entry, before: Entry | None) -> list[Change]:
    """Each check that does worse in `entry`. One that `before` lacks counts if it mostly fails."""
    old = before.tallies if before else {}
    by_kind = {kind_of(key): tally for key, tally in old.items() if key not in entry.checks}
    changes = [
        Change(kind_of(key), old.get(key) or by_kind.get(kind_of(key), Tally()), tally)
        for key, tally in entry.failures.items()
    ]
    if before and before.idle is not None:
        changes += [
            Change(kind_of(key), applied_in(before, key), applied_in(entry, key), stopped=True)
            for key in entry.idle or ()
            if key in old
        ]
    return [change for change in changes if is_loss(change)]


def is_loss(change: Change) -> bool:
    before, now = change.before, change.now
    if not before.trials:
        return now.failures >= now.passes
    # A recorded answer has one sample a side, and no noise to allow for.
    return fisher(before, now) <= _MORE_THAN_NOISE or (not before.failures and not now.passes)


def applied_in(entry: Entry, key: str) -> Tally:
    samples = len(entry.indices)
    return Tally(samples - (entry.idle or {}).get(key, 0), samples)
