"""Settings that many suites share."""

import json

import jsonschema_rs
import pytest
import yaml

from stillgood import SuiteError, load, load_prompt

NAMES = [f"team{number}" for number in range(10)]


@pytest.fixture
def base(project, server):
    """Ten suites, whose base names a prompt, a schema and a function beside itself."""
    project.write("shared/system.md", "Be brief.")
    project.write("shared/shape.json", {"type": "object"})
    project.write("shared/own.py", "def short(output): return len(output) < 50")
    checks = [{"schema": "shape.json"}, {"python": "own.py:short"}]
    keys = {"model": server.model, "system": "system.md", "gate": {"pass_rate": 0.5}, "checks": checks}
    project.write("shared/base.yaml", keys)
    for name in NAMES:
        project.write(f"apps/{name}/p.md", f"{name}: {{{{ q }}}}")
        own = {"prompt": "p.md", "cases": [{"id": name, "vars": {"q": "hi"}}], "checks": [{"contains": "ok"}]}
        project.write(f"apps/{name}/stillgood.yaml", {"extends": "../../shared/base.yaml", **own})
    server.script = lambda request: "no" if b"Be rude" in request.raw else '{"ok": 1}'
    return keys


def test_ten_suites_share_a_model_a_gate_and_checks(project, server, base):
    result = project.run()
    assert result.statuses == dict.fromkeys(NAMES, "pass")
    assert [check["name"] for check in result.verdicts][:3] == ["schema", "python", "contains"]
    assert all(b"Be brief." in request.raw for request in server.requests)
    prompt = load_prompt(project.path / "apps/team0/stillgood.yaml")
    assert [message["content"] for message in prompt.messages(q="x")] == ["Be brief.", "team0: x"]
    validator = jsonschema_rs.validator_for(json.loads(project.cli("schema").text))
    for name in ("shared/base.yaml", "apps/team0/stillgood.yaml"):
        validator.validate(yaml.safe_load(project.read(name)))
    validator.validate({"extends": ["a.yaml", "b.yaml"], "model": {"temperature": 0}})


def test_against_reads_the_base_as_it_was(project, base):
    project.commit()
    project.write("shared/rude.md", "Be rude.")
    project.write("shared/base.yaml", base | {"system": "rude.md"})
    assert project.run("apps/team3", "--against", "main").statuses == {"team3": "regressed"}


def test_compare_takes_several_suites(project, base):
    project.write("rude.md", "Be rude.")
    result = project.cli("compare", "apps/team1", "apps/team2", "--system", "rude.md", "--report", "r.json")
    assert (result.code, result.text.count("B against A")) == (0, 2)
    suites = json.loads(project.read("r.json"))["suites"]
    assert [(suite["name"][:5], suite["pass_rate"]) for suite in suites] == [
        ("team1", 1),
        ("team1", 0),
        ("team2", 1),
        ("team2", 0),
    ]
    assert suites[3]["comparison"]["against"] == suites[2]["name"]


def test_the_nearest_file_wins_and_each_file_counts_once(project):
    project.write("a/c.csv", "q\nhi\n")
    root = {"model": "ollama:m", "prompt": "gone.md", "cases": "c.csv", "checks": ["json"]}
    project.write("a/root.yaml", root | {"gate": {"samples": 2, "regressions": 1}})
    project.write("b/one.yaml", {"extends": "../a/root.yaml", "gate": {"samples": 3}, "checks": ["no_pii"]})
    project.write(
        "two.yaml", {"extends": "a/root.yaml", "gate": {"samples": 4}, "rejects": [{"output": "x"}]}
    )
    own = {"messages": [{"role": "user", "content": "{{ q }}"}], "rejects": [{"output": "y"}]}
    suite = load(project.suite(extends=["b/one.yaml", "two.yaml"], model={"temperature": 0}, **own))
    assert (suite.gate.samples, suite.gate.regressions) == (4, 1)
    assert [check.key for check in suite.checks] == ["json", "no_pii"]
    assert [reject.output for reject in suite.rejects] == ["x", "y"]
    assert [(model.spec.id, model.spec.temperature) for model in suite.target.models] == [("ollama:m", 0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\ngaet: {}", r"b/base.yaml:3: unknown key `gaet`"),
        ("gate:\n  regressions: 1\n  sampels: 1", r"b/base.yaml:3: unknown key `sampels`"),
        ("checks:\n- json\n- words:\n    maxx: 1", r"b/base.yaml:4: unknown key `maxx`"),
        ("\nextends: gone.yaml", r"b/base.yaml:2: there is no file b/gone.yaml"),
        ("extends: ../stillgood.yaml", r"b/base.yaml:1: .*stillgood.yaml → b/base.yaml → stillgood.yaml"),
        ("- a list", r"b/base.yaml:1: a file that is extended"),
        ("extends: {a: b}", r"b/base.yaml:1: `extends` must be text or a list"),
    ],
)
def test_an_error_names_the_file_that_has_it(project, monkeypatch, text, message):
    monkeypatch.chdir(project.path)
    project.write("b/base.yaml", text)
    project.suite(extends="b/base.yaml", output="{{ a }}", cases=[{}], checks=["json"], gate={"samples": 1})
    with pytest.raises(SuiteError, match=message):
        load("stillgood.yaml")


@pytest.mark.parametrize("name", ["base-stillgood.yaml", "base.stillgood.yaml"])
def test_a_base_is_neither_run_nor_taken_for_a_stray(project, name):
    project.write(name, {"cases": [{"id": "one", "vars": {"a": "1"}}], "checks": ["json"]})
    project.write("app/stillgood.yaml", {"extends": f"../{name}", "output": "{{ a }}"})
    assert project.run().statuses == {"one": "pass"}
    assert project.run_module("pytest", ["-q", "--stillgood"], {}).returncode == 0
    project.write("app/other.stilgood.yaml", {"extends": "stillgood.yaml"})
    assert "never run" in project.run().text


def test_the_workflow_knows_what_a_base_needs(project):
    project.write("base.yaml", {"model": "openai:m", "cases": "c.parquet"})
    project.suite(extends="base.yaml")
    project.cli("init", "--github")
    workflow = project.read(".github/workflows/stillgood.yml")
    assert "OPENAI_API_KEY" in workflow and "extras: parquet" in workflow
