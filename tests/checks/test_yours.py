import pytest

ORDER = {"items": [{"price": 2}, {"price": 3}], "total": 5, "note": None}
CHECKS = """
import sys, time
from helper import LIMIT

def short(output): return len(output) <= LIMIT
def explains(json, expected): return json["total"] == expected, f"the total is {json['total']}"
async def later(output, city, unit="C"): return city in output and unit == "C"
def asserts(output):
    assert output == "ok"
def forgets(output):
    assert output
    if output == "bad":
        return False
def silent(output): output == "ok"
def scores(output): return 0.2
def talks(output): return "False"
def crashes(output): return {}["gone"]
def leaves(output): sys.exit(0)
def hangs(output):
    if output == "slow":
        time.sleep(60)
    return True
def misnamed(outptu): return True
"""


@pytest.fixture(autouse=True)
def _files(project):
    project.write("my checks/rules.py", CHECKS)
    project.write("my checks/helper.py", "LIMIT = 3")


def test_expr(verdicts):
    verdicts(
        ("expr: 'json.items | sum(attribute=\"price\") == json.total'", ORDER, "pass"),
        ("expr: len(json.items) == 2 and 'total' in json.keys() and json.note == null", ORDER, "pass"),
        ("expr: json.get('gone') is none and json.a.b is not defined", {"a": {}}, "pass"),
        ("expr: json.gone | default(0) == 0", ORDER, "pass"),
        ("expr: output.lower().startswith('hi')", "Hi!", "pass"),
        (
            "expr: json.total > float(vars.n)",
            ORDER,
            'fail: json.total is 5, vars.n is "9"',
            {"vars": {"n": "9"}},
        ),
        ("expr: json > 2, at: '$.items[*].price'", ORDER, "fail: at $.items[0].price"),
        ("not_expr: json.total == 5", "plain", "fail: holds no JSON"),
        ("expr: json.totl != 1", ORDER, "error: no `totl`"),
        ("not_expr: json.gone is none", ORDER, "error: no `gone`"),
        ("expr: 'json.gone not in []'", ORDER, "error"),
        ("expr: json.values != 1", ORDER, "error: no `values`"),
        ("expr: ouput != 'a'", "a", "error: Did you mean `output`?"),
        ("expr: expected != output", "a", "error: undefined"),
        ("expr: output > 3", "10", "error: no order"),
        ("expr: json.total", ORDER, "error: gives 5, not true or false"),
        ("expr: true if false", "a", "error: not true or false"),
        ("expr: output.__class__ != 1", "a", "error: unsafe"),
        ("expr: json.items.pop() != 1", ORDER, "error: unsafe"),
        ("expr: 9 ** (9 ** 9) > 1", "a", "error: too large"),
        ("expr: output * 9999999999 != ''", "a", "error: two numbers"),
    )


def test_python(verdicts):
    def call(name):
        return f"python: 'my checks/rules.py:{name}'"

    verdicts(
        (call("short"), "abc", "pass"),
        (call("short"), "abcd", "fail: short returned False"),
        (call("short") + ", at: '$[*]'", ["a", "abcd"], "fail: abcd"),
        ("python: 'my checks\\rules.py:short'", "abc", "pass"),
        (call("explains"), ORDER, "fail: the total is 5", {"expected": 6}),
        (call("explains"), "plain", "fail: holds no JSON", {"expected": 6}),
        (call("later"), "In Rome", "pass", {"vars": {"city": "Rome"}}),
        (call("asserts"), "ok", "pass"),
        (call("asserts"), "no", 'fail: assert output == "ok"'),
        (call("forgets"), "ok", "error: returned None"),
        (call("silent"), "no", "error: returned None"),
        (call("scores"), "a", "error: returned 0.2"),
        (call("talks"), "a", "error: not True or False"),
        ("not_" + call("crashes"), "a", "error: KeyError"),
        (call("leaves"), "a", "error: SystemExit"),
    )


def test_a_check_that_never_returns_is_an_error_and_the_rest_finish(project):
    cases = [{"id": name, "vars": {"response": name}} for name in ("slow", "quick")]
    project.suite(output="{{ response }}", cases=cases, checks=[{"python": "my checks/rules.py:hangs"}])
    result = project.run("--timeout", "1")
    assert (result.code, result.statuses) == (3, {"slow": "error", "quick": "pass"})


def test_each_suite_gets_its_own_files_of_one_name(project):
    for name in ("a", "b"):
        project.write(f"{name}/helper.py", f"WORD = {name!r}")
        project.write(f"{name}/rules.py", "import helper\ndef ok(output): return output == helper.WORD")
        project.write(f"{name}/pkg/more.py", f"def ok(output): return output == {name!r}")
        checks = [{"python": "rules.py:ok"}, {"python": "pkg.more:ok"}]
        cases = [{"id": name, "vars": {"response": name}}]
        project.write(
            f"{name}/stillgood.yaml", {"output": "{{ response }}", "cases": cases, "checks": checks}
        )
    assert project.run("a", "b").statuses == {"a": "pass", "b": "pass"}


def test_a_check_sees_the_very_module_that_is_under_test(project):
    project.write("app.py", "SEEN = []\ndef answer(text):\n    SEEN.append(text)\n    return text")
    project.write("json.py.d/json.py", "import json\ndef ok(output): return json.loads('true')")
    project.write("rules.py", "import app\ndef logged(output): return app.SEEN == [output]")
    checks = [{"python": "rules.py:logged"}, {"python": "json.py.d/json.py:ok"}]
    project.suite(python="app.py:answer", cases=[{"vars": {"text": "a"}}], checks=checks)
    assert project.run().code == 0


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("my checks/rules.py", "names no function"),
        ("C:\\my tests\\checks.py:is_ok", "there is no file C:/my tests/checks.py"),
        ("my checks/rules.py:shrot", "Did you mean `short`?"),
        ("my checks/rules.py:LIMIT", "not a function"),
        ("my checks/rules.py:misnamed", "Did you mean `output`?"),
        ("broken.py:ok", "broken.py:2: "),
        ("no_such_package.rules:ok", "ModuleNotFoundError"),
    ],
)
def test_a_function_that_cannot_be_called_is_refused(project, reference, message):
    project.write("broken.py", "import sys\nsys.exit(0)")
    project.suite(
        output="{{ response }}", cases=[{"vars": {"response": "a"}}], checks=[{"python": reference}]
    )
    result = project.run()
    assert result.code == 2 and message in " ".join(result.text.split())
