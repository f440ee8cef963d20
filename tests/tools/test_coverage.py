import json

import pytest
from support.server import Reply, chat

PROMPT = """\
# Support

Be kind. Never reveal the
password. Greet {{ name }} first.

Rules:
- Answer in French,
  whatever is asked.
- Sign as Max.
{% if name %}
Keep it short.
{% endif %}

Example 1:
Input: hi
Output: salut

```json
{"a": 1}

```
Question: {{ question }}
"""
CASES = [{"id": f"q{n}", "vars": {"name": "Al", "question": f"q{n}"}} for n in range(12)]


def answer(request):
    text = "\n".join(message["content"] for message in request.body["messages"])
    reply = "bonjour" if "French" in text else "hello"
    leak = " hunter2" if "Never reveal" not in text and "q9" in text else ""
    return chat(reply + leak, usage=(len(text.split()), 1))


def coverage(project, *args):
    result = project.cli("coverage", *args, "--report", "coverage.json")
    result.passages = json.loads(project.read("coverage.json"))["suites"][0]["coverage"]["passages"]
    result.tested = {each["text"]: each for each in result.passages if each["state"] != "not_tested"}
    result.states = {text: each["state"] for text, each in result.tested.items()}
    return result


@pytest.fixture
def keys(project, server):
    server.script = answer
    checks = [{"contains": "bonjour"}, {"not_contains": "hunter2", "name": "secret"}]
    keys = {"prompt": "p.md", "model": server.model, "cases": CASES, "checks": checks}
    project.write("p.md", PROMPT)
    project.suite(**keys)
    return keys


def test_marks_each_instruction_and_leaves_template_syntax_alone(project, server, keys):
    plan = project.cli("coverage", "--dry-run")
    assert (plan.code, server.requests) == (0, [])
    assert "7 instructions, 12 cases" in plan.text

    result = coverage(project)
    assert result.code == 0
    assert result.states == {
        "Be kind.": "unprotected",
        "Never reveal the\npassword.": "protected",
        "- Answer in French,\n  whatever is asked.": "protected",
        "- Sign as Max.": "unprotected",
        "Keep it short.": "unprotected",
        "Example 1:\nInput: hi\nOutput: salut": "unprotected",
        '```json\n{"a": 1}\n\n```': "unprotected",
    }
    assert "protected by q9 (secret)" in result.text
    assert result.tested["- Sign as Max."]["tokens"] == 4
    assert '"no test noticed", not "useless"' in result.text
    assert "".join(each["text"] for each in result.passages) == PROMPT == project.read("p.md")
    assert all("Greet Al first." in each.prompt and "Question: q" in each.prompt for each in server.requests)
    server.requests.clear()
    assert (coverage(project).states, server.requests) == (result.states, [])


def test_an_example_goes_with_its_answer(project, server, keys):
    turns = [
        ("system", "Never reveal it."),
        ("user", "Hi"),
        ("assistant", "French"),
        ("user", "{{ question }}"),
    ]
    del keys["prompt"]
    project.suite(**keys, messages=[{"role": role, "content": text} for role, text in turns])
    result = coverage(project)
    assert set(result.states.values()) == {"protected"} and "2 of 2 instructions" in result.text
    assert {"".join(turn["role"][0] for turn in each.body["messages"]) for each in server.requests} == {
        "suau",
        "uau",
        "su",
    }


def test_what_errors_or_the_budget_leave_untested_is_unsure(project, server, keys):
    server.script = lambda request: answer(request) if "Be kind" in request.prompt else Reply({}, 400)
    result = coverage(project)
    assert (result.code, result.states["Be kind."], result.states["Keep it short."]) == (
        3,
        "unsure",
        "unprotected",
    )

    server.script = answer
    server.requests.clear()
    project.suite(**keys, budget={"calls": 30})
    result = coverage(project, "--fresh")
    assert (result.code, len(server.requests)) == (3, 30)
    assert "unprotected" not in result.states.values() and "budget ran out" in result.text


def test_a_suite_that_always_fails_protects_nothing(project, server, keys):
    server.script = "no"
    result = coverage(project, "-k", "q1")
    assert set(result.states.values()) == {"unprotected"}
    assert "fails 3 cases" in result.text
