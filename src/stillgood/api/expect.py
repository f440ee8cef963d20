"""`expect`: every check, as an assertion about one value."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from msgspec import structs

from stillgood.api.calling import current_caller, is_of_a_suite
from stillgood.api.chains import call_site, is_still_in_use
from stillgood.api.running_test import RunningTest, running_test
from stillgood.calls.caller import current_sample
from stillgood.calls.loops import wait
from stillgood.checks import options
from stillgood.checks.base import Check, Setup
from stillgood.checks.bound import BoundCheck, condition_of
from stillgood.checks.builtin.meaning.comparing import Comparing
from stillgood.checks.plan import CaseChecks
from stillgood.checks.registry import check_class, check_keys
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.core.verdict import Verdict
from stillgood.engine.sampling import refuse_empty, split_reasoning
from stillgood.loading.arguments import ModelLike, as_model, validated
from stillgood.store.baseline import entry_name
from stillgood.store.files import Folder
from stillgood.targets.results import as_output
from stillgood.text.privacy import hide_data, keys, mask_by_looks, private_values
from stillgood.text.strings import quoted, suggest

if TYPE_CHECKING:
    from stillgood.api.expect_methods import CheckMethods
else:
    CheckMethods = object

_setups: dict[tuple[Path, str], Setup] = {}
"""By folder and judge. They keep models open and folders listed from one `expect` to the next."""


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
    split_reasoning(output)
    case = Case(vars=dict(vars or {}), expected=expected)
    private_values.add_columns(case.vars)
    return Expectation(output, case, judge_model)


class Expectation(CheckMethods):
    """A value to be checked. A failure raises `AssertionError`, and a check with no verdict `NoVerdict`."""

    def __init__(self, output: Output, case: Case, judge_model: ModelLike | None) -> None:
        self._output, self._case, self._judge_model = output, case, judge_model
        self._passed: list[Verdict] = []
        self._golden_name = ""
        self._calls = [call_site()]
        self._failure: AssertionError | None = None
        self._may_be_empty = False
        self._test = running_test()
        # In a suite that a test runs, the verdict is the suite's to give.
        self._judged_test = None if is_of_a_suite(current_sample.get()) else self._test
        if self._judged_test:
            self._judged_test.answer, self._judged_test.has_expected = output.text, True
        self._updates = bool(self._judged_test and self._judged_test.run.updates_goldens)

    def satisfies(self, check: Check) -> Self:
        """Apply a check object, such as one of your own class."""
        __tracebackhide__ = True
        if not isinstance(check, Check):
            raise SuiteError(f"{check!r} is not a check. For a function, use `.python(function)`.")
        check = validated(check, Check, check.typed_key)
        self._calls.append(call_site())
        if self._failure is None or check.critical:
            self._apply(check)
        if (failure := self._failure) and not self._holds_back(failure):
            self._failure = None
            raise failure
        return self

    def _apply(self, check: Check) -> None:
        __tracebackhide__ = True
        setup = self._setup(check)
        try:
            case = self._case_for(check, setup)
            checks = _bound(check, case, setup)
        except SuiteError as error:
            raise SuiteError(f"`{check.typed_key}`: {error.message}", error.where) from None
        self._may_be_empty |= checks.may_want_nothing
        if not self._may_be_empty:
            refuse_empty(self._output)
        verdicts = hide_data(wait(checks.apply(self._output, (), caller := current_caller())))
        if self._judged_test:
            self._judged_test.caught += caller.caught
        for verdict in sorted(verdicts, key=lambda verdict: verdict.outcome != "fail"):
            if verdict.outcome == "fail" and self._updates and isinstance(check, Comparing) and case.id:
                self._update_golden(check, case, setup)
            elif verdict.outcome == "fail":
                return self._fail(verdict)
            elif verdict.outcome == "error" and verdict.key != "when":
                _setups.clear()  # The user may mend a key or an address, and try again.
                if self._judged_test and self._failure:
                    self._judged_test.held_failures.clear()  # A critical check with no verdict outweighs it.
                raise NoVerdict(f"{verdict.name}: {verdict.reason}")
            elif verdict.outcome == "pass":
                self._passed.append(verdict)
                if self._judged_test:
                    self._judged_test.allowed.update(verdict.allowed or ())
        return None

    def _fail(self, verdict: Verdict) -> None:
        __tracebackhide__ = True
        failure = AssertionError(f"{verdict.name}: {verdict.reason}")
        if self._judged_test:
            self._judged_test.links[failure] = len(self._calls) - 2
        if verdict.critical:
            if self._judged_test:
                self._judged_test.failed_critical = True
            raise failure
        failure.add_note(f"The answer was {quoted(keys.hide(self._output.text), 400)}")
        self._failure = self._failure or failure

    def _holds_back(self, failure: AssertionError) -> bool:
        """In a marked test, until the expectation's last check, or at the latest until the test ends."""
        test = self._judged_test
        if not (test and test.is_marked) or current_sample.get():
            return False
        test.held_failures.pop(failure, None)
        if holds := is_still_in_use(self._calls):
            test.held_failures[failure] = None
        return holds

    def _setup(self, check: Check) -> Setup:
        given, test = self._judge_model, self._test
        usual = test.run.judge_model if test else None
        judge = usual if given is None else as_model(given, "judge_model")
        if judge is None and check.judge_calls:
            raise SuiteError(
                f"`{check.typed_key}` needs a judge, and none is chosen for you. Write "
                '`expect(..., judge_model="...")`, or set `stillgood_judge_model` in pytest\'s ini file.'
            )
        folder = test.path.parent if test and test.path else Path.cwd()
        if (key := (folder, repr(judge))) not in _setups:
            _setups[key] = Setup(Folder(folder), judge, updating="`pytest --stillgood-update`")
        return _setups[key]

    def _case_for(self, check: Check, setup: Setup) -> Case:
        """Only a check with a golden needs the case to have an id."""
        if not (isinstance(check, Comparing) and check.golden_folder):
            return self._case
        goldens = check.goldens(setup)
        if not (check.name or self._golden_name):
            self._golden_name = _next_golden_name(self._judged_test, goldens.path)
        name = check.name or self._golden_name
        if not (self._updates or goldens.find(name)):
            del setup.opened[goldens.path]  # It may have been written since the folder was listed.
        return structs.replace(self._case, id=name)

    def _update_golden(self, check: Comparing, case: Case, setup: Setup) -> None:
        __tracebackhide__ = True
        from stillgood.approvals.goldens import GoldenUpdate, objection_to

        if objection := objection_to(self._output, self._passed):
            raise AssertionError(f"no golden was written: the answer is unfit, as {objection}.")
        folder, by = str(check.goldens(setup).path), getattr(check, "by", None)
        assert self._judged_test
        self._judged_test.goldens.append(GoldenUpdate(folder, case.id, by, self._output, list(self._passed)))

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


def _next_golden_name(test: RunningTest | None, folder: Path) -> str:
    """`test_file.TestClass.test_name[id]`, then the same with `-2` for the test's second answer."""
    if not (test and test.path):
        raise SuiteError('outside pytest a golden needs a name. Give it `name="..."`.')
    module = test.path.resolve()
    # Test files of one name in two folders may share a folder of goldens.
    place = module.relative_to(os.path.commonpath([module.parent, folder])).with_suffix("")
    test.unnamed_goldens += 1
    number = f"-{test.unnamed_goldens}" if test.unnamed_goldens > 1 else ""
    return entry_name(".".join([*place.parts, *test.nodeid.split("::", 2)[1:]]) + number, mask_by_looks)


def _bound(check: Check, case: Case, setup: Setup) -> CaseChecks:
    """As a suite would bind it, except that text is never a template: here it is often a test's data."""
    check = structs.replace(check, **options.for_case(check, [], case))
    check.prepare(setup)
    check.admit(case)
    bound = BoundCheck(check, f"{check.typed_key}:", condition_of(check))
    return CaseChecks([bound], case, (frozenset(), frozenset(), check.judge_calls, False), from_model=False)
