"""A case, check or suite that stops being judged is a change to be accepted."""

import json

import pytest
from support.server import Reply
from support.suites import cases, chat_suite, numbered

CHECKS = [{"not_contains": "bad"}, "no_pii"]


@pytest.mark.parametrize(
    ("kept", "checks", "said"),
    [("a", CHECKS, "1 case (b)"), ("ab", CHECKS[:1], "the check `no_pii`, from 2 cases")],
)
@pytest.mark.parametrize("has_baseline", [True, False])
def test_what_is_gone_is_named_and_with_a_baseline_must_be_accepted(
    project, bot, has_baseline, kept, checks, said
):
    bot.suite(cases("a", "b"), checks=CHECKS)
    if has_baseline:
        project.cli("accept")
    project.commit()
    bot.suite(cases(*kept), checks=checks)
    if has_baseline:
        for result in (project.run(), project.run("--against", "main")):
            assert result.code == 1 and said in result.text
        assert project.cli("accept", "--changed").code == 0
    result = project.run("--against", "main")
    assert result.code == 0 and result.text.startswith(f"No longer tested: {said}.")


def test_a_selection_removes_nothing(project, bot):
    bot.suite(cases("a", "b", "c"))
    project.cli("accept")
    bot.suite(cases("a", "b"))
    assert (project.run("-k", "a").code, project.cli("accept", "-k", "a").code) == (0, 0)
    assert project.run().code == 1


@pytest.mark.parametrize(
    "check",
    [{"expr": "json.items[0] < 9", "when": "json.items | length > 0"}, {"equals": 1, "at": "$.items[*]"}],
)
def test_a_check_that_stops_applying_has_regressed(project, server, check):
    chat_suite(project, server, cases("a", "b"), ["json", check])
    server.script = json.dumps({"items": [1]})
    project.cli("accept")
    server.script = lambda request: json.dumps({"items": [1] * (request.prompt == "b")})
    result = project.run("--fresh")
    assert (result.code, result.statuses) == (1, {"a": "regressed", "b": "pass"})
    assert "applied 30/30 → 0/" in result.text
    project.cli("accept", "--changed")
    assert project.run("--fresh").code == 0


def test_a_baseline_follows_its_renamed_suite_only_when_that_is_accepted(project, bot):
    bot.suite(cases("a", "b"), "b")
    project.cli("accept")
    (project.path / "stillgood.yaml").rename(project.path / "triage.stillgood.yaml")
    result = project.run()
    assert result.code == 2 and "this baseline has no suite" in result.text
    assert "Moved stillgood.baseline.json to triage.baseline.json" in project.cli("accept", "--changed").text
    assert project.run().statuses == {"a": "pass", "b": "known_failing"}


def test_a_removed_suite_is_named_first(project, bot):
    bot.suite(cases("a"))
    project.write("other.stillgood.yaml", project.read("stillgood.yaml"))
    project.commit()
    (project.path / "other.stillgood.yaml").unlink()
    result = project.run("--against", "main")
    assert result.text.startswith("No longer tested: the suite in other.stillgood.yaml.")


@pytest.mark.parametrize(
    "name", ["b.stilgood.yaml", "b.stillgood.yal", "b-stillgood.yaml", "b.stillgodo.yml"]
)
def test_a_suite_under_a_mistyped_name_is_an_error(project, bot, name):
    bot.suite(cases("a"))
    project.write(name, project.read("stillgood.yaml"))
    result = project.run()
    assert result.code == 2 and name in result.text


@pytest.mark.parametrize("flags", [("--tag", "smoke", "--tag", "saftey"), ("-k", "a", "-k", "z")])
def test_a_filter_that_matches_nothing_is_an_error_beside_one_that_matches(project, bot, flags):
    bot.suite([{"id": "a", "vars": {"input": "a"}, "tags": ["smoke", "safety"]}])
    result = project.run(*flags)
    assert result.code == 2 and flags[-1] in result.text


def test_a_check_with_no_verdict_anywhere_is_not_forgiven_by_the_rate(project, server):
    judge = {"judge": "Is polite.", "when": "vars.input == 'c0'"}
    checks, keys = [{"not_contains": "bad"}, judge], {"gate": {"pass_rate": "80%"}}
    chat_suite(project, server, numbered(10), checks, judge_model=server.model, **keys)
    server.script = lambda request: Reply("down", 500) if b"polite" in request.raw else "fine"
    result = project.run("--retries", 0)
    assert (result.code, result.report["suites"][0]["pass_rate"]) == (3, pytest.approx(0.9))


def test_a_run_that_ends_early_leaves_no_stale_report(project, bot):
    bot.suite(cases("a"))
    project.cli("run", "--report", "r.json")
    project.write("prompt.md", "{{ unknown }}")
    assert project.cli("run", "--report", "r.json").code == 2
    assert not (project.path / "r.json").exists()
