"""What a change gives up: checks that are gone, lower bars, and failures that its baseline accepts."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from math import inf
from typing import Any

from stillgood.core.run import Change
from stillgood.core.settings import Gate
from stillgood.core.verdict import Tally
from stillgood.engine.prepare import PreparedSuite
from stillgood.gate.stats import fisher
from stillgood.store.baseline import Baseline, Entry
from stillgood.text.strings import counted, some_of

_MORE_THAN_NOISE = 0.05
_STRICTNESS: dict[str, Callable[[Any], float]] = {
    **dict.fromkeys(("pass_rate", "case_rate", "macro_f1", "samples", "false_alarms"), lambda bar: bar or 0),
    **dict.fromkeys(("regressions", "token_growth", "noisy"), lambda most: -inf if most is None else -most),
}


def kind_of(key: str) -> str:
    """`not_contains` for a key of that check."""
    return key.partition(":")[0]


def gone_checks(before: Collection[str], now: Collection[str]) -> list[str]:
    """The kinds of which a case has fewer checks than it had. One that was only edited is not gone.

    Keys without a digest are of checks that no user writes, such as `finished`.
    """
    if all(key in now for key in before):
        return []
    old, new = (
        Counter(kind for key in keys if ":" in key for kind in _counted_as(key)) for keys in (before, now)
    )
    # The checks of a step that was renumbered or renamed are still there.
    fewer = Counter(map(_without_step, old.elements())) - Counter(map(_without_step, new.elements()))
    return sorted(kind for kind in old - new if _without_step(kind) in fewer)


def _counted_as(key: str) -> list[str]:
    """A key ends with its check's `counts_as`, if that has one."""
    listed = re.search(r"\[([^[]*)\]$", key)
    return list(filter(None, listed[1].split(","))) if listed else [kind_of(key)]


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


def no_longer_critical(before: Collection[str], keys: frozenset[str], critical: frozenset[str]) -> set[str]:
    """The kinds of the keys that were critical `before`, and whose checks are still there, edited or not."""
    demoted = {kind_of(key) for key in keys.intersection(before) - critical}
    edited = {kind_of(key) for key in before if key not in keys} - set(map(kind_of, critical))
    return demoted | edited.intersection(map(kind_of, keys))


def loosened_since(baseline: Baseline, suite: PreparedSuite) -> list[str]:
    demoted = no_longer_critical(baseline.critical, suite.keys, suite.critical)
    return loosened_text(baseline.gate or suite.suite.gate, suite.suite.gate, demoted)


def loosened_text(before: Gate, now: Gate, demoted: Collection[str]) -> list[str]:
    """Each setting of the gate that now lets more through, and each kind of check that was `demoted`."""
    texts = []
    for name, strictness in _STRICTNESS.items():
        old, new = getattr(before, name), getattr(now, name)
        if strictness(new) < strictness(old):
            texts.append(f"`{name}` {_setting(name, old)} → {_setting(name, new)}")
    return texts + [f"`{kind}` is no longer critical" for kind in sorted(demoted)]


def _setting(name: str, value: float | None) -> str:
    is_rate = name not in ("samples", "regressions", "noisy")
    return "unset" if value is None else f"{100 * value:g}%" if is_rate else str(value).lower()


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
