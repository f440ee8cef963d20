"""The gate with no reference."""

from random import Random

import pytest
from support.simulation import ERROR, FAIL, PASS, drive, run

from stillgood.core.settings import Gate
from stillgood.gate import CaseEvidence, Draw, SuiteEvidence, Want, decide, next_draws

DRAWS = {"p": PASS, "f": FAIL, "e": ERROR, "s": Draw(frozenset(), frozenset())}


def suite_of(cases, critical=frozenset(), shard=False, **gate):
    """Each word of `cases` spells one case's samples; `-` is none."""
    evidence = [
        CaseEvidence(id="", critical=critical, scheduled=[DRAWS[letter] for letter in word.strip("-")])
        for word in cases.split()
    ]
    return SuiteEvidence(gate=Gate(**gate), cases=evidence, shard=shard)


@pytest.mark.parametrize(
    ("cases", "gate", "verdict", "reason"),
    [
        ("p p", {}, "pass", ""),
        ("p f e", {}, "fail", "1 of 3 cases failed."),
        ("p e", {}, "undecided", "1 case could not be judged"),
        ("p s", {}, "undecided", "1 case could not be judged"),
        ("p -", {}, "undecided", "1 case could not be judged"),
        ("f -", {}, "fail", "1 of 2 cases failed."),
        ("", {}, "undecided", "No case ran."),
        ("", {"pass_rate": 0.5}, "undecided", "No case ran."),
        ("ppf ppp", {"samples": 3}, "fail", "1 of 2 cases failed."),
        ("p e e e", {"pass_rate": 0.9}, "undecided", "from 25% to 100%; the bar is 90%"),
        ("p " * 19 + "e", {"pass_rate": 0.95}, "pass", ""),
        ("p " * 19 + "f", {"pass_rate": 0.95, "samples": 1}, "pass", ""),
        ("p " * 57 + "f " * 43, {"pass_rate": 0.57, "samples": 1}, "pass", ""),
        ("p " * 18 + "f f", {"pass_rate": 0.95, "samples": 1}, "fail", "is 90%, below the bar of 95%"),
        ("p f f e", {"pass_rate": 0.9, "samples": 1}, "fail", "at most 50%"),
        ("p " * 18 + "f f", {"pass_rate": 0.95}, "undecided", "could not be judged in full"),
        ("f " * 50 + "- " * 50, {"pass_rate": 0.95}, "fail", "at most 50%"),
        ("f f", {"pass_rate": 0}, "fail", "No case passed."),
        ("f e", {"pass_rate": 0}, "undecided", "No case passed"),
        ("ppppp " * 9 + "fffff", {"samples": 5, "case_rate": 0.8, "pass_rate": 0.5}, "fail", "case rate"),
        ("ppppp ppppf", {"samples": 5, "case_rate": 0.8}, "pass", ""),
        ("ppppp pppfe", {"samples": 5, "case_rate": 0.8}, "undecided", "1 case"),
        ("p p p f", {"pass_rate": 0.1, "critical": frozenset("0")}, "fail", "failed a critical check"),
        ("p p p e", {"pass_rate": 0.1, "critical": frozenset("0")}, "undecided", "A critical check"),
        ("f f", {"pass_rate": 0.9, "shard": True}, "pass", ""),
        ("e e", {"pass_rate": 0.9, "shard": True}, "undecided", "2 cases"),
        ("p f", {"shard": True}, "fail", "1 of 2"),
    ],
)
def test_verdicts(cases, gate, verdict, reason):
    decision = decide(suite_of(cases, **gate))
    assert decision.verdict == verdict
    assert reason in " ".join(decision.reasons)
    assert bool(decision.reasons) == (verdict != "pass")


@pytest.mark.parametrize(
    ("gate", "mixed"),
    [({}, "fail"), ({"pass_rate": 0.3}, "flaky"), ({"pass_rate": 0.9}, "fail"), ({"case_rate": 0.8}, "fail")],
)
def test_a_mixed_case_is_flaky_only_where_that_is_tolerated(gate, mixed):
    decision = decide(suite_of("pp pf ff pe", samples=2, **gate))
    assert [case.status for case in decision.cases] == ["pass", mixed, "fail", "error"]


def test_the_rate_is_a_mean_over_cases_that_counts_errors_but_no_follow_ups():
    suite = suite_of("pppp pf ee pe")
    suite.cases[1].follow_up = [PASS] * 9
    assert decide(suite).pass_rate == 0.5


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        (PASS, "undecided"),
        (Draw(frozenset("0j"), frozenset(), idle=frozenset("j")), "undecided"),
        (Draw(frozenset("0j"), frozenset()), "pass"),
        (Draw(frozenset("0"), frozenset("j")), "pass"),
    ],
)
def test_a_check_needs_a_verdict_on_some_case(other, verdict):
    suite = suite_of("p " * 8 + "- -", pass_rate=0.5, samples=1)
    suite.cases[-2].scheduled = [Draw(frozenset("0"), frozenset(), error=True, unjudged=frozenset("j"))]
    suite.cases[-1].scheduled = [other]
    assert decide(suite).verdict == verdict
    assert decide(suite).reasons == ["1 check got no verdict on any case."] * (verdict != "pass")
    suite.shard = True
    assert "no verdict" not in " ".join(decide(suite).reasons)


def test_cases_that_share_their_samples_do_not_narrow_the_interval():
    suite = suite_of("p " * 20)
    for index, case in enumerate(suite.cases):
        case.group = str(index % 4)
    assert decide(suite).interval == pytest.approx(decide(suite_of("p " * 4)).interval)


def test_the_first_draws_are_one_round_or_as_many_as_stated():
    assert next_draws(suite_of("- -")) == [Want(0, "scheduled", 1), Want(1, "scheduled", 1)]
    assert next_draws(suite_of("pe -", samples=3)) == [Want(0, "scheduled", 1), Want(1, "scheduled", 3)]


@pytest.mark.parametrize(
    ("passing", "bar", "options", "rounds"),
    [
        (100, 0.95, {}, 1),
        (99, 0.95, {}, 1),
        (70, 0.95, {}, 1),
        (99, 1.0, {}, 1),
        (95, 0.95, {}, 2),
        (94, 0.95, {}, 2),
        (95, 0.95, {"redrawable": False}, 1),
        (95, 0.95, {"more_rounds": False}, 1),
        (95, 0.95, {"shard": True}, 1),
    ],
)
def test_a_model_that_never_varies_needs_two_rounds_at_most(passing, bar, options, rounds):
    rates = [1] * passing + [0] * (100 - passing)
    suite, decision = run(rates, rates, Random(0), reference="none", gate=Gate(pass_rate=bar), **options)
    assert {len(case.scheduled) for case in suite.cases} == {rounds}
    assert decision.verdict == ("pass" if passing >= bar * 100 else "fail")


def test_a_rate_that_stays_at_the_bar_gets_five_rounds_and_then_the_mean_decides():
    suite = suite_of("- " * 20, pass_rate=0.95)
    drive(suite, lambda want: [FAIL if want.case == len(suite.cases[want.case].scheduled) else PASS])
    assert {len(case.scheduled) for case in suite.cases} == {5}
    assert decide(suite).verdict == "pass"


def test_an_outage_is_not_drawn_again():
    suite = suite_of("- - -", pass_rate=0.9)
    assert drive(suite, lambda want: [ERROR] * want.count) == 1
    assert decide(suite).verdict == "undecided"
