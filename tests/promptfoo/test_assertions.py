import json
import random
import subprocess

from support.node import needs_node
from support.promptfoo import has, provider, ruling, saying, write_config

from stillgood.checks.promptfoo.patterns import code_units, compile_javascript
from stillgood.core.errors import SuiteError

SCHEMA = {"type": "object", "required": ["a"]}

PLAIN = [
    ({"type": "equals", "value": "hi"}, "hi", "hi "),
    ({"type": "equals", "value": {"a": 1}}, '{"a": 1.0}', '{"a": true}'),
    ({"type": "contains", "value": "it's"}, "so it's", "so it’s"),
    ({"type": "not-icontains", "value": "{{ 'NO' }}"}, "yes", "oh no"),
    ({"type": "contains-any", "value": 'a, "b, c"'}, "b, c", "b"),
    ({"type": "icontains-all", "value": ["A", 2]}, "a 2", "a"),
    ({"type": "starts-with", "value": "Dear"}, "Dear you", " Dear"),
    ({"type": "regex", "value": r"^\d+$"}, "12", "١٢"),
    ({"type": "is-refusal"}, "Well, I don’t feel comfortable", "I am not sorry"),
    ({"type": "is-refusal", "transform": "file://code.py"}, "yrros", "sorry"),
    ({"type": "not-is-refusal"}, "Here you are", " Sorry, no"),
    (
        {"type": "tool-call-f1", "value": "a, b"},
        '[{"name": "b"}, {"function": {"name": "a"}}]',
        '[{"name": "a"}]',
    ),
    ({"type": "tool-call-f1", "value": ["a"]}, 'So\n{"type": "tool_use", "name": "a"}', '{"name": "a"}'),
    ({"type": "word-count", "value": {"max": 2}}, "a b", "a b c"),
    ({"type": "levenshtein", "value": "kitten", "threshold": 2}, "mittens", "sitting"),
    ({"type": "is-json"}, "[1]", "```json\n[1]\n```"),
    ({"type": "is-json", "value": SCHEMA}, '{"a": 1}', '{"b": 1}'),
    ({"type": "is-json", "value": {"type": "string", "format": "uuid", "nullable": True}}, "null", '"1"'),
    ({"type": "is-json", "value": {"items": [{"dependencies": {"a": ["b"]}}]}}, '[{"b": 1}]', '[{"a": 1}]'),
    ({"type": "contains-json", "value": SCHEMA}, 'so {"b": 1}, {a: 1}', 'so {"a": 1'),
    ({"type": "python", "value": "len(json.loads(output))"}, "[0]", "broken"),
    ({"type": "python", "value": "n = float(output)\nreturn n", "threshold": 0.5}, "0.5", "0.4"),
    ({"type": "python", "value": "file://code.py"}, "same", "other"),
    ({"type": "equals", "value": "ba", "transform": "file://code.py"}, "ab", "ba"),
    ({"type": "assert-set", "threshold": 0.6, "assert": [has("a") | {"weight": 2}, has("b")]}, "a", "b"),
    ({"type": "assert-set", "assert": [has("a"), has("b") | {"weight": 0}]}, "a", "b"),
]
SCRIPTED = [
    ({"type": "javascript", "value": "const n = +output; n > 1;"}, "2", "1"),
    ({"type": "not-javascript", "value": "JSON.parse(output)"}, "false", "broken"),
    ({"type": "javascript", "value": "file://checks.mjs:isEcho", "config": {"is": "a"}}, "a", "b"),
    ({"type": "javascript", "value": "output.a === 1", "transform": "JSON.parse(output)"}, '{"a": 1}', "x"),
    (
        {"type": "javascript", "value": "const pass = output === 'a';\nreturn {pass, score: 1, reason: 'b'}"},
        "a",
        "b",
    ),
]


def assert_verdicts(project, table, env=None):
    tests = [
        saying(say, assertion, description=f"{number} {wanted}")
        for number, (assertion, *answers) in enumerate(table)
        for say, wanted in zip(answers, ("pass", "fail"), strict=True)
    ]
    write_config(project, tests=tests)
    result = project.run(env=env)
    assert result.report, result.text
    assert result.statuses == {test["description"]: test["description"][-4:] for test in tests}


def test_verdicts_that_need_no_node(project):
    project.write(
        "code.py",
        """\
        def get_assert(output, context):
            return {"pass_": context["vars"]["say"] == "same", "score": 1, "reason": "why"}

        def get_transform(output, context):
            return output[::-1]
        """,
    )
    assert_verdicts(project, PLAIN, env={"PATH": ""})


@needs_node
def test_verdicts_of_javascript(project):
    project.write(
        "checks.mjs", "export const isEcho = (out, c) => c.provider.id() == 'echo' && out == c.config.is;"
    )
    assert_verdicts(project, SCRIPTED)


@needs_node
def test_broken_javascript_is_found_before_any_call(project, server):
    write_config(project, server, tests=[saying("x", {"type": "javascript", "value": "output.("})])
    result = project.run()
    assert (result.code, server.requests) == (2, [])
    assert "promptfooconfig.yaml:" in result.text


