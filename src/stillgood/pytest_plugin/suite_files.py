"""Suite files as tests, one item a case. The first item to run draws for all, so that calls overlap."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from _pytest.skipping import evaluate_skip_marks
from msgspec import Struct, structs

from stillgood.approvals.accept import Acceptance
from stillgood.calls.options import Options
from stillgood.calls.session import Session
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.core.run import CaseResult, SuiteResult
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.running import open_session, open_trials, run_trials, wait_for
from stillgood.engine.suite import Suite
from stillgood.engine.surroundings import here
from stillgood.engine.trial import Trial
from stillgood.loading.discovery import is_suite_file
from stillgood.loading.suites import load_suites
from stillgood.pytest_plugin.news import SuiteNews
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
    return SuiteFile.from_parent(parent, path=path) if is_suite_file(path.name) else None


class Outcome(Struct):
    failure: str = ""
    tolerated: str = ""


class SuiteFile(pytest.File):
    suite: Suite
    selected: list["CaseItem"]
    settings: Settings
    share: float
    news: SuiteNews | None = None
    _outcomes: dict[str, Outcome] | None = None

    def collect(self) -> Iterator[pytest.Item]:
        try:
            (self.suite,) = load_suites([self.path])
            self.prepared = prepared = PreparedSuite(self.suite, Options())
            Trial(prepared)  # Reads the baseline and the rejects.
        except SuiteError as error:
            raise self.CollectError(str(error)) from None
        self.selected = []
        if self.config.getoption("loadgroup", False):
            self.add_marker(pytest.mark.xdist_group(self.nodeid))
        registered = {re.split(r"[:(]", line)[0].strip() for line in self.config.getini("markers")}
        for each in prepared.all_cases:
            # `::` parts a test's id, and a line break would end it.
            name = re.sub(r"[:%\x00-\x1f]", lambda found: f"%{ord(found[0]):02X}", entry_name(each.case.id))
            item = CaseItem.from_parent(self, name=name, case=each.case)
            for mark in sorted({re.sub(r"\W", "_", tag).lstrip("_") for tag in each.case.tags}):
                if mark and mark not in _ACTIVE_MARKS:
                    if mark not in registered:
                        registered.add(mark)
                        self.config.addinivalue_line("markers", f"{mark}: a tag in a stillgood suite")
                    item.add_marker(mark)
            yield item

    def outcome(self, case_id: str) -> Outcome:
        if self._outcomes is None:
            self._outcomes = {}
            ids = {item.stillgood_case.id for item in self.selected if not evaluate_skip_marks(item)}
            try:
                self._outcomes = wait_for(self._draw(structs.replace(self.settings.options, ids=ids)))
            except SuiteError as error:
                self._outcomes = dict.fromkeys(ids, Outcome(str(error)))
        return self._outcomes.get(case_id) or Outcome("The suite did not run this case.")

    async def _draw(self, options: Options) -> dict[str, Outcome]:
        async with open_session([self.suite], options) as session:
            here.sessions.add(session)
            if self.settings.accept:
                return await self._accept(session)
            (trial,) = open_trials([self.suite], options)
            trial.evidence.share = self.share
            run = await run_trials([trial], session)
        self.news = SuiteNews(run)
        return _outcomes(run.suites[0], good=run.verdict == "pass", stopped=run.stopped)

    async def _accept(self, session: Session) -> dict[str, Outcome]:
        prepared = PreparedSuite(self.suite, session.options)
        acceptance = Acceptance(prepared, session, everything=session.options.fresh)
        await acceptance.draw()
        if not acceptance.refusals:
            acceptance.write()
        self.news = SuiteNews(None, drawn(lambda screen: show_outcome(acceptance, screen)))
        ids = [each.case.id for each in prepared.cases]
        if acceptance.refusals:
            return dict.fromkeys(ids, Outcome(self.news.text.strip()))
        recorded = Outcome("It failed in some of its samples.", "recorded in the baseline")
        return dict.fromkeys(ids, Outcome()) | {name: recorded for name, _ in acceptance.failures()}


def _outcomes(suite: SuiteResult, *, good: bool, stopped: str) -> dict[str, Outcome]:
    """Some item fails exactly when the suite does."""
    troubled = [case for case in suite.cases if case.status not in ("pass", "fixed")]
    certain = [case for case in troubled if case.status in ("fail", "error", "regressed")]
    doubtful = [case for case in troubled if case.status != "known_failing"]
    blamed = set() if good else {case.id for case in certain or doubtful or suite.cases[:1]}
    reasons = " ".join([*suite.reasons, *filter(None, [stopped])])
    outcomes = {case.id: Outcome(reasons if case.id in blamed else "") for case in suite.cases}
    for case in troubled:
        verdict = main_problem(case).verdict
        why = f"{verdict.name}: {verdict.reason}"
        outcomes[case.id] = Outcome(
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
    parent: SuiteFile

    def __init__(self, *, case: Case, **options: Any) -> None:
        super().__init__(callobj=_no_body, **options)
        self.stillgood_case = case
        self.outcome = Outcome()

    def runtest(self) -> None:
        self.outcome = self.parent.outcome(self.stillgood_case.id)
        if self.outcome.failure:
            pytest.fail(self.outcome.failure, pytrace=False)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:  # type: ignore[override]
        return self.outcome.failure or super().repr_failure(excinfo)

    def reportinfo(self) -> tuple[Path, int, str]:
        where = self.stillgood_case.where
        inline = where and Path(where.file).name == self.path.name
        return self.path, (where.line or 1) - 1 if where and inline else 0, f"{self.path.name}::{self.name}"
