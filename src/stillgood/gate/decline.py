"""Has the suite as a whole got worse? An exact test over whole rounds, however thinly the loss is spread."""

from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from math import ceil, fsum, log
from typing import NamedTuple

from stillgood.core.verdict import Tally
from stillgood.gate import budget
from stillgood.gate.budget import Look
from stillgood.gate.evidence import CaseEvidence, Draw, SuiteEvidence
from stillgood.gate.rounds import STEADY_ROUNDS, lacks_rounds, may_add_rounds, planned_rounds, takes_part
from stillgood.gate.stats import Lottery, chance_of_total, deal, fisher, mean_points
from stillgood.gate.tallies import baseline_tallies, tally

_POINTS_A_NAT = 4
_LEAST_CHANCE = 1e-4
_ANY_WORSE = 0.999
_ROUNDS_ON_A_HUNCH = 2

_Table = tuple[int, int, int, int]
"""One case's failures and samples in the reference, then its failures and samples now."""


class Trend(NamedTuple):
    declined: bool
    rounds: int
    """The whole rounds that it rests on, or is waiting for."""


def trend(suite: SuiteEvidence, excused: Collection[int] = ()) -> Trend:
    """Take each look that the draws allow. As many `excused` cases as may regress score no points."""
    allowed = suite.gate.false_alarms * suite.share
    cases = _independent(suite)
    has_history = suite.redrawable and any(case.history for case in cases.values())
    rounds, go_on = 0, True
    for look in _looks(suite, cases.values()):
        if lacks_rounds(suite, look.rounds):
            return Trend(False, look.rounds if go_on else rounds)
        rounds = look.rounds
        alone = _chance_of(suite, cases, excused, rounds, pooled=False)
        pooled = _chance_of(suite, cases, excused, rounds, pooled=True) if has_history else 1.0
        if alone <= allowed * look.part or pooled <= allowed * look.pooled_part:
            return Trend(True, rounds)
        go_on = alone <= look.go_on or pooled <= look.pooled_go_on
        if has_history and not go_on and rounds <= _ROUNDS_ON_A_HUNCH:
            go_on = any(_stands_out(case, suite.size) for case in cases.values() if case.follow_up)
    return Trend(False, rounds)


def _stands_out(case: CaseEvidence, size: int) -> bool:
    """Whether follow-ups left the case looking worse than its history, more than one in `size` would.

    They are no evidence of a decline, since a failure called for them; but they say that rounds may find one.
    """
    draws = case.scheduled + case.follow_up
    return any(
        fisher(case.baseline[check] + earlier, tally(draws, check)) <= 0.5 / size
        for check, earlier in case.history.items()
        if check in case.baseline
    )


def _looks(suite: SuiteEvidence, cases: Collection[CaseEvidence]) -> tuple[Look, ...]:
    if not suite.redrawable:
        return budget.RECORDED
    rounds = planned_rounds(suite)
    mostly_drawn = suite.reference == "drawn" and 2 * sum(case.drawn for case in cases) > len(cases)
    if not may_add_rounds(suite):
        looks = budget.single(rounds)
    elif rounds == 1:
        looks = budget.LARGE_DRAWN if mostly_drawn else budget.LARGE
    else:
        looks = budget.small(rounds)
        if rounds > 2 and not any(case.varies for case in cases):
            # This look can only end in a pass, so it needs no part of the budget.
            early = Look(min(STEADY_ROUNDS, ceil(rounds / 2)), 0.0, _ANY_WORSE)
            looks = (looks[0], early, *looks[1:])
    if mostly_drawn:
        return tuple(Look(look.rounds, look.part + look.pooled_part, look.go_on) for look in looks)
    return looks


def _independent(suite: SuiteEvidence) -> dict[int, CaseEvidence]:
    """The cases that take part, by their place. The first of a group stands for it, however it came out."""
    cases, seen = {}, set()
    for index, case in enumerate(suite.cases):
        if takes_part(case) and case.group not in seen:
            cases[index] = case
            if case.group:
                seen.add(case.group)
    return cases


