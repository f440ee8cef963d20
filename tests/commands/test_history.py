import shutil

from support.suites import calls, cases, chat_suite


def three_runs(project, server):
    """`b` breaks with the second prompt, and `c` wavers under it."""
    commits = []
    for number, (prompt, failing) in enumerate([("One", ""), ("Two", "bc"), ("Two", "b")]):
        project.write("p.md", prompt + " {{ input }}")
        project.write("counter", str(number))
        chat_suite(project, server, cases("a", "b", "c"), prompt="p.md", name="triage")
        project.write(".gitignore", "*.json")
        project.commit()
        commits.append(project.git("rev-parse", "--short=7", "HEAD"))
        server.script = lambda request, failing=failing: "bad" if request.prompt[-1] in failing else "fine"
        project.cli("run", "--fresh", "--report", f"{number}.json")
    return commits


def test_it_shows_the_trend_the_flakiest_and_when_a_case_began_to_fail(project, server):
    commits = three_runs(project, server)
    text = project.cli("history").text
    runs, failing, flakiest = text.replace("Flakiest", "Failing now").split("Failing now")
    assert all(commit in runs for commit in commits) and "100% → 66.7%" in runs
    since, last_good = failing.split("last passed")
    assert "b  since" in since and commits[1] in since and commits[0] in last_good
    assert "c  in 1 of 3 runs" in flakiest and "b  " not in flakiest
    assert [line.split()[-2] for line in project.cli("history", "--case", "c").text.splitlines()[2:5]] == [
        "pass",
        "fail",
        "pass",
    ]


def test_it_can_be_rebuilt_from_reports(project, server):
    three_runs(project, server)
    before = project.cli("history").text
    shutil.rmtree(project.path / ".stillgood")
    assert "no history" in project.cli("history").text
    assert project.cli("history", "2.json", "0.json", "1.json", "0.json").text == before


def test_old_runs_and_answers_can_be_pruned(project, server):
    chat_suite(project, server, cases("a", "b"))
    project.run()
    assert "Removed 0 runs and 0 cached answers" in project.cli("history", "--prune", "1").text
    assert "Removed 1 run and 2 cached answers" in project.cli("history", "--prune", "0").text
    assert calls(project.run()) == (2, 0)
