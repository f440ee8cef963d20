"""What promptfoo lets pass unjudged, and what we do not support."""

import pytest
from support.promptfoo import has, provider, ruling, saying, write_config
from support.server import Reply, chat


def test_everything_unsupported_is_named_at_once_with_its_line_before_any_call(project, server):
    project.write("more.yaml", "- vars: {say: x}\n  assert: [{type: bleu, value: x}]\n")
    project.write(
        "promptfooconfig.yaml",
        f"""\
        prompts: ["{{{{say}}}}"]
        providers:
          - {{id: "openai:gpt-4o", config: {{apiBaseUrl: "{server.url}", maxTokens: 5}}}}
          - bedrock:titan
        redteam: {{plugins: [pii]}}
        extensions: [file://hooks.js:all]
        tests:
          - vars: {{say: x}}
            asserts: []
            options: {{storeOutputAs: last}}
            assert:
              - {{type: contians, value: x}}
              - {{type: latency, treshold: 5}}
              - {{type: equals, value: x, threshold: 1}}
          - file://more.yaml
        """,
    )
    result = project.run()
    assert (result.code, server.requests) == (2, [])
    named = {3: "max_tokens", 4: "bedrock:titan", 5: "red teaming", 6: "extensions", 9: "`assert`"}
    named |= {10: "storeOutputAs", 12: "`contains`", 13: "`threshold`", 14: "no effect"}
    lines = result.text.splitlines()
    for number, words in named.items():
        assert any(f"promptfooconfig.yaml:{number}: " in line and words in line for line in lines), number
    assert "more.yaml:2: the assertion `bleu` is not supported" in result.text


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"tests": [{"vars": {"sya": "x"}, "assert": [has("x")]}]}, "promptfoo would leave it blank"),
        ({"tests": [saying("x", {"type": "not-contains", "value": "{{absent}}"})]}, "no variable `absent`"),
        ({"tests": [saying({"a": 1}, has("x"))]}, "[object Object]"),
        ({"tests": [saying("x", has("x"), providers=["other"])]}, "`other` selects nothing"),
        ({"tests": [saying("x", has("x"), prompts=[])]}, "selects nothing"),
        ({"tests": [saying("x", has("x"))], "defaultTest": [{"vars": {}}, {"vars": {}}]}, "one test"),
        ({"tests": [saying("x", has("x"))], "prompts": [" "]}, "this prompt is blank"),
        ({"tests": [saying("x", has("x"))], "prompts": [{"id": "a", "file": "a.txt"}]}, "no key `file`"),
        ({"tests": []}, "there is no test"),
        ({"tests": "file://tests/*.yaml"}, "no file matches"),
        ({"tests": "https://example.com/tests.csv"}, "is not fetched"),
        ({"tests": [saying("x", has(""))]}, "empty text"),
        ({"tests": [saying("x", {"type": "regex", "value": "(?i)x"})]}, "no flags"),
        ({"tests": [saying("x", {"$ref": "#/nowhere"})]}, "finds nothing"),
        ({"tests": [saying("x", {"$ref": "#/tests/0/assert/0"})]}, "leads back to itself"),
        ({"tests": [saying("x", has("x"))], "assert": [has("y")]}, "would ignore `assert` here"),
        ({"tests": [saying("x", has("x"))], "defaultTests": {}}, "`defaultTest`"),
        ({"tests": [saying("x", has("x"), options={"transfrom": "output"})]}, "`transform`"),
        ({"tests": [saying("x", has("x"))], "scenarios": [{"tests": []}]}, "no `config`"),
        ({"tests": [saying("x", has("x"))], "providers": []}, "no `providers`"),
        ({"tests": [saying("x", has("x"), threshold="high")]}, "must be a number"),
        ({"tests": [saying("x", "contains")]}, "must be a mapping"),
    ],
)
def test_a_config_that_would_test_less_than_it_says_is_refused(project, server, keys, words):
    write_config(project, server, **keys)
    result = project.run()
    assert (result.code, server.requests) == (2, [])
    assert words in result.text


