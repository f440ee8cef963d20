"""What a case is about reaches the model, with the settings and files that go with it; or nothing is sent."""

import base64
from functools import reduce
from pathlib import Path

import pytest
from support.suites import calls, cases, chat_suite

from stillgood import Case, Message, ModelSpec, Request, Suite, SuiteError, load, load_prompt
from stillgood.core.chat import PDF, Image
from stillgood.models.registry import open_model


def rows(*variables):
    return [{"id": f"c{number}", "vars": each} for number, each in enumerate(variables)]


def refusal(project, server):
    result = project.run()
    assert (result.code, server.requests) == (2, [])
    return " ".join(result.text.split())


@pytest.mark.parametrize("kind", ["prompt", "agent", "chain"])
@pytest.mark.parametrize(
    ("text", "variables", "error"),
    [
        ("In {{ to }}", [{"to": "nl", "input": "Hi"}], "`input` would not be sent"),
        ("In {{ to }}", [{"to": "nl", "text": "A"}, {"to": "nl", "text": "B"}], "differ in `text`"),
        ("In {{ to }}: {text}", [{"to": "nl", "text": "A"}], "`{text}` would be sent as it is"),
        ("{{ q }}", [{"q": "And?", "history": [["user", "Hi"]]}], "turns in `history` would not be sent"),
        ("{{ q }}", [{"q": "And?", "history": "User: Hi"}], "turns in `history` would not be sent"),
        ("{{ q }}", [{"q": "And?", "chat_history": [{"inputs": "Hi"}]}], "`chat_history` would not be sent"),
        ("{{ q }}", [{"q": "And?", "Conversation": [["user", "Hi"]]}], "`Conversation` would not be sent"),
    ],
)
def test_what_would_go_unsent_is_refused(project, server, kind, text, variables, error):
    project.write("p.md", text)
    keys = {
        "prompt": {"prompt": "p.md"},
        "agent": {"prompt": "p.md", "tools": [{"name": "look"}]},
        "chain": {"chain": [{"name": "one", "prompt": "p.md"}]},
    }[kind]
    project.suite(model=server.model, cases=rows(*variables), checks=[{"not_contains": "input text"}], **keys)
    assert error in refusal(project, server)


def test_python_has_the_same_guards(project, server):
    prompt = load_prompt(project.write("p.md", "In {to}"))
    assert prompt.render(to="nl") == "In nl"
    with pytest.raises(SuiteError, match="`input` would not be sent"):
        prompt.messages(to="nl", input="Hi")
    twins = [Case(vars={"to": "nl", "text": text}) for text in "AB"]
    with pytest.raises(SuiteError, match="differ in `text`"):
        Suite(
            target=prompt, model=server.model, cases=twins, checks=["no_secrets"], folder=project.path
        ).run()


def test_repeats_and_variables_for_checks_are_no_fault(project, server):
    project.write("p.md", "Say {{ q }}")
    listed = rows(*({"q": q, "row": number} for number, q in enumerate("aabcd")))
    chat_suite(project, server, listed, prompt="p.md")
    assert project.run().code == 0
    chat_suite(
        project,
        server,
        rows({"q": "ab", "x": "a"}, {"q": "ab", "x": "b"}),
        [{"contains": "{{ x }}"}],
        prompt="p.md",
    )
    assert project.run().code == 0


def test_one_request_cannot_have_two_right_answers(project, server):
    project.write("p.md", "Answer in {{ to }}.")
    listed = [{"vars": {"to": "nl", "q": q}, "expected": q.upper()} for q in "ab"]
    chat_suite(project, server, listed, ["equals", {"not_contains": "{{ q }}"}], prompt="p.md")
    assert "differ in `q`" in refusal(project, server)


