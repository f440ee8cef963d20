"""Would the gate notice this variant? Asked a few cases at a time, so that a clear yes is cheap."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal

from msgspec import Struct

from stillgood.core.settings import Gate
from stillgood.gate import CaseEvidence, Draw, SuiteEvidence, decide, next_draws

Wanted = tuple[int, bool, int]
"""A sample to draw: its case, whether it is of the whole prompt, and its index."""
Ask = Callable[[list[Wanted]], Awaitable[list[Draw]]]

SECOND_LOOK = 10_000
"""The index of its first sample, far beyond any of the first look's."""
_FIRST_BATCH, _LATER_BATCH = 4, 8
_BATCHES = 8


class Noticed(Struct):
    state: Literal["protected", "unprotected", "unsure"]
    by: list[tuple[int, str]] = []
    """Cases, and the keys of their checks."""
    errors: bool = False


async def notices(ask: Ask, checks: Sequence[frozenset[str]], order: Sequence[int], gate: Gate) -> Noticed:
    """`checks` has the keys of each case's checks, and `order` the cases, the likeliest to notice first."""
    found = await _look(ask, checks, order, gate)
    if found.state == "protected" or found.errors:
        return found

    async def ask_afresh(wanted: list[Wanted]) -> list[Draw]:
        return await ask([(case, whole, index + SECOND_LOOK) for case, whole, index in wanted])

    # One lucky sample can hide a broken case, and one unlucky one can cast doubt on a sound case.
    again = await _look(ask_afresh, checks, order, gate)
    if again.state == "protected" or again.errors:
        return again
    doubtful = [check for check in again.by if check in found.by]
    return Noticed("unsure", doubtful) if doubtful else Noticed("unprotected")


async def _look(ask: Ask, checks: Sequence[frozenset[str]], order: Sequence[int], gate: Gate) -> Noticed:
    cases = [CaseEvidence(id=str(number), comparable=checks[number]) for number in order]
    start, size = 0, _FIRST_BATCH
    while start < len(cases):
        batch = cases[start : start + size]
        shard = SuiteEvidence(gate=gate, cases=batch, reference="drawn", shard=True, whole=len(cases))
        await _settle(shard, ask)
        if by := _with_status(shard, "regressed"):
            return Noticed("protected", by)
        if all(draw.error for case in batch for draw in case.scheduled):
            return Noticed("unsure", errors=True)
        start, size = start + size, max(_LATER_BATCH, len(cases) // _BATCHES)

    suite = SuiteEvidence(gate=gate, cases=cases, reference="drawn")
    await _settle(suite, ask)
    verdict = decide(suite).verdict
    if by := _with_status(suite, "regressed"):
        return Noticed("protected", by)
    # With no single case to name, a failure is a broad decline; unless no case passes either way.
    passed_before = any(draw.passed and not draw.failed for case in cases for draw in case.reference)
    if verdict == "fail" and passed_before and (by := _worse(cases)):
        return Noticed("protected", by)
    if verdict == "undecided":
        return Noticed("unsure", errors=True)
    return Noticed("unsure", by) if (by := _with_status(suite, "suspect")) else Noticed("unprotected")


async def _settle(suite: SuiteEvidence, ask: Ask) -> None:
    drawn: Counter[tuple[int, bool]] = Counter()
    for case in suite.cases:
        drawn[int(case.id), True] = len(case.reference)
        drawn[int(case.id), False] = len(case.scheduled) + len(case.follow_up)
    while wants := next_draws(suite):
        wanted: list[Wanted] = []
        homes: list[list[Draw]] = []
        for want in wants:
            case = suite.cases[want.case]
            side = int(case.id), want.kind == "reference"
            wanted += [(*side, drawn[side] + step) for step in range(want.count)]
            homes += [getattr(case, want.kind)] * want.count
            drawn[side] += want.count
        for home, draw in zip(homes, await ask(wanted), strict=True):
            home.append(draw)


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