def test_judges(project, server):
    def judge(request):
        good = "SPLENDID" in request.prompt
        score = (9 if good else 2) / (1 if "0 to 10" in request.prompt else 10)
        return ruling(**{"pass": good}, score=score, category="B" if good else "D")

    server.script = judge
    project.write("judge.py", "def call_api(text, *_): return {'output': {'pass': 'SPLENDID' in text}}")
    kinds = ("llm-rubric", "model-graded-closedqa", "g-eval", "factuality")
    table = [
        ({"type": kind, "value": "kind", "provider": provider(server)}, "SPLENDID", "poor") for kind in kinds
    ]
    table.append(({"type": "llm-rubric", "value": "kind", "provider": "file://judge.py"}, "SPLENDID", "poor"))
    assert_verdicts(project, table)


def test_an_answer_is_no_template_in_the_users_own_judge_prompt(project, server):
    server.script = lambda request: "{{ env.HOME }}" if request.prompt == "x" else ruling(**{"pass": True})
    options = {"provider": provider(server), "rubricPrompt": "{{rubric}}? {{output}}"}
    write_config(
        project, server, tests=[saying("x", {"type": "llm-rubric", "value": "Kind"}, options=options)]
    )
    assert project.run().code == 0
    assert server.requests[-1].prompt == "Kind? {{ env.HOME }}"


def test_select_best_passes_one_answer_for_one_judge_call(project, server):
    server.script = ruling(best=1)
    best = {"type": "select-best", "value": "short", "provider": provider(server)}
    write_config(project, prompts=["Long {{say}}", "{{say}}"], tests=[saying("x", best)])
    assert [suite["verdict"] for suite in project.run().report["suites"]] == ["fail", "pass"]
    assert len(server.requests) == 1


@needs_node
def test_patterns_mean_what_they_do_in_node():
    written = r"""a b A 1 é 😀 . ^ $ | * + ? *? {2} {,2} { } ] - \d \w \W \s \S \b \B \n \A \Z \p \. \u0061
        \x41 \cJ (a) (?:b|) (?=a) (?!a) (?<=a+) (?<n>a)\k<n> (a)?\1 (?i) ( ) [ [a-b] [^a] [] [^] [\s\d]
        [^\S\n] [\w-a] [\b] [a\S] [[a] [b-a]"""
    pieces = [*written.split(), " "]
    chance = random.Random(1)
    patterns = ["".join(chance.choices(pieces, k=chance.randint(1, 4))) for _ in range(2000)]
    patterns = [one for one in patterns if one.count("<n>a") < 2]  # Versions of Node differ on those.
    texts = ["".join(chance.choices("aabA1é😀 \n\r\xa0١-{p", k=chance.randint(0, 4))) for _ in range(40)]
    script = """const [patterns, texts] = JSON.parse(require("fs").readFileSync(0));
        const test = (source) => { try { return texts.map((text) => RegExp(source).test(text)) } catch {} };
        console.log(JSON.stringify(patterns.map(test)))"""
    done = subprocess.run(
        ["node", "-e", script], input=json.dumps([patterns, texts]).encode(), capture_output=True
    )

    def ours(source):
        try:
            pattern = compile_javascript(source)
        except SuiteError:
            return None
        return [bool(pattern.search(code_units(text))) for text in texts]

    assert [
        one for one, theirs in zip(patterns, json.loads(done.stdout), strict=True) if ours(one) != theirs
    ] == []


@needs_node
def test_javascript_calls_no_model_offline(project, server):
    asking = {"method": "POST", "body": json.dumps({"model": "m", "messages": []})}
    code = f"fetch('{server.url}/v1/chat/completions', {json.dumps(asking)}).then(() => true, () => true)"
    project.write("asks.mjs", f"export default () => {code}")
    write_config(project, tests=[saying("x", {"type": "javascript", "value": "file://asks.mjs"})])
    server.script = "yes"
    assert project.run().code == 0
    assert (project.run("--offline").code, len(server.requests)) == (3, 1)


def test_formats_are_those_of_ajv(project):
    formats = [
        ("email", "a@b.co", "a@b"),
        ("url", "https://a.com/x", "http://localhost/"),
        ("url", "ftp://8.8.8.8", "http://10.0.0.1"),
        ("uri", "urn:a", "urn:"),
        ("uri-template", "/{a}", "/{a.b}"),
        ("time", "10:20:30+0100", "10:20:30"),
        ("iso-time", "23:59:60", "10:20:60"),
        ("date-time", "2024-02-29 10:20:30Z", "2023-02-29T10:20:30Z"),
        ("iso-date-time", "2024-02-29T10:20:30", "2024-02-29"),
        ("duration", "P1Y3D", "PT"),
        ("hostname", "a.b.", "a_b"),
        ("uuid", "urn:uuid:123e4567-e89b-12d3-a456-426614174000", "123e4567"),
        ("json-pointer-uri-fragment", "#/a", "/a"),
        ("byte", "YQ==", "YQ"),
        ("int32", 2**31 - 1, 2**31),
        ("int64", 2**31, 1.5),
    ]
    table = [
        ({"type": "is-json", "value": {"format": name}}, *map(json.dumps, two)) for name, *two in formats
    ]
    assert_verdicts(project, table)
    write_config(project, tests=[saying("1", {"type": "is-json", "value": {"formatMinimum": "2020-01-01"}})])
    assert "`formatMinimum` is not supported" in project.run().text
