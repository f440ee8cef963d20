"""Gathers every test's news in one process, and gives one verdict and one summary."""

import os
import time
from datetime import UTC, datetime
from typing import Any

import pytest
from msgspec import structs

from stillgood.calls.progress import Meter, spending
from stillgood.core.errors import SuiteError
from stillgood.core.run import Run, SuiteResult, run_verdict
from stillgood.engine.expected_goldens import GoldenUpdate, write_goldens
from stillgood.pytest_plugin import showing
from stillgood.pytest_plugin.judging import Ruling, accept_marked, judge_marked
from stillgood.pytest_plugin.news import Census, MarkedResult, News
from stillgood.pytest_plugin.settings import Settings
from stillgood.reports.summary import spending_facts
from stillgood.reports.terminal.run_view import show_run
from stillgood.reports.terminal.screen import Screen
from stillgood.store.files import shown
from stillgood.store.git import head_commit
from stillgood.text.strings import counted, some_of


class Ledger:
    def __init__(self, config: pytest.Config, settings: Settings, started: float) -> None:
        self._config, self._settings = config, settings
        self._census: Census | None = None
        self._ran = 0
        self._results: dict[str, MarkedResult] = {}
        self._held: list[tuple[MarkedResult, list[pytest.TestReport]]] = []
        self._runs: list[Run] = []
        self._target: list[Meter] = []
        self._judge: list[Meter] = []
        self._goldens: list[GoldenUpdate] = []
        self._notes: dict[str, None] = {}
        self._texts: list[str] = []
        self._troubles: list[str] = []
        self._run: Run | None = None
        self._found_none = False
        self._started = started
        config.pluginmanager.register(self, "stillgood-ledger")

    def add(self, news: News, held: list[pytest.TestReport]) -> None:
        self._census = self._census or news.census
        self._ran += news.ours
        self._target += news.target
        self._judge += news.judge
        self._goldens += news.goldens
        self._notes |= dict.fromkeys(news.notes)
        if news.suite:
            self._runs += [] if news.suite.run is None else [news.suite.run]
            self._texts.append(news.suite.text)
        if (result := news.marked) and result.votes:
            while result.id in self._results:  # As with `--dist each`.
                result.id += "+"
            self._results[result.id] = result
            if held:
                self._held.append((result, held))

    def close(self, session: pytest.Session) -> None:
        census, ruling = self._census, Ruling()
        missing = census.selected - self._ran if census else 0
        stopped = f"{counted(missing, 'selected test')} did not finish" if missing > 0 else ""
        results = [self._results[name] for name in sorted(self._results)]
        try:
            if results and census:
                rule = accept_marked if self._settings.accept else judge_marked
                ruling = rule(
                    results, {result.id for result, _ in self._held}, census, self._settings, stopped
                )
        except SuiteError as error:
            ruling = Ruling(blamed=dict.fromkeys(self._results, str(error)))
            self._troubles.append(str(error))
        self._texts.append(ruling.text)
        self._report_held(ruling)
        self._found_none = self._settings.demands_tests and not (results or any(self._texts) or self._runs)
        suites = [*filter(None, [ruling.suite]), *self._suite_results()]
        try:
            self._write_goldens()
        except SuiteError as error:
            self._troubles.append(str(error))
        try:
            if suites:
                self._publish(suites, stopped, session.testsfailed + len(self._troubles))
        except SuiteError as error:
            self._troubles.append(str(error))
        if self._troubles:
            self._fail_the_run("\n".join(self._troubles))
        elif not session.testsfailed and self._run is not None and self._run.verdict != "pass":
            reasons = [reason for suite in suites for reason in suite.reasons]
            self._fail_the_run(" ".join([*reasons, self._run.stopped]))

    def _fail_the_run(self, why: str) -> None:
        """Where no test is to blame, the run fails as one more, so that JUnit agrees with the exit code."""
        for report in (
            pytest.TestReport("stillgood::run", ("stillgood", None, "run"), {}, "failed", why, "call"),
            pytest.TestReport("stillgood::run", ("stillgood", None, "run"), {}, "passed", None, "teardown"),
        ):
            self._config.hook.pytest_runtest_logreport(report=report)

    def _report_held(self, ruling: Ruling) -> None:
        for result, (call, teardown) in sorted(self._held, key=lambda each: each[0].id):
            if result.id in ruling.blamed:
                showing.fail(call, ruling.blamed[result.id])
            else:
                showing.tolerate(call, ruling.tolerated[result.id])
            for report in (call, teardown):
                self._config.hook.pytest_runtest_logreport(report=report)

    def _suite_results(self) -> list[SuiteResult]:
        suites = sorted((suite for run in self._runs for suite in run.suites), key=lambda suite: suite.file)
        names = [suite.name for suite in suites]
        return [
            structs.replace(each, name=each.file) if names.count(each.name) > 1 else each for each in suites
        ]

    def _publish(self, suites: list[SuiteResult], stopped: str, failed: int) -> None:
        from stillgood.reports.files import write_report
        from stillgood.reports.keeping import keep

        stopped = next(filter(None, [*(run.stopped for run in self._runs), stopped]), "")
        verdict = run_verdict(suites, stopped) if suites or stopped else "pass"
        if failed and verdict == "pass":
            self._notes[f"pytest fails all the same, on {counted(failed, 'other failure')}."] = None
        calls = spending(*self._target, *self._judge)
        self._run = Run(
            verdict=verdict,
            calls=calls,
            judge_calls=spending(*self._judge),
            usd=calls.usd,
            seconds=round(time.time() - self._started, 3),
            started=datetime.fromtimestamp(self._started, UTC).isoformat(timespec="milliseconds"),
            commit=head_commit(self._config.rootpath),
            partial=bool(self._census and self._census.partial) or any(run.partial for run in self._runs),
            stopped=stopped,
            notes=list(self._notes),
            suites=suites,
        )
        keep(self._run, self._settings.state)
        for path in self._settings.reports:
            write_report(self._run, path)

    def _write_goldens(self) -> None:
        if written := write_goldens(self._goldens) if self._goldens else []:
            files = some_of([shown(path) for path in written])
            self._notes[f"Wrote {counted(len(written), 'golden')}, to read and commit: {files}."] = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Any:
        if getattr(report, "wasxfail", "").startswith(showing.TOLERATED):
            return "tolerated", "t", ("TOLERATED", {"yellow": True})
        return None

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._found_none and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if text := showing.drawn(self._summarise, colour=terminalreporter.hasmarkup).strip("\n"):
            terminalreporter.section("stillgood")
            terminalreporter.line(text)

    def _summarise(self, screen: Screen) -> None:
        screen.write("".join(self._texts))
        calls = spending(*self._target, *self._judge)
        if self._run is not None:
            show_run(self._run, screen, every=self._config.get_verbosity() > 1)
            if os.environ.get("GITHUB_ACTIONS") == "true":
                from stillgood.reports.github import announce

                announce(self._run, screen)
        else:
            for note in self._notes:
                screen.line((note, "warn"))
            if calls.made or calls.cached:
                screen.line(" · ".join(spending_facts(calls, spending(*self._judge), 0)[:-1]))
        if self._found_none:
            screen.line(("No marked test or suite ran, so nothing was judged.", "bad"))