@pytest.mark.parametrize("model", ["echo", "nowhere:model"])
def test_missing_variables_and_bad_patterns_are_told_with_the_rest(project, model):
    tests = [
        {"vars": {"sya": "x"}, "assert": [has("x")]},
        saying("x", has("{{absent}}")),
        saying("x", {"type": "assert-set", "assert": [{"type": "regex", "value": "(?i)x"}]}),
    ]
    write_config(project, providers=[model], tests=tests, extensions=["file://hooks.js"])
    result = project.run()
    assert result.code == 2
    assert all(words in result.text for words in ("`say`", "`absent`", "no flags", "`extensions`"))


@pytest.mark.parametrize("finish", ["stop", "length"])
def test_with_no_assertion_answers_are_shown_but_never_pass(project, server, finish):
    server.script = chat("An answer to look at", finish=finish)
    write_config(project, server, tests=[saying("x"), saying("y")])
    assert project.run("--dry-run").code == 0
    result = project.run("--report", "report.html", "--report", "report.json")
    assert result.code == (3 if finish == "stop" else 1) and len(server.requests) == 2
    assert all(words in " ".join(result.text.split()) for words in ("nothing was judged", "review --web"))
    assert "An answer to look at" in (project.path / "report.json").read_text()
    assert project.cli("accept").code == 2 and not list(project.path.glob("*baseline*"))
    assert len(server.requests) == 2


def test_a_misspelt_type_in_a_cell_is_no_text_to_equal(project):
    project.write("tests.csv", "say,__expected\nx,contains: x\nx,contians: x\n")
    write_config(project, tests="tests.csv")
    assert "tests.csv:3: promptfoo would take `contians:` for text" in project.run().text


def test_the_pass_rate_is_in_percent(project):
    write_config(project, tests=[saying(["x", "xx", "xxx", "y"], has("x"))])
    codes = [project.run(env={"PROMPTFOO_PASS_RATE_THRESHOLD": bar}).code for bar in ("50", "100", "0.9")]
    assert codes == [0, 1, 2]


def test_keys_that_change_nothing_are_named(project):
    write_config(project, tests=[saying("x", has("x")), saying("y")], sharing=True, owner="us")
    for result in (project.run(), project.run("--dry-run")):
        text = " ".join(result.text.split())
        assert result.code == 0
        assert "`owner`" in text and "nothing is ever shared" in text and "With no assertion, 1 test" in text


def test_an_endpoint_that_goes_by_the_variables_may_have_a_blank_prompt(project, server):
    server.script = Reply({"text": "x"})
    endpoint = {"id": server.url, "config": {"method": "POST", "body": {"q": "{{say}}"}}}
    prompt = {"raw": " ", "provider": "mine"}
    write_config(project, prompts=[prompt], providers=[endpoint], tests=[saying("x", has("x"))])
    result = project.run()
    assert (result.code, server.requests[0].body) == (0, {"q": "x"}) and "`provider`" in result.text


def test_a_cut_off_answer_fails(project, server):
    server.script = chat("So far so", finish="length")
    write_config(project, server, tests=[saying("x", has("So"))])
    result = project.run()
    assert result.code == 1 and "promptfoo would judge what there is" in result.verdicts[-1]["reason"]


@pytest.mark.parametrize("reply", [ruling(), ruling(score=0.9), ruling(**{"pass": "maybe"}), chat("Fine.")])
def test_a_judge_with_no_verdict_leaves_the_run_undecided(project, server, reply):
    server.script = reply
    write_config(
        project,
        tests=[saying("x", {"type": "not-llm-rubric", "value": "rude", "provider": provider(server)})],
    )
    result = project.run()
    assert result.code == 3 and "the judge gave no verdict" in result.text


@pytest.mark.parametrize(
    ("reply", "words"), [(Reply({"text": "bad"}, status=400), "validateStatus"), (Reply({}), "finds nothing")]
)
def test_an_endpoint_with_no_answer_passes_no_negated_assertion(project, server, reply, words):
    server.script = reply
    config = {"method": "POST", "body": {"q": "{{prompt}}"}, "transformResponse": "json.text"}
    tests = [saying("x", {"type": "not-contains", "value": "secret"})]
    write_config(project, providers=[{"id": server.url, "config": config}], tests=tests)
    result = project.run()
    assert result.code == 3 and words in result.text


def test_a_config_in_which_nothing_can_fail_is_undecided(project):
    write_config(project, tests=[saying("x", has("y") | {"weight": 0}), saying("z", has("y"), threshold=0)])
    assert project.run().code == 3
