"""The gate with a baseline or a drawn reference."""

from collections import Counter
from random import Random

import pytest
from msgspec.structs import replace
from support.simulation import ERROR, FAIL, IDLE, PASS, accepted, calls, draw_of, drive, model, run, suite_for

from stillgood.core.settings import Gate
from stillgood.core.verdict import Tally
from stillgood.gate import CaseDecision, CaseEvidence, Draw, SuiteEvidence, decide, next_draws

either_reference = pytest.mark.parametrize("reference", ["baseline", "drawn"])


def statuses(decision):
    return [case.status for case in decision.cases]


def steady(before, now, **options):
    return run(before, now, Random(0), **options)


def against_baseline(*cases, gate=None, **options):
    return SuiteEvidence(gate=gate or Gate(), cases=list(cases), reference="baseline", **options)


def always(draw):
    return lambda want: [draw] * want.count


@pytest.mark.parametrize(("reference", "cost"), [("baseline", 100), ("drawn", 201)])
def test_no_change_costs_a_large_suite_one_round(reference, cost):
    rates = [0] + [1] * 99
    suite, decision = steady(rates, rates, reference=reference)
    assert (decision.verdict, statuses(decision)) == ("pass", ["known_failing"] + ["pass"] * 99)
    assert (calls(suite), decision.reach) == (cost, "")


@either_reference
def test_a_fix_does_not_hide_a_break(reference):
    _, decision = steady([1, 0, 1], [0, 1, 1], reference=reference)
    assert statuses(decision) == ["regressed", "fixed", "pass"]
    assert decision.reasons == ["1 case regressed."]


@either_reference
@pytest.mark.parametrize(
    ("size", "checks", "share"), [(1, 1, 1), (1, 1, 1 / 200), (5, 10, 1), (10_000, 1, 1), (50, 10, 1e-5)]
)
def test_a_broken_case_is_confirmed_however_thin_the_budget(reference, size, checks, share):
    before = [(1,) * checks] + [1] * (size - 1) if checks == 1 else [(1,) * checks] * size
    suite = suite_for(before, Random(0), reference, share=share)
    trips = drive(suite, model(before, [(0,) * checks, *before[1:]], Random(0)))
    assert decide(suite).cases[0] == CaseDecision("regressed", tuple(map(str, range(checks))))
    assert trips <= 7


@either_reference
def test_a_check_that_always_failed_hides_no_other(reference):
    _, decision = steady([(0, 1), (1, 1)], [(0, 0), (1, 1)], reference=reference)
    assert decision.cases[0] == CaseDecision("regressed", ("1",))


@either_reference
def test_a_check_that_always_failed_hides_no_broad_decline(reference):
    _, decision = steady([(1, 1)] + [(0, 1)] * 99, [(1, 1)] + [(0, 0.7)] * 99, reference=reference)
    assert "as a whole" in " ".join(decision.reasons)


@pytest.mark.parametrize(("reference", "named"), [("baseline", 5), ("drawn", 3)])
@pytest.mark.parametrize("shard", [False, True])
def test_when_all_break_a_few_are_confirmed_and_the_rest_named(reference, named, shard):
    suite, decision = steady([1] * 500, [0] * 500, reference=reference, shard=shard)
    assert decision.verdict == "fail"
    assert Counter(statuses(decision)) == {"regressed": named, "suspect": 500 - named}
    assert sum(bool(case.follow_up) for case in suite.cases) == named


@pytest.mark.parametrize(("broken", "verdict"), [(8, "pass"), (9, "fail")])
def test_allowed_regressions_are_no_broad_decline(broken, verdict):
    _, decision = steady([1] * 30, [0] * broken + [1] * (30 - broken), gate=Gate(regressions=8))
    assert (decision.verdict, statuses(decision).count("regressed")) == (verdict, broken)


def test_a_lone_failure_is_cleared_cheaply():
    suite = against_baseline(*[accepted([PASS] * 10) for _ in range(3)])
    suite.cases[0].scheduled = [FAIL]
    drive(suite, always(PASS))
    assert (decide(suite).verdict, statuses(decide(suite))[0]) == ("pass", "flaky")
    assert len(suite.cases[0].follow_up) == 2


