"""The gate's arithmetic, against SciPy and against plain enumeration."""

from collections import Counter
from math import exp, log
from random import Random

import numpy
import pytest
from scipy import special, stats
from support.simulation import FAIL, IDLE, PASS, accepted

from stillgood.core.settings import Gate
from stillgood.core.verdict import Tally
from stillgood.gate import CaseEvidence, SuiteEvidence, budget, decide
from stillgood.gate.stats import chance_of_total, deal, fisher, log_odds


def random_tallies(count):
    rng = Random(1)
    for _ in range(count):
        sizes = (rng.choice([1, 3, 10, 40, 1000]) for _ in range(2))
        yield tuple(Tally(rng.randint(0, size), size) for size in sizes)


def test_fisher_agrees_with_scipy():
    for before, now in random_tallies(200):
        table = [[before.passes, before.failures], [now.passes, now.failures]]
        assert fisher(before, now) == pytest.approx(stats.fisher_exact(table, "greater").pvalue, rel=1e-8)


def test_a_deal_is_hypergeometric():
    for failures, (chance, _) in deal(7, 10, 5).items():
        assert chance == pytest.approx(stats.hypergeom.pmf(failures, 15, 7, 5))


def test_the_odds_agree_with_scipy():
    for before, now in random_tallies(200):
        both = before + now
        rate = both.passes / both.trials
        forecast = special.betaln(before.passes + 1, before.failures + 0.25) - special.betaln(1, 0.25)
        forecast += special.betaln(now.failures + 1, now.passes + 0.25) - special.betaln(1, 0.25)
        one_rate = special.xlogy(both.passes, rate) + special.xlogy(both.failures, 1 - rate)
        worse = now.passes / now.trials < before.passes / before.trials
        assert log_odds(before, now) == pytest.approx(forecast - one_rate if worse else 0, abs=1e-8)


@pytest.mark.parametrize("odds", [20, 400])
@pytest.mark.parametrize("rate", [0.3, 0.5, 0.7, 0.9])
def test_looking_after_every_draw_stays_within_the_odds(rate, odds):
    alive = {(passes, 0): stats.binom.pmf(passes, 10, rate) for passes in range(11)}
    for trials in range(1, 61):
        after = Counter()
        for (before, now), chance in alive.items():
            after[before, now + 1] += chance * rate
            after[before, now] += chance * (1 - rate)
        alive = {
            (before, now): chance
            for (before, now), chance in after.items()
            if log_odds(Tally(before, 10), Tally(now, trials)) < log(odds)
        }
    assert 0 < 1 - sum(alive.values()) <= 1 / odds


def test_the_chance_of_a_total_agrees_with_convolution():
    rng = Random(2)
    for _ in range(40):
        lotteries, sums = [], numpy.ones(1)
        for _ in range(rng.randint(1, 5)):
            weights = {points: rng.random() ** 4 for points in (0, *rng.sample(range(1, 30), 2))}
            lottery = tuple((points, weight / sum(weights.values())) for points, weight in weights.items())
            lotteries.append((lottery, plays := rng.choice([1, 2, 30])))
            for _ in range(plays):
                sums = numpy.convolve(sums, [dict(lottery).get(points, 0) for points in range(30)])
        for total in rng.sample(range(len(sums) + 5), 6):
            assert 0 <= chance_of_total(lotteries, total) - sums[total:].sum() + 1e-12 < 1e-9


@pytest.mark.parametrize("total", [0, 8900, 9091, 9300, 9500, 10_500, 100_001])
def test_the_chance_of_a_total_agrees_with_scipy_for_many_plays(total):
    chance = chance_of_total([(((0, 10 / 11), (1, 1 / 11)), 100_000)], total)
    assert chance == pytest.approx(stats.binom.sf(total - 1, 100_000, 1 / 11), abs=1e-9)


def flips(worse, better):
    cases = [accepted([PASS]) for _ in range(worse + 5)] + [accepted([FAIL]) for _ in range(better)]
    for index, case in enumerate(cases):
        case.scheduled = [FAIL if index < worse else PASS]
    return SuiteEvidence(gate=Gate(noisy=True), cases=cases, reference="baseline", redrawable=False)


def test_noisy_recorded_answers_get_the_exact_sign_test():
    for worse in range(1, 25):
        for better in range(8):
            significant = stats.binomtest(worse, worse + better, alternative="greater").pvalue <= 0.01
            assert (decide(flips(worse, better)).verdict == "fail") == significant, (worse, better)


def test_the_parts_of_the_budget_do_not_exceed_it():
    single_cases = budget.BROKEN + budget.BROKEN_POOLED + budget.STOPPED
    for looks in (budget.LARGE, budget.LARGE_DRAWN, budget.small(10), budget.single(1)):
        assert single_cases + sum(look.part + look.pooled_part for look in looks) <= 1 + 1e-12


@pytest.mark.parametrize(
    ("options", "history", "level"),
    [
        ({}, 0, 0.0003),
        ({"more_rounds": False}, 0, 0.005),
        ({"more_rounds": False}, 30, 0.002),
        ({"more_rounds": False, "share": 0.1}, 0, 0.0005),
    ],
)
def test_a_decline_needs_the_stated_chance(options, history, level):
    """Each case's one failure is new with a chance of 1 in its samples, so the test is binomial."""
    for new in range(1, 14):
        old = 30 - new
        cases = [accepted([FAIL] * (index < old) + [PASS] * (10 - (index < old))) for index in range(100)]
        for index, case in enumerate(cases):
            case.scheduled = [FAIL if old <= index < 30 else PASS]
            if history:
                case.history, case.history_overall = {"0": Tally(history, history)}, Tally(history, history)
        suite = SuiteEvidence(gate=Gate(), cases=cases, reference="baseline", **options)
        significant = stats.binom.sf(new - 1, 30, 1 / (11 + history)) <= level
        assert (decide(suite).verdict == "fail") == significant, new


@pytest.mark.parametrize(("draw", "history", "needed"), [(FAIL, 0, 8), (IDLE, 0, 11), (FAIL, 20, 6)])
def test_a_case_needs_the_stated_odds(draw, history, needed):
    case = accepted([PASS] * 10)
    case.history = {"0": Tally(history, history)}
    suite = SuiteEvidence(gate=Gate(), cases=[case], reference="baseline", shard=True, whole=100)
    for count in (needed - 1, needed):
        case.scheduled = [draw] * count
        assert (decide(suite).cases[0].status == "regressed") == (count == needed)


def plain(*cases):
    return SuiteEvidence(gate=Gate(), cases=[CaseEvidence(id="", scheduled=draws) for draws in cases])


@pytest.mark.parametrize(("passes", "size"), [(0, 1), (1, 1), (9, 10), (10, 10), (0, 30), (950, 1000)])
def test_the_interval_is_wilsons(passes, size):
    expected = stats.binomtest(passes, size).proportion_ci(method="wilson")
    found = decide(plain(*[[PASS]] * passes, *[[FAIL]] * (size - passes))).interval
    assert found == pytest.approx((expected.low, expected.high))


def test_pass_k_is_the_chance_that_k_samples_all_pass():
    found = decide(plain([PASS] * 4, [PASS] * 3 + [FAIL], [FAIL] * 4)).pass_k
    expected = {k: (1 + exp(stats.hypergeom.logpmf(k, 4, 3, k))) / 3 for k in (2, 3, 4)}
    assert found == pytest.approx(expected)
    assert decide(plain([PASS])).pass_k == {}
