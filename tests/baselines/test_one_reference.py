"""A baseline, the history and a git ref, as sources of one reference."""

import re
from collections import defaultdict
from itertools import count

import pytest
from support.suites import calls, cases, numbered


def on_a_branch(project):
    project.commit()
    project.git("checkout", "-b", "work")
    project.write("README", "Work")
    project.commit()


def test_the_committed_baseline_outweighs_a_model_that_has_since_got_worse(project, server, bot):
    bot.suite(cases("a", "b"))
    project.cli("accept")
    on_a_branch(project)
    server.script = lambda request: "bad" if request.prompt.endswith("a") else "fine"
    result = project.run("--against", "main", "--fresh")
    assert (result.code, result.statuses["a"]) == (1, "regressed")


def test_one_unlucky_sample_of_the_ref_makes_no_failure_known(project, server, bot):
    bot.suite(numbered(70))
    on_a_branch(project)
    asked = count()

    def script(request):
        is_old_c0 = request.prompt.endswith("\nc0") and "Break" not in request.prompt
        return "bad" if is_old_c0 and next(asked) == 0 else bot.answer(request)

    server.script = script
    bot.suite(numbered(70), "c0")
    assert project.run("--against", "main").statuses["c0"] == "regressed"


def test_main_against_itself_is_an_ordinary_run(project, bot):
    bot.suite(cases("a", "b"), "b")
    project.commit()
    result = project.run("--against", "main")
    assert (result.code, result.statuses["b"]) == (1, "fail")


@pytest.mark.parametrize(("had_baseline", "loss"), [(True, "b 30/30 → 0/30"), (False, "b 10/10 → 0/30")])
def test_an_intended_loss_is_accepted_and_then_opens_every_report(project, bot, had_baseline, loss):
    bot.suite(cases("a", "b"))
    if had_baseline:
        project.cli("accept")
    on_a_branch(project)
    bot.suite(cases("a", "b"), "b")
    red = project.run("--against", "main")
    assert red.code == 1 and "If this is intended: stillgood accept --changed" in red.text
    assert project.cli("accept", "--changed").code == 0
    project.commit()
    green = project.cli("run", "--against", "main", "--report", "r.md", "--report", "r.html")
    assert green.code == 0 and green.text.startswith(f"Accepted in this change: {loss}")
    assert loss in project.read("r.md")[:400] and "Accepted in this change" in project.read("r.html")


def test_changed_draws_only_the_cases_that_came_out_otherwise(project, server, bot):
    bot.suite(cases("same", "breaks", "heals"), "heals")
    project.cli("accept")
    bot.suite(cases("same", "breaks", "heals", "new"), "breaks")
    project.run()
    server.requests.clear()
    assert "Drawing 3 of 4 cases" in project.cli("accept", "--changed").text
    assert {request.prompt.rpartition("\n")[2] for request in server.requests} == {"breaks", "heals", "new"}
    assert "nothing to accept" in project.cli("accept", "--changed").text


def test_changed_refuses_a_prompt_that_was_edited_since_the_run(project, bot):
    bot.suite(cases("a", "b"))
    project.cli("accept")
    bot.suite(cases("a", "b"), "b")
    project.run()
    bot.suite(cases("a", "b"), "a", "b")
    result = project.cli("accept", "--changed")
    assert result.code == 2 and "Run it again" in result.text


def test_a_function_that_is_broken_and_accepted_at_once_says_so(project):
    project.write("app.py", "def f(input): return 'fine'")
    project.suite(python="app.py:f", cases=cases("a", "b"), checks=[{"equals": "fine"}])
    project.cli("accept")
    on_a_branch(project)
    project.write("app.py", "def f(input): return 'bad' if input == 'b' else 'fine'")
    project.cli("accept")
    result = project.run("--against", "main")
    assert result.code == 0 and "Accepted in this change: b 30/30 → 0/30" in result.text


def test_a_new_suite_s_failure_can_be_accepted(project, bot):
    project.write("README", "")
    on_a_branch(project)
    bot.suite(cases("a", "b"), "b")
    project.cli("accept")
    assert project.run("--against", "main").code == 0


def test_a_change_that_touches_no_request_makes_no_call_though_the_baseline_is_stale(project, bot):
    bot.suite(numbered(5))
    project.cli("accept")
    bot.suite(numbered(5), "nothing")
    assert project.run().code == 0
    on_a_branch(project)
    result = project.run("--against", "main")
    assert (result.code, calls(result)[0]) == (0, 0)


