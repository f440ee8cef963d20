"""A bad suite exits 2 before any call, naming the file, the line and the remedy."""

import json

import jsonschema_rs
import pytest
import yaml
from support.project import REPOSITORY
from support.suites import cases, chat_suite

HEAD = "prompt: p.md\nmodel: {id: 'openai-compatible:m', base_url: URL}\ncases: [{vars: {text: hi}}]\n"
CHECKS = "checks: [json]\n"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (HEAD + "check:\n  - json", 4, "Did you mean `checks`?"),
        (HEAD + "checks:\n  - json\n  - words: {maxx: 5}", 6, "Did you mean `max`?"),
        (HEAD + "checks:\n  - contians: x", 5, "Did you mean `contains`?"),
        (HEAD + "checks:\n  - not_contians: x", 5, "Did you mean `not_contains`?"),
        (HEAD + "checks:\n  - contains: x\n    ignorecase: true", 6, "Did you mean `ignore_case`?"),
        (HEAD + "checks:\n  - contains: x\n    matches: y", 6, "two checks in one item"),
        (HEAD + "checks:\n  - contains: x\n  - at: $.a", 6, "names no check"),
        (HEAD + "checks:\n  - contains: {{ text }}", 5, "Put quotes around a template"),
        (HEAD + "checks:\n  - contains: '{{ city }}'", 5, "no variable `city`"),
        (HEAD + "checks:\n  - contains: !important", 5, "Put quotes"),
        (HEAD + "checks: []", 3, "no check applies"),
        (HEAD + "checks:\n  - {json: , when: vars.text == 'bye'}", 3, "no check applies"),
        (HEAD + CHECKS + CHECKS, 5, "already given on line 4"),
        (HEAD + CHECKS + "gate: {pass_rate: 95}", 5, "Write 95% or 0.95"),
        (HEAD + CHECKS + "gate: {pass_rate: 120%}", 5, "out of range"),
        (HEAD + CHECKS + "gate: {passrate: 95%}", 5, "Did you mean `pass_rate`?"),
        (HEAD + CHECKS + "gate: {samples: 0}", 5, "`samples` must lie between"),
        (HEAD + CHECKS + "gate: {samples: few}", 5, "must be a whole number"),
        (HEAD + CHECKS + "budget: {usd: 1}", None, "price of openai-compatible:m is unknown"),
        (HEAD + CHECKS + "python: app.py:f", 5, "both say what is tested"),
        (HEAD + CHECKS + "cache: true", 5, "has no effect with `prompt`"),
        (HEAD + CHECKS + "rejects: [{output: x, by: jsno}]", 5, "Did you mean `json`?"),
        (HEAD + CHECKS + "---\nchecks: []", 5, "second YAML document"),
        (HEAD + "checks:\n\t- json", 5, "broken YAML"),
        (HEAD.replace("p.md", "q.md") + CHECKS, 1, "Did you mean `p.md`?"),
        (HEAD.replace("base_url", "baseurl") + CHECKS, 2, "Did you mean `base_url`?"),
        (HEAD.replace("vars:", "var:") + CHECKS, 3, "Did you mean `vars`?"),
        (HEAD.replace("[{vars: {text: hi}}]", "[]") + CHECKS, None, "no cases"),
        ("prompt: p.md\nmodel: antropic:x\ncases: []", 2, "Did you mean `anthropic`?"),
        ("prompt: p.md\ncases: []", 1, "needs a model"),
        ("cases: []", None, "nothing is tested"),
        ("output: response\ncases: []", 1, "names no variable"),
        (
            "output: '{{ a }}'\ncases:\n - {id: x, vars: {a: 1}}\n - {id: x, vars: {a: 2}}\n" + CHECKS,
            4,
            "already used",
        ),
        ("a: " + "[" * 200, 1, "nested more than 100 deep"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            18,
            "aliases repeat",
        ),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else None,
)
def test_a_mistake_is_placed_and_explained(project, server, text, line, message):
    project.write("p.md", "Say {{ text }}")
    project.write("stillgood.yaml", text.replace("URL", server.url).encode())
    result = project.cli("run")
    assert result.code == 2, result.text
    assert (f"stillgood.yaml:{line}: " if line else "stillgood.yaml: ") in result.text
    assert message in result.text
    assert not server.requests


def test_a_missing_variable_names_the_line_of_the_prompt_and_the_case(project, server):
    project.write("p.md", "---\nchangelog: first\n---\nHello.\nSay {{ txet }}")
    project.write("cases.csv", "id,text\nfirst,hi\n")
    chat_suite(project, server, "cases.csv", prompt="p.md")
    result = project.cli("run")
    assert result.code == 2
    assert "p.md:5: case `first` (cases.csv:2): no variable `txet`. Did you mean `text`?" in result.text


def test_one_broken_suite_stops_a_good_one_from_going_green(project, server):
    chat_suite(project, server, cases("a"))
    project.write("deep/other.stillgood.yaml", "checks: [json")
    result = project.cli("run")
    assert (result.code, server.requests) == (2, [])
    assert "deep/other.stillgood.yaml" in result.text


@pytest.mark.parametrize("arguments", [["missing.yaml"], ["-k", "nothing"], ["--tag", "none"], ["empty"]])
def test_selecting_nothing_is_not_green(project, server, arguments):
    chat_suite(project, server, cases("a"))
    (project.path / "empty").mkdir()
    result = project.cli("run", *arguments)
    assert result.code == 2
    assert "no cases ran" in result.text


@pytest.mark.parametrize(
    "arguments",
    [
        ["--against", ""],
        ["--report", "out.pdf"],
        ["--fresh", "--offline"],
        ["--samples", "0"],
        ["--shard", "3/2"],
    ],
)
def test_bad_usage_exits_2_before_any_call(project, server, arguments):
    chat_suite(project, server, cases("a"))
    assert (project.cli("run", *arguments).code, server.requests) == (2, [])


def test_the_search_passes_over_other_peoples_folders(project, server):
    chat_suite(project, server, cases("a"))
    for folder in ("node_modules/x", ".git", "env"):
        project.write(f"{folder}/stillgood.yaml", "broken: [")
    project.write("env/pyvenv.cfg", "")
    assert project.cli("run").code == 0


def test_the_schema_takes_the_examples_and_refuses_typos(project):
    validator = jsonschema_rs.validator_for(json.loads(project.cli("schema").text))
    suites = [yaml.safe_load(path.read_bytes()) for path in REPOSITORY.glob("examples/**/*stillgood.yaml")]
    assert len(suites) >= 3
    for suite in suites:
        validator.validate(suite)
    for typo in ({"check": []}, {"checks": [{"contians": "x"}]}, {"checks": [{"words": {"maxx": 1}}]}):
        assert not validator.is_valid(suites[0] | typo)
    assert not validator.is_valid(suites[0] | {"gate": {"pass_rate": 95}})
