"""`accept --changed`: which cases the last run found changed."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from stillgood.core.errors import SuiteError
from stillgood.core.run import CaseResult, Run, Sample, SuiteResult
from stillgood.engine.prepare import PreparedCase, PreparedSuite
from stillgood.engine.replays import identity_of
from stillgood.engine.sent import less_sent
from stillgood.store.baseline import Entry
from stillgood.targets.base import Target
from stillgood.text.privacy import HIDDEN, MASKS
from stillgood.text.strings import fingerprint

_TAKEN_OUT = r'(?:[^"\\]|\\.)+?'
_LONG_NUMBER = r'("(?:[^"\\]++|\\.)*+")|(?<=[:,\[])\d{7,}(?=[,}\]])'
"""Its group is a text, which is passed over."""


def result_of(suite: PreparedSuite, run: Run, state: Path) -> SuiteResult | None:
    """A report names a suite from the folder where it ran: this one, the project's, or the suite's own."""
    file, bases = suite.suite.file, (Path(), state.parent, suite.suite.folder.path)
    # The answers in a `compare` are other variants'.
    for result in (result for result in run.suites if not result.comparison):
        if suite.suite.part not in ("", result.name.partition(": ")[2]):
            continue
        if file and any((base / result.file).resolve() == file.resolve() for base in bases):
            return result
    return None


def changed_cases(
    suites: Sequence[PreparedSuite], run: Run | None, state: Path
) -> list[tuple[PreparedSuite, dict[str, bool]]]:
    """Each suite of the last run, with the ids of the cases that ran and whether each came out otherwise.

    What is new, edited or gone shows in the baseline itself.
    """
    found = []
    for suite in suites:
        if run is None or (result := result_of(suite, run, state)) is None:
            continue
        if not is_what_ran(suite.target, result):
            message = (
                "the prompt or model is not the one that last ran. Run it again, or give the same --model."
            )
            raise SuiteError(message, suite.where)
        found.append(
            (
                suite,
                {
                    each.case.id: _has_changed(case, each, result, suite)
                    for each, case in unedited(suite, result)
                },
            )
        )
    if not found:
        raise SuiteError("--changed accepts what the last run found, and this was not in it. Run it first.")
    return found


def unedited(suite: PreparedSuite, result: SuiteResult) -> Iterator[tuple[PreparedCase, CaseResult]]:
    """The selected cases that ran, and that are still as they were then."""
    today = {each.case.id: each for each in suite.cases}
    # A masked id ends in the fingerprint of the true one.
    by_digest = {fingerprint(name): each for name, each in today.items()} if result.masked else {}
    for case in result.cases:
        prepared = today.get(case.id) or by_digest.get(case.id.rpartition("-")[2])
        if prepared and is_as_kept([prepared.case.vars, prepared.case.expected], [case.vars, case.expected]):
            yield prepared, msgspec.structs.replace(case, id=prepared.case.id)


def is_what_ran(target: Target, result: SuiteResult) -> bool:
    """What an application sends is known only by running it, so it goes by its name and its swapped model."""
    swap = target.tapping and target.tapping.swap
    calls = (call for case in result.cases for sample in case.samples for call in sample.model_calls)
    if {call.model for call in calls if call.swapped} != ({swap.spec.name} if swap else set()):
        return False
    return is_as_kept(target.version(), less_sent(result.version))


def is_as_kept(now: object, kept: object) -> bool:
    """Whether the last run had this very data, but for what its report hides or masks."""
    text, then = (msgspec.json.encode(each, order="sorted", enc_hook=str).decode() for each in (now, kept))
    if text == then:
        return True
    # A long number that is masked becomes text.
    text, then = (re.sub(_LONG_NUMBER, lambda it: it[1] or f'"{it[0]}"', each) for each in (text, then))
    first, *others = re.split(f"{re.escape(HIDDEN)}|{MASKS}", then)
    if not (others and text.endswith(last := others.pop())):
        return False
    # The earliest place for each piece will do. To try every other would take exponential time.
    middle = "".join(f"(?>{_TAKEN_OUT}{re.escape(each)})" for each in others)
    return re.fullmatch(re.escape(first) + middle + _TAKEN_OUT, text.removesuffix(last)) is not None


def _is_settled(sample: Sample, entry: Entry) -> bool:
    """Whether the baseline has this sample, or later ones: it was replayed, or accepted since."""
    if isinstance(entry.request, list) and sample.index in entry.indices:  # An application reuses indices.
        return identity_of(sample) in filter(None, entry.request)
    return sample.index < entry.indices.stop


def _has_changed(case: CaseResult, prepared: PreparedCase, result: SuiteResult, suite: PreparedSuite) -> bool:
    entry = suite.on_disk.entry(prepared.case) if suite.on_disk else None
    if entry and all(_is_settled(sample, entry) for sample in case.samples):
        return False
    if result.reference and (
        result.reference.declined or (result.reference.acceptable and not suite.on_disk)
    ):
        return True
    # Once a run has failed, it leaves further broken cases as suspects.
    return case.status in ("regressed", "fixed", "fail") or (
        case.status == "suspect" and result.verdict == "fail"
    )
