"""The controller: gathers every test's result in one process, and gives one verdict and one summary."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import pytest
from msgspec import structs

from stillgood.approvals.goldens import write_held_goldens, written_note
from stillgood.calls.session import Session
from stillgood.core.approvals import Accepted
from stillgood.core.errors import SuiteError
from stillgood.core.run import Run, SuiteResult, joined_runs
from stillgood.engine.results import require_a_pass
from stillgood.pytest_plugin import showing
from stillgood.pytest_plugin.marked.judging import HeldFailures, accept_marked, judge_marked
from stillgood.pytest_plugin.results import ItemResult, MarkedResult
from stillgood.pytest_plugin.settings import Settings
from stillgood.reports.publish import publish, show_verdict
from stillgood.reports.summary import spending_facts
from stillgood.reports.terminal.accept_view import show_outcome
from stillgood.reports.terminal.screen import Screen
from stillgood.store.baseline import Baseline, read_baseline, write_baseline
from stillgood.store.environment import in_ci
from stillgood.store.files import shown
from stillgood.text.strings import counted, some_of

_NOT_COUNTED = "The tests' own model calls were not counted. --stillgood-calls=cache counts and replays them."


class Controller:
    """The part of the plugin that sees all the tests. Under xdist, no worker has one."""

    def __init__(self, config: pytest.Config, settings: Settings, started: float) -> None:
        self._config, self._settings, self._started = config, settings, started
        self._all = ItemResult()
        self._ran = 0
        self._marked: dict[str, MarkedResult] = {}
        self._held: dict[str, list[pytest.TestReport]] = {}
        self._errors: list[str] = []
        self._run: Run | None = None
        self._found_none = False
        config.pluginmanager.register(self, "stillgood-controller")

    def add(self, result: ItemResult, held: list[pytest.TestReport]) -> None:
        """`held` are the reports of a failure that counts or not, depending on the other tests."""
        self._ran += result.ours
        self._all.collected = self._all.collected or result.collected
        self._all.skipped += result.skipped
        self._all.runs += result.runs
        self._all.accepted += result.accepted
        self._all.goldens += result.goldens
        if (marked := result.marked) and marked.votes:
            while marked.id in self._marked:  # As with `--dist each`.
                marked.id += "+"
            self._marked[marked.id] = marked
            if held:
                self._held[marked.id] = held

    def close(self, tests: pytest.Session) -> None:
        session = Session(self._settings.options, self._config.rootpath)
        missing = self._all.collected.selected - self._ran if self._all.collected else 0
        if missing > 0:
            session.dispatcher.stop(f"{counted(missing, 'selected test')} did not finish")
        skipped = [*self._all.skipped, *(self._all.collected.skipped if self._all.collected else ())]
        if skipped and in_ci() and not self._settings.accept:
            tests_skipped = counted(len(skipped), "test")
            session.dispatcher.stop(
                f"under CI every test in a baseline must run, and {tests_skipped} did not: {some_of(skipped)}"
            )
        suites = [*self._judge_marked(session.dispatcher.stopped), *self._suite_files()]
        require_a_pass(suites)
        self._found_none = self._settings.demands_tests and not (self._marked or suites or self._all.accepted)
        with self._noting_errors():
            if self._all.goldens and (written := write_held_goldens(self._all.goldens)):
                session.note(written_note(written))
        own = session.as_run(suites, partial=bool(self._all.collected and self._all.collected.partial))
        self._run = run = structs.replace(
            joined_runs([*self._all.runs, own], suites),
            commit=own.commit,
            edits=own.edits,
            seconds=round(time.time() - self._started, 3),
            started=datetime.fromtimestamp(self._started, UTC).isoformat(timespec="milliseconds"),
        )
        if run.verdict == "pass" and (failed := tests.testsfailed + len(self._errors)):
            run.notes.append(f"pytest fails all the same, on {counted(failed, 'other failure')}.")
        with self._noting_errors():
            if suites:
                publish(run, session.state, self._settings.reports)
        if self._errors:
            self._fail_the_run("\n".join(self._errors))
        elif (suites or (skipped and run.stopped)) and not tests.testsfailed and run.verdict != "pass":
            self._fail_the_run(" ".join([*(why for suite in suites for why in suite.reasons), run.stopped]))

    def _judge_marked(self, stopped: str) -> list[SuiteResult]:
        """Judge or accept the marked tests, and report the failures that were held back."""
        results, collected = [self._marked[name] for name in sorted(self._marked)], self._all.collected
        suites, failures = [], HeldFailures()
        with self._noting_errors():
            if results and collected and self._settings.accept:
                accepted, failures = accept_marked(results, self._held, collected, self._settings, stopped)
                self._all.accepted.append(accepted)
            elif results and collected:
                alone = not any(run.suites for run in self._all.runs)
                suite, failures = judge_marked(results, self._held, collected, self._settings, alone=alone)
                if self._settings.calls is None:
                    suite.notes.append(_NOT_COUNTED)
                suites.append(suite)
            elif collected and collected.gone:
                self._settle_gone(collected.gone)
        for name, (call, teardown) in sorted(self._held.items()):
            if name in failures.tolerated and name not in failures.blamed:
                showing.tolerate(call, failures.tolerated[name])
            else:
                showing.fail(call, failures.blamed.get(name) or " ".join(self._errors))
            self._log(call, teardown)
        return suites

    def _settle_gone(self, gone: list[str]) -> None:
        """Where no marked test ran, to stand beside those that are gone."""
        path, text = self._settings.baseline, f"{counted(len(gone), 'test')} ({some_of(gone)})"
        if not self._settings.accept:
            raise SuiteError(
                f"Less is tested, and that must be accepted with --stillgood-accept. Gone: {text}."
            )
        baseline = read_baseline(path, mend=True) or Baseline()
        baseline.cases = {name: entry for name, entry in baseline.cases.items() if name not in gone}
        write_baseline(path, baseline)
        self._all.accepted.append(Accepted(shown(path), [], len(baseline.cases), removed=[text]))

    def _suite_files(self) -> list[SuiteResult]:
        suites = sorted((suite for run in self._all.runs for suite in run.suites), key=lambda each: each.file)
        names = [suite.name for suite in suites]
        return [structs.replace(one, name=one.file) if names.count(one.name) > 1 else one for one in suites]

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except SuiteError as error:
            self._errors.append(str(error))

    def _fail_the_run(self, why: str) -> None:
        """Where no test is to blame, the run fails as one more, so that JUnit agrees with the exit code."""
        place = "stillgood", None, "run"
        self._log(
            pytest.TestReport("stillgood::run", place, {}, "failed", why, "call"),
            pytest.TestReport("stillgood::run", place, {}, "passed", None, "teardown"),
        )

    def _log(self, *reports: pytest.TestReport) -> None:
        for report in reports:
            self._config.hook.pytest_runtest_logreport(report=report)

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
        for accepted in self._all.accepted:
            show_outcome(accepted, screen)
        if (run := self._run) is not None and run.suites:
            show_verdict(run, screen, every=self._config.get_verbosity() > 1)
        elif run is not None:
            for note in run.notes:
                screen.line((note, "warn"))
            if run.calls.made or run.calls.cached:
                screen.line(" · ".join(spending_facts(run.calls, run.judge_calls, 0)[:-1]))
        if self._found_none:
            screen.line(("No marked test or suite ran, so nothing was judged.", "bad"))
