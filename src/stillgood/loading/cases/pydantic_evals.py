"""A data set of pydantic-evals, with its evaluators as checks."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from stillgood.core.case import Case
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.cases.inline import read_case
from stillgood.loading.cases.uses import Uses
from stillgood.loading.conversion import build
from stillgood.store.yaml_tree import place


class _CaseKeys(Struct):
    inputs: Any
    name: str | None = None
    metadata: Any = None
    expected_output: Any = None
    evaluators: list[Any] = []
    where: Where | None = None


class _DataSetKeys(Struct):
    cases: list[_CaseKeys]
    name: str | None = None
    evaluators: list[Any] = []
    report_evaluators: list[Any] = []


_FIRST_ARGUMENTS = {"Equals": "value", "Contains": "value", "LLMJudge": "rubric"}
_OF_NO_BEARING = ("evaluation_name", "include_input", "include_expected_output", "as_strings")


def is_data_set(written: Any) -> bool:
    match written:
        case {"cases": [{"inputs": _}, *_]}:
            return True
    return False


def cases_from_data_set(written: Any, uses: Uses, where: Where) -> Iterator[Case]:
    """An evaluator that `uses` names, by way of `ignore`, is left out."""
    written.pop("$schema", None)
    data = build(_DataSetKeys, written, where, "the data set")
    for name, _ in map(_name_and_arguments, data.report_evaluators):
        if name not in uses.variables:
            raise _no_counterpart(name, place(written, "report_evaluators", where))
    for index, keys in enumerate(data.cases):
        here = place(written["cases"], index, where)
        checks = [
            check
            for name, arguments in map(_name_and_arguments, (*data.evaluators, *keys.evaluators))
            if name not in uses.variables
            for check in _checks(name, arguments, keys, here)
        ]
        case = read_case({"id": keys.name or "", "expected": keys.expected_output, "checks": checks}, here)
        case.vars = _variables(keys, uses)
        yield case


def _variables(case: _CaseKeys, uses: Uses) -> dict[str, Any]:
    named = {name: getattr(case, name) for name in ("inputs", "metadata") if uses.names(name)}
    if not isinstance(case.inputs, dict) or (
        "input" in uses.variables and case.inputs.keys().isdisjoint(uses.variables)
    ):
        return {"input": case.inputs} | named
    return case.inputs | named


def _name_and_arguments(evaluator: Any) -> tuple[str, dict[str, Any]]:
    """From `Name`, `Name: first argument` or `Name: {keyword: argument}`."""
    if not (isinstance(evaluator, dict) and len(evaluator) == 1):
        return str(evaluator), {}
    ((name, given),) = evaluator.items()
    arguments = given if isinstance(given, dict) else {_FIRST_ARGUMENTS.get(name, ""): given}
    return name, {key: value for key, value in arguments.items() if key not in _OF_NO_BEARING}


def _checks(name: str, arguments: dict[str, Any], case: _CaseKeys, where: Where) -> list[Any]:
    match name, arguments:
        case "EqualsExpected", _:
            return [] if case.expected_output is None else ["equals"]
        case "Equals", {"value": value} if value is not None:
            return [{"equals": value}]
        case "Contains", {"value": dict(value)}:
            return [{"equals": value, "partial": True}]
        case "Contains", {"value": str() | int() | float() as value}:
            return [{"contains": value, "ignore_case": not arguments.get("case_sensitive", True)}]
        case "LLMJudge", {"rubric": rubric, **others} if not others:
            return [{"judge": rubric}]
        case "IsInstance", {"": "str"} | {"type_name": "str"}:
            return []  # Every answer is text.
    raise _no_counterpart(name, where)


def _no_counterpart(name: str, where: Where) -> SuiteError:
    return SuiteError(
        f"no check does what this `{name}` evaluator does. Write one in the suite, and "
        f"leave the evaluator out with `cases: {{from: …, ignore: [{name}]}}`.",
        where,
    )
