"""Whole rounds: one scheduled sample of every case, whatever its earlier samples showed."""

from stillgood.gate.bar import count, gather, mean_rate, meets, rate_bounds, within_noise
from stillgood.gate.evidence import BASELINE_SAMPLES, CaseEvidence, Draw, SuiteEvidence, Want

_MOST_ROUNDS = 5
_BASELINE_IN_ALL = 300
_LARGEST_BASELINE = 30


def baseline_size(cases: int) -> int:
    """The samples a case in the baseline of a suite of this many cases."""
    return max(BASELINE_SAMPLES, min(_LARGEST_BASELINE, round(_BASELINE_IN_ALL / max(1, cases))))


def baseline_draws(suite: SuiteEvidence) -> list[Want]:
    """The draws that a new baseline still needs.

    Their number never depends on the answers: a baseline that stops while it looks steady flatters its case.
    """
    size = max(baseline_size(suite.size), suite.gate.samples or 0) if suite.redrawable else 1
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
        if rate is None or meets(least, bar) or not meets(most, bar) or not within_noise(counts, rate, bar):
            break
        rounds += 1
    return rounds


def takes_part(case: CaseEvidence) -> bool:
    """Whether the case's scheduled samples are new evidence against the reference."""
    return bool(case.comparable) and not case.replayed


def missing_rounds(suite: SuiteEvidence, for_bar: int, for_trend: int) -> list[Want]:
    """The draws that complete the whole rounds. Only cases that are compared need those `for_trend`."""
    wants = []
    for index, case in enumerate(suite.cases):
        rounds = for_trend if for_trend > for_bar and takes_part(case) else for_bar
        if len(case.scheduled) < rounds:
            wants.append(Want(index, "scheduled", rounds - len(case.scheduled)))
    if suite.reference == "drawn":
        wants += [
            Want(index, "reference", for_trend - len(case.reference))
            for index, case in enumerate(suite.cases)
            if len(case.reference) < for_trend and takes_part(case)
        ]
    return wants
