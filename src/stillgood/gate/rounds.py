"""Whole rounds: one scheduled sample of every case, whatever its earlier samples showed."""

from collections.abc import Iterator

from stillgood.gate.bar import count, gather, mean_rate, meets, overlap, rate_bounds, within_noise
from stillgood.gate.evidence import BASELINE_SAMPLES, CaseEvidence, Draw, SuiteEvidence, Want

_MOST_ROUNDS = 5
_BASELINE_IN_ALL, _STEADY_BASELINE_IN_ALL = 300, 200
_LARGEST_BASELINE = 30
_RUN_IN_ALL = 100
STEADY_ROUNDS = 5
"""The most rounds for answers that never vary and show nothing wrong."""


def baseline_size(cases: int, *, steady: bool = False) -> int:
    """The samples a case in the baseline of a suite of this many cases. A `steady` one's never vary."""
    in_all = _STEADY_BASELINE_IN_ALL if steady else _BASELINE_IN_ALL
    return max(BASELINE_SAMPLES, min(_LARGEST_BASELINE, round(in_all / max(1, cases))))


def baseline_draws(suite: SuiteEvidence) -> list[Want]:
    """The draws that a new baseline still needs.

    It stops sooner if no answer has varied, or at an error, which `accept` will refuse. It never stops case
    by case, as a shard would have to: to go on with only the unlucky cases would flatter the suite.
    """
    has_errors = any(draw.error for case in suite.cases for draw in case.scheduled)
    may_stop = not suite.shard and (has_errors or not any(case.varies for case in suite.cases))
    size = max(baseline_size(suite.size, steady=may_stop), suite.gate.samples or 0) if suite.redrawable else 1
    return [
        Want(index, "scheduled", size - len(case.scheduled))
        for index, case in enumerate(suite.cases)
        if len(case.scheduled) < size
    ]


def history_draws(suite: SuiteEvidence, case: CaseEvidence) -> list[Draw]:
    """The case's draws that later runs may pool, whatever this run's verdict.

    They are those of the first rounds, since whether any other is drawn depends on how these came out.
    """
    if case.replayed or not suite.redrawable:
        return []
    return [draw for draw in case.scheduled[: first_rounds(suite)] if not draw.error]


def first_rounds(suite: SuiteEvidence) -> int:
    return (suite.gate.samples or 1) if suite.redrawable else 1


def planned_rounds(suite: SuiteEvidence) -> int:
    """The rounds that a comparison gets unless it fails first: several in a small suite.

    Only the whole suite's size bears on it, so that shards and lone tests all plan the same.
    """
    if suite.gate.samples or suite.frugal or not suite.redrawable:
        return first_rounds(suite)
    return max(1, min(_LARGEST_BASELINE, round(_RUN_IN_ALL / max(1, suite.size))))


def may_add_rounds(suite: SuiteEvidence) -> bool:
    return suite.redrawable and suite.more_rounds and not suite.shard and suite.gate.samples is None


def rounds_for_bar(suite: SuiteEvidence) -> int:
    """How many whole rounds the bar calls for, as far as the draws so far can tell."""
    bar, rounds = suite.gate.pass_rate, first_rounds(suite)
    if bar is None or not may_add_rounds(suite):
        return rounds
    drawn = min((len(case.scheduled) for case in suite.cases), default=0)
    while rounds <= drawn and rounds < _MOST_ROUNDS:
        counts = gather([count(case.scheduled[:rounds]) for case in suite.cases])
        rate = mean_rate(counts)
        least, most = rate_bounds(counts, _MOST_ROUNDS)
        settled = meets(least, bar) or not meets(most, bar)
        if rate is None or settled or not within_noise(counts, rate, bar, overlap(suite.cases)):
            break
        rounds += 1
    return rounds


def takes_part(case: CaseEvidence) -> bool:
    """Whether the case's scheduled samples are new evidence against the reference."""
    return bool(case.comparable) and not case.replayed


def missing_rounds(suite: SuiteEvidence, for_bar: int, for_trend: int) -> list[Want]:
    """The draws that complete the whole rounds. Only cases that are compared need those `for_trend`."""
    return sorted(_missing(suite, for_bar, for_trend), key=lambda want: want.kind == "reference")


def lacks_rounds(suite: SuiteEvidence, for_trend: int) -> bool:
    return any(_missing(suite, 0, for_trend))


def _missing(suite: SuiteEvidence, for_bar: int, for_trend: int) -> Iterator[Want]:
    first = first_rounds(suite)
    for index, case in enumerate(suite.cases):
        rounds = for_trend if for_trend and takes_part(case) else 0
        if rounds > first:
            rounds = max(first, _worth_drawing(suite, case, rounds))
        if len(case.scheduled) < rounds or len(case.scheduled) < for_bar:
            yield Want(index, "scheduled", max(rounds, for_bar) - len(case.scheduled))
        if len(case.reference) < rounds and suite.is_drawn(case):
            yield Want(index, "reference", rounds - len(case.reference))


def _worth_drawing(suite: SuiteEvidence, case: CaseEvidence, rounds: int) -> int:
    for draws in (case.scheduled, case.reference):
        if draws and draws[0].error and all(draw.error for draw in draws):
            return 0
    return STEADY_ROUNDS if rounds > STEADY_ROUNDS and _is_flawless(suite, case) else rounds


def _is_flawless(suite: SuiteEvidence, case: CaseEvidence) -> bool:
    """Whether the case never varies and has never failed, now or before.

    Further samples of it could only count against the suite, so to do without them adds no false alarm.
    """
    if case.varies or suite.is_drawn(case):
        return False
    before = [*case.baseline.values(), *case.history.values()]
    return not any(each.failures for each in before) and not any(draw.failed for draw in case.scheduled)
