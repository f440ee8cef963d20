"""Seeded runs over random suites. bench/gate.py measures the same at scale."""

from random import Random

import pytest
from msgspec.structs import replace
from support.simulation import ERROR, IDLE, calls, drive, drive_alone, model, run, suite_for

from stillgood.core.settings import Gate
from stillgood.gate import decide, next_draws

either_reference = pytest.mark.parametrize("reference", ["baseline", "drawn"])


def flaky_rates(rng, size):
    return [rng.betavariate(0.6, 0.2) for _ in range(size)]


@pytest.mark.parametrize(
    ("reference", "history"), [("baseline", 0), ("baseline", 20), ("drawn", 0), ("mixed", 0)]
)
@pytest.mark.parametrize("gain", [0, 0.3])
def test_false_alarms_stay_within_the_budget(reference, history, gain):
    rng, alarms = Random(1), 0
    for _ in range(150):
        before = [(rng.uniform(0.5, 1), rng.uniform(0.7, 1)) for _ in range(8)]
        now = [(min(1, first + gain), second) for first, second in before]
        _, decision = run(before, now, rng, reference=reference, history=history, gate=Gate(false_alarms=0.2))
        alarms += decision.verdict != "pass"
    assert alarms <= 0.2 * 150


def test_harmless_runs_are_cheap_and_a_decline_is_caught():
    rng, cost, caught = Random(2), 0, 0
    for _ in range(60):
        rates = flaky_rates(rng, 100)
        cost += calls(run(rates, rates, rng)[0])
        decision = run(rates, [rate * 0.85 for rate in rates], rng)[1]
        caught += decision.verdict == "fail" and "suspect" in [case.status for case in decision.cases]
    assert cost / 60 / 100 < 1.8
    assert caught >= 57


@pytest.mark.parametrize("driver", [drive, drive_alone])
@pytest.mark.parametrize("labels", [False, True])
def test_a_small_suite_catches_two_cases_that_half_break(driver, labels):
    rng, cost, caught = Random(5), 0, 0
    for _ in range(30):
        before = [1, 1, *flaky_rates(rng, 8)]
        same, changed = suite_for(before, rng), suite_for(before, rng)
        driver(same, model(before, before, rng), labels)
        driver(changed, model(before, [0.5, 0.5, *before[2:]], rng), labels)
        assert decide(same).verdict != "undecided"
        cost += calls(same)
        caught += decide(changed).verdict == "fail"
    assert cost / 30 <= 130
    assert caught >= 26


def test_history_catches_what_a_baseline_alone_mostly_misses():
    caught = {0: 0, 20: 0}
    for history in caught:
        rng = Random(6)
        for _ in range(30):
            before = [1] * 5 + flaky_rates(rng, 95)
            caught[history] += run(before, [0.5] * 5 + before[5:], rng, history=history)[1].verdict == "fail"
    assert caught[0] < 20 <= caught[20]


@either_reference
@pytest.mark.parametrize("parts", [3, 30])
def test_shards_and_lone_tests_settle_what_the_whole_would_ask(reference, parts):
    rng = Random(3)
    for _ in range(25):
        before = flaky_rates(rng, 30)
        now = [rate if rng.random() < 0.93 else rng.choice([0, 0.3]) for rate in before]
        whole, settled = suite_for(before, rng, reference, share=0.5), {}
        for part in range(parts):
            shard = replace(whole, cases=whole.cases[part::parts], shard=True, whole=30)
            drive(shard, model(before[part::parts], now[part::parts], rng))
            settled |= zip(range(part, 30, parts), decide(shard).cases, strict=True)
        merged = decide(replace(whole, more_rounds=False))
        assert merged.verdict != "undecided"
        for index, case in enumerate(merged.cases):
            assert (case.status == "regressed") == (settled[index].status == "regressed")
        followed = [whole.cases[want.case] for want in next_draws(whole) if want.kind == "follow_up"]
        assert not any(case.scheduled[0].failed for case in followed)


@pytest.mark.parametrize("reference", ["none", "baseline", "drawn", "mixed"])
def test_any_run_ends_and_is_never_green_before_its_scheduled_draws(reference):
    rng = Random(4)
    for _ in range(150):
        size, trouble = rng.choice([1, 3, 25]), rng.choice([0, 0.1, 0.6])
        before, now = (
            list(zip(flaky_rates(rng, size), flaky_rates(rng, size), strict=True)) for _ in range(2)
        )
        gate = Gate(
            pass_rate=rng.choice([None, 0.5]),
            samples=rng.choice([None, None, 3]),
            regressions=rng.choice([0, 2]),
            noisy=rng.random() < 0.5,
        )
        suite = suite_for(before, rng, reference, gate, rng.choice([0, 5]), redrawable=rng.random() < 0.8)
        source = model(before, rng.choice([before, now]), rng)
        for _ in range(60):
            if not (wants := next_draws(suite)):
                break
            assert len({(want.case, want.kind) for want in wants}) == len(wants)
            if any(want.kind == "scheduled" for want in wants):
                assert decide(suite).verdict != "pass"
            for want in wants:
                assert want.count > 0
                draws = [
                    rng.choice([ERROR, ERROR, IDLE]) if rng.random() < trouble else draw
                    for draw in source(want)
                ]
                getattr(suite.cases[want.case], want.kind).extend(draws)
        assert not wants
        assert trouble or decide(suite).verdict != "undecided"
