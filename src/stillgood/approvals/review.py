"""`review`: what the last run found changed, to be accepted one by one. Nothing here calls a model."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from stillgood.approvals.changed import is_what_ran, result_of, unedited
from stillgood.approvals.edits import changed_meanwhile
from stillgood.approvals.entries import new_entry, update_baseline
from stillgood.approvals.goldens import Unfit, candidate, golden_checks, write_from_sample
from stillgood.checks.builtin.meaning.comparing import Comparing, said, tidy
from stillgood.core.approvals import Proposal, Written
from stillgood.core.errors import SuiteError
from stillgood.core.run import CaseResult, Run, SuiteResult
from stillgood.engine.identity import MatchedBaseline
from stillgood.engine.prepare import PreparedCase, PreparedSuite
from stillgood.gate import BASELINE_SAMPLES
from stillgood.store.baseline import Entry, read_tally
from stillgood.store.files import read_text, shown, write_atomically
from stillgood.store.state import last_run_path
from stillgood.text.privacy import MASKS
from stillgood.text.strings import fingerprint

Offer = tuple[Proposal, Callable[[], Written]]
"""A proposal, and the function that accepts it."""


def offers_in(run: Run, suites: Sequence[PreparedSuite], state: Path) -> Iterator[Offer]:
    """Whatever has been edited or accepted since the run is left out."""
    for suite in suites:
        if result := result_of(suite, run, state):
            yield from _offers(result, suite)


def _offers(result: SuiteResult, suite: PreparedSuite) -> Iterator[Offer]:
    baseline = suite.on_disk if result.reference and is_what_ran(suite.target, result) else None
    for prepared, case in unedited(suite, result):
        yield from _golden_offers(suite, prepared, case, masked=result.masked)
        if baseline and (offer := _case_offer(suite, prepared, case, baseline)):
            yield offer


def _golden_offers(
    suite: PreparedSuite, prepared: PreparedCase, case: CaseResult, *, masked: bool
) -> Iterator[Offer]:
    seen = set()
    for bound, check in golden_checks(prepared):
        if (goldens := check.goldens(suite.setup)) in seen:
            continue
        try:
            sample, objection = candidate(case.samples, bound.key), ""
        except Unfit as unfit:
            sample, objection = case.telling_sample, str(unfit)
        if sample and masked and re.search(MASKS, said(sample.as_output())):
            objection = objection or "it was masked under CI. Use `run --update`"
        if sample:
            seen.add(goldens)
            path, name = goldens.find(case.id), suite.suite.name
            proposal = Proposal(
                id=fingerprint(name, case.id, check.golden_folder, sample.output),
                suite=name,
                case=case,
                sample=sample,
                objection=objection,
                replaces=_golden_now(check, suite, case.id),
                is_golden=True,
                golden_file=shown(path) if path else "",
                golden=tidy(read_text(path)) if path else "",
            )
            yield proposal, partial(_write_golden, check, suite, proposal)


def _golden_now(check: Comparing, suite: PreparedSuite, case_id: str) -> str:
    path = check.goldens(suite.setup).find(case_id)
    return fingerprint(read_text(path)) if path and path.exists() else ""


def _write_golden(check: Comparing, suite: PreparedSuite, proposal: Proposal) -> Written:
    if _golden_now(check, suite, proposal.case.id) != proposal.replaces:
        raise changed_meanwhile(proposal.golden_file or "the golden")
    return Written(write_from_sample(check, suite.setup, proposal.case.id, proposal.sample))


def _case_offer(
    suite: PreparedSuite, prepared: PreparedCase, case: CaseResult, baseline: MatchedBaseline
) -> Offer | None:
    if case.status not in ("regressed", "fail", "fixed") or not (sample := case.telling_sample):
        return None
    verdicts = [verdict for each in case.samples for verdict in each.checks]
    named = {change.check for change in case.changes}
    changed = {v.key for v in verdicts if v.name in named or (v.outcome == "fail" and case.status == "fail")}
    # A golden is accepted on its own, or not at all.
    goldens = {bound.key for bound, _ in golden_checks(prepared)}
    goldens |= {verdict.key for verdict in verdicts if verdict.key.startswith("golden:")}
    if changed.isdisjoint(prepared.keys - goldens):
        return None
    is_thin = suite.target.redrawable and len(case.samples) < BASELINE_SAMPLES
    entry = new_entry(prepared, suite, case.samples)
    # So few passes could never confirm a break. A check that is left out must pass.
    kept = {key for key, counts in entry.checks.items() if read_tally(counts).trials and not is_thin}
    entry.checks = {
        key: entry.checks[key] for key in (kept | entry.failures.keys() | (entry.idle or {}).keys()) - goldens
    }
    if (saved := baseline.entry(prepared.case)) and _is_as_new(saved, entry):
        return None
    counts = [(change.check, change.before) for change in case.changes]
    proposal = Proposal(
        id=fingerprint(suite.suite.name, case.id, counts, sample.output),
        suite=suite.suite.name,
        case=case,
        sample=sample,
        objection=_objection_to(case),
        replaces=fingerprint(saved and (saved.drawing, saved.passed, saved.checks)),
        is_thin=is_thin,
    )
    return proposal, partial(_record, suite, case.id, entry)


def _objection_to(case: CaseResult) -> str:
    problems = [verdict for sample in case.samples for verdict in sample.problems]
    if critical := next((each for each in problems if each.critical and each.outcome == "fail"), None):
        return f"it fails the critical check `{critical.name}`"
    return "some of its samples have no verdict" if any(each.outcome == "error" for each in problems) else ""


def _is_as_new(saved: Entry, entry: Entry) -> bool:
    """Whether the baseline already has these samples, or was recorded after them."""
    if saved.request and saved.request == entry.request and entry.checks.keys() <= saved.checks.keys():
        return saved.first_index >= entry.first_index
    return (saved.first_index, saved.passed, saved.checks) == (entry.first_index, entry.passed, entry.checks)


def _record(suite: PreparedSuite, case_id: str, entry: Entry) -> Written:
    if not (suite.suite.baseline and suite.suite.baseline.exists()):
        raise SuiteError("the baseline is gone. Record one with `stillgood accept`.")
    baseline, _ = update_baseline(suite, {case_id: entry})
    return Written(suite.suite.baseline, baseline.never_passes)


def last_run(state: Path) -> Path:
    """The report that there is to review."""
    if not (path := last_run_path(state)).exists():
        raise SuiteError("there is no run to review. Do `stillgood run` first.")
    return path


class _Rejected(Struct):
    format: int = 1
    names: list[str] = []


class Rejections:
    """The proposals that were turned down, which are not brought up again."""

    def __init__(self, state: Path) -> None:
        self._path = state / "rejected.json"
        self._ids = self._read()

    def _read(self) -> set[str]:
        with suppress(OSError, ValueError):
            return set(msgspec.json.decode(self._path.read_bytes(), type=_Rejected).names)
        return set()

    def __contains__(self, proposal: Proposal) -> bool:
        return proposal.id in self._ids

    def add(self, proposal: Proposal) -> None:
        self._ids = self._read() | {proposal.id}
        write_atomically(self._path, [msgspec.json.encode(_Rejected(names=sorted(self._ids)))], durable=False)
