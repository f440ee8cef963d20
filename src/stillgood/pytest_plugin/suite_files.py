"""Suite files as tests, one item a case. The first item to run draws for all, so that calls overlap."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from msgspec import Struct, structs

from stillgood.api.running import open_trials, run_trials
from stillgood.approvals.accept import Acceptance, accept_all
from stillgood.calls.loops import wait
from stillgood.calls.options import Options
from stillgood.calls.session import Session
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.core.progress import Progress
from stillgood.core.run import CaseResult, SuiteResult
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.suite import Suite
from stillgood.loading.suites.discovery import (
    is_only_a_base,
    is_promptfoo_name,
    is_suite_file,
    may_be_stray,
    was_accepted,
)
from stillgood.loading.suites.load import load_file
from stillgood.loading.suites.strays import refuse_strays
from stillgood.pytest_plugin.internals import evaluate_skip_marks
from stillgood.pytest_plugin.neighbours import restart_timer
from stillgood.pytest_plugin.results import ItemResult
from stillgood.pytest_plugin.settings import Settings
from stillgood.pytest_plugin.showing import drawn
from stillgood.reports.summary import main_problem
from stillgood.reports.terminal.accept_view import show_outcome
from stillgood.reports.terminal.cases import show_changes, show_failures
from stillgood.store.baseline import entry_name

_ACTIVE_MARKS = {"skip", "skipif", "xfail", "parametrize", "usefixtures", "filterwarnings"}
_ACTIVE_MARKS |= {"stillgood", "asyncio", "anyio", "timeout", "flaky", "xdist_group"}
"""A tag is only a label, so it never becomes one of these."""


def collect(path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if may_be_stray(path.name):
        return StrayFile.from_parent(parent, path=path)
    is_config = is_promptfoo_name(path.name) and (parent.session.isinitpath(path) or was_accepted(path))
    return SuiteFile.from_parent(parent, path=path) if is_config or is_suite_file(path.name) else None


class StrayFile(pytest.File):
    """What may be a baseline with no suite, or a misnamed suite. It holds no test."""

    def collect(self) -> list[pytest.Item]:
        try:
            refuse_strays([], [self.path])
        except SuiteError as error:
            if not is_only_a_base(self.path, self.config.rootpath):
                raise self.CollectError(str(error)) from None
        return []


class CaseOutcome(Struct):
    """Why a case's item fails, if it does, and why that is tolerated, if it is."""

    failure: str = ""
    tolerated: str = ""


class SuiteFile(pytest.File):
    """A suite file, collected; or one of the several suites that a promptfoo config may make."""

    suite: Suite
    selected: list["CaseItem"]
    settings: Settings
    share: float
    result: ItemResult
    """What is yet to be sent to the controller."""
    _outcomes: dict[str, CaseOutcome] | None = None

    def __init__(self, *, suite: Suite | None = None, **options: Any) -> None:
        super().__init__(**options)
        self._given = suite

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        try:
            suites = [self._given] if self._given else load_file(self.path)
            if len(suites) > 1:
                yield from map(self._part, suites)
                return
            (self.suite,) = suites
            self.prepared = prepared = open_trials(
                [self.suite], Options(accepting=self.config.option.stillgood_accept)
            )[0].prepared
        except SuiteError as error:
            if is_only_a_base(self.path, self.config.rootpath):
                return
            raise self.CollectError(str(error)) from None
        self.selected, self.result = [], ItemResult()
        if self.config.getoption("loadgroup", False):
            self.add_marker(pytest.mark.xdist_group(self.nodeid))
        registered = {re.split(r"[:(]", line)[0].strip() for line in self.config.getini("markers")}
        for each in prepared.all_cases:
            item = CaseItem.from_parent(self, name=_node_name(entry_name(each.case.id)), case=each.case)
            for mark in sorted({re.sub(r"\W", "_", tag).lstrip("_") for tag in each.case.tags}):
                if mark and mark not in _ACTIVE_MARKS:
                    if mark not in registered:
                        registered.add(mark)
                        self.config.addinivalue_line("markers", f"{mark}: a tag in a stillgood suite")
                    item.add_marker(mark)
            yield item

    def _part(self, suite: Suite) -> "SuiteFile":
        name = _node_name(suite.part)
        return SuiteFile.from_parent(
            self, path=self.path, name=name, nodeid=f"{self.nodeid}::{name}", suite=suite
        )

    def outcome(self, running: "CaseItem") -> CaseOutcome:
        if self._outcomes is None:
            self._outcomes = {}
            ids = {item.stillgood_case.id for item in self.selected if not evaluate_skip_marks(item)}
            try:
                with Session(structs.replace(self.settings.options, ids=ids), self.path.parent) as session:
                    draw = self._accept if self.settings.accept else self._run
                    self._outcomes = draw(session, _timing_each_sample(running, session.progress))
            except SuiteError as error:
                self._outcomes = dict.fromkeys(ids, CaseOutcome(str(error)))
        return self._outcomes.get(running.stillgood_case.id) or CaseOutcome(
            "The suite did not run this case."
        )

    def _run(self, session: Session, tick: Callable[[], None]) -> dict[str, CaseOutcome]:
        (trial,) = open_trials([self.suite], session.options)
        trial.evidence.share = self.share
        self.result.runs.append(run := wait(run_trials([trial], session, whole=False), tick))
        return _outcomes(run.suites[0], good=run.verdict == "pass", stopped=run.stopped)

    def _accept(self, session: Session, tick: Callable[[], None]) -> dict[str, CaseOutcome]:
        prepared = PreparedSuite(self.suite, session.options)
        (accepted,) = wait(
            accept_all([Acceptance(prepared, everything=session.options.fresh)], session), tick
        )
        self.result = ItemResult(runs=[session.as_run()], accepted=[accepted])
        refusal = drawn(lambda screen: show_outcome(accepted, screen)).strip() if accepted.refusals else ""
        recorded = CaseOutcome("It failed in some of its samples.", "recorded in the baseline")
        return {each.case.id: CaseOutcome(refusal) for each in prepared.cases} | dict.fromkeys(
            accepted.failures, recorded
        )


