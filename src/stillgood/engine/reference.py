"""The reference: what is known about each of a suite's cases before the change."""

from typing import Literal

from msgspec import Struct, structs

from stillgood.checks.base import Setup
from stillgood.checks.plan import FINISHED, CheckPlan
from stillgood.core.errors import SuiteError
from stillgood.core.run import Averages, Reference, Version
from stillgood.engine.prepare import PreparedCase, PreparedSuite, case_fingerprint, with_ids
from stillgood.engine.suite import Revision
from stillgood.engine.trial import TrialCase
from stillgood.store.baseline import Baseline, entry_name, read_tally
from stillgood.store.files import shown
from stillgood.targets.base import Target


class ReferenceSource(Struct):
    """Where a suite's reference comes from."""

    kind: Literal["baseline", "drawn"]
    shown: Reference
    target: Target | None = None
    """What reference samples are drawn from."""
    asked: dict[int, PreparedCase] = {}
    """How to ask `target` about each case, by its place."""
    why_not: str = ""
    """Why nothing can be compared, if nothing can."""


def find_reference(prepared: PreparedSuite, cases: list[TrialCase]) -> ReferenceSource | None:
    """The suite's reference, if it has one. Each of `cases` is told what the reference knows of it."""
    suite = prepared.suite
    if suite.revision:
        return _from_git(suite.revision, prepared, cases)
    if suite.baseline and (baseline := prepared.baseline):
        return _from_baseline(baseline, shown(suite.baseline), prepared, cases)
    return None


def _from_baseline(
    baseline: Baseline, file: str, prepared: PreparedSuite, cases: list[TrialCase]
) -> ReferenceSource:
    for each, case in zip(prepared.cases, cases, strict=True):
        evidence, keys = case.evidence, each.keys
        if (entry := baseline.cases.get(entry_name(each.case.id))) is None:
            continue
        case.next_index = entry.indices.stop
        if entry.case != case_fingerprint(each.case, prepared.target):
            continue
        case.known, case.answer_before = True, entry.answer
        case.averages_before = Averages(entry.tokens, entry.usd, entry.seconds)
        if entry.request and entry.request == prepared.target.request_key(each.case):
            case.baseline_indices = entry.indices
        # An answer that is not a model's turn has this check only once it has failed it.
        keys = keys | {FINISHED} if FINISHED in entry.checks and FINISHED not in keys else keys
        tallies = {key: read_tally(counts) for key, counts in entry.checks.items() if key in keys}
        evidence.baseline = {key: tally for key, tally in tallies.items() if tally.trials}
        evidence.comparable = keys if len(evidence.baseline) == len(keys) else frozenset(evidence.baseline)
        if entry.checks.keys() == keys:
            evidence.baseline_overall = read_tally(entry.passed)
    removed = baseline.cases.keys() - {entry_name(each.case.id) for each in prepared.all_cases}
    version = baseline.version_beside(prepared.target.version())
    return ReferenceSource("baseline", Reference(file, version, baseline.served, removed=sorted(removed)))


def _from_git(revision: Revision, prepared: PreparedSuite, cases: list[TrialCase]) -> ReferenceSource:
    if revision.suite is None:
        return ReferenceSource("drawn", Reference(revision.ref, Version()), why_not=revision.why_not)
    then = revision.suite.target
    source = ReferenceSource("drawn", Reference(revision.ref, then.version()))
    setup = Setup(revision.suite.folder, revision.suite.judge_model)
    try:
        plan = CheckPlan(revision.suite.checks, setup, from_model=then.from_model)
        old_cases = {case.id: case for case in with_ids(revision.suite.cases, then)}
    except SuiteError as error:
        source.why_not = f"The suite was faulty at {revision.ref}, so every case must pass: {error.message}"
        return source
    source.target = target = prepared.target.as_of(then)
    accepted = prepared.baseline
    for place, (each, tried) in enumerate(zip(prepared.cases, cases, strict=True)):
        case, old = each.case, old_cases.get(each.case.id)
        content = case_fingerprint(case, prepared.target)
        old = old if old and case_fingerprint(old, then) == content else None
        # What is new must pass, or be accepted.
        entry = accepted.cases.get(entry_name(case.id)) if accepted else None
        keys = frozenset(entry.failures) if entry and entry.case == content else frozenset()
        if not (old or keys):
            continue
        # Only a recorded answer differs between the two; all else comes from today's case.
        asked = structs.replace(case, vars=old.vars) if old else case
        try:
            target.admit(asked, prepared.setup)
            if old:
                keys |= plan.keys_for(old) | then.check_keys(old, setup)
        except SuiteError:
            continue  # It could not run then, so it counts as new.
        tried.known, source.asked[place] = True, structs.replace(each, case=asked)
        tried.evidence.comparable = each.keys & keys
        request = prepared.target.request_key(case)
        tried.evidence.replayed = request is not None and request == target.request_key(asked)
    source.shown.removed = sorted(old_cases.keys() - {each.case.id for each in prepared.all_cases})
    return source
