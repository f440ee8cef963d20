"""What the last run found changed, to be accepted one by one. Nothing here calls a model."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from stillgood.approvals.accept import new_entry
from stillgood.approvals.goldens import Unfit, candidate, golden_checks, sample_output, update_golden
from stillgood.checks.builtin.meaning.comparing import Comparing, tidy
from stillgood.core.errors import SuiteError
from stillgood.core.run import CaseResult, Sample, SuiteResult
from stillgood.engine.prepare import PreparedCase, PreparedSuite, case_fingerprint
from stillgood.gate import BASELINE_SAMPLES
from stillgood.store.baseline import Entry, entry_name, read_baseline, read_tally, write_baseline
from stillgood.store.files import read_text, write_atomically
from stillgood.text.strings import fingerprint


class Proposal(Struct, kw_only=True):
    suite: PreparedSuite
    prepared: PreparedCase
    result: CaseResult
    sample: Sample
    objection: str = ""
    """Why it cannot be accepted, if it cannot."""

    @property
    def name(self) -> str:
        """The same for as long as it is the same change."""
        raise NotImplementedError

    def accept(self) -> Path | None:
        """The file that was written."""
        raise NotImplementedError


class GoldenChange(Proposal, kw_only=True):
    check: Comparing
    path: Path | None
    """None where the case has no golden yet."""

    @property
    def name(self) -> str:
        return fingerprint(
            self.suite.suite.name, self.result.id, self.check.golden_folder, self.sample.output
        )

    @property
    def golden(self) -> str:
        return tidy(read_text(self.path)) if self.path else ""

    def accept(self) -> Path | None:
        passed = [verdict for verdict in self.sample.checks if verdict.outcome == "pass"]
        return update_golden(self.check, self.suite.setup, self.result.id, sample_output(self.sample), passed)


class CaseChange(Proposal, kw_only=True):
    @property
    def name(self) -> str:
        counts = [(change.check, change.before) for change in self.result.changes]
        return fingerprint(self.suite.suite.name, self.result.id, counts, self.sample.output)

    @property
    def is_thin(self) -> bool:
        """The run has fewer samples of the case than a baseline should."""
        return self.suite.target.redrawable and len(self.result.samples) < BASELINE_SAMPLES

    def entry(self) -> Entry:
        """So few passes could never confirm a break. A check left out has no standing, and must pass."""
        target, case = self.suite.target, self.prepared.case
        entry = new_entry(self.result.samples, self.prepared.keys, case_fingerprint(case, target))
        entry.request = target.request_key(case)
        entry.checks = {
            key: counts
            for key, counts in entry.checks.items()
            if (tally := read_tally(counts)).failures or (tally.trials and not self.is_thin)
        }
        for bound, _ in golden_checks(self.prepared):
            entry.checks.pop(bound.key, None)  # A golden is accepted on its own, or not at all.
        return entry

    def accept(self) -> Path | None:
        path = self.suite.suite.baseline
        if not (path and (baseline := read_baseline(path))):
            raise SuiteError("the baseline is gone. Record one with `stillgood accept`.")
        baseline.cases[entry_name(self.result.id)] = self.entry()
        write_baseline(path, baseline)
        return path


def changes_in(result: SuiteResult, suite: PreparedSuite) -> Iterator[Proposal]:
    """Whatever has been edited or accepted since the run is left out."""
    today = {each.case.id: each for each in suite.cases}
    path = suite.suite.baseline
    compared = path and result.reference and Path(result.reference.source).name == path.name
    same_target = fingerprint(result.version) == fingerprint(suite.target.version())
    baseline = read_baseline(path) if path and compared and same_target else None
    for case in result.cases:
        prepared = today.get(case.id)
        if not prepared or fingerprint(case.vars, case.expected) != fingerprint(
            prepared.case.vars, prepared.case.expected
        ):
            continue
        yield from _golden_changes(suite, prepared, case)
        if baseline and (change := _case_change(suite, prepared, case)):
            saved, entry = baseline.cases.get(entry_name(case.id)), change.entry()
            if not (saved and saved.case == entry.case and _is_as_new(saved, entry)):
                yield change


def _is_as_new(saved: Entry, entry: Entry) -> bool:
    """Whether the baseline already has these samples, or was recorded after them."""
    if saved.request and saved.request == entry.request and entry.checks.keys() <= saved.checks.keys():
        return saved.first_index >= entry.first_index
    return (saved.first_index, saved.passed, saved.checks) == (entry.first_index, entry.passed, entry.checks)


def _golden_changes(suite: PreparedSuite, prepared: PreparedCase, case: CaseResult) -> Iterator[Proposal]:
    seen = set()
    for bound, check in golden_checks(prepared):
        if (goldens := check.goldens(suite.setup)) in seen:
            continue
        try:
            sample, objection = candidate(case.samples, bound.key), ""
        except Unfit as unfit:
            sample, objection = case.telling_sample, str(unfit)
        if sample:
            seen.add(goldens)
            yield GoldenChange(
                suite=suite,
                prepared=prepared,
                result=case,
                sample=sample,
                objection=objection,
                check=check,
                path=goldens.find(case.id),
            )


def _case_change(suite: PreparedSuite, prepared: PreparedCase, case: CaseResult) -> CaseChange | None:
    if case.status not in ("regressed", "fail", "fixed") or not (sample := case.telling_sample):
        return None
    verdicts = [verdict for each in case.samples for verdict in each.checks]
    named = {change.check for change in case.changes}
    changed = [v for v in verdicts if v.name in named or (v.outcome == "fail" and case.status == "fail")]
    own = prepared.keys - {bound.key for bound, _ in golden_checks(prepared)}
    if own.isdisjoint(verdict.key for verdict in changed):
        return None
    objection = ""
    if critical := next((v for v in verdicts if v.critical and v.outcome == "fail"), None):
        objection = f"it fails the critical check `{critical.name}`"
    elif any(each.error for each in case.samples) or any(v.outcome == "error" for v in verdicts):
        objection = "some of its samples have no verdict"
    return CaseChange(suite=suite, prepared=prepared, result=case, sample=sample, objection=objection)


class _Rejected(Struct):
    format: int = 1
    names: list[str] = []


class Rejections:
    """The changes that were turned down, which are not brought up again."""

    def __init__(self, state: Path) -> None:
        self._path = state / "rejected.json"
        self._names: set[str] = set()
        with suppress(OSError, ValueError):
            self._names = set(msgspec.json.decode(self._path.read_bytes(), type=_Rejected).names)

    def __contains__(self, change: Proposal) -> bool:
        return change.name in self._names

    def add(self, change: Proposal) -> None:
        self._names.add(change.name)
        write_atomically(
            self._path, [msgspec.json.encode(_Rejected(names=sorted(self._names)))], durable=False
        )
