"""Whole rounds: one scheduled sample of every case, whatever its earlier samples showed."""

from stillgood.gate.bar import count, gather, mean_rate, meets, rate_bounds, within_noise
from stillgood.gate.evidence import CaseEvidence, SuiteEvidence, Want

_MOST_ROUNDS = 5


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
