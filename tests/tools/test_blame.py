import json
from itertools import cycle
from random import Random

import pytest
from support.server import Reply

NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight")
LINES = [f"Rule {word} applies here." for word in NUMBERS]
CASES = [{"id": name, "vars": {"text": name}} for name in ("apple", "pear", "plum")]


def said(request):
    return "\n".join(message["content"] for message in request.body["messages"])


def prompt(lines):
    return "\n".join([*lines, "Text: {{ text }}", ""])


def edited(**extra):
    return [f"{line[:-1]} {extra.get(f'line{n}', 'too')}." for n, line in enumerate(LINES, 1)]


def blame(project, *args):
    result = project.cli("blame", *args, "--report", "blame.json")
    result.found = json.loads(project.read("blame.json"))["suites"][0].get("blame")
    result.guilty = [(edit["removed"], edit["added"]) for edit in (result.found or {}).get("guilty", [])]
    return result


@pytest.fixture
def keys(project, server):
    """A committed suite that passes. Its model fails on `apple` wherever it reads POISON."""
    server.script = lambda request: "bad" if "POISON" in said(request) and "apple" in said(request) else "ok"
    keys = {"prompt": "p.md", "model": server.model, "cases": CASES, "checks": [{"equals": "ok"}]}
    project.write("p.md", prompt(LINES))
    project.suite(**keys)
    project.commit()
    return keys


def test_names_the_one_guilty_line_of_a_hunk_and_repeats_from_the_cache(project, server, keys):
    project.cli("accept")
    project.write("p.md", text := prompt(edited(line6="POISON")))
    server.requests.clear()
    plan = project.cli("blame", "--dry-run")
    assert (plan.code, server.requests) == (0, [])
    assert "8 edits" in plan.text and "at most 80 calls" in plan.text

    result = blame(project, "--report", "comment.md")
    assert result.code == 0
    assert result.guilty == [([LINES[5]], ["Rule six applies here POISON."])]
    assert "p.md:6" in result.text and "with: 0/8, without: 8/8" in result.text
    assert "Rule five" not in result.text
    assert result.found["restores"] is True
    assert "+ Rule six applies here POISON." in project.read("comment.md").partition("Blame")[2]
    assert project.read("p.md") == text
    assert len(server.requests) <= 80
    server.requests.clear()
    assert (blame(project).guilty, server.requests) == (result.guilty, [])

    in_a_run = project.cli("run", "--blame", "--report", "comment.md", "--report", "page.html")
    assert in_a_run.code == 1
    for shown in (in_a_run.text, project.read("comment.md"), project.read("page.html")):
        assert "0/8, without: 8/8" in shown


def test_two_edits_that_break_only_together_under_noise(project, server, keys):
    rng = Random(1)
    server.script = lambda r: (
        "bad" if ("SALT" in said(r) and "ACID" in said(r)) or rng.random() < 0.03 else "ok"
    )
    project.write("p.md", prompt(edited(line2="SALT", line7="ACID")))
    result = blame(project, "--against", "main", "--concurrency", 1)
    assert [added[0].split()[-1] for _, added in result.guilty] == ["SALT.", "ACID."]
    assert "only together" in result.text


def test_a_line_and_a_setting_that_each_break_a_case(project, server, keys):
    poisoned = server.script
    server.script = lambda r: "bad" if r.body.get("temperature") == 2 and "plum" in said(r) else poisoned(r)
    project.cli("accept")
    project.write("p.md", prompt(["POISON", *edited()]))
    project.suite(**keys | {"model": server.model | {"temperature": 2, "top_p": 0.5}})
    result = blame(project)
    assert sorted(result.guilty) == [([], ["POISON"]), ([], ["temperature: 2.0"])]
    assert result.found["restores"] is True and "together" not in result.text


def test_the_model(project, server, keys):
    server.script = lambda request: "ok" if request.body["model"] == "scripted" else "bad"
    project.cli("accept")
    project.write("p.md", prompt(edited()))
    result = blame(project, "--model", "openai-compatible:cheap")
    assert result.guilty == [(["id: openai-compatible:scripted"], ["id: openai-compatible:cheap"])]


