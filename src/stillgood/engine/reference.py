"""What a suite is compared with, and which of its cases and checks that reference knows."""

from typing import Literal

from msgspec import Struct, structs

from stillgood.checks.base import Setup
from stillgood.checks.plan import FINISHED, CheckPlan
from stillgood.core.errors import SuiteError
from stillgood.core.run import Reference, Version
from stillgood.engine.prepare import PreparedSuite, as_target, case_fingerprint, with_ids
from stillgood.engine.suite import Earlier
from stillgood.engine.tracking import Tracked
from stillgood.store.baseline import Baseline, Entry, entry_name, read_tally
from stillgood.store.files import shown
from stillgood.targets.base import Target


class Past(Struct):
    kind: Literal["baseline", "drawn"]
    reference: Reference
    target: Target | None = None
    """Where reference samples are drawn from."""


def find_past(prepared: PreparedSuite, cases: list[Tracked]) -> Past | None:
    """The suite's reference, if it has one. Each of `cases` is told its standing in it."""
    suite = prepared.suite
    if suite.earlier:
        return _from_git(suite.earlier, prepared, cases)
    if suite.baseline and (baseline := prepared.baseline):
        return _from_baseline(baseline, shown(suite.baseline), prepared, cases)
    return None


def _from_baseline(baseline: Baseline, file: str, prepared: PreparedSuite, cases: list[Tracked]) -> Past:
    for tracked in cases:
        case, evidence, keys = tracked.prepared.case, tracked.evidence, tracked.prepared.keys
        if (entry := baseline.cases.get(entry_name(case.id))) is None:
            continue
        tracked.next_index = entry.indices.stop
        if entry.case != case_fingerprint(case, prepared.target):
            continue
        tracked.known, tracked.entry = True, entry
        # An answer that is not a model's turn has this check only once it has failed it.
        keys = keys | {FINISHED} if FINISHED in entry.checks and FINISHED not in keys else keys
        tallies = {key: read_tally(counts) for key, counts in entry.checks.items() if key in keys}
        evidence.baseline = {key: tally for key, tally in tallies.items() if tally.trials}
        evidence.comparable = keys if len(evidence.baseline) == len(keys) else frozenset(evidence.baseline)
        if entry.checks.keys() == keys:
            evidence.baseline_overall = read_tally(entry.passed)
    removed = baseline.cases.keys() - {entry_name(each.case.id) for each in prepared.all_cases}
    version = baseline.version_beside(prepared.target.version())
    return Past("baseline", Reference(file, version, baseline.served, removed=sorted(removed)))


def _from_git(earlier: Earlier, prepared: PreparedSuite, cases: list[Tracked]) -> Past:
    if earlier.suite is None:
        return Past("drawn", Reference(earlier.ref, Version()))
    then = as_target(earlier.suite)
    setup = Setup(earlier.suite.folder, earlier.suite.judge_model)
    try:
        plan = CheckPlan(earlier.suite.checks, setup, from_model=then.from_model)
        old_cases = {case.id: case for case in with_ids(earlier.suite.cases, then)}
    except SuiteError as error:
        earlier.why_not = f"The suite was faulty at {earlier.ref}, so every case must pass: {error.message}"
        return Past("drawn", Reference(earlier.ref, then.version()))
    target = prepared.target.as_of(then)
    accepted = prepared.baseline
    for tracked in cases:
        case, old = tracked.prepared.case, old_cases.get(tracked.prepared.case.id)
        content = case_fingerprint(case, prepared.target)
        old = old if old and case_fingerprint(old, then) == content else None
        # What is new must pass, or be accepted.
        entry = accepted.cases.get(entry_name(case.id)) if accepted else None
        keys = _accepted_failures(entry) if entry and entry.case == content else frozenset()
        if not (old or keys):
            continue
        # Only a recorded answer differs between the two; all else comes from today's case.
        asked = structs.replace(case, vars=old.vars) if old else case
        try:
            target.admit(asked, prepared.setup)
            if old:
                keys |= plan.keys_for(old) | then.check_keys(old, setup)
        except SuiteError:
            continue  # It could not run then, so it has no standing.
        tracked.known, tracked.earlier = True, structs.replace(tracked.prepared, case=asked)
        tracked.evidence.comparable = tracked.prepared.keys & keys
        request = prepared.target.request_key(case)
        tracked.evidence.replayed = request is not None and request == target.request_key(asked)
    removed = old_cases.keys() - {each.case.id for each in prepared.all_cases}
    return Past("drawn", Reference(earlier.ref, then.version(), removed=sorted(removed)), target)


def _accepted_failures(entry: Entry) -> frozenset[str]:
    return frozenset(key for key, counts in entry.checks.items() if read_tally(counts).failures)
