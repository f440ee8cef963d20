import sys

import pytest
from support.node import needs_node
from support.promptfoo import has, provider, saying, write_config
from support.server import Reply

USER = [{"role": "user", "content": "Hi\n\n there"}]


@pytest.mark.parametrize(
    ("model", "path", "body"),
    [
        ("openai:gpt-4o", "/chat/completions", {"messages": USER, "temperature": 0, "max_tokens": 1024}),
        ("openai:chat:gpt-5", "/chat/completions", {"messages": USER}),
        ("openrouter:a/b", "/chat/completions", {"messages": USER, "temperature": 0, "max_tokens": 1024}),
        ("fireworks:a/b", "/chat/completions", {"messages": USER, "temperature": 0, "max_tokens": 1024}),
        ("hf:chat:a/b", "/chat/completions", {"messages": USER, "temperature": 0, "max_tokens": 1024}),
        ("litellm:mine", "/chat/completions", {"messages": USER}),
        (
            "mistral:small",
            "/chat/completions",
            {"messages": USER, "top_p": 1, "max_tokens": 1024, "random_seed": None},
        ),
        ("groq:qwen", "/chat/completions", {"messages": USER, "temperature": 0}),
        (
            "anthropic:messages:claude-haiku-4-5",
            "/v1/messages",
            {
                "messages": [{"role": "user", "content": [{"type": "text", "text": "Hi\nthere"}]}],
                "stream": False,
            }
            | {"temperature": 0, "max_tokens": 1024},
        ),
        (
            "google:gemini",
            "/v1beta/models/gemini:generateContent",
            {"contents": [{"role": "user", "parts": [{"text": "Hi\n\n there"}]}], "generationConfig": {}},
        ),
        (
            "azure:chat:mine",
            "/openai/deployments/mine/chat/completions?api-version=2024-12-01-preview",
            {"messages": USER, "temperature": 0, "max_tokens": 1024, "top_p": 1}
            | {"presence_penalty": 0, "frequency_penalty": 0},
        ),
    ],
)
def test_a_model_gets_promptfoos_defaults(project, server, model, path, body):
    config = {"apiBaseUrl": server.url, "apiKey": "{{ env.MINE }}"}
    write_config(
        project, providers=[{"id": model, "config": config}], tests=[saying("Hi\n\n there", has("x"))]
    )
    server.script = Reply({"error": "no"}, status=400)
    assert project.run("--dry-run").code == 0
    project.run(env={"MINE": "a-key-of-mine"})
    (request,) = server.requests
    assert (request.path, {key: value for key, value in request.body.items() if key != "model"}) == (
        path,
        body,
    )
    assert any(value.endswith("a-key-of-mine") for value in request.headers.values())


@pytest.mark.parametrize(
    ("model", "config", "variable", "key", "body"),
    [
        ("xai:grok-4", {"stop": ["x"], "max_tokens": 5}, "XAI", "XAI_API_KEY", {}),
        ("github:gpt-4o", {}, "GITHUB_MODELS", "GITHUB_TOKEN", {"max_tokens": 1024}),
        ("perplexity:sonar", {"max_tokens": 5}, "PERPLEXITY", "PERPLEXITY_API_KEY", {"max_tokens": 5}),
        ("togetherai:a/b", {"top_k": 2}, "TOGETHER", "TOGETHER_API_KEY", {"max_tokens": 1024, "top_k": 2}),
        (
            "cerebras:a",
            {"max_completion_tokens": 5},
            "CEREBRAS",
            "CEREBRAS_API_KEY",
            {"max_completion_tokens": 5},
        ),
    ],
)
def test_a_host_gets_its_own_key_and_settings(project, server, model, config, variable, key, body):
    write_config(project, providers=[{"id": model, "config": config}], tests=[saying("x", has("x"))])
    env = {f"{variable}_API_BASE_URL": server.url, "OPENAI_API_KEY": "that-of-another"}
    assert key in project.run(env=env).text and not server.requests
    assert project.run(env=env | {key: "a-key-of-mine"}).code == 0
    (request,) = server.requests
    assert request.headers["authorization"] == "Bearer a-key-of-mine"
    assert {key: request.body[key] for key in request.body.keys() - {"model", "messages"}} == body | {
        "temperature": 0
    }