def test_a_suspect_that_is_drawn_in_full_and_not_confirmed_passes():
    case = replace(accepted([PASS] * 10), scheduled=[FAIL], follow_up=[FAIL, FAIL, PASS, FAIL, PASS])
    decision = decide(
        against_baseline(case, replace(case, scheduled=[PASS], follow_up=[]), more_rounds=False, whole=100)
    )
    assert (decision.verdict, statuses(decision)) == ("pass", ["suspect", "pass"])


def test_one_lucky_pass_is_no_fix():
    suite = against_baseline(replace(accepted([FAIL] * 10), scheduled=[PASS]), whole=100)
    assert (decide(suite).verdict, statuses(decide(suite))) == ("pass", ["pass"])
    drive(suite, always(FAIL))
    assert (decide(suite).verdict, statuses(decide(suite))) == ("pass", ["pass"])


@pytest.mark.parametrize(
    ("reference", "down"), [("baseline", "follow_up"), ("drawn", "follow_up"), ("drawn", "reference")]
)
def test_errors_leave_a_suspect_undecided(reference, down):
    suite, source = suite_for([1, 1], Random(0), reference), model([1, 1], [0, 1], Random(0))
    drive(suite, lambda want: [ERROR] * want.count if want.kind == down else source(want))
    assert (decide(suite).verdict, statuses(decide(suite))[0]) == ("undecided", "suspect")
    assert len(getattr(suite.cases[0], down)) == 2


def test_an_error_is_undecided_unless_the_failure_is_certain():
    for other, verdict in ((PASS, "undecided"), (FAIL, "fail")):
        suite = suite_for([1, 1], Random(0))
        suite.cases[0].scheduled = [ERROR]
        drive(suite, always(other))
        assert (decide(suite).verdict, statuses(decide(suite))[0]) == (verdict, "error")
        assert len(suite.cases[0].scheduled) == 1


@pytest.mark.parametrize("gate", [Gate(), Gate(pass_rate=0.1), Gate(regressions=5)])
def test_what_has_no_standing_must_pass(gate):
    new_case = CaseEvidence(id="", scheduled=[FAIL])
    new_check = replace(accepted([PASS] * 10), scheduled=[draw_of(True, False)], baseline_overall=None)
    never_judged = CaseEvidence(id="", comparable=frozenset("0"), baseline={"0": Tally()}, scheduled=[FAIL])
    for case in (new_case, new_check, never_judged):
        suite = against_baseline(case, *[accepted([PASS] * 10) for _ in range(9)], gate=gate)
        drive(suite, always(PASS))
        assert (decide(suite).verdict, statuses(decide(suite))[0]) == ("fail", "fail")
        assert "new or edited" in decide(suite).reasons[0]


def test_a_check_that_was_mostly_skipped_can_regress():
    case = CaseEvidence(id="", comparable=frozenset("01"), baseline={"0": Tally(10, 10), "1": Tally(1, 1)})
    suite = against_baseline(case)
    drive(suite, always(draw_of(True, False)))
    assert decide(suite).cases == [CaseDecision("regressed", ("1",))]


def test_stated_bars_hold_beside_a_baseline():
    rates = [1] * 5 + [0] * 5
    assert "below the bar" in steady(rates, rates, gate=Gate(pass_rate=0.9))[1].reasons[0]
    assert "case rate" in steady(rates, rates, gate=Gate(case_rate=0.5))[1].reasons[0]


def test_a_suite_may_fail_throughout_only_if_its_baseline_says_so():
    assert steady([0, 0], [0, 0])[1].verdict == "pass"
    assert steady([0, 0], [0, 0], reference="drawn")[1].reasons == ["No case passed."]


def test_a_critical_failure_counts_in_a_follow_up_but_not_in_the_reference():
    case = replace(accepted([draw_of(True, True)] * 10), critical=frozenset("1"))
    case.scheduled, case.follow_up = [draw_of(False, True)], [draw_of(True, False), draw_of(True, True)]
    assert decide(against_baseline(case)).reasons == ["1 case failed a critical check."]
    suite = suite_for([1], Random(0), "drawn")
    suite.cases[0].critical = frozenset("0")
    drive(suite, model([0], [1], Random(0)))
    assert decide(suite).verdict == "pass"


