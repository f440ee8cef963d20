"""A check that the user writes in Python."""

import ast
from collections.abc import Callable
from functools import cache, partial
from inspect import getsource, signature
from typing import Any

from stillgood.calls.tap.offline import run_unless_it_calls_out
from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Finding, Setup
from stillgood.checks.builtin.yours.arguments import ARGUMENTS, require_arguments
from stillgood.core.case import Case
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.text.code import meaning_of, parse_source
from stillgood.text.strings import shorten

__all__ = ["Python"]


class Python(Check):
    """A function of your own, plain or async.

    `function` is `file.py:name` or `package.module:name`. It gets the arguments that it names, out of
    `output`, `json`, `vars`, `expected`, `reasoning`, `calls`, `prompt` and the case's variables. It returns
    `True` or `False`, or a pair like `(False, "why")`. It may use `assert` instead, and return nothing. Any
    other result or exception is an error.

        - python: checks.py:totals_add_up
    """

    key = "python"
    is_decisive = True

    function: str | Callable[..., Any]

    def prepare(self, setup: Setup) -> None:
        from stillgood.store.user_code import load_function

        given = self.function
        self._function = load_function(given, setup.folder) if isinstance(given, str) else given
        self._title = getattr(self._function, "__name__", "the function")
        try:
            self._parameters = list(signature(self._function).parameters.values())
        except (TypeError, ValueError):
            raise SuiteError(f"{given!r} is not a function whose arguments can be read.") from None

    def admit(self, case: Case) -> None:
        named = (p for p in self._parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))
        require_arguments(self._title, (p.name for p in named if p.default is p.empty), case)

    def identity(self, setup: Setup, case: Case) -> Any:
        """What the function does, so that a comment or another function in its file is no edit."""
        source, given = self.former_identity(setup), self.function
        name = given.rpartition(":")[2].strip().partition(".")[0] if isinstance(given, str) else None
        return source and meaning_of(source, name)

    def former_identity(self, setup: Setup) -> Any:
        from stillgood.store.user_code import source_of

        return source_of(self.function, setup.folder)

    async def test(self, answer: Answer) -> Finding:
        positional, named = self._arguments(answer)
        try:
            result = await run_unless_it_calls_out(
                answer.caller, partial(self._function, *positional, **named)
            )
        except AssertionError as error:
            return Finding(False, str(error) or self._failed_line(error))
        return self._read(result, answer)

    def _arguments(self, answer: Answer) -> tuple[list[Any], dict[str, Any]]:
        positional = []
        named: dict[str, Any] = {}
        for parameter in self._parameters:
            name = parameter.name
            if parameter.kind is parameter.VAR_KEYWORD:
                taken = {other.name for other in self._parameters}
                named |= {
                    key: ARGUMENTS[key](answer) for key in ("output", "vars", "expected") if key not in taken
                }
            elif parameter.kind is not parameter.VAR_POSITIONAL:
                value = (
                    ARGUMENTS[name](answer)
                    if name in ARGUMENTS
                    else answer.case.vars.get(name, parameter.default)
                )
                if parameter.kind is parameter.POSITIONAL_ONLY:
                    positional.append(value)
                else:
                    named[name] = value
        return positional, named

    def _read(self, result: Any, answer: Answer) -> Finding:
        if isinstance(result, Finding):
            return result
        if result is None and _only_asserts(self._function):
            return self.finding(True, lambda: f"every assert in {self._title} holds")
        holds, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
        # NumPy's comparisons give a boolean of its own.
        if type(holds).__name__ not in ("bool", "bool_") or not isinstance(reason, str | None):
            raise NoVerdict(f"{self._title} returned {shorten(repr(result))}, not True or False")
        return self.finding(
            bool(holds), lambda: reason or f"{self._title} returned {holds} for {answer.shown}"
        )

    def _failed_line(self, error: AssertionError) -> str:
        from traceback import extract_tb

        return f"{self._title} failed at `{extract_tb(error.__traceback__)[-1].line or 'an assert'}`"


@cache
def _only_asserts(function: Callable[..., Any]) -> bool:
    """Whether returning nothing is this function's way to pass, rather than a forgotten `return`."""
    try:
        tree = parse_source(getsource(function))
    except (OSError, TypeError, SyntaxError):
        return False
    nodes = list(ast.walk(tree))
    # Python's -O drops asserts, and with them the whole check.
    asserts = __debug__ and any(isinstance(node, ast.Assert) for node in nodes)
    return asserts and not any(isinstance(node, ast.Return) and node.value for node in nodes)
