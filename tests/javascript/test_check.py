"""`javascript` as a check."""

from random import Random

import pytest
from support.applications import clerk, edit
from support.node import application, needs_node, said

from stillgood import NoVerdict, expect
from stillgood.calls.node.meaning import meaning_of_export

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


CHECKS = r"""
import { LIMIT, other } from "./limits.js";
import { client } from "./client";
const PROMPT = `You are a clerk. ${client ? `See https://shop's.example` : ""}
const ok = 1`, SITE = /https?:\/\/[/"]/g, WORD = "a // b"
async function answer(q: string) { return client(PROMPT) / 2 }
let floor = 1
floor += 2
const ok = ({ output }) =>
  output.length < LIMIT + floor // Short.
export { answer, ok };
"""


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("// Short.", "/* Brief. */", False),
        ("=>\n  output", "=> output", False),
        ("a clerk", "a kind clerk", False),
        ("/ 2", "/ 3", False),
        ("{ answer, ok }", "{ ok }", False),
        ("< LIMIT", "> LIMIT", True),
        ("floor = 1", "floor = 0", True),
        ("+= 2", "+= 3", True),
        ("limits.js", "other.js", True),
    ],
)
def test_only_what_the_function_reaches_is_an_edit(old, new, counts):
    assert (meaning_of_export(CHECKS, "ok") != meaning_of_export(CHECKS.replace(old, new), "ok")) == counts


@pytest.mark.parametrize("text", ["s.example", '[/"]', "// b"])
def test_slashes_in_a_text_or_a_pattern_begin_no_comment(text):
    assert meaning_of_export(CHECKS, "WORD") != meaning_of_export(CHECKS.replace(text, text + "x"), "WORD")


def test_no_source_gives_a_comment_before_it_a_meaning():
    random = Random(1)
    for _ in range(200):
        source = "".join(random.choices([*"`'\"/*\\{}()[]$;,\n\r a", "${", "const ", "import "], k=30))
        assert meaning_of_export(source, "a") == meaning_of_export(f"// a\n{source}", "a")


def test_a_prompt_edit_in_its_file_is_a_regression_and_no_edit_of_the_check(project, server):
    server.script = clerk
    code = """
        import { same } from "./same.mjs";
        export const answer = ({ q }) => ask(q, "Mention the refund policy.");
        export const ok = ({ output }) => same(output, "good");
    """
    application(project, server, code)
    project.write("same.mjs", "export { default as same } from 'installed'")
    project.write("node_modules/installed/index.js", "module.exports = (a, b) => a === b")
    project.write(".gitignore", "node_modules\n")
    cases = [{"id": word, "vars": {"q": word}} for word in ("refund", "dog")]
    project.suite(javascript="app.mjs:answer", cases=cases, checks=[{"javascript": "app.mjs:ok"}])
    project.commit()
    edit(project, "app.mjs", ("the refund policy", "the weather"))
    result = project.run("--against", "main")
    assert result.statuses == {"refund": "regressed", "dog": "known_failing"}, result.text
