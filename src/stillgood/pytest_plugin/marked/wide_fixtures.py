"""Fixtures wider than a function that hold a model's answer.

To judge one answer ten times is not ten samples, so such a fixture is run again for each further sample.
Nothing marks it as an answer, so that goes for any that just returns some text or data.
"""

import inspect
import re
from collections.abc import Generator
from contextlib import suppress
from pathlib import PurePath
from typing import Any

import pytest

from stillgood.core.errors import NoVerdict
from stillgood.pytest_plugin import internals
from stillgood.targets.results import result_as_text

_LONGEST_ANSWER = 200_000


class WideFixtures:
    """The wide fixtures that have been set up, and which of them the running test has had run again."""

    def __init__(self) -> None:
        self._requests: dict[Any, Any] = {}
        self._texts: dict[Any, str] = {}
        self._originals: dict[Any, Any] = {}
        self._answers: list[Any] | None = None
        self.varying = ""
        """A fixture of the running test that came out otherwise when run again."""

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, object, object]:
        value = yield
        if fixturedef.scope != "function" and fixturedef not in self._originals:
            self._requests[fixturedef], self._texts[fixturedef] = request, _as_answer(value)
        return value

    def note_use(self, item: pytest.Item, answer: str) -> None:
        """After a test's first run. `answer` is what it gave `expect`, if anything."""
        if self._answers is not None:
            return
        wide = [each for each in internals.fixtures_of(item) if each in self._requests]
        self._answers = []
        for fixture in reversed(wide):  # Whatever builds on a fixture comes after it.
            text, function = self._texts[fixture], inspect.unwrap(fixture.func)
            has_teardown = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
            users = [other for other in wide if fixture.argname in other.argnames and other is not fixture]
            if text and (not has_teardown or text == answer) and all(user in self._answers for user in users):
                self._answers.insert(0, fixture)

    def run_again(self) -> None:
        """Before a further sample. A fixture that raises passes that on to the sample's set-up."""
        for fixture in self._answers or ():
            self._originals.setdefault(fixture, internals.result_of(fixture))
            request = self._requests[fixture]
            with suppress(Exception, pytest.fail.Exception, pytest.skip.Exception):
                value = request.node.ihook.pytest_fixture_setup(fixturedef=fixture, request=request)
                if _as_answer(value) != self._texts[fixture]:
                    self.varying = f"{request.node.nodeid}::{fixture.argname}[{request.param_index}]"

    def restore(self) -> None:
        """After a test's last run, so that the next test finds its fixtures as they were."""
        for fixture, result in self._originals.items():
            internals.put_result(fixture, result)
        self._originals, self._answers, self.varying = {}, None, ""


def _as_answer(value: Any) -> str:
    """Empty for what is plainly no answer: nothing, a number, an address, a path, an object or a data set."""
    if (
        value is None
        or isinstance(value, int | float | PurePath)
        or (isinstance(value, str | list | dict | set) and not value)
    ):
        return ""
    with suppress(NoVerdict):
        text = result_as_text(value)
        if len(text) <= _LONGEST_ANSWER and not re.fullmatch(r"\w+://\S+|/\S+", text):
            return text
    return ""
