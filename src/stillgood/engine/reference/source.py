"""Chooses each case's evidence from the baseline, the git ref and earlier runs."""

from collections import Counter

from stillgood.checks.plan import FINISHED
from stillgood.core.errors import SuiteError
from stillgood.core.run import Averages, Change, Loss, Reference, Version
from stillgood.core.verdict import Tally
from stillgood.engine.identity import MatchedBaseline
from stillgood.engine.prepare import PreparedCase, PreparedSuite
from stillgood.engine.reference.earlier import EarlierCase, EarlierSuite
from stillgood.engine.reference.losses import (
    gone_checks,
    gone_text,
    is_loss,
    judged_keys,
    kind_of,
    loosened_since,
    loosened_text,
    losses,
    no_longer_critical,
)
from stillgood.engine.reference.pooling import Pool
from stillgood.engine.trial import TrialCase
from stillgood.store.baseline import Entry, read_tally
from stillgood.store.files import shown
from stillgood.text.strings import counted


class ReferenceSource:
    """Where a suite's reference comes from. Making one tells each of `cases` what is known of it.

    That is the baseline on disk, unless there is a git ref. Then a case's entry counts only if it was
    accepted in this change, or drawn from the ref's own request. For any other, the ref is sampled now.
    """

    def __init__(self, prepared: PreparedSuite, cases: list[TrialCase]) -> None:
        self._prepared, revision = prepared, prepared.suite.revision
        self._committed = prepared.matched(revision.baseline) if revision and revision.baseline else None
        # To delete a baseline accepts nothing.
        self._accepted = prepared.on_disk or self._committed
        self.why_not = revision.why_not if revision else ""
        """Why the ref cannot be run, if it cannot."""
        self.earlier = self._earlier_suite()
        self.asked: dict[int, PreparedCase] = {}
        """How to ask the earlier target about each case, by its place."""
        self.pool = Pool()
        self.unmeasured_losses: dict[int, Entry] = {}
        """Failures accepted in this change, which only samples of the ref can show to be new."""
        self._unnamed: list[tuple[Tally, Tally]] = []
        """Before and now, the cases that were accepted in this change with no loss of their own."""
        self.replacements: dict[tuple[int, str], bool] = {}
        """Edited checks by place and key, with whether the check before is known to have always applied."""
        self.shown = self._describe()
        self._gone_checks: Counter[str] = Counter()
        self._removed_checks: Counter[str] = Counter()
        self._demoted: set[str] = set()
        requests = {each.case.id: prepared.target.request_key(each.case) for each in prepared.selected}
        uses, places = Counter(requests.values()), {case.evidence.id: at for at, case in enumerate(cases)}
        for each in prepared.selected:
            old, request = self.earlier.case_like(each) if self.earlier else None, requests[each.case.id]
            self._find_gone_checks(each, old)
            if old and old.critical != each.critical:
                self._demoted |= no_longer_critical(old.critical, each.keys, each.critical)
            if (place := places.get(each.case.id)) is not None:
                cases[place].evidence.group = request if request and uses[request] > 1 else ""
                self._inform(place, cases[place], old, request)
        self.shown.loosened = self._list_loosenings()
        self.unaccepted = self._list_removals()
        """What the baseline lists and the suite has lost, in words."""

    def _earlier_suite(self) -> EarlierSuite | None:
        revision = self._prepared.suite.revision
        try:
            return EarlierSuite(revision.suite, self._prepared) if revision and revision.suite else None
        except SuiteError as error:
            self.why_not = (
                f"The suite was faulty at {revision and revision.ref} ({error.message.rstrip('.')})"
            )
            return None

    def version_before(self, now: Version) -> Version:
        if self.earlier:
            return self.earlier.target.version()
        return self._accepted.baseline.version_beside(now) if self._accepted else Version()

    def _describe(self) -> Reference:
        suite, baseline = self._prepared.suite, self._accepted.baseline if self._accepted else None
        ref = suite.revision.ref if suite.revision else ""
        source = shown(suite.baseline) if baseline and suite.baseline and not self.earlier else ref
        version = self.version_before(self._prepared.target.version())
        served = baseline.served if baseline else []
        return Reference(
            source, version, served, ref=ref, model_flag=suite.model_flag, has_baseline=bool(baseline)
        )

    def _inform(self, place: int, case: TrialCase, old: EarlierCase | None, request: str | None) -> None:
        prepared = self._prepared.cases[place]
        entry = self._accepted.entry(prepared.case) if self._accepted else None
        committed = self._committed.latest(prepared.case) if self._committed else None
        if latest := self._accepted.latest(prepared.case) if self._accepted else None:
            case.next_index = latest.next_index
            idle = latest.idle or {}
            self._find_replacements(place, {key: key not in idle for key in judged_keys(latest)})
        elif old and not self._accepted:
            self._find_replacements(place, dict.fromkeys(old.keys, False))
        if old:
            # Runs of the ref itself began here, so their answers may be in the cache.
            self.asked[place], case.first_reference_index = (
                old.prepared,
                committed.next_index if committed else 0,
            )
        is_newly_accepted = entry is not None and not _same_samples(entry, committed)
        if entry and (is_newly_accepted or not old or (entry.request and entry.request == old.request)):
            _use_entry(case, entry, prepared)
            if request and request == entry.request:
                case.baseline_indices = entry.indices
            if isinstance(entry.request, list):
                case.baseline_identities = dict(zip(entry.indices, entry.request, strict=False))
            self.pool.admit(place, case, entry, request)
        elif old:
            case.known, case.evidence.comparable = True, prepared.keys & old.keys
            case.evidence.replayed = request is not None and request == old.request
            case.evidence.hint = entry.tallies if entry else {}
        if (
            entry
            and self.shown.ref
            and (is_newly_accepted or (committed and entry.checks != committed.checks))
        ):
            self._find_losses(place, entry, committed, old)

    def _find_losses(
        self, place: int, entry: Entry, committed: Entry | None, old: EarlierCase | None
    ) -> None:
        is_stale = committed is None or bool(old and old.request and committed.request != old.request)
        may_be_worse = entry.failures or entry.idle
        if old and is_stale and may_be_worse and not (old.request and old.request == entry.request):
            self.unmeasured_losses[place] = entry
            return
        changes = losses(entry, committed)
        if old and not committed:  # The ref sends the same, so only a new check's failure is new.
            new_kinds = {kind_of(key) for key in entry.checks.keys() - old.keys}
            changes = [change for change in changes if change.check in new_kinds]
        before = read_tally(committed.passed) if committed and not is_stale else Tally()
        self.add_loss(place, changes, before, entry)

    def add_loss(self, place: int, changes: list[Change], before: Tally, entry: Entry) -> None:
        """`before` counts the case as a whole."""
        if changes:
            self.shown.accepted.append(Loss(self._prepared.cases[place].case.id, changes))
        else:
            self._unnamed.append((before, read_tally(entry.passed)))

    def add_broad_loss(self) -> None:
        """A decline may be too slight to show in any one case."""
        pairs, self._unnamed = self._unnamed, []
        before, now = (sum((pair[side] for pair in pairs), Tally()) for side in (0, 1))
        if before.trials and is_loss(change := Change("all checks", before, now)):
            cases = counted(len(pairs), "other case" if self.shown.accepted else "case")
            self.shown.accepted.append(Loss(f"{cases} together", [change]))

    def _find_replacements(self, place: int, before: dict[str, bool]) -> None:
        keys = self._prepared.cases[place].keys
        replaced = {kind_of(key): always for key, always in before.items() if key not in keys}
        for key in keys.difference(before):
            if kind_of(key) in replaced:
                self.replacements[place, key] = replaced[kind_of(key)]

    def _find_gone_checks(self, prepared: PreparedCase, old: EarlierCase | None) -> None:
        def gone_since(baseline: MatchedBaseline | None) -> list[str]:
            entry = baseline.latest(prepared.case) if baseline else None
            return gone_checks(judged_keys(entry), prepared.keys) if entry else []

        self._gone_checks.update(gone := gone_since(self._accepted))
        if self.shown.ref:
            removed = {*gone_since(self._committed), *gone_checks(old.keys if old else (), prepared.keys)}
            self._removed_checks.update(removed.difference(gone))

    def _list_loosenings(self) -> list[str]:
        suite, matched = self._prepared.suite, self._committed or self._accepted
        if self.earlier and suite.revision and suite.revision.suite:
            return loosened_text(suite.revision.suite.gate, suite.gate, self._demoted)
        return loosened_since(matched.baseline, self._prepared) if matched else []

    def _list_removals(self) -> list[str]:
        gone = self._prepared.selected_names(self._accepted.pairing.gone) if self._accepted else []
        sources = (self._accepted, self._committed, self.earlier)
        self.shown.removed = sorted({name for source in sources if source for name in source.pairing.gone})
        self.shown.untested = gone_text(sorted(set(self.shown.removed) - set(gone)), self._removed_checks)
        return gone_text(gone, self._gone_checks)