@pytest.mark.parametrize(("growth", "verdict"), [(None, "pass"), (1.1 - 1, "pass"), (0.11, "fail")])
def test_token_growth(growth, verdict):
    assert steady([1], [1], gate=Gate(token_growth=0.1), token_growth=growth)[1].verdict == verdict
    assert steady([1], [1], gate=Gate(token_growth=0.1), token_growth=growth, shard=True)[1].verdict == "pass"


@either_reference
@pytest.mark.parametrize(
    ("noisy", "verdict", "named"),
    [(False, "fail", ["regressed", "fixed"]), (True, "pass", ["suspect", "pass"])],
)
def test_recorded_answers(reference, noisy, verdict, named):
    options = {"reference": reference, "redrawable": False, "gate": Gate(noisy=noisy, samples=5)}
    suite, decision = steady([1, 0, 0], [0, 1, 0], **options)
    assert (decision.verdict, statuses(decision)) == (verdict, [*named, "known_failing"])
    assert calls(suite) == (6 if reference == "drawn" else 3)


def test_copies_of_a_recorded_answer_are_one_sample():
    _, decision = steady([1] * 9, [0] * 4 + [1] * 5, redrawable=False, gate=Gate(noisy=True))
    assert decision.verdict == "pass"


def test_a_replayed_failure_is_a_suspect_only_if_the_baseline_had_none():
    flaky = [replace(accepted([FAIL] + [PASS] * 9), replayed=True, scheduled=[FAIL]) for _ in range(30)]
    suite = against_baseline(*flaky, replace(accepted([PASS] * 10), replayed=True, scheduled=[PASS]))
    assert (next_draws(suite), decide(suite).verdict) == ([], "pass")
    assert decide(suite).reach == ""
    suite.cases[-1].scheduled = [FAIL]
    drive(suite, always(FAIL))
    assert statuses(decide(suite)) == ["flaky"] * 30 + ["regressed"]


def test_a_request_that_a_git_ref_shares_needs_no_reference():
    suite = suite_for([1, 1], Random(0), "drawn")
    for case in suite.cases:
        case.replayed = True
    drive(suite, model([1, 1], [0, 1], Random(0)))
    assert (decide(suite).verdict, statuses(decide(suite)), calls(suite)) == (
        "pass",
        ["known_failing", "pass"],
        2,
    )


def test_a_judge_that_is_down_is_no_decline():
    unjudged = [Draw(draw.passed, draw.failed, error=True) for draw in (PASS, FAIL)]
    cases = [accepted([draw_of(True, True)] * 5 + [draw_of(False, True)] * 5) for _ in range(200)]
    suite = against_baseline(*cases)
    drive(suite, lambda want: [unjudged[want.case % 2]] * want.count)
    assert decide(suite).verdict == "undecided"


@either_reference
def test_a_break_of_most_of_a_small_suite_is_cheap(reference):
    suite, decision = steady([1] * 26, [0] * 20 + [1] * 6, reference=reference)
    assert decision.verdict == "fail"
    assert calls(suite) <= {"baseline": 60, "drawn": 110}[reference]


@pytest.mark.parametrize("critical", [False, True])
def test_a_run_that_fails_for_another_reason_gets_no_more_rounds(critical):
    failing = replace(accepted([FAIL] * 10), critical=frozenset("0")) if critical else CaseEvidence(id="")
    suite = against_baseline(failing, accepted([PASS] * 10))
    drive(suite, model(None, [0, 1], Random(0)))
    assert (decide(suite).verdict, calls(suite)) == ("fail", 2)


@either_reference
def test_a_gain_with_a_few_breaks_names_only_those(reference):
    before, now = [1] * 62 + [0] * 38, [0] * 3 + [1] * 88 + [0] * 9
    _, decision = steady(before, now, reference=reference)
    assert decision.reasons == ["3 cases regressed."]
    assert statuses(decision)[:4] == ["regressed"] * 3 + ["pass"]
    assert "suspect" not in statuses(decision)
    assert decision.before_and_now == pytest.approx((0.62, 0.88))


