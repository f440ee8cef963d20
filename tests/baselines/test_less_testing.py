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


def answer_with_items(server, *names):
    server.script = lambda request: json.dumps({"items": [1] * (request.prompt in names)})


def test_an_edited_check_may_stay_idle_where_it_was(project, server):
    answer_with_items(server, "a")
    chat_suite(project, server, cases("a", "b"), ["json", {"equals": 1, "at": "$.items[*]"}])
    project.cli("accept")
    chat_suite(project, server, cases("a", "b"), ["json", {"equals": 1, "at": "$['items'][*]"}])
    assert project.run().code == 0


def test_with_no_baseline_a_check_that_is_edited_out_of_use_is_named(project, server):
    answer_with_items(server, "a")
    chat_suite(project, server, cases("a", "b"), ["json", {"equals": 1, "at": "$.items[*]"}])
    project.commit()
    chat_suite(project, server, cases("a", "b"), ["json", {"equals": 1, "at": "$['items'][*]"}])
    assert "No longer tested" not in project.run("--against", "main").text
    chat_suite(
        project,
        server,
        cases("a", "b"),
        ["json", {"equals": 1, "at": "$.items[*]", "when": "json.items | length > 5"}],
    )
    assert project.run("--against", "main").text.startswith("No longer tested: as edited, `equals`")


def test_a_first_baseline_that_accepts_an_idle_check_shows_the_loss(project, server):
    answer_with_items(server, "a", "b", "Now b")
    checks = ["json", {"equals": 1, "at": "$.items[*]"}]
    chat_suite(project, server, cases("a", "b"), checks)
    project.commit()
    chat_suite(
        project, server, cases("a", "b"), checks, messages=[{"role": "user", "content": "Now {{ input }}"}]
    )
    assert (project.run("--against", "main").code, project.cli("accept", "--changed").code) == (1, 0)
    result = project.run("--against", "main")
    assert result.code == 0 and result.text.startswith(
        "Accepted in this change: a 10/10 → 0/30 (equals applied)."
    )


def test_a_step_that_moves_takes_its_checks_along(project, server):
    first, last = {"checks": ["no_pii"], "user": "And?"}, {"checks": [{"not_contains": "bad"}]}

    def run_with(*steps):
        chat_suite(project, server, [{"id": "a", "vars": {"input": "a"}, "steps": list(steps)}])
        return project.run()

    run_with(first, last)
    project.cli("accept")
    assert run_with({"user": "Hello"}, first, last).code == 0
    result = run_with({"user": "Hello"}, last)
    assert result.code == 1 and "Gone: the check `step 1 no_pii`, from 1 case." in result.text


def test_git_tells_whether_a_baseline_of_format_1_had_a_suite(project, bot):
    bot.suite(cases("a"))
    project.write("gone.stillgood.yaml", project.read("stillgood.yaml"))
    project.write("from_code.baseline.json", {"format": 1})
    project.commit()
    (project.path / "gone.stillgood.yaml").unlink()
    assert project.run().code == 0
    project.write("gone.baseline.json", {"format": 1})
    result = project.run()
    assert result.code == 2 and "gone.baseline.json: this baseline has no suite" in result.text


@pytest.mark.parametrize("has_baseline", [True, False])
def test_a_lower_bar_and_a_check_that_is_no_longer_critical_are_named(project, bot, has_baseline):
    strict = [{"not_contains": "bad", "critical": True}, "no_pii"]
    bot.suite(cases("a", "b"), checks=strict, gate={"pass_rate": "95%", "case_rate": "50%"})
    if has_baseline:
        project.cli("accept")
    project.commit()
    lax = [{"not_contains": "worse"}, {"no_pii": {}, "critical": False}]
    bot.suite(cases("a", "b"), checks=lax, gate={"case_rate": "60%", "regressions": 1})
    said = (
        "Loosened: `pass_rate` 95% → unset; `regressions` 0 → 1; `no_pii` is no longer critical; "
        "`not_contains` is no longer critical."
    )
    if has_baseline:
        assert " ".join(project.run().text.split()).startswith(said)
        assert project.cli("accept", "--changed").code == 0 and "Loosened" not in project.run().text
    result = project.run("--against", "main")
    assert result.code == 0 and " ".join(result.text.split()).startswith(said)


def test_accepting_what_changed_records_a_lower_bar_and_a_higher_one_is_not_named(project, bot):
    bot.suite(cases("a"), gate={"pass_rate": "80%"})
    project.cli("accept")
    for rate, is_named in (("90%", False), ("70%", True)):
        bot.suite(cases("a"), gate={"pass_rate": rate})
        assert ("Loosened" in project.run().text) == is_named
    assert project.cli("accept", "--changed").code == 0 and "Loosened" not in project.run().text


@pytest.mark.parametrize("flags", [[], ["--against", "main"]])
def test_cases_that_differ_only_in_their_checks_may_be_reordered(project, bot, flags):
    checks = [{"contains": "fine"}, {"equals": "never"}, {"words": {"max": 3}}]
    twins = [{"vars": {"input": "a"}, "checks": [check]} for check in checks]
    bot.suite(twins)
    if not flags:
        project.cli("accept")
    project.commit()
    bot.suite([*twins[1:], twins[0]])
    result = project.run(*flags)
    assert result.code == 0 and "No longer" not in result.text, result.text
    bot.suite(twins[1:])
    text = project.run(*flags).text
    assert "1 case (" in text and "the check" not in text