def test_a_guessed_placeholder_cannot_give_the_answer_away(project, server):
    project.write("s.md", "Reply as: {label}")
    suite = rows({"input": "Hi", "label": "greeting"}), [{"not_contains": "{{ label }}"}]
    chat_suite(project, server, *suite, system="s.md")
    assert "may give the answer away" in refusal(project, server)
    for style, text in (("none", "Reply as: {label}"), ("python", "Reply as: greeting")):
        chat_suite(project, server, *suite, system="s.md", placeholders=style)
        project.run()
        assert [message["content"] for message in server.requests[-1].body["messages"]] == [text, "Hi"]


def test_columns_and_a_chains_steps_fill_single_braces(project, server):
    project.write("a.md", "A {ticket_text}")
    project.write("b.md", "B {first.output}")
    project.write("c.csv", "Ticket text\nHi\n")
    chain = [{"name": "first", "prompt": "a.md"}, {"name": "second", "prompt": "b.md"}]
    project.suite(model=server.model, chain=chain, cases="c.csv", checks=[{"equals": "B A Hi"}])
    assert project.run().code == 0


@pytest.mark.parametrize("reference", ["baseline", "git"])
def test_an_included_file_counts_in_the_cache_the_diff_and_blame(project, server, reference):
    project.write("prompts/p.j2", "{% include 'rules.j2' %}\n{{ input }}")
    project.write("prompts/rules.j2", "Be kind.\nBe brief.\nBe exact.\n")
    chat_suite(project, server, cases("a"), prompt="prompts/p.j2")
    flags = ["--against", "main"] if reference == "git" else []
    project.commit() if flags else project.cli("accept")
    project.write("prompts/rules.j2", "Be very kind.\nBe brief.\nBe bad.\n")
    result = project.run(*flags)
    assert result.code == 1 and calls(result)[0] > 0
    assert "Be bad." in result.report["suites"][0]["version"]["prompts"]["prompts/rules.j2 (included)"]
    blamed = project.cli("blame", *flags).text
    assert "prompts/rules.j2:3" in blamed and "rules.j2:1" not in blamed


def test_a_files_settings_lie_under_the_suites(project, server):
    settings = "{temperature: 0.2, max_tokens: 9, presence_penalty: 1, data_sources: [x]}"
    project.write("p.prompty", f"---\nmodel: {{parameters: {settings}}}\n---\nuser:\n{{{{ input }}}}")
    chat_suite(project, server, cases("a"), prompt="p.prompty", model={"max_completion_tokens": 50})
    assert "`extra: {data_sources: null}`" in refusal(project, server)
    model = {"max_completion_tokens": 50, "extra": {"data_sources": None}}
    chat_suite(project, server, cases("a"), prompt="p.prompty", model=model)
    project.run()
    body = {key: value for key, value in server.requests[0].body.items() if key not in ("model", "messages")}
    assert body == {"temperature": 0.2, "presence_penalty": 1, "max_completion_tokens": 50}


@pytest.mark.parametrize(
    ("model", "path"),
    [("openrouter:m", "top_k"), ("ollama:m", "options.top_k"), ("gemini:m", "generationConfig.topK")],
)
def test_a_files_setting_goes_by_the_services_name_for_it(project, model, path):
    project.write("p.prompt", "---\nconfig: {topK: 3, temperature: 0.5, candidateCount: 1}\n---\n{{input}}")
    project.suite(prompt="p.prompt", model=model, cases=cases("a"), checks=[{"contains": "a"}])
    body = load(project.path / "stillgood.yaml").target.model.body(Request([Message("user", "a")]), 0)
    assert reduce(dict.get, path.split("."), body) == 3 and "0.5" in str(body)


def test_front_matter_may_group_its_settings_and_turns_may_be_in_a_yaml_file(project, server):
    project.write("p.md", "---\nconfig: {temperature: 0.5, owner: me}\n---\nSell tea.")
    project.write("turns.yaml", "- {role: user, content: Hi}")
    chat_suite(project, server, rows({"input": "file://turns.yaml"}), prompt="p.md")
    project.run()
    body = server.requests[0].body
    assert (body["temperature"], body["messages"][-1]["content"]) == (0.5, "Hi")


