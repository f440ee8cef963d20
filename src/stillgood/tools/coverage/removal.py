"""Would the gate notice this variant? Asked a few cases at a time, so that a clear yes is cheap."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from stillgood.calls.streams import Stream
from stillgood.core.settings import Gate
from stillgood.engine.trial import Source, Trial, TrialCase
from stillgood.gate import CaseEvidence, Draw, SuiteEvidence, decide

_FIRST_BATCH, _LATER_BATCH = 4, 8
_BATCHES = 8


class Noticed(Struct):
    """Whether the tests notice that an instruction is gone."""

    state: Literal["protected", "unprotected", "unsure"]
    by: list[tuple[int, str]] = []
    """Cases, and the keys of their checks."""
    errors: bool = False


async def notices(
    source: Source, checks: Sequence[frozenset[str]], order: Sequence[int], gate: Gate
) -> Noticed:
    """`checks` has the keys of each case's checks, and `order` the cases, the likeliest to notice first."""
    looks = []
    # One lucky sample can hide a broken case, and one unlucky one can cast doubt on a sound case.
    for stream in (Stream.RUNS, Stream.COVERAGE_SECOND_LOOK):
        evidence = (CaseEvidence(id=str(number), comparable=checks[number]) for number in order)
        cases = [TrialCase(each, next_index=stream, first_reference_index=stream) for each in evidence]
        trial = Trial(cases, SuiteEvidence(gate=gate, cases=[], reference="drawn", frugal=True))
        found = await _look(trial, source)
        looks.append(found)
        if found.state == "protected" or found.errors:
            return found
    doubtful = [check for check in looks[1].by if check in looks[0].by]
    return Noticed("unsure", doubtful) if doubtful else Noticed("unprotected")


async def _look(trial: Trial, source: Source) -> Noticed:
    start, size, suite = 0, _FIRST_BATCH, trial.evidence
    while start < len(trial.cases):
        await _run(batch := trial.part(trial.cases[start : start + size]), source)
        if by := _with_status(batch.evidence, "regressed"):
            return Noticed("protected", by)
        if all(draw.error for case in batch.evidence.cases for draw in case.scheduled):
            return Noticed("unsure", errors=True)
        start, size = start + size, max(_LATER_BATCH, len(trial.cases) // _BATCHES)
    await _run(trial, source)
    verdict = decide(suite).verdict
    if by := _with_status(suite, "regressed"):
        return Noticed("protected", by)
    # With no single case to name, a failure is a broad decline; unless no case passes either way.
    passed_before = any(draw.passed and not draw.failed for case in suite.cases for draw in case.reference)
    if verdict == "fail" and passed_before and (by := _worse(suite.cases)):
        return Noticed("protected", by)
    if verdict == "undecided":
        return Noticed("unsure", errors=True)
    return Noticed("unsure", by) if (by := _with_status(suite, "suspect")) else Noticed("unprotected")


async def _run(trial: Trial, source: Source) -> None:
    """The source knows a case by its place in the suite, which is its id here."""
    places = [int(case.id) for case in trial.evidence.cases]
    await trial.run(lambda jobs: source([job._replace(case=places[job.case]) for job in jobs]))


def _with_status(suite: SuiteEvidence, status: str) -> list[tuple[int, str]]:
    decided = zip(suite.cases, decide(suite).cases, strict=True)
    return [(int(case.id), key) for case, found in decided if found.status == status for key in found.checks]


def _worse(cases: list[CaseEvidence]) -> list[tuple[int, str]]:
    """The checks that failed more often without the instruction, those that lost the most first."""
    losses = {
        (int(case.id), key): _failing(case.scheduled, key) - _failing(case.reference, key)
        for case in cases
        for key in sorted(case.comparable)
    }
    return sorted((check for check, loss in losses.items() if loss > 0), key=lambda check: -losses[check])


def _failing(draws: list[Draw], key: str) -> float:
    return sum(key in draw.failed for draw in draws) / max(1, len(draws))
