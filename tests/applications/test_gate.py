"""Which of an application's samples are replays, and which are evidence."""

import json
import re

import pytest
from support.server import chat
from support.tapped import application, numbered, samples_of, spent

ASKS = "def answer(q): return ask(q, system={!r})"


def accepted(project, server, script, code="def answer(q): return ask(q)", **keys):
    server.script = script
    application(project, server, code, **keys)
    assert project.cli("accept").code == 0
    server.requests.clear()


def flaky():
    """The first case fails a third of its samples, beginning with its first."""
    answers = iter(["bad", "good", "good"] * 1000)
    return lambda request: next(answers) if request.prompt == "question 0" else "good"


def test_a_refactor_makes_no_call_and_neither_does_accepting_it(project, server):
    accepted(project, server, flaky(), cases=4)
    before = json.loads(project.read("stillgood.baseline.json"))["cases"]
    application(project, server, "def answer(q):\n    text = ask(q)\n    return text", cases=4)
    result = project.run()
    assert (result.code, spent(result)[0]) == (0, 0), result.text
    assert all(case["replayed"] for case in result.cases.values())
    assert project.cli("accept").code == 0 and server.requests == []
    assert json.loads(project.read("stillgood.baseline.json"))["cases"] == before


def test_a_fault_in_the_logic_is_caught_with_no_call_even_where_the_case_was_flaky(project, server):
    accepted(project, server, flaky(), cases=1)
    application(project, server, "def answer(q): return ask(q).replace('good', 'bad')", cases=1)
    result = project.run()
    assert (result.code, result.statuses, server.requests) == (1, {"c0": "regressed"}, []), result.text


def test_a_changed_request_is_answered_anew_and_its_diff_is_shown(project, server):
    script = lambda request: "good" if "Be kind." in str(request.raw) else "bad"  # noqa: E731
    accepted(project, server, script, ASKS.format("You help.\nBe kind."))
    application(project, server, ASKS.format("You help.\nBe curt."))
    result = project.run()
    assert set(result.statuses.values()) == {"regressed"} and spent(result)[1] == 0
    changed = re.findall(r"│ ([-+] .*)", result.text)
    assert changed == ["- Be kind.", "+ Be curt."], result.text
    assert (project.run().code, spent(project.run())[0]) == (1, 0)


def test_against_a_ref_a_refactor_makes_no_call_and_an_edit_is_no_churn(project, server):
    server.script = lambda request: "good" if "Be kind." in str(request.raw) else "bad"
    application(project, server, ASKS.format("Be kind."))
    project.commit()
    project.run()
    application(project, server, "KIND = 'Be kind.'\ndef answer(q): return ask(q, system=KIND)")
    refactored = project.run("--against", "main")
    assert (refactored.code, spent(refactored)[0]) == (0, 0), refactored.text
    application(project, server, ASKS.format("Be curt."))
    edited = project.run("--against", "main")
    assert set(edited.statuses.values()) == {"regressed"} and edited.report["notes"] == []


def test_drift_that_a_fresh_run_found_stays_found(project, server):
    accepted(project, server, numbered())
    server.script = numbered("bad")
    assert [project.run(*flags).code for flags in ((), ["--fresh"], ())] == [0, 1, 1]


def test_cases_that_send_the_same_request_share_their_answers(project, server):
    accepted(project, server, numbered(), "def answer(q): return ask('the same')", cases=3)
    assert len({sample["output"] for sample in samples_of(project.run("--samples", 1))}) == 1


@pytest.mark.parametrize(("tokens", "code"), [(5, 0), (150, 1)])
def test_token_growth_holds(project, server, tokens, code):
    gate = {"token_growth": "20%"}
    accepted(project, server, "good", gate=gate)
    server.script = chat("good", usage=(10, tokens))
    application(project, server, ASKS.format("Say more."), gate=gate)
    assert project.run().code == code


def test_token_growth_is_undecided_against_a_baseline_with_no_tokens(project, server):
    accepted(project, server, "good", model_calls="off")
    application(project, server, gate={"token_growth": "20%"})
    result = project.run()
    assert result.code == 3 and "the baseline lacks" in " ".join(result.text.split())


@pytest.mark.parametrize("edit", [ASKS.format("Be curt."), "def answer(q): return ask(q)[:2]"])
def test_what_a_run_found_changed_can_be_accepted_once(project, server, edit):
    accepted(project, server, lambda request: "bad" if "curt" in str(request.raw) else "good")
    application(project, server, f"{edit} if q == 'question 0' else ask(q)")
    assert project.run().statuses == {"c0": "regressed", "c1": "pass"}
    assert "give the same --model" in project.cli("accept", "--changed", "--model", "openai:other").text
    assert project.cli("accept", "--changed").code == 0
    assert "nothing to accept" in project.cli("accept", "--changed").text
    assert project.run().code == 0


@pytest.mark.parametrize(("before", "after", "passed"), [("good", "bad", "0/30"), ("bad", "good", "30/30")])
def test_accepting_a_drift_mixes_in_no_older_reply(project, server, before, after, passed):
    accepted(project, server, numbered(before), cases=1)
    server.script = numbered(after)
    project.run("--fresh")
    assert project.cli("accept").code == 0
    assert json.loads(project.read("stillgood.baseline.json"))["cases"]["c0"]["passed"] == passed
    assert spent(project.run())[0] == 0
