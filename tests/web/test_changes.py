"""Accepting and rejecting through the server of `review --web`."""

import pytest
from support.review import Refusal
from support.suites import chat_suite, numbered


@pytest.fixture
def changed(project, server):
    """A run in which one case differs from its golden and fails another check too."""
    server.script = "Good."
    chat_suite(
        project,
        server,
        numbered(2),
        [{"not_contains": "bad"}, {"golden": "expected"}],
    )
    project.run("--update")
    project.cli("accept")
    server.script = lambda request: "Now bad." if "c0" in request.prompt else "Good."
    project.write("stillgood.yaml", project.read("stillgood.yaml").replace("{{ input }}", "{{ input }}!"))
    assert project.run().code == 1
    return next(project.path.glob("expected/c0.*"))


def test_a_golden_and_then_its_case_are_accepted_and_the_run_is_green(project, review, changed):
    web = review().load()
    assert [change["isGolden"] for change in web.changes] == [True, False]
    for change in web.changes:
        assert web.decide(change, "accept")["done"].startswith("Wrote")
    assert changed.read_text() == "Now bad.\n"
    assert web.load().changes == []
    assert project.run().code == 0


@pytest.mark.parametrize("way", ["web", "review", "accept"])
def test_accepting_the_last_passing_case_says_that_the_run_stays_red(project, server, review, way):
    server.script = "Good."
    chat_suite(project, server, numbered(2), [{"not_contains": "bad"}])
    project.cli("accept")
    server.script = "Now bad."
    project.write("stillgood.yaml", project.read("stillgood.yaml").replace("{{ input }}", "{{ input }}!"))
    project.run()
    if way == "web":
        web = review().load()
        said = " ".join(web.decide(change, "accept")["warning"] for change in web.changes)
    else:
        said = project.cli(way, *["--changed"] * (way == "accept"), stdin="a\na\n").text
    assert said.count("No case ever passed") == 1, said
    assert "No case passed" in project.run().text


def test_a_rejection_is_shared_with_the_terminal(project, review, changed):
    web = review().load()
    for change in web.changes:
        web.decide(change, "reject")
    assert [change["choice"] for change in web.load().changes] == ["reject", "reject"]
    assert "2 changes rejected before" in project.cli("review").text
    assert changed.read_text() == "Good.\n"


def test_what_changed_meanwhile_is_never_overwritten(project, review, changed):
    web = review().load()
    golden, case = web.changes
    for text in ("Good.  \n", "By hand.\n"):
        changed.write_text(text)
        with pytest.raises(Refusal, match="since it was shown"):
            web.decide(golden, "accept")
        assert changed.read_text() == text
    baseline = project.read("stillgood.baseline.json").replace('"passed": "', '"passed": "0', 1)
    project.write("stillgood.baseline.json", baseline)
    with pytest.raises(Refusal, match="since it was shown"):
        web.decide(case, "accept")
    project.run()
    with pytest.raises(Refusal, match="newer run"):
        web.decide(case, "accept")
    assert project.read("stillgood.baseline.json") == baseline


def test_the_terminal_leaves_a_golden_that_changed_while_it_asked(project, changed):
    process = project.start("review")
    while "diff " not in process.stdout.readline():
        assert process.poll() is None
    changed.write_text("By hand.\n")
    assert "has changed since it was shown" in process.communicate("a\n")[1]
    assert changed.read_text() == "By hand.\n"
