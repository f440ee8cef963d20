"""Stand-ins for an agent's tools."""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

from msgspec import structs

from stillgood.calls.caller import Caller
from stillgood.calls.tap.offline import run_unless_it_calls_out
from stillgood.checks.builtin.calls_wanted import args_differ, spell
from stillgood.core.case import Case
from stillgood.core.chat import ToolCall
from stillgood.core.errors import NoVerdict, SuiteError, errors_at
from stillgood.store.files import Folder
from stillgood.targets.agent.dialogue import ToolResult
from stillgood.targets.agent.script import Mock
from stillgood.targets.agent.tools import Toolbox
from stillgood.targets.results import result_as_text
from stillgood.text.strings import describe, fingerprint
from stillgood.text.templates import has_template, render_all


class Unmocked(Exception):
    """No mock takes a call. The message says why."""


class MockSet:
    """Each tool's mocks, in the order that they are tried. Making one runs none of the user's code."""

    def __init__(self, mocks: Mapping[str, Any] | None) -> None:
        self.of = {name: _as_list(name, given) for name, given in (mocks or {}).items()}
        self._every = [(name, mock) for name, mocks in self.of.items() for mock in mocks]
        self.runs_code = any(mock.python for _, mock in self._every)
        self._templated = any(has_template([one.args, one.result, one.error]) for _, one in self._every)
        self.digest = fingerprint(
            {name: [(one.args, one.result, one.error) for one in mocks] for name, mocks in self.of.items()}
        )

    def require_known(self, toolbox: Toolbox) -> None:
        for name, mock in self._every:
            with errors_at(mock.where):
                toolbox.require(name, mock.args)

    def require_same_code(self, then: Folder, now: Folder) -> None:
        from stillgood.store.user_code import source_of

        for _, mock in self._every:
            if mock.python and source_of(mock.python, then) != source_of(mock.python, now):
                raise SuiteError(f"{mock.python} has changed, and only today's can be run.", mock.where)

    def loaded(self, folder: Folder) -> "MockSet":
        """These mocks, with functions in place of the references to them."""
        return self._changed(partial(_load, folder)) if self.runs_code else self

    def for_case(self, case: Case) -> "MockSet":
        return self._changed(partial(_render, case)) if self._templated else self

    def before(self, others: "MockSet") -> "MockSet":
        names = {**self.of, **others.of}
        return MockSet({name: [*self.of.get(name, ()), *others.of.get(name, ())] for name in names})

    async def reply(self, call: ToolCall, caller: Caller) -> ToolResult:
        mock = next((one for one in self.of.get(call.name, ()) if not args_differ(one.args, call.args)), None)
        if mock is None:
            lack = "no mock has those `args`" if call.name in self.of else "it has no mock"
            raise Unmocked(f"the model called {spell(call)}, and {lack}")
        if callable(mock.python):
            return ToolResult(await _call_mock(mock.python, call, caller))
        return ToolResult(mock.result) if mock.error is None else ToolResult(mock.error, is_error=True)

    def _changed(self, change: Callable[[Mock], Mock]) -> "MockSet":
        changed: dict[str, list[Mock]] = {}
        for name, mock in self._every:
            with errors_at(mock.where):
                changed.setdefault(name, []).append(change(mock))
        return MockSet(changed)


def _as_list(name: str, given: Any) -> list[Mock]:
    if not isinstance(given, list):
        short = Mock(python=given) if callable(given) else Mock(result=given)
        given = [given if isinstance(given, Mock) else short]
    if not given or not all(isinstance(mock, Mock) for mock in given):
        raise SuiteError(f"the mocks of `{name}` must be a list like [{{args: …, result: …}}].")
    for mock in given:
        if sum(part is not None for part in (mock.result, mock.error, mock.python)) != 1:
            raise SuiteError(f"a mock of `{name}` needs one of `result`, `error` and `python`.", mock.where)
    return list(given)


def _load(folder: Folder, mock: Mock) -> Mock:
    from stillgood.store.user_code import load_function

    if not isinstance(mock.python, str):
        return mock
    return structs.replace(mock, python=load_function(mock.python, folder))


def _render(case: Case, mock: Mock) -> Mock:
    args, result, error = render_all([mock.args, mock.result, mock.error], case.vars)
    return structs.replace(mock, args=args, result=result, error=error)


async def _call_mock(function: Callable[..., Any], call: ToolCall, caller: Caller) -> str:
    try:
        bound = inspect.signature(function).bind(**deepcopy(call.args))
    except TypeError as error:
        raise Unmocked(f"the model called {spell(call)}, which its mock cannot take: {error}") from None
    try:
        result = await run_unless_it_calls_out(caller, partial(function, *bound.args, **bound.kwargs))
    except NoVerdict:
        raise
    except Exception as error:
        raise NoVerdict(f"the mock of {call.name} raised {describe(error)}") from error
    return result_as_text(result)
