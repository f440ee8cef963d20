"""Samples from earlier runs, which add to a baseline at no cost."""

from contextlib import closing

from stillgood.calls.session import Session
from stillgood.core.errors import SuiteError
from stillgood.core.verdict import Tally
from stillgood.engine.trial import Trial, TrialCase
from stillgood.gate import HISTORY_SAMPLES, history_draws
from stillgood.store.baseline import Entry
from stillgood.store.history import History
from stillgood.text.strings import fingerprint


class Pool:
    """One suite's share of the history: for each entry, samples of its very request and checks."""

    def __init__(self) -> None:
        self._keys: dict[int, str] = {}
        self._unchanged: set[int] = set()

    def admit(self, place: int, case: TrialCase, entry: Entry, request: str | None) -> None:
        if isinstance(entry.request, str) and case.evidence.baseline_overall:
            # An entry that is drawn again may take over pooled samples, so it begins a pool of its own.
            self._keys[place] = fingerprint(
                entry.request, entry.case, entry.first_index, sorted(entry.checks)
            )
            if request == entry.request:
                self._unchanged.add(place)

    def lend(self, trial: Trial, session: Session) -> None:
        """Not to a case whose answers may come from the cache, since those may be the pooled ones."""
        fresh = session.options.fresh
        keys = {place: key for place, key in self._keys.items() if fresh or place not in self._unchanged}
        pooled = _use_history(session, list(keys.values()), {}) if keys else {}
        for place, key in keys.items():
            evidence, failures = trial.cases[place].evidence, pooled.get(key)
            if failures and not evidence.scheduled:
                count = len(failures)
                evidence.history_overall = Tally(failures.count([]), count)
                evidence.history = {
                    check: Tally(sum(check not in failed for failed in failures), count)
                    for check in evidence.comparable
                }

    def keep(self, trial: Trial, session: Session) -> None:
        """Add this run's own samples of the baseline's requests."""
        new: dict[str, list[list[str]]] = {}
        for place in self._unchanged:
            case = trial.cases[place]
            usable = history_draws(trial.evidence, case.evidence)
            # A case's first samples are its first scheduled ones.
            for sample, draw in zip(case.samples, case.evidence.scheduled, strict=False):
                if usable and draw is usable[0]:
                    usable.pop(0)
                    if not sample.cached:
                        new.setdefault(self._keys[place], []).append(sorted(draw.failed))
        if new:
            _use_history(session, [], new)


def _use_history(
    session: Session, wanted: list[str], new: dict[str, list[list[str]]]
) -> dict[str, list[list[str]]]:
    try:
        with closing(History(session.state, session.note)) as history:
            history.add_samples(new, HISTORY_SAMPLES)
            return history.samples(wanted)
    except SuiteError as error:
        session.note(f"No earlier run was used: {error}")
        return {}