def test_an_example_put_into_a_long_message_list(project, server, keys):
    def turns(words):
        pairs = [[{"role": "user", "content": w}, {"role": "assistant", "content": "ok"}] for w in words]
        return [*(turn for pair in pairs for turn in pair), {"role": "user", "content": "{{ text }}"}]

    words = ["a", "b", "c", "d", "e", "f"]
    project.write("system.md", "Be brief.\n")
    project.write("p.yaml", turns(words))
    project.suite(**keys | {"prompt": "p.yaml", "system": "system.md"})
    project.cli("accept")
    project.write("p.yaml", turns([*words[:2], "POISON", *words[2:], "g"]))
    result = blame(project)
    assert sorted(result.guilty) == [([], ["POISON"]), ([], ["ok"])]
    assert "1 of 2 edits" in result.text


def test_template_logic_and_a_moved_placeholder_stay_whole(project, server, keys):
    lines = ["Now: {{ text }}", "{% if text %}", *LINES[:4], "POISON", *LINES[4:], "{% endif %}"]
    project.write("p.md", "\n".join([*lines, ""]))
    assert blame(project, "--against", "main").guilty == [([], ["POISON"])]


def test_a_removed_line_beside_a_check_that_always_failed(project, server, keys):
    server.script = lambda request: "ok" if "three" in said(request) else "bad"
    project.suite(**keys | {"checks": [{"contains": "never"}, {"contains": "ok"}]})
    project.cli("accept")
    project.write("p.md", prompt([line for line in edited() if "three" not in line]))
    assert blame(project).guilty == [([LINES[2]], [])]


def test_blames_no_edit_when_the_service_changed(project, server, keys):
    project.cli("accept")
    project.write("p.md", prompt(edited()))
    server.script = "bad"
    result = blame(project)
    assert (result.code, result.guilty) == (0, [])
    assert "Cannot tell" in result.text and "fail today as well" in result.text


def test_one_budget_covers_the_run_and_the_search(project, server, keys):
    project.cli("accept")
    project.write("p.md", prompt(edited(line1="POISON")))
    project.suite(**keys, budget={"calls": 20})
    server.requests.clear()
    result = blame(project)
    assert (result.code, result.guilty, len(server.requests)) == (3, [], 20)
    assert "budget ran out" in result.text


def test_errors_are_no_evidence(project, server, keys):
    project.cli("accept")
    project.write("p.md", prompt(edited(line8="POISON")))
    poisoned = server.script
    server.script = lambda r: poisoned(r) if "POISON" in said(r) else Reply({"error": "down"}, 500)
    result = blame(project, "--retries", 0)
    assert (result.code, result.guilty) == (3, [])
    assert "500" in result.text


def test_says_when_there_is_nothing_to_search(project, keys):
    assert "--against" in (result := project.cli("blame")).text and result.code == 2
    project.write("p.md", prompt(edited()))
    assert "nothing to blame" in (result := blame(project, "--against", "main")).text and result.code == 0
    project.suite(output="{{ text }}", cases=CASES, checks=["no_pii"])
    assert "`prompt` or `messages`" in (result := project.cli("blame")).text and result.code == 2


def test_a_broad_decline(project, server, keys):
    turns = cycle(["bad", "ok", "bad", "ok", "bad", "bad", "ok"])
    server.script = lambda request: next(turns) if "POISON" in said(request) else "ok"
    project.suite(**keys | {"cases": [{"vars": {"text": number}} for number in range(30)]})
    project.cli("accept")
    project.write("p.md", prompt(edited(line3="POISON")))
    assert blame(project, "--concurrency", 1).guilty == [([LINES[2]], ["Rule three applies here POISON."])]


def test_an_agent_keeps_its_tools_in_every_variant(project, server, keys):
    project.write("tools.json", [{"name": "look", "description": "Looks."}])
    project.suite(**keys, tools="tools.json", mocks={"look": "nothing"})
    project.cli("accept")
    project.write("p.md", prompt(edited(line4="POISON")))
    assert blame(project).guilty == [([LINES[3]], ["Rule four applies here POISON."])]
    assert all(request.body["tools"] for request in server.requests)