@pytest.mark.parametrize("kind", ["text", "json_object", "json_schema"])
def test_github_models_response_format_is_asked_for(project, server, kind):
    file = {"responseFormat": kind, "messages": [{"role": "user", "content": "{{input}}"}]}
    schema = {"jsonSchema": '{"name": "a", "schema": {"type": "object"}}'} if kind == "json_schema" else {}
    project.write("p.prompt.yml", file | schema)
    chat_suite(project, server, cases("a"), prompt="p.prompt.yml")
    project.run()
    asked = server.requests[0].body.get("response_format", {"type": "text"})
    assert asked["type"] == kind and ("json_schema" in asked) == bool(schema)


def test_only_a_stand_in_goes_without_a_setting(project, server):
    project.write("p.md", "---\nseed: 3\n---\n{{ input }}")
    project.suite(prompt="p.md", model="anthropic:m", cases=cases("a"), checks=[{"contains": "a"}])
    assert "`seed` cannot be sent to anthropic:m" in refusal(project, server)
    chat_suite(project, server, cases("a"), prompt="p.md")
    assert project.run("--dry-run", "--model", "anthropic:m").code == 0


def test_a_dotprompts_output_schema_is_asked_for_and_its_tools_must_be_given(project, server):
    project.write("p.prompt", "---\noutput:\n  schema:\n    tags?(array, Topics): string\n---\n{{input}}")
    chat_suite(project, server, cases("a"), prompt="p.prompt")
    project.run()
    schema = server.requests.pop().body["response_format"]["json_schema"]["schema"]
    tags = {"type": ["array", "null"], "items": {"type": "string"}, "description": "Topics"}
    assert (schema["properties"], schema["required"]) == ({"tags": tags}, [])
    server.requests.clear()
    project.write("p.prompt", "---\ninput: {}\ntools: [look]\n---\n{{input}}")
    assert "lists tools" in refusal(project, server)


def test_files_and_content_parts_are_attached(project, server):
    project.write("a.pdf", b"%PDF")
    project.write("b.png", b"PNG")
    parts = [{"type": "text", "text": "Read."}, {"type": "image_url", "image_url": {"url": "{{ photo }}"}}]
    listed = [{"vars": {"photo": "b.png"}, "files": "a.pdf"}]
    server.script = "Read."
    chat_suite(project, server, listed, messages=[{"role": "user", "content": parts}])
    result = project.run()
    assert result.code == 0
    assert result.report["suites"][0]["version"]["prompts"] == {
        "messages[0] user": "Read.\n[attach: {{ photo }}]"
    }
    image, pdf = (base64.b64encode(data).decode() for data in (b"PNG", b"%PDF"))
    assert server.requests[0].body["messages"][0]["content"] == [
        parts[0],
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}},
        {"type": "file", "file": {"filename": "a.pdf", "file_data": f"data:{PDF};base64,{pdf}"}},
    ]


def body_for(service, *messages, **settings):
    return open_model(ModelSpec(f"{service}:m", **settings), Path()).body(Request(list(messages)), 0)


def test_each_service_gets_a_pdf_and_a_developer_message_in_its_own_form():
    rule, turn = Message("developer", "Rule"), Message("user", "Read.", (Image(PDF, "QQ==", "a.pdf"),))
    said, asked = body_for("openai", rule, turn)["input"]
    file = {"type": "input_file", "filename": "a.pdf", "file_data": f"data:{PDF};base64,QQ=="}
    assert (said["role"], asked["content"][1]) == ("developer", file)
    body = body_for("anthropic", rule, turn, max_completion_tokens=7)
    document = {"type": "document", "source": {"type": "base64", "media_type": PDF, "data": "QQ=="}}
    assert (body["system"], body["messages"][0]["content"][0], body["max_tokens"]) == ("Rule", document, 7)
    body = body_for("gemini", rule, turn)
    assert body["systemInstruction"] == {"parts": [{"text": "Rule"}]}
    assert body["contents"][0]["parts"][0] == {"inlineData": {"mimeType": PDF, "data": "QQ=="}}
    assert body_for("ollama", rule)["messages"] == [{"role": "system", "content": "Rule"}]
    with pytest.raises(SuiteError, match="cannot read a PDF"):
        body_for("ollama", turn)


