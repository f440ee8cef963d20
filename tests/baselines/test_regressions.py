import random
import shutil

import pytest
from support.server import Reply
from support.suites import calls, cases, numbered


def test_cases_are_matched_by_id_not_by_rate_or_order(project, bot):
    bot.suite(cases("a", "b", "c"), "b")
    project.cli("accept")
    bot.suite(cases("d", "b", "a"), "a")
    result = project.run()
    assert (result.code, result.statuses) == (1, {"d": "pass", "b": "fixed", "a": "regressed"})
    for shown in (
        "- Break b",
        "+ Break a",
        "30/30 → 0/",
        "before │ fine",
        "now │ bad",
        "Gone: 1 case (c)",
        "1 new or edited: d",
    ):
        assert shown in result.text


def test_a_check_that_always_failed_hides_no_other(project, bot):
    checks = [{"contains": "never"}, {"not_contains": "bad"}]
    both = [*cases("a"), {"id": "b", "vars": {"input": "b"}, "checks": checks[:1]}]
    bot.suite(both)
    project.cli("accept")
    assert project.run().statuses == {"a": "pass", "b": "known_failing"}
    bot.suite(both, "b")
    result = project.run()
    assert (result.code, result.statuses["b"]) == (1, "regressed")


def test_what_is_new_or_edited_has_no_standing(project, bot):
    known, other = {"not_contains": "bad"}, {"words": {"max": 5}}
    bot.suite(cases("a", "b"), "b", checks=[known, other])
    project.cli("accept")
    bot.suite(cases("a", "b"), "b", checks=[other, known | {"name": "polite"}])
    assert project.run().code == 0
    bot.suite(cases("a", "b"), "b", checks=[known | {"ignore_case": True}])
    assert project.run().statuses["b"] == "fail"
    bot.suite([*cases("a"), {"id": "b", "vars": {"input": "b"}, "expected": "x"}], "b")
    assert project.run().code == 1


def test_an_unchanged_request_is_replayed_until_it_is_retested(project, server, bot):
    bot.suite(cases("a", "b"), model={"seed": 0})
    project.cli("accept")
    server.script = "bad"
    server.requests.clear()
    replay = project.run()
    assert (replay.code, calls(replay)) == (0, (0, 2))
    assert "2 cases replayed from the cache, not retested" in replay.text
    assert project.run("--fresh").code == 1
    assert min(request.body["seed"] for request in server.requests) == 30
    assert project.run().code == 1


def test_a_cold_cache_costs_a_large_suite_one_call_a_case(project, bot):
    bot.suite(numbered(70))
    project.cli("accept")
    shutil.rmtree(project.path / ".stillgood")
    result = project.run()
    assert (result.code, calls(result)) == (0, (70, 0))


def test_a_fluke_is_flaky_and_its_follow_ups_stay_out_of_the_rate(project, server, bot):
    bot.suite(numbered(10), model={"seed": 0})
    project.cli("accept")
    server.script = lambda request: (
        "bad" if (request.prompt[-2:], request.body["seed"]) == ("c3", 20) else "fine"
    )
    result = project.run("--fresh")
    assert (result.code, result.statuses["c3"]) == (0, "flaky")
    follow_ups = [bool(sample.get("follow_up")) for sample in result.cases["c3"]["samples"]]
    assert any(follow_ups)
    assert result.report["suites"][0]["pass_rate"] == pytest.approx(1 - 1 / follow_ups.count(False) / 10)


def test_a_broad_decline_fails_though_no_case_broke(project, server, bot):
    bot.suite(numbered(60), model={"seed": 0})
    project.cli("accept")
    server.script = lambda request: "bad" if random.Random(request.raw).random() < 0.25 else "fine"
    result = project.run("--fresh")
    assert result.code == 1 and "as a whole" in result.text


@pytest.mark.parametrize("hindrance", ["errors", "budget", "offline"])
def test_an_unsettled_suspect_leaves_the_run_undecided(project, server, bot, hindrance):
    bot.suite(cases("a", "b"), model={"seed": 0})
    project.cli("accept")
    bot.suite(cases("a", "b"), "a", model={"seed": 0}, budget={"calls": 1000 if hindrance == "errors" else 2})
    server.script = lambda request: bot.answer(request) if request.body["seed"] == 30 else Reply("down", 500)
    result = project.run("--retries", "0")
    result = project.run("--offline") if hindrance == "offline" else result
    assert (result.code, result.statuses["a"]) == (3, "suspect")


def test_the_gate_can_allow_regressions_but_still_holds_its_pass_rate(project, bot):
    bot.suite(numbered(10))
    project.cli("accept")
    for gate, code in (({"regressions": 1}, 0), ({"regressions": 1, "pass_rate": "95%"}, 1)):
        bot.suite(numbered(10), "c1", gate=gate)
        assert project.run().code == code


def test_a_run_in_which_nothing_passes_is_never_green(project, bot):
    bot.suite(cases("a"), "a")
    project.cli("accept")
    assert project.run().code == 1


def test_growth_and_a_new_served_model_are_shown_and_tokens_can_be_gated(project, bot):
    bot.suite(cases("a"))
    project.cli("accept")
    bot.served, bot.tokens = "bot-2", 15
    result = project.run("--fresh")
    assert result.code == 0
    assert (
        "tokens 10 → 15 (+50%)" in result.text
        and "The service ran bot-2; the reference had bot-1" in result.text
    )
    bot.suite(cases("a"), gate={"token_growth": "20%"})
    assert project.run().code == 1


@pytest.mark.parametrize(("noisy", "code", "status"), [(False, 1, "regressed"), (True, 0, "suspect")])
def test_a_flip_in_recorded_answers(project, noisy, code, status):
    def record(first):
        project.write("c.csv", f"question,response\none,{first}\ntwo,fine\n")
        project.suite(
            output="{{ response }}", cases="c.csv", checks=[{"equals": "fine"}], gate={"noisy": noisy}
        )

    record("fine")
    project.cli("accept")
    record("bad")
    result = project.run()
    assert (result.code, list(result.statuses.values())) == (code, [status, "pass"])


def test_a_function_is_retested_and_accepted_anew_every_time(project):
    def app(broken):
        project.write("app.py", f"def f(input): return 'bad' if input == {broken!r} else 'fine'")

    project.suite(python="app.py:f", cases=cases("a", "b"), checks=[{"equals": "fine"}])
    app(None)
    project.cli("accept")
    app("a")
    assert project.run().statuses == {"a": "regressed", "b": "pass"}
    project.cli("accept")
    assert project.run().statuses == {"a": "known_failing", "b": "pass"}
