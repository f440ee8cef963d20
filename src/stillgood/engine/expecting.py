"""`expect`: every check, as an assertion about one value."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from msgspec import structs

from stillgood.checks import options
from stillgood.checks.base import Check, Setup
from stillgood.checks.bound import BoundCheck
from stillgood.checks.plan import CaseChecks
from stillgood.checks.registry import check_class, check_keys
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.core.errors import NoVerdict, SuiteError, suggest
from stillgood.core.text import quoted
from stillgood.engine.ambient import with_caller
from stillgood.engine.arguments import ModelLike, as_model
from stillgood.engine.sampling import _set_reasoning_apart
from stillgood.engine.surroundings import here
from stillgood.store.files import Folder
from stillgood.targets.function import as_output

if TYPE_CHECKING:
    from stillgood.engine.expect_methods import CheckMethods
else:
    CheckMethods = object


def expect(
    value: Any,
    *,
    vars: Mapping[str, Any] | None = None,
    expected: Any = None,
    judge_model: ModelLike | None = None,
) -> "Expectation":
    """Begin checking text, a mapping, a list, a dataclass or a pydantic model.

    `vars` is the input that it answers, for the checks that read one, such as `grounded` and `judge`.
    """
    __tracebackhide__ = True
    if value is None:
        raise NoVerdict("`expect` was given None, which is no answer.")
    output = structs.replace(as_output(value))
    _set_reasoning_apart(output)
    here.answer = output.text
    return Expectation(output, Case(vars=dict(vars or {}), expected=expected), judge_model)


class Expectation(CheckMethods):
    """A check that fails raises `AssertionError`, and one with no verdict `NoVerdict`. Others chain."""

    def __init__(self, output: Output, case: Case, judge_model: ModelLike | None) -> None:
        self._output, self._case, self._judge_model = output, case, judge_model

    def satisfies(self, check: Check) -> Self:
        """Apply a check object, such as one of your own class."""
        __tracebackhide__ = True
        if not isinstance(check, Check):
            raise SuiteError(f"{check!r} is not a check. For a function, use `.python(function)`.")
        try:
            bound = self._bind(check)
        except SuiteError as error:
            raise SuiteError(f"`{check.typed_key}`: {error.message}", error.where) from None
        summary = frozenset[str](), frozenset[str](), check.judge_calls, False
        apply = CaseChecks([bound], self._case, summary, from_model=False).apply
        verdicts = with_caller(partial(apply, self._output, ()))
        for verdict in sorted(verdicts, key=lambda verdict: verdict.outcome != "fail"):
            if verdict.outcome == "fail":
                here.failed_critical |= verdict.critical
                failure = AssertionError(f"{verdict.name}: {verdict.reason}")
                if not verdict.critical:
                    failure.add_note(f"The answer was {quoted(self._output.text, 400)}")
                raise failure
            if verdict.outcome == "error" and verdict.key != "when":
                raise NoVerdict(f"{verdict.name}: {verdict.reason}")
        return self

    def _bind(self, check: Check) -> BoundCheck:
        """As a suite would, except that text is never a template: here it is often a test's data."""
        check = structs.replace(check, **options.for_case(check, [], self._case))
        given = self._judge_model
        judge = here.judge_model() if given is None else as_model(given, "judge_model")
        check.prepare(Setup(Folder(here.test.path.parent if here.test else Path.cwd()), judge))
        check.admit(self._case)
        if check.when is None:
            return BoundCheck(check, check.typed_key, None)
        from stillgood.checks.expression import expression

        return BoundCheck(check, check.typed_key, expression(check.when))

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Self]:
            __tracebackhide__ = True
            kind = None if name.startswith("_") else check_class(name.removeprefix("not_"))
            if kind is None:
                raise AttributeError(f"there is no check `{name}`. {suggest(name, self.__dir__())}")

            def method(*values: Any, **chosen: Any) -> Self:
                __tracebackhide__ = True
                check = kind(*values, **chosen)
                return self.satisfies(~check if name.startswith("not_") else check)

            method.__doc__ = kind.__doc__
            return method

        def __dir__(self) -> list[str]:
            return ["satisfies", *(prefix + key for key in check_keys() for prefix in ("", "not_"))]
