"""Tells a model's bad answer from a test that broke."""

from collections.abc import Sequence
from traceback import walk_tb

import pytest

from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.loading.arguments import FailsOn
from stillgood.pytest_plugin.internals import CALLING_MODULE, FIXTURES_MODULE
from stillgood.targets.app.function import is_listed
from stillgood.text.strings import describe, valid

_MACHINERY = (FIXTURES_MODULE, "pytest_timeout")
_UNITTEST_FIXTURES = ("setUp", "tearDown", "asyncSetUp", "asyncTearDown")


def is_failure(error: BaseException, fails_on: Sequence[FailsOn]) -> bool:
    """Whether `error`, raised by a test's body, is one that a pass rate or baseline may forgive."""
    frames = [(f.f_globals.get("__name__"), f.f_code.co_name) for f, _ in walk_tb(error.__traceback__)]
    if any(module in _MACHINERY or name in _UNITTEST_FIXTURES for module, name in frames):
        return False
    if isinstance(error, BaseExceptionGroup):
        return all(is_failure(inner, fails_on) for inner in error.exceptions)
    if isinstance(error, pytest.fail.Exception):
        return not is_unrunnable(error)
    if isinstance(error, NoVerdict | SuiteError):
        return False
    return isinstance(error, AssertionError) or is_listed(error, fails_on)


def is_unrunnable(outcome: BaseException) -> bool:
    """pytest itself fails an async test that no plugin can run. Before 8.4, it skips it."""
    modules = [frame.f_globals.get("__name__") for frame, _ in walk_tb(outcome.__traceback__)]
    return modules[-2:] == [CALLING_MODULE, pytest.fail.__module__]


def reason_for(error: BaseException) -> str:
    plain = isinstance(error, AssertionError | pytest.fail.Exception) and str(error)
    return valid(plain or describe(error))
