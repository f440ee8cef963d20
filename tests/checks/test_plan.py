"""How checks are identified, and how other packages add them."""

import asyncio
import subprocess
import sys
from inspect import cleandoc
from textwrap import dedent

import pytest
import yaml

from stillgood import checks
from stillgood.checks.plan import CheckPlan
from stillgood.checks.registry import BUILT_IN, built_in
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.core.errors import Where
from stillgood.loading.conversion import convert
from stillgood.store.files import Folder

CASE = Case(vars={"response": "a", "city": "Rome"})


def plan(project, *some):
    return CheckPlan(some, checks.Setup(Folder(project.path)), from_model=False)


def test_a_check_has_one_key_in_yaml_and_in_python(project):
    written = [{"words": {"max": 80}, "name": "short", "critical": True}, {"not_contains": ["{{ city }}"]}]
    project.suite(output="{{ response }}", cases=[{"vars": CASE.vars}], checks=written)
    built = plan(project, ~checks.Contains(["{{ city }}"]), checks.Words(max=80))
    assert {verdict["key"] for verdict in project.run().verdicts} == built.for_case(CASE).keys
    assert built.keys_for(CASE) == built.for_case(CASE).keys


def test_checks_that_differ_or_repeat_have_their_own_keys(project):
    some = [checks.Equals(1), checks.Equals(True), checks.Equals("1"), checks.Equals(1, at="$.a")]
    assert len(plan(project, *some, checks.Equals(1), ~checks.Equals(1)).keys_for(CASE)) == 6


def test_a_key_follows_the_files_but_not_their_line_endings(project):
    def keys(schema, code):
        project.write("part.json", schema)
        project.write("rules.py", code)
        return plan(project, checks.Schema({"$ref": "part.json"}), checks.Python("rules.py:ok")).keys_for(
            CASE
        )

    # These rules would fail if anything ran them.
    first = keys(b'{"type":\n"array"}', b"raise SystemExit\n")
    assert first == keys(b'{"type":\r\n"array"}', b"raise SystemExit\r\n")
    assert first.isdisjoint(keys(b'{"type": "object"}', b"raise SystemError\n"))


def test_no_judge_is_asked_about_an_unfinished_answer(project):
    class Costly(checks.Check):
        key = "costly"
        judge_calls = 1

        def test(self, answer):
            raise AssertionError("paid")

    ready = plan(project, Costly()).for_case(CASE)
    outcomes = [
        [verdict.outcome for verdict in asyncio.run(ready.apply(Output("a", end=end), [], None))]
        for end in ("cut_off", "finished")
    ]
    assert (ready.judge_calls, outcomes) == (1, [["skipped", "fail"], ["error"]])


def test_an_installed_package_adds_a_check(project):
    project.write("site/shout-1.dist-info/METADATA", "Name: shout\nVersion: 1")
    project.write("site/shout-1.dist-info/entry_points.txt", "[stillgood.checks]\nshouts = shout:Shouts")
    code = """
        from stillgood.checks import Check, Finding

        class Shouts(Check):
            key = "shouts"
            marks: int = 1

            def test(self, answer):
                return Finding(answer.text.count("!") >= self.marks, "it is loud")
    """
    project.write("site/shout.py", code)
    project.suite(output="{{ a }}", cases=[{"vars": {"a": "Hi!"}}], checks=[{"shouts": 1}, "not_shouts"])
    result = project.run(env={"PYTHONPATH": str(project.path / "site")})
    assert [verdict["outcome"] for verdict in result.verdicts] == ["pass", "fail"]


@pytest.mark.parametrize("key", BUILT_IN)
def test_each_reference_entry_has_an_example_that_loads(key):
    text = cleandoc(built_in(key).__doc__)
    items = yaml.safe_load(dedent(text[text.index("\n\n    - ") :]))
    assert built_in(key) in {type(convert(item, checks.Check, Where("entry"), "it")) for item in items}


def test_plain_text_needs_no_heavy_library():
    heavy = {
        "jinja2",
        "jsonpath_rfc9535",
        "jsonschema_rs",
        "markdown_it",
        "phonenumbers",
        "pyromark",
        "regex",
    }
    code = "import sys, stillgood.checks.plan, stillgood.text.privacy as p; p.mask('Paid on 2024-01-15')"
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; print(*sys.modules)"], text=True)
    assert heavy.isdisjoint(loaded.split())


def test_a_verdict_is_idle_only_where_its_check_had_nothing_to_judge(project):
    idle = [
        {"equals": "a", "when": "vars.city == 'Paris'"},
        {"equals": "a", "when": "json.full == []"},
        {"equals": "a", "at": "$.empty[*]"},
        {"not_equals": "a", "at": "$.full[?@ == 'b']"},
    ]
    applied = [
        {"equals": "a", "at": "$.full[*]", "when": "vars.city == 'Rome'"},
        {"items": 0, "at": "$.empty"},
        {"equals": "a", "at": "$.gone[*]"},
    ]
    case = {"vars": {"city": "Rome", "response": '{"empty": [], "full": ["a"]}'}}
    project.suite(output="{{ response }}", cases=[case], checks=idle + applied)
    assert [(verdict["outcome"], verdict.get("idle", "absent")) for verdict in project.run().verdicts] == [
        *[(outcome, True) for outcome in ("skipped", "skipped", "pass", "pass")],
        *[(outcome, "absent") for outcome in ("pass", "pass", "fail")],
    ]
