"""How many samples a baseline and a run get, and which of them later runs may pool."""

from random import Random

import pytest
from support.simulation import ERROR, FAIL, PASS, calls, drive, drive_alone, model, run, suite_for

from stillgood.core.settings import Gate
from stillgood.gate import (
    CaseEvidence,
    SuiteEvidence,
    Want,
    baseline_draws,
    baseline_size,
    decide,
    history_draws,
)


def test_a_baseline_has_about_300_samples():
    assert [baseline_size(cases) for cases in (0, 1, 10, 15, 26, 30, 1000)] == [30, 30, 30, 20, 12, 10, 10]


@pytest.mark.parametrize(
    ("samples", "options", "size"),
    [
        (None, {}, 30),
        (None, {"shard": True, "whole": 20}, 15),
        (3, {"whole": 100}, 10),
        (40, {}, 40),
        (40, {"redrawable": False}, 1),
    ],
)
def test_a_baseline_is_drawn_in_full(samples, options, size):
    case = CaseEvidence(id="", varies=False)
    suite = SuiteEvidence(gate=Gate(samples=samples), cases=[case], **options)
    assert baseline_draws(suite) == [Want(0, "scheduled", size)]
    case.scheduled = [PASS] * (size - 1)
    assert baseline_draws(suite) == [Want(0, "scheduled", 1)]
    case.scheduled.append(PASS)
    assert baseline_draws(suite) == []


def test_a_baseline_stops_sooner_only_if_no_case_varies():
    cases = [CaseEvidence(id="", varies=False, scheduled=[PASS] * 20) for _ in range(10)]
    suite = SuiteEvidence(gate=Gate(), cases=cases)
    assert baseline_draws(suite) == []
    cases[3].varies = True
    assert baseline_draws(suite) == [Want(index, "scheduled", 10) for index in range(10)]


@pytest.mark.parametrize(
    ("size", "options", "cost"),
    [
        (1, {}, 30),
        (10, {}, 100),
        (26, {}, 104),
        (70, {}, 70),
        (5, {"shard": True, "whole": 10}, 50),
        (10, {"reference": "drawn"}, 200),
        (10, {"reference": "drawn", "frugal": True}, 20),
        (10, {"reference": "none"}, 10),
        (10, {"gate": Gate(samples=2)}, 20),
        (10, {"labels": True}, 50),
        (26, {"labels": True}, 52),
        (10, {"labels": True, "reference": "drawn"}, 100),
    ],
)
def test_what_a_steady_suite_costs(size, options, cost):
    suite, decision = run([1] * size, [1] * size, Random(0), **options)
    assert (decision.verdict, calls(suite)) == ("pass", cost)


def test_replays_and_new_cases_get_no_extra_rounds():
    suite = suite_for([1] * 10, Random(0))
    suite.cases[0].replayed, suite.cases[1].comparable = True, frozenset()
    drive(suite, model(None, [1] * 10, Random(0)))
    assert [len(case.scheduled) for case in suite.cases] == [1, 1] + [10] * 8


def test_a_lone_test_stops_early_only_if_it_has_never_failed():
    rates = [0] + [1] * 9
    suite = suite_for(rates, Random(0))
    drive_alone(suite, model(rates, rates, Random(0)), labels=True)
    assert [len(case.scheduled) for case in suite.cases] == [10] + [5] * 9
    assert decide(suite).verdict == "pass"


def test_an_outage_ends_a_small_suite_after_one_round():
    suite = suite_for([1] * 10, Random(0))
    assert drive(suite, lambda want: [ERROR] * want.count) == 1
    assert decide(suite).verdict == "undecided"


@pytest.mark.parametrize(
    ("samples", "replayed", "kept"), [(None, False, [FAIL]), (3, False, [FAIL, PASS]), (None, True, [])]
)
def test_history_takes_only_samples_that_no_answer_called_for(samples, replayed, kept):
    case = CaseEvidence(id="", replayed=replayed, scheduled=[FAIL, ERROR, PASS, PASS], follow_up=[PASS])
    assert history_draws(SuiteEvidence(gate=Gate(samples=samples), cases=[case]), case) == kept