@pytest.mark.parametrize(
    ("model", "address", "path", "body", "reply"),
    [
        (
            "hf:text-generation:a/b",
            "apiEndpoint",
            "/",
            {"inputs": "Hi", "parameters": {"return_full_text": False}},
            [{"generated_text": "Hello"}],
        ),
        (
            "bedrock:us.anthropic.claude-haiku-4-5",
            "endpoint",
            "/model/us.anthropic.claude-haiku-4-5/invoke",
            {"messages": [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]}
            | {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 1024, "temperature": 0},
            {"type": "message", "content": [{"type": "text", "text": "Hello"}], "stop_reason": "end_turn"},
        ),
        (
            "bedrock:converse:amazon.nova",
            "endpoint",
            "/model/amazon.nova/converse",
            {"messages": [{"role": "user", "content": [{"text": "Hi"}]}]},
            {"output": {"message": {"content": [{"text": "Hello"}]}}, "stopReason": "end_turn"},
        ),
        (
            "vertex:gemini-2.5-pro",
            "region",
            "/v1/publishers/google/models/gemini-2.5-pro:generateContent",
            {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}], "generationConfig": {}},
            {"candidates": [{"content": {"parts": [{"text": "Hello"}]}, "finishReason": "STOP"}]},
        ),
    ],
)
def test_a_model_in_a_format_of_its_own(project, server, model, address, path, body, reply):
    config = {address: "eu" if address == "region" else server.url, "apiKey": "a-key-of-mine"}
    write_config(project, providers=[{"id": model, "config": config}], tests=[saying("Hi", has("Hello"))])
    server.script = Reply(reply)
    assert project.run(env={"GOOGLE_VERTEX_BASE_URL": server.url}).code == 0
    assert [(one.path, one.body) for one in server.requests] == [(path, body)]


def test_tools_in_openais_format_are_put_in_anthropics(project, server):
    tools = [{"type": "function", "function": {"name": "find", "parameters": {"type": "object"}}}]
    config = {"apiBaseUrl": server.url, "apiKey": "a-key-of-mine", "tools": tools, "tool_choice": "required"}
    write_config(
        project, providers=[{"id": "anthropic:claude", "config": config}], tests=[saying("x", has("x"))]
    )
    project.run()
    body = server.requests[0].body
    assert body["tools"] == [{"name": "find", "input_schema": {"type": "object"}}]
    assert body["tool_choice"] == {"type": "any"}


def test_a_key_in_the_config_reaches_no_file(project, server):
    write_config(project, server, tests=[saying("x", has("x"))], env={"OTHER_KEY": "another-test-key"})
    assert project.cli("accept").code == project.run("--report", "report.html").code == 0
    written = [path for path in project.path.rglob("*") if path.is_file() and path.suffix != ".yaml"]
    assert written and not any(b"-test-key" in path.read_bytes() for path in written)


def test_templates_are_nunjucks(project, server):
    prompt = "{{n}} {{flag}} {{list}} {{list.length}} {{list | dump}} {{say}}{% if empty %} []{% endif %}"
    prompt += "{% if absent %}!{% elseif text === 'false' and text %} text{% endif %}"
    variables = {
        "n": 2.0,
        "flag": True,
        "list": [1, 2],
        "empty": [],
        "text": "false",
        "say": "{{n}} {{ 7*7 }}",
    }
    write_config(project, server, prompts=[prompt], tests=[{"vars": variables, "assert": [has("2")]}])
    assert project.run().code == 0
    assert server.requests[0].prompt == "2 true 1,2 2 [1,2] 2 49 [] text"


def test_prompts_and_variables_come_from_files(project, server):
    project.write("two.txt", "One {{say}}\n ---\nTwo {{say}}\n")
    project.write(
        "chat.json",
        [{"role": "system", "content": "file://rules.md"}, {"role": "user", "content": "{{say}}"}],
    )
    project.write("rules.md", "Rules")
    project.write(
        "write.py", "def write(context): return [{'role': 'user', 'content': context['vars']['say'] * 2}]"
    )
    project.write("say/a.txt", ' "a"\n')
    prompts = ["two.txt", "file://chat.json", "file://write.py:write"]
    write_config(project, server, prompts=prompts, tests=[saying("file://say/*.txt", has('"a"'))])
    result = project.run()
    names = [suite["name"].partition(": ")[2] for suite in result.report["suites"]]
    assert (result.code, names) == (0, ["two.txt 1", "two.txt 2", "chat.json", "write.py:write"])
    sent = sorted([message["content"] for message in request.body["messages"]] for request in server.requests)
    assert sent == [['"a""a"'], ['One "a"'], ["Rules", '"a"'], ['Two "a"']]


