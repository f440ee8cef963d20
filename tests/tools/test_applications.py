"""`blame` and `coverage` on an application."""

import json

import pytest
from support.applications import TARGETS, application, edit

BREAK = ("Mention the refund policy.", "Mention the weather.")
HARMLESS = [("a clerk", "a shop's clerk"), ("Be brief", "Be very brief"), ("Never guess", "Do not guess")]


def blamed(project, *flags):
    result = project.run("--blame", *flags)
    assert result.code == 1, result.text
    return result.report["suites"][0]["blame"]


def places(blame):
    return [each["place"] for each in blame["guilty"]]


@pytest.mark.parametrize("kind", TARGETS)
def test_one_line_of_a_prompt_in_code_is_named(project, server, kind):
    application(project, server, kind)
    project.commit()
    edit(project, "app.py", BREAK, *HARMLESS)
    project.write("NOTES.md", "New.")
    blame = blamed(project, "--against", "main")
    assert blame["guilty"] == [{"place": "app.py:5", "removed": [BREAK[0]], "added": [BREAK[1]]}]
    assert (blame["edits"], blame["restores"]) == (5, True)


@pytest.mark.parametrize("committed", [False, True])
def test_a_line_of_logic_is_named_since_the_baseline(project, server, committed):
    application(project, server)
    project.commit()
    project.cli("accept")
    if committed:
        project.commit()
    edit(project, "app.py", *HARMLESS, ("text.strip()", "text[:2] if 'refund' in question else text"))
    if committed:
        project.commit()
    result = project.cli("blame")
    assert result.code == 0 and "app.py:11" in result.text and "1 of 4 edits is to blame" in result.text


def test_a_refactor_whose_parts_need_each_other_is_one_edit(project, server):
    application(project, server)
    project.commit()
    edit(project, "client.py", ("def chat", "def complete"))
    edit(project, "app.py", BREAK, ("chat", "complete"), ("PROMPT", "RULES"), ("text.strip()", "tidy(text)"))
    edit(
        project,
        "app.py",
        ("def answer", "def tidy(text):\n    text = text.strip()\n    return text\n\n\ndef answer"),
    )
    blame = blamed(project, "--against", "main")
    assert (places(blame), blame["restores"]) == (["app.py:5"], True)


def test_edits_that_run_only_together_are_found_out(project, server):
    application(project, server)
    edit(project, "app.py", ("a clerk", "a {job}"), ("(PROMPT,", "(PROMPT.format_map(WORDS),"))
    edit(project, "app.py", ("\n\n\nif __name__", "\n\n\nWORDS = {'job': 'clerk'}\nif __name__"))
    project.commit()
    edit(project, "app.py", BREAK, ("{job}", "{role}"), ("'job'", "'role'"))
    blame = blamed(project, "--against", "main")
    assert (places(blame), blame["edits"], blame["restores"]) == (["app.py:5"], 2, True)


def test_the_suites_own_edit_can_be_to_blame(project, server):
    application(project, server)
    edit(project, "app.py", ("def answer", "def other(question): return chat('Hi', question)\ndef answer"))
    project.commit()
    edit(project, "stillgood.yaml", (":answer", ":other"))
    edit(project, "app.py", *HARMLESS)
    assert places(blamed(project, "--against", "main")) == ["stillgood.yaml"]


def test_without_git_it_says_why_it_cannot_tell(project, server):
    application(project, server)
    project.cli("accept")
    edit(project, "app.py", BREAK)
    assert "comes from git" in blamed(project)["summary"]


@pytest.mark.parametrize("kind", TARGETS)
def test_coverage_removes_each_instruction_and_names_its_source(project, server, kind):
    application(project, server, kind)
    edit(
        project, "app.py", ("(PROMPT, question)", "(PROMPT + f'\\n\\nIt is page {len(question)}.', question)")
    )
    result = project.cli("coverage", "--report", "out.json")
    assert result.code == 0, result.text
    passages = json.loads(project.read("out.json"))["suites"][0]["coverage"]["passages"]
    assert [(each["part"], each["text"].strip(), each["state"]) for each in passages] == [
        ("app.py:3", "You are a clerk.", "unprotected"),
        ("app.py:4", "Be brief.", "unprotected"),
        ("app.py:5", "Mention the refund policy.", "protected"),
        ("app.py:6", "Never guess.", "unprotected"),
    ]
    sent = {request.body["messages"][0]["content"].split("\n\n")[0] for request in server.requests}
    assert "You are a clerk.\nMention the refund policy.\nNever guess." in sent


def test_coverage_is_refused_where_no_call_is_seen(project):
    project.write("app.py", "def answer(): return 'good'")
    project.suite(python="app.py:answer", cases=[{"id": "a"}], checks=[{"equals": "good"}])
    result = project.cli("coverage")
    assert result.code == 2 and "none was seen" in result.text
