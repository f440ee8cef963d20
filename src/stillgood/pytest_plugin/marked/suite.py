"""Marked tests as a suite, so that the command's own engine and gate judge and record them."""

import ast
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from typing import Any

import pytest

from stillgood.calls.caller import Caller
from stillgood.calls.options import Options
from stillgood.checks.base import Setup
from stillgood.core.case import Case
from stillgood.core.errors import NoVerdict, Where
from stillgood.core.run import Version
from stillgood.engine.identity import MatchedBaseline
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.suite import Suite
from stillgood.engine.suite_trial import SuiteTrial
from stillgood.pytest_plugin.places import EARLIER
from stillgood.pytest_plugin.results import Collected, MarkedResult
from stillgood.pytest_plugin.settings import Marking, Settings
from stillgood.targets.base import Attempt, Outline, Target
from stillgood.text.code import parse_source
from stillgood.text.strings import fingerprint, valid

NAME = "pytest"
_DEEPEST = 20


class _MarkedTests(Target):
    """The marked tests, as a target. It only describes them: their samples come from pytest's runs."""

    reads_any_variable = True

    def __init__(self, results: Mapping[str, MarkedResult]) -> None:
        self._results = results

    def version(self) -> Version:
        return Version(model={"pytest": "marked tests"})

    def admit(self, case: Case, setup: Setup) -> Outline:
        if (result := self._results.get(case.id)) is None:
            return Outline(judges=True)
        return Outline(result.keys, frozenset([result.key] if result.critical else []), judges=True)

    def identifying_keys(self, case: Case) -> frozenset[str]:
        """A test is known by its code and parameters. One that did not run is like no other."""
        return frozenset({self._results[case.id].key if case.id in self._results else "absent"})

    async def answer(self, case: Case, caller: Caller) -> Attempt:
        raise NoVerdict("only pytest can run a test")


def prepared_suite(
    results: Iterable[MarkedResult], absent: Iterable[str], selected: Collection[str], settings: Settings
) -> PreparedSuite:
    """`absent` names the baseline's tests that still exist but did not run. They stay in it."""
    by_id = {result.id: result for result in results}
    cases = [Case(id=each.id, vars=each.vars, where=each.where) for each in by_id.values()]
    suite = Suite(
        name=NAME,
        target=_MarkedTests(by_id),
        cases=cases + [Case(id=name) for name in absent],
        gate=settings.gate,
        baseline=settings.baseline,
    )
    prepared = PreparedSuite(suite, options := Options(ids=selected, accepting=settings.accept))
    if not settings.accept and prepared.on_disk and _learn_known_places(by_id.values(), prepared.on_disk):
        return PreparedSuite(suite, options)  # They have one more check now.
    return prepared


def _learn_known_places(results: Iterable[MarkedResult], baseline: MatchedBaseline) -> bool:
    """Tell the tests that are unedited where they are known to fail. Returns whether any is."""
    found = False
    for result in results:
        entry = baseline.entry(Case(id=result.id))
        for key in entry.checks if entry and result.key in entry.checks else ():
            if key.startswith(EARLIER):
                result.known_place, found = key.rpartition(" ")[2], True
    return found


def marked_trial(prepared: PreparedSuite, collected: Collected) -> SuiteTrial:
    """pytest has gone on to other tests by the time that a further round could be asked for."""
    trial = SuiteTrial(prepared)
    trial.evidence.share, trial.evidence.whole = collected.share, collected.whole
    trial.evidence.more_rounds = False
    return trial


def blank_result(item: pytest.Item, marking: Marking, *, compared: bool) -> MarkedResult:
    """Only a test that is `compared` with a baseline needs its code read."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    function = getattr(item, "function", None)
    code = _code_of(function) if compared and function else ""
    file, line, _ = item.location
    return MarkedResult(
        item.nodeid,
        {name: _as_data(value) for name, value in parameters.items()},
        Where(file.replace("\\", "/"), None if line is None else line + 1),
        f"test:{fingerprint(code, marking.samples, marking.passes)}",
        [],
        marking.critical,
    )


@cache
def _code_of(function: Callable[..., Any]) -> str:
    """Its statements, whatever their layout. Decorators stay out, so that a new parameter edits no other."""
    try:
        source = inspect.getsource(function)
        tree = parse_source(source)
    except (OSError, TypeError, SyntaxError):
        return ""
    found = next((n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)), None)
    if found is None:
        return source
    return "\n".join(map(ast.unparse, found.body[ast.get_docstring(found) is not None :]))


def _as_data(value: Any, depth: int = 0) -> Any:
    """A parameter, as far as it is plain data. Anything else has no spelling that holds between runs."""
    if isinstance(value, str):
        return valid(value)
    if value is None or type(value) in (bool, int, float):
        return value
    if depth < _DEEPEST and isinstance(value, list | tuple):
        return [_as_data(item, depth + 1) for item in value]
    if depth < _DEEPEST and isinstance(value, dict):
        return {str(_as_data(key)): _as_data(item, depth + 1) for key, item in value.items()}
    if depth < _DEEPEST and hasattr(type(value), "__dataclass_fields__"):
        return _as_data({name: getattr(value, name, None) for name in value.__dataclass_fields__}, depth + 1)
    return f"<{type(value).__name__}>"
