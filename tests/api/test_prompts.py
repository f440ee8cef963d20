import subprocess
import sys

import pytest

from stillgood import Case, Suite, SuiteError, checks, load_prompt

TEXT = 'He said "{{ 7*7 }}"\\\n'
LISTED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Sort {{ input }}"}]


@pytest.mark.parametrize(
    ("file", "content", "system"),
    [
        (
            "p.md",
            b"\xef\xbb\xbf---\r\nchangelog: First\r\n---\r\nSort {{ input }}\r\n{{ contract }}\r\n",
            True,
        ),
        ("p.md", "You sort tickets.", False),
        ("p.yaml", LISTED, False),
        ("p.json", LISTED, True),
    ],
)
def test_an_application_renders_what_the_suite_sent(project, server, file, content, system):
    project.write(f"in/{file}", content)
    project.write("in/system.md", "You are terse.")
    keys = {"prompt": file, "model": server.model, "cases": "cases.json", "checks": [{"words": {"max": 50}}]}
    project.write("in/stillgood.yaml", keys | ({"system": "system.md"} if system else {}))
    cases = project.write("in/cases.json", [{"input": TEXT}])
    assert project.run().code == 0
    cases.unlink()
    sent = server.requests[0].body["messages"]
    assert load_prompt("in/stillgood.yaml").messages(input=TEXT) == sent
    assert load_prompt(f"in/{file}", suite="in/stillgood.yaml").messages(input=TEXT) == sent


def test_forms_for_each_sdk(project):
    project.write("p.yaml", [*LISTED, {"role": "assistant", "content": "{"}])
    prompt = load_prompt(project.path / "p.yaml")
    assert prompt.for_anthropic(input=[1]) == {
        "system": "Be brief.",
        "messages": [{"role": "user", "content": "Sort [1]"}, {"role": "assistant", "content": "{"}],
    }
    assert prompt.for_gemini(input="it") == {
        "contents": [
            {"role": "user", "parts": [{"text": "Sort it"}]},
            {"role": "model", "parts": [{"text": "{"}]},
        ],
        "config": {"system_instruction": "Be brief."},
    }


def test_one_message_renders_as_text_and_nothing_is_dropped(project):
    project.write("p.md", "---\nmodel: openai:gpt-5\n---\nSort {{ self_ }}")
    assert load_prompt("p.md").render(self_="it") == "Sort it"
    assert load_prompt("p.md").model.name == "gpt-5"
    project.write("plain.md", "You sort.")
    assert load_prompt("plain.md").render() == "You sort."
    for attempt, message in [
        (lambda: load_prompt("plain.md").render(input="it"), "several messages"),
        (lambda: load_prompt("p.md", system="plain.md").render(self_="it"), "several messages"),
        (lambda: load_prompt("p.md").render(self="it"), "p.md:4: no variable `self_`"),
        (lambda: load_prompt("q.md"), "there is no file"),
    ]:
        with pytest.raises(SuiteError, match=message):
            attempt()


def test_a_prompt_is_a_target_and_its_contract_is_the_suites_checks(project, server):
    project.write("p.md", "{{ text }}\n{{ contract }}")
    prompt = load_prompt("p.md")
    with pytest.raises(SuiteError, match="Name the suite"):
        prompt.render(text="Hi")
    keys = {"target": prompt, "cases": [Case(vars={"text": "Hi"})], "checks": [checks.Words(max=50)]}
    with pytest.raises(SuiteError, match="needs a model"):
        Suite(**keys)
    Suite(**keys, model=server.model).run().assert_good()
    assert "at most 50" in server.requests[0].prompt


def test_rendering_imports_no_engine_and_writes_nothing(project):
    project.write("p.md", "Sort {{ text }}")
    script = "import sys, stillgood; stillgood.load_prompt('p.md').render(text='a'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"asyncio", "sqlite3", "pyreqwest", "click", "pytest", "dotenv"} & set(loaded.split())
    assert [path.name for path in project.path.iterdir()] == ["p.md"]
