"""`javascript` as a check."""

import pytest
from support.node import application, needs_node, said

from stillgood import NoVerdict, expect

pytestmark = needs_node

WAYS = {
    "({ output }) => output.includes('total')": ("pass", "fail"),
    "async ({ json, vars, most, expected }) => json.total + most + vars.most === expected": ("pass", "fail"),
    "(output, { vars }) => output.length > vars.most": ("pass", "fail"),
    "(all) => [all.json.total > 9, 'too little']": ("fail", "pass"),
    "() => ({ pass: false, score: 1 })": ("fail", "pass"),
    "({ json }) => assert.equal(json.total, 9)": ("fail", "error"),
    "({ json }) => assert.equal(json.total, 3)": ("error", "error"),
    "() => 'false'": ("error", "error"),
    "() => 1": ("error", "error"),
    "() => { throw 0 }": ("error", "error"),
}


def recorded(project, answer, checks):
    case = {"vars": {"answer": answer, "most": 2}, "expected": 7}
    project.suite(output="{{ answer }}", cases=[case], checks=checks)
    return project.run()


def test_only_true_or_false_is_a_verdict(project):
    code = "".join(f"export const f{n} = {way}\n" for n, way in enumerate(WAYS))
    project.write("checks.mjs", f"import assert from 'node:assert'\n{code}")
    listed = [{key: f"checks.mjs:f{n}"} for n in range(len(WAYS)) for key in ("javascript", "not_javascript")]
    result = recorded(project, '{"total": 3}', listed)
    assert [each["outcome"] for each in result.verdicts] == [one for pair in WAYS.values() for one in pair]
    reasons = [each.get("reason") for each in result.verdicts]
    assert reasons[6] == "too little" and reasons[10].endswith("3 == 9 (checks.mjs:7)")
    assert reasons[12] == "f6 returned undefined, not true or false"


def test_an_answer_without_json_fails_a_function_that_takes_it(project):
    project.write("checks.cjs", "module.exports = ({ json }) => !json?.bad")
    assert recorded(project, "Sorry", [{"javascript": "checks.cjs"}]).code == 1


def test_a_misspelt_argument_is_refused(project):
    project.write("checks.cjs", "exports.ok = ({ ouput }) => ouput !== 'bad'")
    result = recorded(project, "bad", [{"javascript": "checks.cjs:ok"}])
    assert result.code == 2 and "ok takes `ouput`, which nothing supplies. Did you mean `output`?" in said(
        result
    )


def test_its_own_model_calls_are_left_alone_unless_offline(project, server):
    server.script = "good"
    application(project, server, "export const ok = async () => (await ask('?')).includes('good')")
    assert recorded(project, "x", [{"javascript": "app.mjs:ok"}]).code == 0
    assert "calls a model by itself" in said(project.run("--offline")) and len(server.requests) == 1


def test_expect_has_it(project):
    path = project.write("checks.mjs", "export default ({ output }) => ({ a: true, b: false })[output]")
    expect("a").javascript(str(path))
    with pytest.raises(AssertionError, match="returned false"):
        expect("b").javascript(str(path))
    with pytest.raises(NoVerdict, match="returned undefined"):
        expect("c").not_javascript(str(path))
