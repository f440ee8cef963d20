import ast
import asyncio
import json
from dataclasses import dataclass
from pathlib import Path

import pydantic
import pytest

import stillgood
from stillgood import Case, Check, Finding, Suite, SuiteError, checks, load


def suite_of(target, count=1, **keys):
    cases = [Case(id=f"c{n}", vars={"n": n}, expected="ok") for n in range(count)]
    return Suite(**{"target": target, "cases": cases, "checks": [checks.Equals()]} | keys)


@dataclass
class Ticket:
    kind: str


class Modelled(pydantic.BaseModel):
    kind: str


@pytest.mark.parametrize("answer", ['{"kind": "bug"}', {"kind": "bug"}, Ticket("bug"), Modelled(kind="bug")])
def test_a_target_may_return_text_or_data(answer):
    def verdict(kind):
        return suite_of(lambda: answer, checks=[checks.Equals(kind, at="$.kind")]).run().verdict

    assert (verdict("bug"), verdict("question")) == ("pass", "fail")


def test_a_plain_function_or_a_class_of_ones_own_is_a_check():
    def is_short(output):
        return len(output) < 3, "too long"

    class Shouts(Check):
        key = "shouts"

        def test(self, answer):
            return Finding(answer.text.isupper(), "it is calm")

    suite_of(lambda: "OK", checks=[is_short, Shouts()]).run().assert_good()
    with pytest.raises(AssertionError, match=r"c0 \(fail\) is_short: too long; shouts: it is calm"):
        suite_of(lambda: "okay", checks=[is_short, Shouts()]).run().assert_good()


def test_gate_budget_and_cases_may_be_mappings():
    def mostly(n):
        return "ok" if n else "no"

    assert suite_of(mostly, 20, gate={"pass_rate": "95%"}).run(samples=1).verdict == "pass"
    assert suite_of(mostly, 20, gate={"pass_rate": 0.96}).run(samples=1).verdict == "fail"
    assert suite_of(lambda: "ok", 20, budget={"calls": 5}).run().verdict == "undecided"
    cases = ({"vars": {"n": n}, "expected": "ok", "tags": ["odd"] * (n % 2)} for n in range(4))
    run = suite_of(mostly, cases=cases).run(tags="odd")
    assert (run.verdict, run.partial, len(run.suites[0].cases)) == ("pass", True, 2)


def test_an_exception_is_an_error_unless_fails_on_lists_it():
    def broken():
        return json.loads("{")

    assert suite_of(broken).run().verdict == "undecided"
    assert suite_of(broken, fails_on=json.JSONDecodeError).run().verdict == "fail"
    assert suite_of(broken, fails_on=[KeyError]).run().verdict == "undecided"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"gate": {"pass_rate": 95}}, "Write 95% or 0.95"),
        ({"gate": {"passrate": 0.9}}, "Did you mean `pass_rate`"),
        ({"budget": {"usd": "lots"}}, '`usd` must be a number, not "lots"'),
        ({"cases": "cases.csv"}, "`load` a suite file"),
        ({"cases": []}, "has no cases"),
        ({"checks": []}, "no check applies"),
        ({"checks": checks.Equals()}, "takes a list"),
        ({"model": "openai:gpt-5"}, "applies only to a prompt"),
        ({"fails_on": 5}, "exception types"),
        ({"target": "prompt.md"}, "must be a function"),
    ],
)
def test_bad_arguments_are_refused_with_a_remedy(keys, message):
    with pytest.raises(SuiteError, match=message):
        suite_of(**{"target": lambda: "ok"} | keys).run()


def test_an_unknown_run_option_is_refused():
    with pytest.raises(SuiteError, match="Did you mean `samples`"):
        suite_of(lambda: "ok").run(sample=3)


def test_both_forms_work_in_a_running_loop_and_arun_stays_on_it():
    loops = []

    async def target():
        loops.append(asyncio.get_running_loop())
        return "ok"

    async def notebook():
        (await suite_of(target).arun()).assert_good()
        suite_of(target).run().assert_good()
        return asyncio.get_running_loop()

    assert asyncio.run(notebook()) is loops[0] is not loops[1]


def test_accept_records_a_baseline_that_run_then_uses():
    broken = {0}
    suite = suite_of(lambda n: "no" if n in broken else "ok", 3, baseline="mine.baseline.json")
    assert suite.run().verdict == "fail"
    assert suite.accept() == Path("mine.baseline.json").absolute()
    assert suite.run().verdict == "pass"
    broken.add(1)
    assert [case.status for case in suite.run().suites[0].cases] == ["known_failing", "regressed", "pass"]


def test_accept_refuses_errors():
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        suite_of(lambda: 1 / 0, baseline="mine.baseline.json").accept()
    assert not Path("mine.baseline.json").exists()


def test_a_loaded_suite_gives_the_commands_result_and_shares_its_cache(project, server):
    cases = [{"id": word, "vars": {"text": word}, "expected": "yes"} for word in ("yes", "no")]
    messages = [{"role": "user", "content": "{{ text }}"}]
    project.suite(messages=messages, model=server.model, cases=cases, checks=["equals"])
    run, command = load("stillgood.yaml").run(), project.run()
    assert {case.id: case.status for case in run.suites[0].cases} == command.statuses
    assert (run.exit_code, len(server.requests)) == (command.code, 2)


def test_the_judge_may_be_a_mapping(server):
    server.script = '{"reason": "Rude.", "verdict": "fail"}'
    suite = suite_of(lambda: "Go away", checks=[checks.Judge("Is polite.")], judge_model=server.model)
    assert suite.run().verdict == "fail"


def test_editors_see_exactly_the_names_that_exist():
    tree = ast.parse(Path(stillgood.__file__).read_text(encoding="utf-8"))
    typed = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert typed == set(stillgood.__all__)
    assert all(getattr(stillgood, name) for name in typed)