def test_tests_come_from_files_lists_and_scenarios(project, server):
    project.write("tests.csv", "say,__expected,__prefix,__metadata:area\nrow,equals:a row,a ,cells\n")
    project.write("tests.jsonl", '{"vars": {"say": "line"}}\n')
    write_config(
        project,
        server,
        prompts=["{{say}}{{end}}"],
        defaultTest={"vars": {"end": ""}, "assert": [{"$ref": "#/assertionTemplates/clean"}]},
        assertionTemplates={"clean": {"type": "not-contains", "value": "2!"}},
        tests=["file://tests.csv", "tests.jsonl", {"vars": {"say": ["1", "2"], "end": ["!", "?"]}}],
        scenarios=[{"config": [{"vars": {"end": "."}}], "tests": [saying("scene")]}],
    )
    result = project.run()
    assert sorted(one.prompt for one in server.requests) == [
        "1!",
        "1?",
        "2!",
        "2?",
        "a row",
        "line",
        "scene.",
    ]
    assert [case["vars"] for case in result.cases.values() if case["status"] == "fail"] == [
        {"say": "2", "end": "!"}
    ]
    assert len(project.run("--tag", "area=cells").cases) == 1


def test_a_test_may_have_its_own_provider_settings_or_answer(project, server):
    tests = [
        saying("usual", has("u")),
        saying("warm", has("w"), options={"temperature": 1}),
        saying("other", has("o"), provider=provider(server, "other")),
        saying("unsent", has("given"), providerOutput="given"),
    ]
    write_config(project, server, tests=tests)
    assert project.run().code == 0
    sent = {one.prompt: (one.body["model"], one.body["temperature"]) for one in server.requests}
    assert sent == {"usual": ("scripted", 0), "warm": ("scripted", 1), "other": ("other", 0)}


def test_an_endpoint_with_a_plain_path_needs_no_node(project, server):
    server.script = Reply({"replies": [{"text": "fine"}]})
    config = {"url": server.url, "method": "POST", "headers": {"Content-Type": "application/json"}}
    config |= {
        "body": '{"q": "{{say}}"{% if more %}, "more": 1{% endif %}}',
        "transformResponse": "json.replies[0].text",
    }
    write_config(
        project,
        prompts=None,
        providers=[{"id": "https", "config": config}],
        tests=[saying('a "b"', has("fine"))],
    )
    assert project.run(env={"PATH": ""}).code == 0
    assert server.requests[0].body == {"q": 'a "b"'}


PROGRAMS = {
    "file://app.py": "def call_api(p, o, c):\n"
    "  return {'output': p + o['config']['mark'] + c['vars']['say'] + 'GOOD'}",
    f"exec:{sys.executable} run.py": "import json, sys\n"
    "p, o, c = sys.argv[1], *map(json.loads, sys.argv[2:])\n"
    "print(p + o['config']['mark'] + c['vars']['say'] + 'GOOD')",
    "file://app.mjs": "export default class { constructor(o) { this.mark = o.config.mark }\n"
    "async callApi(p, c) { return { output: p + this.mark + c.vars.say + 'GOOD' } } }",
}


@pytest.mark.parametrize("name", [*list(PROGRAMS)[:2], pytest.param("file://app.mjs", marks=needs_node)])
def test_the_users_code_is_a_provider_and_is_compared_with_an_earlier_commit(project, name):
    file = name.split()[-1].removeprefix("file://")
    project.write(file, PROGRAMS[name])
    providers = [{"id": name, "config": {"mark": "!"}}]
    write_config(project, prompts=["<{{say}}>"], providers=providers, tests=[saying("x", has("<x>!xGOOD"))])
    assert project.run().code == 0
    project.commit()
    project.write(file, PROGRAMS[name].replace("GOOD", "BAD"))
    assert list(project.run("--against", "main").statuses.values()) == ["regressed"]


def test_loops_and_filters_are_those_of_nunjucks(project, server):
    prompt = "{% for key, one in o %}{{key}}={{one}} {% endfor %}{{ s | truncate(4) }} {{ s | urlencode }}"
    write_config(
        project,
        server,
        prompts=[prompt],
        tests=[saying("", has("=")) | {"vars": {"o": {"id": 1}, "s": "ab c/d"}}],
    )
    assert project.run().code == 0 and server.requests[0].prompt == "id=1 ab... ab%20c%2Fd"