def _same_samples(entry: Entry, other: Entry | None) -> bool:
    if other is None or (entry.request, entry.first_index, entry.passed) != (
        other.request,
        other.first_index,
        other.passed,
    ):
        return False
    return all(other.checks.get(key, counts) == counts for key, counts in entry.checks.items())


def _use_entry(case: TrialCase, entry: Entry, prepared: PreparedCase) -> None:
    evidence, keys = case.evidence, prepared.keys
    case.known, case.answer_before, evidence.drawn = True, entry.answer, False
    case.averages_before = Averages(entry.tokens, entry.usd, entry.seconds)
    # An answer that is not a model's turn has this check only once it has failed it.
    keys = keys | {FINISHED} if FINISHED in entry.checks and FINISHED not in keys else keys
    tallies: dict[str, Tally] = {
        key: read_tally(counts) for key, counts in entry.checks.items() if key in keys
    }
    evidence.baseline = {key: tally for key, tally in tallies.items() if tally.trials}
    evidence.comparable = keys if len(evidence.baseline) == len(keys) else frozenset(evidence.baseline)
    if entry.checks.keys() == keys:
        evidence.baseline_overall = read_tally(entry.passed)
    # Where it is unknown how often a check applied, only a critical one is held to always applying.
    unknown = entry.idle is None and dict.fromkeys(keys - prepared.critical, len(entry.indices))
    evidence.baseline_idle = unknown or entry.idle or {}