def test_a_gain_leads_the_report_and_is_not_called_a_decline(project, bot):
    bot.suite(numbered(40), *(f"c{n}" for n in range(15)))
    project.cli("accept")
    bot.suite(numbered(40), "c38", "c39")
    result = project.run()
    worse = [name for name, status in result.statuses.items() if status == "regressed"]
    assert (result.code, worse, "as a whole" in result.text) == (1, ["c38", "c39"], False)
    places = [result.text.index(text) for text in ("from 62.5% to 95%", "Regressed", "accept --changed")]
    assert places == sorted(places)


def test_a_certain_failure_names_a_few_cases_and_stops(project, bot):
    bot.suite(numbered(26))
    project.cli("accept")
    bot.suite(numbered(26), *(f"c{n}" for n in range(20)))
    result = project.run()
    statuses = list(result.statuses.values())
    assert (result.code, statuses.count("regressed"), statuses.count("suspect")) == (1, 5, 15)
    assert calls(result)[0] <= 130
    project.cli("accept", "--changed")
    assert project.run().code == 0


def test_a_small_suite_gets_the_samples_to_see_cases_that_half_break(project, server, bot):
    bot.suite(numbered(10), model={"seed": 0})
    project.cli("accept")
    bot.suite(numbered(10), "nothing", model={"seed": 0})

    def script(request):
        halved = request.prompt[-2:] in ("c1", "c2") and request.body["seed"] % 2
        return "bad" if halved else f"fine {request.body['seed']}"

    server.script = script
    assert project.run().code == 1


def test_cases_that_share_a_request_are_one_piece_of_evidence(project, server, bot):
    twins = [{"id": f"c{n}", "vars": {"input": "same"}} for n in range(10)]
    bot.suite(twins)
    project.cli("accept")
    bot.suite(twins, "nothing")
    asked = count()
    server.script = lambda request: "fine" if next(asked) else "bad"
    assert project.run().code == 0


def test_fresh_runs_add_to_the_baseline(project, server, bot):
    """Two cases that each fail once could be chance after 20 passes, but hardly after 70."""
    bot.suite(numbered(10), model={"seed": 0})
    project.cli("accept")
    project.cli("run", "--fresh", "--samples", 50)
    bot.suite(numbered(10), "nothing", model={"seed": 0})
    slips = [("c1", 20), ("c2", 21)]
    server.script = lambda request: "bad" if (request.prompt[-2:], request.body["seed"]) in slips else "fine"
    with_history = project.run("--samples", 3)
    (project.path / ".stillgood/history.sqlite").unlink()
    assert (with_history.code, project.run("--samples", 3).code) == (1, 0)


def test_an_accepted_one_case_suite_passes_beside_others(project, bot):
    bot.suite(cases("a"), "a")
    project.write("lone.stillgood.yaml", project.read("stillgood.yaml"))
    bot.suite(cases("b"), "a")
    project.cli("accept")
    result = project.run()
    assert (result.code, result.statuses) == (0, {"a": "known_failing", "b": "pass"})


def test_unchanged_suites_get_a_line_each(project, bot):
    for number in range(10):
        bot.suite(cases(f"a{number}", f"b{number}"))
        (project.path / "stillgood.yaml").rename(project.path / f"s{number}.stillgood.yaml")
    project.cli("accept")
    on_a_branch(project)
    result = project.run("--against", "main", "--report", "comment.md")
    assert result.code == 0 and len(result.text.splitlines()) <= 14 and "accept" not in result.text
    assert len(project.read("comment.md").split("\n\n")) <= 14


@pytest.mark.parametrize("had_baseline", [True, False])
def test_an_accepted_decline_is_shown_though_no_one_case_shows_it(project, server, bot, had_baseline):
    bot.suite(numbered(30))
    if had_baseline:
        project.cli("accept")
    on_a_branch(project)
    bot.suite(numbered(30), "nothing")
    turns = defaultdict(count)
    server.script = lambda request: (
        "bad" if "nothing" in request.prompt and next(turns[request.prompt]) % 5 == 4 else "fine"
    )
    project.cli("accept")
    opening = project.run("--against", "main").text
    assert re.match(r"Accepted in this change: 30 cases together (\d+)/\1 → 240/300", opening)
