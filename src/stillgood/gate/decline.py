"""Has the suite as a whole got worse? An exact test over whole rounds, however thinly the loss is spread."""

from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from math import log
from typing import NamedTuple

from stillgood.gate import suspects
from stillgood.gate.evidence import CaseEvidence, Draw, SuiteEvidence
from stillgood.gate.rounds import first_rounds, may_add_rounds, takes_part
from stillgood.gate.stats import Lottery, chance_of_total, deal, mean_points
from stillgood.gate.tallies import baseline_tallies


class Look(NamedTuple):
    rounds: int
    part: float
    """Of the false-alarm budget. The looks of one run add up to no more than single cases leave."""
    go_on: float
    """The next look is worth its calls if chance gives so bad a result no more often than this."""


LOOKS = {
    # Some of the budget is left unspent, since a baseline that was lucky is lucky in every run.
    "baseline": (Look(1, 0.03, 0.2), Look(2, 0.03, 0.15), Look(3, 0.03, 0.03), Look(6, 0.25, 0.0)),
    "drawn": (Look(1, 0.05, 0.2), Look(2, 0.1, 0.12), Look(4, 0.2, 0.04), Look(8, 0.4, 0.0)),
}

_POINTS_A_NAT = 4
_LEAST_CHANCE = 1e-4

_Table = tuple[int, int, int, int]
"""One case's failures and samples in the reference, then its failures and samples now."""


class Trend(NamedTuple):
    declined: bool
    rounds: int
    """The whole rounds that it rests on, or is waiting for."""


def trend(suite: SuiteEvidence, excused: Collection[int] = ()) -> Trend:
    """Take each look that the draws allow. As many `excused` cases as may regress score no points."""
    budget = suite.gate.false_alarms * suite.share
    only = Look(first_rounds(suite), 1 - suspects.PART if suite.redrawable else 1.0, 0.0)
    looks = LOOKS[suite.reference] if may_add_rounds(suite) else (only,)
    cases = [case for case in suite.cases if takes_part(case)]
    drawn = min([len(case.scheduled) for case in cases], default=0)
    if suite.reference == "drawn":
        drawn = min([drawn, *[len(case.reference) for case in cases]])
    for rounds, part, go_on in looks:
        if drawn < rounds:
            break
        pardons = [_table(suite, suite.cases[i], rounds) for i in excused if takes_part(suite.cases[i])]
        pardoned = sum(sorted(map(_points, pardons), reverse=True)[: suite.gate.regressions])
        tables = Counter([_table(suite, case, rounds) for case in cases])
        chance = _chance(frozenset(tables.items()), pardoned)
        if chance <= budget * part:
            return Trend(True, rounds)
        if chance > go_on:
            break
    return Trend(False, rounds)


def _table(suite: SuiteEvidence, case: CaseEvidence, rounds: int) -> _Table:
    """Whether samples pass all checks; or one check, if the reference cannot tell or none of them does.

    The choice looks only at old and new samples pooled, so it favours neither. A sample with an error
    is left out even if it failed, since it would have been left out had it passed.
    """
    now = [draw for draw in case.scheduled[:rounds] if not draw.error]
    failed = _failures(now, case.comparable)
    if suite.reference == "drawn":
        old = [draw for draw in case.reference[:rounds] if not draw.error]
        table = _failures(old, case.comparable), len(old), failed, len(now)
        if table[0] + failed < len(old) + len(now):
            return table
        before = {check: (_failures(old, {check}), len(old)) for check in case.comparable}
    else:
        overall = case.baseline_overall
        if overall is not None and suite.redrawable and (overall.passes or failed < len(now)):
            return overall.trials - overall.passes, overall.trials, failed, len(now)
        before = {check: (each.failures, each.trials) for check, each in baseline_tallies(case).items()}
        if not suite.redrawable:
            # Copies of one recorded answer are one sample.
            before = {check: (min(1, lost), min(1, of)) for check, (lost, of) in before.items()}
            was = max(before.values())
            if was[0] + failed < was[1] + len(now):
                return *was, failed, len(now)
    return _most_failed_check(before, now)


def _failures(draws: list[Draw], checks: Collection[str]) -> int:
    failures = 0
    for draw in draws:
        if draw.failed and not draw.failed.isdisjoint(checks):
            failures += 1
    return failures


def _most_failed_check(before: dict[str, tuple[int, int]], now: list[Draw]) -> _Table:
    """The table of the check with the most failures, of those that passed at least once."""
    failed = [check for draw in now for check in draw.failed]
    best, most = (0, 0, 0, 0), (0, "")
    for check, (lost, samples) in before.items():
        pooled = lost + failed.count(check)
        if 0 < pooled < samples + len(now) and (pooled, check) > most:
            best, most = (lost, samples, pooled - lost, len(now)), (pooled, check)
    return best


def _surprise(chance: float) -> int:
    return round(-_POINTS_A_NAT * log(max(chance, _LEAST_CHANCE)))


def _points(table: _Table) -> int:
    """More for a case, the more seldom a shuffle of its samples would leave the new ones this bad."""
    lost, before, failed, now = table
    return _surprise(deal(lost + failed, before, now)[failed][1])


@lru_cache(maxsize=4096)
def _lottery(failures: int, before: int, now: int) -> Lottery:
    """The points that a case would score after a shuffle."""
    chances: dict[int, float] = {}
    for chance, at_least in deal(failures, before, now).values():
        points = _surprise(at_least)
        chances[points] = chances.get(points, 0.0) + chance
    return tuple(chances.items())


@lru_cache(maxsize=32)
def _chance(tables: frozenset[tuple[_Table, int]], pardoned: int) -> float:
    """How often shuffling each case's samples would give the suite at least as many points as it has."""
    total = sum(_points(table) * cases for table, cases in tables) - pardoned
    lotteries: Counter[Lottery] = Counter()
    for (lost, before, failed, now), cases in tables:
        lotteries[_lottery(lost + failed, before, now)] += cases
    if total <= sum(mean_points(lottery) * cases for lottery, cases in lotteries.items()):
        return 1.0  # No worse than usual, so the exact figure is of no interest.
    return chance_of_total(sorted(lotteries.items()), total)
