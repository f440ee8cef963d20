import json

import pytest
from support.suites import calls, cases

from stillgood import Case, Suite, SuiteError

APP = """
    import dataclasses, json, sys, time
    import pydantic

    @dataclasses.dataclass
    class Plain:
        kind: str

    class Model(pydantic.BaseModel):
        kind: str

    def answer(input, greeting="unused"):
        return {
            "text": lambda: '{"kind": "bug"}',
            "mapping": lambda: {"kind": "bug"},
            "dataclass": lambda: Plain("bug"),
            "pydantic": lambda: Model(kind="bug"),
            "thinking": lambda: '<think>bad</think>{"kind": "bug"}',
            "raises": lambda: 1 / 0,
            "exits": lambda: sys.exit(0),
            "nothing": lambda: None,
            "generator": lambda: (word for word in "ab"),
            "hangs": lambda: time.sleep(600),
            "unparsed": lambda: json.loads("{"),
        }[input]()

    async def later(**variables):
        return variables
"""


def suite(project, *inputs, function="app.py:answer", **keys):
    project.write("app.py", APP)
    project.suite(python=function, cases=cases(*inputs), checks=[{"not_contains": "bad"}], **keys)


def test_text_and_data_are_answers(project):
    suite(project, "text", "mapping", "dataclass", "pydantic", "thinking")
    result = project.run()
    assert result.code == 0
    assert [json.loads(case["samples"][0]["output"]) for case in result.cases.values()] == [
        {"kind": "bug"}
    ] * 5


def test_anything_else_is_an_error_and_the_process_still_ends(project):
    broken = ["raises", "exits", "nothing", "generator", "hangs"]
    suite(project, "text", *broken)
    result = project.run("--timeout", "1", "--retries", "0")
    assert (result.code, result.statuses) == (3, {"text": "pass"} | dict.fromkeys(broken, "error"))
    assert "ZeroDivisionError" in result.text


@pytest.mark.parametrize("listed", ["JSONDecodeError", "json.JSONDecodeError", "ValueError"])
def test_a_listed_exception_is_a_failure(project, listed):
    suite(project, "text", "unparsed", "raises", fails_on=[listed])
    assert project.run().statuses == {"text": "pass", "unparsed": "fail", "raises": "error"}


def test_an_async_function_in_a_module_gets_the_variables(project):
    suite(project, "hello", function="app:later")
    assert project.run().cases["hello"]["samples"][0]["output"] == '{"input": "hello"}'


def test_a_missing_argument_is_found_before_any_call(project):
    project.write("app.py", "def f(ticket): raise SystemExit")
    project.suite(python="app.py:f", cases=[{"vars": {"tickets": "a"}}], checks=["json"])
    result = project.run()
    assert result.code == 2 and "needs the variable `ticket`" in result.text


def test_a_function_is_cached_only_on_request_and_until_its_file_changes(project):
    suite(project, "text")
    assert [calls(project.run()) for _ in range(2)] == [(1, 0), (1, 0)]
    suite(project, "text", cache=True)
    assert [calls(project.run()) for _ in range(2)] == [(1, 0), (0, 1)]
    project.write("app.py", "def answer(input): return 'bad'")
    assert project.run().code == 1


@pytest.mark.parametrize("command", ["run", "accept"])
def test_an_exit_from_a_task_of_the_application_is_not_success(project, command):
    source = (
        "import asyncio, sys\nasync def tool(): sys.exit()\nasync def f(input): await asyncio.gather(tool())"
    )
    project.write("app.py", source)
    project.suite(python="app.py:f", cases=cases("a"), checks=["json"])
    result = project.cli(command)
    assert (result.code, "SystemExit" in result.text) == (3, True)


def test_a_function_that_timed_out_is_not_called_again_nor_waited_for(project):
    source = """
        import time
        from concurrent.futures import ThreadPoolExecutor
        def f(input):
            with open("calls", "a") as log: log.write("x")
            ThreadPoolExecutor().submit(time.sleep, 3600).result()
    """
    project.write("app.py", source)
    project.suite(python="app.py:f", cases=cases("a"), checks=["json"])
    assert (project.run("--timeout", "1").code, project.read("calls")) == (3, "x")


def test_a_file_that_the_application_left_open_is_flushed(project):
    project.write("app.py", "log = open('log', 'w')\ndef f(input): return str(log.write('kept'))")
    project.suite(python="app.py:f", cases=cases("a"), checks=[{"equals": "4"}])
    assert (project.run().code, project.read("log")) == (0, "kept")


def test_different_code_never_shares_cached_answers(project):
    for folder, answer in (("one", "fine"), ("two", "bad")):
        project.write(f"{folder}/answer.py", f"TEXT = {answer!r}")
        project.write(
            f"{folder}/app.py", "import answer, functools\nf = functools.partial(lambda input: answer.TEXT)"
        )
        keys = {"python": "app.py:f", "cache": True, "cases": cases("a"), "checks": [{"equals": "fine"}]}
        project.write(f"{folder}/stillgood.yaml", keys)
    assert [project.run(folder).code for folder in ("one", "two")] == [0, 1]
    with pytest.raises(SuiteError, match="a name of its own"):
        Suite(target=lambda input: input, cases=[Case()], cache=True)


def test_text_that_is_not_unicode_does_not_cost_the_report(project):
    project.write("app.py", "def f(input): raise ValueError('\\udce9')")
    project.suite(python="app.py:f", cases=cases("a"), checks=["json"])
    assert project.run().statuses == {"a": "error"}


@pytest.mark.parametrize(
    ("check", "code"),
    [({"not_contains": "bad"}, 1), ({"words": {"max": 5}}, 1), ({"equals": ""}, 0), ({"words": 0}, 0)],
)
def test_an_empty_answer_passes_only_where_a_check_asks_for_it(project, check, code):
    project.write("app.py", "def f(input): return ''")
    project.suite(python="app.py:f", cases=cases("a"), checks=["no_pii", check])
    result = project.run()
    assert (result.code, "the answer was empty" in result.text) == (code, code == 1)


@pytest.mark.parametrize(
    "persona",
    [
        'TEXT = open("persona.txt").read()\ndef persona(): return TEXT',
        '@functools.cache\ndef persona(): return pathlib.Path("persona.txt").read_text()',
    ],
    ids=["on import", "once"],
)
def test_a_cached_answer_goes_when_a_file_that_was_read_is_edited(project, persona):
    log = 'log = pathlib.Path("log"); log.write_text(log.read_text() + q)'
    project.write("app.py", f"import functools, pathlib\n{persona}\ndef answer(q): {log}; return persona()")
    cases = [{"id": name, "vars": {"q": name}} for name in "ab"]
    for name in ("stillgood.yaml", "other.stillgood.yaml"):
        suite = {"python": "app.py:answer", "cache": True, "cases": cases, "checks": [{"contains": "kind"}]}
        project.write(name, suite)
        cases = [{"id": "c", "vars": {"q": "c"}}]
    project.write("log", "")
    project.write("persona.txt", "Be kind")
    assert project.run("--concurrency", "1").code == 0
    project.write("unread.txt", "Anything")
    assert project.run().report["calls"]["cached"] == 3
    project.write("persona.txt", "Be rude")
    assert set(project.run("--offline").statuses.values()) == {"error"}
    assert set(project.run().statuses.values()) == {"fail"}
