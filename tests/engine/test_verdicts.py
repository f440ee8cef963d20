"""Exit codes without a baseline."""

from collections import Counter

import pytest
from support.server import Reply, chat
from support.suites import calls, cases, chat_suite, numbered

OUTAGE = Reply({"error": {"message": "down"}}, 500)


def test_the_report_has_what_the_design_promises(project, server):
    chat_suite(project, server, cases("good", "bad"))
    result = project.run()
    report = result.report
    assert (result.code, report["format"], report["verdict"], report["usd"]) == (1, 1, "fail", None)
    assert report["suites"][0]["pass_rate"] == 0.5
    sample = result.cases["bad"]["samples"][0]
    assert sample["output"] == "bad"
    assert sample["checks"][0].items() >= {"name": "not_contains", "outcome": "fail", "score": None}.items()
    assert "cost unknown" in result.text


def test_errors_are_neither_passes_nor_failures(project, server):
    server.script = lambda request: "fine" if request.prompt == "c0" else OUTAGE
    chat_suite(project, server, numbered(4), gate={"pass_rate": "90%"})
    result = project.run("--retries", "0")
    assert result.code == 3
    assert "1 passed, 3 errors of 4" in result.text


@pytest.mark.parametrize(
    ("gate", "code"),
    [({}, 1), ({"pass_rate": "50%"}, 0), ({"pass_rate": "75%"}, 3), ({"pass_rate": "80%"}, 1)],
)
def test_errors_count_only_where_they_could_change_the_verdict(project, server, gate, code):
    server.script = lambda request: OUTAGE if request.prompt == "down" else request.prompt
    chat_suite(project, server, cases("a", "b", "bad", "down"), gate=gate | {"samples": 1})
    assert project.run("--retries", "0").code == code


@pytest.mark.parametrize("content", ["", None, "The start of"])
def test_a_cut_off_answer_fails_whatever_the_checks(project, server, content):
    server.script = chat(content, finish="length")
    chat_suite(project, server, cases("a"), model={"max_tokens": 8})
    result = project.run()
    assert result.code == 1
    assert "finished" in result.text and "max_tokens: 8" in result.text


def test_rates_count_cases_not_checks(project, server):
    always = [{"words": {"max": 5}}, {"chars": {"min": 1}}, {"not_contains": "zzz"}]
    inputs = [f"good{n}" for n in range(7)] + [f"bad{n}" for n in range(3)]
    chat_suite(project, server, cases(*inputs), [{"not_contains": "bad"}, *always], gate={"pass_rate": "90%"})
    result = project.run()
    assert (result.code, result.report["suites"][0]["pass_rate"]) == (1, 0.7)


def test_case_rate_is_a_floor_for_each_case(project, server):
    chat_suite(
        project,
        server,
        numbered(9) + cases("bad"),
        gate={"samples": 5, "case_rate": "80%", "pass_rate": "80%"},
    )
    result = project.run()
    assert (result.code, calls(result)) == (1, (50, 0))


def test_one_critical_failure_outweighs_the_pass_rate(project, server):
    checks = [{"not_contains": "bad", "critical": True}]
    chat_suite(project, server, numbered(19) + cases("bad"), checks, gate={"pass_rate": "50%"})
    result = project.run()
    assert result.code == 1
    assert "critical" in result.text


def test_near_the_bar_whole_rounds_are_added_and_failures_are_not_retried_alone(project, server):
    seen = Counter()

    def script(request):
        seen[request.prompt] += 1
        return "bad" if (int(request.prompt[1:]) + seen[request.prompt]) % 5 == 0 else "good"

    server.script = script
    chat_suite(project, server, numbered(20), gate={"pass_rate": "80%"})
    result = project.run()
    assert set(seen.values()) == {5}
    assert (result.code, result.report["suites"][0]["pass_rate"]) == (0, pytest.approx(0.8))
    assert "pass^" in result.text and "interval" in result.text


def test_each_sample_has_its_own_seed(project, server):
    chat_suite(project, server, cases("a"), model={"seed": 100})
    project.run("--samples", "3")
    assert sorted(request.body["seed"] for request in server.requests) == [100, 101, 102]


@pytest.mark.parametrize(
    ("reject", "code"),
    [
        ({"output": "{'a': 1", "by": "json"}, 0),
        ({"output": "bad {}"}, 0),
        ({"output": '{"bad": 1}', "by": "json"}, 1),
        ({"output": "{}"}, 1),
    ],
)
def test_the_checks_must_refuse_known_bad_answers(project, server, reject, code):
    chat_suite(project, server, cases("{}"), ["json", {"not_contains": "bad"}], rejects=[reject])
    result = project.run()
    assert (result.code, "was not refused" in result.text) == (code, code == 1)


def test_suites_run_together_and_the_worst_decides(project, server):
    chat_suite(project, server, cases("bad"))
    project.write(
        "sub/other.stillgood.yaml",
        project.read("stillgood.yaml").replace("id: bad", "id: x").replace("input: bad", "input: x"),
    )
    result = project.run()
    assert result.code == 1
    assert {suite["verdict"] for suite in result.report["suites"]} == {"pass", "fail"}
    assert project.run("sub").code == 0


def test_a_check_that_never_applied_is_pointed_out(project, server):
    checks = [{"not_contains": "bad"}, {"json": None, "when": "vars.input == 'A'"}]
    chat_suite(project, server, cases("a"), checks)
    assert "Applied to no case, as `when` never held: json" in project.run().text


def test_neither_a_null_recording_nor_a_block_of_yaml_lets_a_ban_pass(project):
    answers = {"null": None, "mid-line": "so sorry, really", "fine": "null"}
    rows = [{"id": name, "vars": {"response": answer}} for name, answer in answers.items()]
    project.suite(output="{{ response }}", cases=rows, checks=[{"not_contains": "sorry\n"}])
    assert project.run().statuses == {"null": "fail", "mid-line": "fail", "fine": "pass"}
