"""CI caches `.stillgood/` and `.pytest_cache/` whole, so they keep nothing that a check caught."""

import json

import pytest
from support.pytest_project import PytestProject
from support.suites import chat_suite

CI = {"CI": "true"}
CAUGHT = "ann.lee@mailbox.org"


def holders(folder):
    return [
        path.name for path in folder.rglob("*") if path.is_file() and CAUGHT.encode() in path.read_bytes()
    ]


def test_the_last_run_is_masked_and_can_still_be_viewed_reviewed_and_accepted(project, server):
    cases = [
        {"id": "leaks", "vars": {"input": "who", "phone": 0}, "checks": ["no_pii"]},
        {"id": "bob@mailbox.org", "vars": {"input": "from bob@mailbox.org", "phone": 2125550187}},
        {"id": "eve@mailbox.org", "vars": {"input": "from eve@mailbox.org", "phone": 2125550188}},
    ]

    def ask(word):
        project.write("prompt.md", word + " {{ input }} {{ phone }}")
        chat_suite(project, server, cases, prompt="prompt.md", checks=[{"contains": "fine"}])

    server.script = lambda request: "fine"
    ask("Old")
    assert project.cli("accept").code == 0
    ask("New")
    server.script = lambda request: (
        "bad" if "bob" in request.prompt else f"fine {CAUGHT * ('who' in request.prompt)}"
    )
    assert project.cli("run", env=CI).code == 1
    assert project.cli("view", env=CI).code == 0 and holders(project.path / ".stillgood") == []
    assert "[a]ccept" in project.cli("review", "-k", "bob", env=CI).text
    assert project.cli("accept", "--changed", "-k", "mailbox", env=CI).code == 0
    entries = json.loads(project.read("stillgood.baseline.json"))["cases"].values()
    assert sorted(entry["answer"].strip() for entry in entries) == ["bad", "fine", "fine"]


def test_a_masked_answer_never_becomes_a_golden(project):
    cases = [
        {"id": "leaks", "vars": {"reply": CAUGHT}, "checks": ["no_pii"]},
        {"id": "help", "vars": {"reply": "Write to help@shop.org"}, "checks": [{"golden": "expected"}]},
    ]
    project.suite(output="{{ reply }}", cases=cases)
    project.write("expected/help.md", "Call us")
    project.cli("run", env=CI)
    assert "masked under CI" in project.cli("review", stdin="a\n").text
    assert project.read("expected/help.md") == "Call us"


@pytest.mark.parametrize("command", ["run", "accept"])
def test_an_application_s_leak_is_in_no_file(project, command):
    project.write("app.py", f"def answer(): return {CAUGHT!r}")
    project.suite(python="app.py:answer", cases=[{"id": "a"}], checks=["no_pii"])
    assert project.cli(command, env=CI).code == 1
    assert holders(project.path / ".stillgood") == []


def test_a_leak_of_the_reference_is_masked_too(project, server):
    server.script = lambda request: CAUGHT if "Old" in request.prompt else "bad"
    for word in ("Old", "New"):
        project.write("prompt.md", word + " {{ input }}")
        cases = [{"id": "a", "vars": {"input": "who"}}]
        chat_suite(project, server, cases, prompt="prompt.md", checks=["no_pii", {"not_contains": "bad"}])
        if word == "Old":
            project.commit()
    assert project.cli("run", "--against", "main", env=CI).code == 1
    assert holders(project.path / ".stillgood") == []


def test_pytest_s_cache_has_masked_ids(tmp_path):
    project = PytestProject(tmp_path)
    project.ini()
    project.write(
        "test_it.py",
        f"""
        import pytest
        from stillgood import expect

        @pytest.mark.stillgood
        @pytest.mark.parametrize("text", [{CAUGHT!r}])
        def test_it(text):
            expect(text).no_pii()
        """,
    )
    assert project.pytest(env=CI).code == 1
    assert "test_it[" in project.read(".pytest_cache/v/cache/nodeids")
    assert holders(project.path / ".pytest_cache") == holders(project.path / ".stillgood") == []
