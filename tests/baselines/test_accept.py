import json
from itertools import count

from support.server import Reply
from support.suites import cases, numbered

FILE = "stillgood.baseline.json"


def baseline(project):
    return json.loads(project.read(FILE))


def paid(project, server, *arguments):
    before = len(server.requests)
    result = project.cli("accept", *arguments)
    assert result.code == 0, result.text
    return len(server.requests) - before


def test_it_says_what_it_costs_and_which_failures_it_records(project, bot):
    bot.suite(cases("b", "a"), "b", model={"price": {"input": 1, "output": 1}})
    project.run()
    result = project.cli("accept")
    assert "60 calls (2 cached), about $" in result.text
    assert "b  not_contains passed 0/30" in result.text
    written = baseline(project)
    assert (written["format"], list(written["cases"])) == (2, ["a", "b"])
    assert written["prompts"] == {"prompt.md": ["Be good.", "Break b", "{{ input }}"]}
    assert written["cases"]["a"].items() >= {"passed": "30/30", "answer": "fine"}.items()


def test_only_what_changed_is_redrawn(project, server, bot):
    bot.suite(cases("a", "b"))
    assert (paid(project, server, "--dry-run"), paid(project, server)) == (0, 60)
    first = project.read(FILE)
    assert (paid(project, server), project.read(FILE)) == (0, first)
    bot.suite(cases("b", "c"), checks=[{"equals": "fine"}])
    assert (paid(project, server), list(baseline(project)["cases"])) == (30, ["b", "c"])
    assert paid(project, server, "--all") == 60


def test_unselected_cases_keep_their_entries(project, server, bot):
    bot.suite(cases("a", "b"))
    project.cli("accept")
    before = baseline(project)["cases"]
    bot.suite(cases("a", "b"), "a", "b")
    assert paid(project, server, "-k", "a") == 30
    assert (baseline(project)["cases"]["a"]["passed"], baseline(project)["cases"]["b"]) == (
        "0/30",
        before["b"],
    )
    assert project.run().statuses == {"a": "known_failing", "b": "regressed"}


def test_errors_and_critical_failures_are_refused(project, server, bot):
    bot.suite(cases("a", "b"), "b", checks=[{"not_contains": "bad", "critical": True}])
    result = project.cli("accept")
    assert result.code == 1 and "Case `b` fails the critical check" in result.text
    server.script = Reply({"error": "down"}, 500)
    bot.suite(cases("a"))
    result = project.cli("accept", "--retries", "0")
    assert result.code == 3 and "HTTP 500" in result.text
    assert not (project.path / FILE).exists()


def test_personal_data_and_secrets_are_masked_and_other_text_is_readable(project, server, bot):
    private = ["ann.lee@corp-mail.com", "bob.ray@corp-mail.com", "eve.fox@corp-mail.com", "ghp_" + "a1B2" * 9]
    bot.suite(cases(private[0]), private[1])
    server.script = f"Привет 你好 🙂 {private[2]} {private[3]}"
    project.cli("accept")
    assert not [text for text in private if text in project.read(FILE)]
    assert "Привет 你好 🙂" in project.read(FILE)
    result = project.run()
    assert result.code == 0 and "Changed since" not in result.text and "new or edited" not in result.text
    project.cli("accept", "--no-answers")
    assert "Привет" not in project.read(FILE)


def test_a_spoilt_baseline_is_never_ignored(project, bot):
    bot.suite(cases("a"))
    project.cli("accept")
    good = project.read(FILE)
    spoilt = {
        "the baseline has a merge conflict": good.replace("\n", "\n<<<<<<< HEAD\n", 1),
        "Upgrade stillgood": good.replace('"format": 2', '"format": 3'),
        "not a count like 9/10": good.replace("30/30", "31/30"),
        "unreadable": "",
    }
    for message, text in spoilt.items():
        project.write(FILE, text.encode())
        for command in ("run", "accept"):
            result = project.cli(command)
            assert (result.code, message in result.text, project.read(FILE)) == (2, True, text)


def test_the_choice_to_keep_answers_out_is_remembered(project, bot):
    bot.suite(cases("a"))
    project.cli("accept", "--no-answers")
    bot.suite(cases("a", "b"))
    project.cli("accept")
    assert "fine" not in project.read(FILE)
    project.cli("accept", "--answers")
    assert project.read(FILE).count("fine") == 2


def test_a_case_that_a_retest_saw_break_is_redrawn(project, server, bot):
    bot.suite(cases("a", "b"))
    project.cli("accept")
    server.script = lambda request: "bad" if request.prompt.endswith("a") else "fine"
    assert project.run("--fresh").code == 1
    assert "Drawing 1 of 2 cases" in project.cli("accept").text
    assert project.run().statuses == {"a": "known_failing", "b": "pass"}


def test_a_recorded_answer_that_is_cut_off_can_be_accepted(project):
    project.suite(output="{{ input }}", cases=cases("<think>hm", "b"), checks=[{"not_contains": "bad"}])
    assert "finished passed 0/1" in project.cli("accept").text
    assert project.run().statuses == {"<think>hm": "known_failing", "b": "pass"}


def test_a_judge_against_the_baseline_has_standing_once_accepted(project, bot):
    checks = [{"judge": "More helpful.", "against": "baseline"}]
    bot.suite(cases("a"), checks=checks, judge_model=bot.server.model)
    assert "Every sample passed" in project.cli("accept").text
    first = project.read(FILE)
    assert "No case changed" in project.cli("accept").text
    assert (project.read(FILE), project.run().code) == (first, 0)


def test_answers_that_never_vary_make_a_smaller_baseline_which_is_then_complete(project, server, bot):
    bot.suite(numbered(20))
    assert paid(project, server) == 200
    assert "No case changed" in project.cli("accept").text
    answers = count()
    server.script = lambda request: f"fine {next(answers)}" if request.prompt.endswith("c7") else "fine"
    assert paid(project, server, "--all") == 300