def test_a_gain_neither_hides_many_small_losses_nor_is_called_a_decline():
    suite = suite_for([1] * 80 + [0] * 20, Random(0), gate=Gate(samples=4))
    for index, case in enumerate(suite.cases):
        case.scheduled = [PASS] * 2 + [FAIL if index < 20 else PASS] * 2
    assert decide(suite).reasons == [
        "Some cases got worse, beyond what chance explains, though others gained more."
    ]


@pytest.mark.parametrize(("hint", "unlucky"), [({}, 1), ({"0": Tally(0, 10)}, 1), ({"0": Tally(9, 10)}, 2)])
def test_an_unlucky_reference_hides_no_break(hint, unlucky):
    suite = suite_for([1] * 100, Random(0), "drawn")
    suite.cases[0].hint, suite.cases[0].reference = hint, [FAIL] * unlucky
    drive(suite, model([1] * 100, [0] + [1] * 99, Random(0)))
    assert statuses(decide(suite))[0] == "regressed"


def test_a_hint_is_no_evidence():
    suite = suite_for([1] * 100, Random(0), "drawn")
    suite.cases[0].hint = {"0": Tally(30, 30)}
    drive(suite, model([0] + [1] * 99, [0] + [1] * 99, Random(0)))
    assert (decide(suite).verdict, statuses(decide(suite))[0]) == ("pass", "known_failing")


def test_only_cases_with_no_baseline_have_their_reference_drawn():
    suite, decision = steady([1] * 100, [0, 0] + [1] * 98, reference="mixed")
    assert statuses(decision)[:3] == ["regressed", "regressed", "pass"]
    assert [bool(case.reference) for case in suite.cases] == [True, False] * 50


@pytest.mark.parametrize(("groups", "verdict"), [(1, "pass"), (10, "fail")])
def test_one_shared_answer_is_one_piece_of_evidence(groups, verdict):
    suite = suite_for([1] * 100, Random(0))
    for index, case in enumerate(suite.cases[:10]):
        case.group, case.scheduled = str(index % groups), [FAIL]
    drive(suite, always(PASS))
    assert decide(suite).verdict == verdict


@either_reference
@pytest.mark.parametrize("redrawable", [True, False])
@pytest.mark.parametrize("idle", [IDLE, Draw(frozenset(), frozenset(), error=True, idle=IDLE.idle)])
def test_a_check_that_stops_applying_has_regressed(reference, redrawable, idle):
    suite = suite_for([1] * 3, Random(0), reference, redrawable=redrawable)
    drive(suite, lambda want: [idle if want.case == 0 and want.kind != "reference" else PASS] * want.count)
    assert decide(suite).verdict == "fail"
    assert decide(suite).cases[0] == CaseDecision("regressed", ("0",), stopped=("0",))


@pytest.mark.parametrize("idle_before", [5, 10])
def test_a_check_that_applied_only_at_times_may_be_idle(idle_before):
    suite = against_baseline(replace(accepted([PASS] * 10), baseline_idle={"0": idle_before}), whole=100)
    drive(suite, always(IDLE))
    assert (decide(suite).verdict, statuses(decide(suite)), calls(suite)) == ("pass", ["pass"], 1)


def with_history(case, passes, trials):
    return replace(case, history={"0": Tally(passes, trials)}, history_overall=Tally(passes, trials))


def test_history_guards_a_case_that_its_baseline_cannot():
    for history, status in (((0, 0), "flaky"), ((40, 40), "regressed")):
        suite = against_baseline(with_history(accepted([PASS] * 6 + [FAIL] * 4), *history), whole=100)
        drive(suite, always(FAIL))
        assert statuses(decide(suite)) == [status]
        assert ("1 case never passed" in decide(suite).reach) == (status == "flaky")


@pytest.mark.parametrize("now", [[0] + [1] * 99, [0.85] * 100])
def test_history_never_excuses_a_drift(now):
    suite = suite_for([1] * 100, Random(0))
    suite.cases = [
        with_history(case, round(50 * rate), 50) for case, rate in zip(suite.cases, now, strict=True)
    ]
    drive(suite, model(None, now, Random(0)))
    assert decide(suite).verdict == "fail"
