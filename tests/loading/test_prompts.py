"""What reaches the model."""

import base64

import pytest
from support.suites import calls, cases, chat_suite


def sent(server):
    return [(message["role"], message["content"]) for message in server.requests[-1].body["messages"]]


@pytest.mark.parametrize(
    "value", ["{{ 7*7 }}", "${#a[@]} {% x", 'a "quote", a \\ and\na newline', "<b>&amp;"]
)
@pytest.mark.parametrize("file", ["p.md", "p.json", "p.yaml"])
def test_case_data_is_never_a_template(project, server, file, value):
    project.write(file, "<{{ v }}>" if file == "p.md" else [{"role": "user", "content": "<{{ v }}>"}])
    chat_suite(project, server, [{"vars": {"v": value}}], prompt=file)
    assert project.run().code == 0
    assert sent(server) == [("user", f"<{value}>")]


def test_values_keep_their_spelling_and_lists_print_as_json(project, server):
    project.write("p.md", "{{ a }} {{ b }} {{ c }} {{ d }} {{ e }} {{ n + 1 }}\n")
    project.write("c.yaml", "- vars: {a: no, b: 010, c: 1.10, d: [é, 1, true], e: {k: null}, n: 2}")
    chat_suite(project, server, "c.yaml", prompt="p.md")
    assert project.run().code == 0
    assert sent(server) == [("user", 'no 010 1.10 ["é", 1, true] {"k": null} 3\n')]


def test_a_prompt_with_no_placeholder_is_the_system_message(project, server):
    project.write("p.md", "Be brief.")
    chat_suite(project, server, cases("Hi"), prompt="p.md")
    assert project.run().code == 0
    assert sent(server) == [("system", "Be brief."), ("user", "Hi")]

    chat_suite(project, server, [{"vars": {"ticket": "Hi"}}], prompt="p.md")
    result = project.run()
    assert result.code == 2
    assert "Write a placeholder such as {{ ticket }}" in result.text


def test_front_matter_is_read_and_not_sent(project, server):
    model = f"{{id: 'openai-compatible:front', base_url: '{server.url}'}}"
    project.write("p.md", f"---\nmodel: {model}\nchangelog: [Added tone]\n---\nSay {{{{ input }}}}")
    project.write("s.md", "Be kind.")
    project.suite(prompt="p.md", system="s.md", cases=cases("hi"), checks=[{"contains": "hi"}])
    result = project.run()
    assert sent(server) == [("system", "Be kind."), ("user", "Say hi")]
    assert server.requests[0].body.keys() == {"model", "messages"}
    assert result.report["suites"][0]["version"]["changelog"] == ["Added tone"]


def test_a_byte_order_mark_and_crlf_still_hit_the_cache(project, server):
    project.write("p.md", "Line one\n{{ input }}\n")
    chat_suite(project, server, cases("a"), prompt="p.md")
    assert calls(project.run()) == (1, 0)
    for name in ("p.md", "stillgood.yaml"):
        project.write(name, project.read(name).replace("\n", "\r\n").encode("utf-8-sig"))
    assert calls(project.run()) == (0, 1)


def test_images_come_from_case_files(project, server):
    server.script = "a cat"
    project.write("p.md", "What is this?")
    project.write("photos/cat.png", b"\x89PNG pixels")
    chat_suite(project, server, "photos", prompt="p.md")
    assert project.run().statuses == {"cat": "pass"}
    assert base64.b64encode(b"\x89PNG pixels") in server.requests[0].raw

    chat_suite(project, server, [{"vars": {"file": "dog"}}], prompt="p.md", images="photos/{{ file }}.png")
    assert "there is no file photos/dog.png" in project.run().text


@pytest.mark.parametrize(
    "template",
    [
        "{{ input.__class__.__mro__ }}",
        "{% include '/etc/passwd' %}",
        "{{ input * 10**9 }}",
        "{% for a in range(9999) %}{% for b in range(9999) %}{{ input }}{% endfor %}{% endfor %}",
    ],
)
def test_templates_are_sandboxed_and_bounded(project, server, template):
    project.write("p.md", template + "{{ input }}")
    chat_suite(project, server, cases("a"), prompt="p.md")
    result = project.run()
    assert (result.code, server.requests) == (2, [])
    assert "p.md:1" in result.text