def _chance_of(
    suite: SuiteEvidence, cases: dict[int, CaseEvidence], excused: Collection[int], rounds: int, pooled: bool
) -> float:
    tables = {index: _table(suite, case, rounds, pooled) for index, case in cases.items()}
    pardons = sorted((_points(tables[index]) for index in excused if index in tables), reverse=True)
    return _chance(frozenset(Counter(tables.values()).items()), sum(pardons[: suite.gate.regressions]))


def _table(suite: SuiteEvidence, case: CaseEvidence, rounds: int, pooled: bool) -> _Table:
    """Whether samples pass all checks; or one check, if the reference cannot tell or none of them does.

    The choice looks only at old and new samples together, so it favours neither. A sample with an error
    is left out even if it failed, since it would have been left out had it passed.
    """
    now = [draw for draw in case.scheduled[:rounds] if not draw.error]
    failed = _failures(now, case.comparable)
    if suite.is_drawn(case):
        old = [draw for draw in case.reference[:rounds] if not draw.error]
        table = _failures(old, case.comparable), len(old), failed, len(now)
        if table[0] + failed < len(old) + len(now):
            return table
        before = {check: tally(old, check) for check in case.comparable}
    else:
        overall = case.baseline_overall
        if overall is not None and pooled and case.history_overall:
            overall += case.history_overall
        if overall is not None and suite.redrawable and (overall.passes or failed < len(now)):
            return overall.trials - overall.passes, overall.trials, failed, len(now)
        before = baseline_tallies(case)
        if pooled:
            before = {check: each + case.history.get(check, Tally()) for check, each in before.items()}
        if not suite.redrawable:
            # Copies of one recorded answer are one sample.
            samples = min(1, max(each.trials for each in before.values()))
            before = {
                check: Tally(0 if each.failures else samples, samples) for check, each in before.items()
            }
            lost = max(each.failures for each in before.values())
            if lost + failed < samples + len(now):
                return lost, samples, failed, len(now)
    checks = [(before[check], tally(now, check)) for check in sorted(before, reverse=True)]
    return max([(old.failures, old.trials, new.failures, new.trials) for old, new in checks], key=_telling)


def _telling(table: _Table) -> int:
    """The failures in a table. Where no sample passed, a shuffle changes nothing, so they tell nothing."""
    lost, before, failed, now = table
    return lost + failed if lost + failed < before + now else 0


def mean_rates(suite: SuiteEvidence, rounds: int) -> tuple[float, float] | None:
    """The mean pass rate of the cases that are compared, in the reference and now."""
    tables = Counter([_overall(suite, case, rounds) for case in suite.cases if takes_part(case)])
    rates = [
        (cases, 1 - lost / before, 1 - failed / now)
        for (lost, before, failed, now), cases in tables.items()
        if before and now
    ]
    if not (total := sum(cases for cases, _, _ in rates)):
        return None
    return fsum(n * old for n, old, _ in rates) / total, fsum(n * new for n, _, new in rates) / total


def _overall(suite: SuiteEvidence, case: CaseEvidence, rounds: int) -> _Table:
    """Whether samples pass all checks. Where a baseline cannot tell, each side's weakest check must do."""
    now = [draw for draw in case.scheduled if not draw.error]
    if suite.is_drawn(case):
        old = [draw for draw in case.reference[:rounds] if not draw.error]
        return _failures(old, case.comparable), len(old), _failures(now, case.comparable), len(now)
    if overall := case.baseline_overall:
        return overall.failures, overall.trials, _failures(now, case.comparable), len(now)
    weakest = min(baseline_tallies(case).values(), key=lambda each: each.passes)
    failed = max(tally(now, check).failures for check in case.comparable)
    return weakest.failures, weakest.trials, failed, len(now)


def _failures(draws: list[Draw], checks: Collection[str]) -> int:
    failures = 0
    for draw in draws:
        if draw.failed and not draw.failed.isdisjoint(checks):
            failures += 1
    return failures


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