def _node_name(text: str) -> str:
    """`::` parts a test's id, and a line break would end it."""
    return re.sub(r"[:%\x00-\x1f]", lambda found: f"%{ord(found[0]):02X}", text)


def _timing_each_sample(item: pytest.Item, progress: Progress) -> Callable[[], None]:
    """One item waits for the whole suite, so its timeout starts again whenever a sample has been drawn."""
    drawn = 0

    def tick() -> None:
        nonlocal drawn
        if progress.drawn != drawn:
            drawn = progress.drawn
            restart_timer(item, in_call=True)

    return tick


def _outcomes(suite: SuiteResult, *, good: bool, stopped: str) -> dict[str, CaseOutcome]:
    """Some item fails exactly when the suite does."""
    troubled = [case for case in suite.cases if case.status not in ("pass", "fixed")]
    certain = [case for case in troubled if case.status in ("fail", "error", "regressed")]
    doubtful = [case for case in troubled if case.status != "known_failing"]
    blamed = set() if good else {case.id for case in certain or doubtful or suite.cases[:1]}
    reasons = " ".join([*suite.reasons, *filter(None, [stopped])])
    outcomes = {case.id: CaseOutcome(reasons if case.id in blamed else "") for case in suite.cases}
    for case in troubled:
        verdict = main_problem(case).verdict
        why = f"{verdict.name}: {verdict.reason}"
        outcomes[case.id] = CaseOutcome(
            f"{why}\n{_shown(case)}\n{reasons}".rstrip(),
            "" if case.id in blamed else f"{case.status.replace('_', ' ')}: {why}",
        )
    return outcomes


def _shown(case: CaseResult) -> str:
    if case.status in ("fail", "error"):
        return drawn(lambda screen: show_failures([case], screen, every=True))
    return drawn(lambda screen: show_changes(case.status, [case], screen, every=True))


def _no_body() -> None:
    """Makes a case a function to pytest, so that autouse fixtures apply."""


class CaseItem(pytest.Function):
    """One case of a suite file, as a test."""

    parent: SuiteFile

    def __init__(self, *, case: Case, **options: Any) -> None:
        super().__init__(callobj=_no_body, **options)
        self.stillgood_case = case
        self.outcome = CaseOutcome()

    def runtest(self) -> None:
        self.outcome = self.parent.outcome(self)
        if self.outcome.failure:
            pytest.fail(self.outcome.failure, pytrace=False)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:  # type: ignore[override]
        return self.outcome.failure or super().repr_failure(excinfo)

    def reportinfo(self) -> tuple[Path, int, str]:
        where = self.stillgood_case.where
        inline = where and Path(where.file).name == self.path.name
        return self.path, (where.line or 1) - 1 if where and inline else 0, f"{self.path.name}::{self.name}"