def test_a_model_id_may_come_from_the_environment(project, server):
    chat_suite(project, server, cases("a"), model={"id": "openai-compatible:${env:SHOP_MODEL}"})
    assert "SHOP_MODEL is not set" in refusal(project, server)
    assert project.run(env={"SHOP_MODEL": "small"}).code == 0
    assert server.requests[0].body["model"] == "small"


def test_init_takes_a_servers_address(project, server):
    assert "--base-url" in project.cli("init", "--model", "openai-compatible:m").text
    assert project.cli("init", "--model", "openai-compatible:m", "--base-url", server.url).code == 0
    project.run()
    assert server.requests[0].body["model"] == "m"


def load_with(project, server, prompt, table, checks=("no_pii",), **keys):
    project.write("p.md", prompt)
    project.write("cases.csv", table)
    model = {"id": "openai:any", "base_url": server.url}
    project.suite(
        prompt="p.md", model=model, cases=keys.pop("source", "cases.csv"), checks=list(checks), **keys
    )
    return project.cli("run", "--dry-run", "-v")


@pytest.mark.parametrize(
    ("prompt", "table", "error"),
    [
        ("{{ q }}", "q,image\nWhat is it?,cat.png", "`image` would not be sent"),
        ("{{ q }}", "q,System\nHi,You are a pirate.", "`System` would not be sent"),
        ("{{ q }}", "q,reference\nWhere?,It is in Paris.", "nothing reads the column `reference`"),
        ("{{ q }}", "q,note\nHi,\n#N/A,", "cases.csv:3: `q` holds a spreadsheet's error, #N/A"),
        ("{{ q }} {contxet}", "q,context\nHi,Shop", "`{contxet}` would be sent as it is"),
        ("Say ${questin}", "input,question\nHi,Why", "`${questin}` would be sent as it is"),
        ('{% include "rules.md" %} {{ q }}', "q\nHi", "rules.md:1: this file is included"),
    ],
)
def test_a_near_certain_mistake_in_a_table_or_prompt_is_refused(project, server, prompt, table, error):
    project.write("rules.md", "---\nversion: 2\n---\nBe kind.")
    result = load_with(project, server, prompt, table)
    assert result.code == 2 and error in " ".join(result.text.split()), result.text


@pytest.mark.parametrize(
    ("prompt", "table", "keys"),
    [
        ("{{ q }}", "q,image,system,reference,note\nHi,ubuntu:24.04,billing,ORD-17,#REF!", {}),
        ("{{ q }}", "q,system\nHi,What production sent once.", {"system": "post.md"}),
        ("{{ q }}", "q,expected\n#N/A,Hello", {"source": {"from": "cases.csv", "ignore": ["q"]}}),
        ("{{ q }} as {answer}", "q,answers\nHi,Hello", {"checks": [{"contains": "{{ answers }}"}]}),
        ("{{ q }} {item1}", "q,item2\nHi,Tea", {}),
        ('{% include "post.md" %} {{ q }}', "q\nHi", {}),
    ],
)
def test_what_only_looks_like_such_a_mistake_is_let_be(project, server, prompt, table, keys):
    project.write("post.md", "---\ntitle: An example\ndescription: A post\n---\nText")
    result = load_with(project, server, prompt, table, **keys)
    assert result.code == 0, result.text


def test_f_is_false_unless_it_is_printed(project, server):
    prompt = "{% if vip %}dear{% else %}plain{% endif %} {% if grade %}got {{ grade }}{% endif %}"
    text = load_with(project, server, prompt, "vip,grade\nF,F\nf,A\nT,B").text
    assert all(said in text for said in ("plain got F", "plain got A", "dear got B")), text
