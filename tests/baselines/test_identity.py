"""What keeps a case its standing, and what counts as a change."""

import pytest
from support.suites import cases, chat_suite

RULES = "def ok(output):\n    return output == 'fine'\n"
TABLE = "id,input,notes\na,a,easy\nb,b,teh hard one\n"


@pytest.fixture
def accepted(project, bot):
    """A committed suite, of whose cases `b` is a known failure."""
    project.write("rules.py", RULES)
    project.write("cases.csv", TABLE)
    bot.suite("cases.csv", "b", checks=[{"python": "rules.py:ok"}])
    project.cli("accept")
    project.commit()


def codes(project):
    return project.run().code, project.run("--against", "main").code


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("rules.py", f'"""Ours."""\n# Why.\n{RULES}\ndef unused(): pass\n'.replace("'", '"')),
        ("cases.csv", TABLE.replace("teh", "the")),
        ("cases.csv", "input,id,owner\nb,hard,Ann\na,easy,Bo\n"),
    ],
)
def test_an_edit_that_means_nothing_costs_no_standing(project, accepted, file, text):
    project.write(file, text)
    assert codes(project) == (0, 0)


def test_an_edit_to_what_a_check_does_makes_it_new(project, accepted):
    project.write("rules.py", RULES.replace("output ==", "output.strip() =="))
    assert codes(project) == (1, 1)


def test_a_moved_suite_is_compared_with_its_old_self(project, bot, accepted):
    (project.path / "evals").mkdir()
    project.git("mv", "rules.py", "cases.csv", "prompt.md", "evals")
    project.git("mv", "stillgood.yaml", "evals/triage.stillgood.yaml")
    project.git("mv", "stillgood.baseline.json", "evals/triage.baseline.json")
    assert codes(project) == (0, 0)
    project.write("evals/prompt.md", "Break a\n{{ input }}")
    assert project.run("--against", "main").statuses["a"] == "regressed"


@pytest.mark.parametrize("through", ["suite", ".env"])
def test_a_routing_header_is_a_change(project, server, through):
    def route(to):
        project.write(".env", f"ROUTE={to}")
        value = to if through == "suite" else "${env:ROUTE}"
        chat_suite(project, server, cases("a", "b"), model={"headers": {"x-route": value}})

    def script(request):
        return "bad" if (request.headers["x-route"], request.prompt) == ("cheap", "a") else "fine"

    server.script = script
    route("usual")
    project.commit()
    assert project.run().code == 0
    route("cheap")
    assert project.run("--against", "main").statuses["a"] == "regressed"
