"""The runner: runs our tests in one process, and passes their results to the controller."""

from collections.abc import Collection, Generator
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
import pytest

from stillgood.api.running_test import PytestRun, RunningTest, running_test
from stillgood.calls.session import Session
from stillgood.core.case import Case
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.core.progress import Meter
from stillgood.core.run import encodable
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.replays import verifying_first
from stillgood.engine.trial import Trial
from stillgood.pytest_plugin import masking, showing
from stillgood.pytest_plugin.controller import Controller
from stillgood.pytest_plugin.internals import runtestprotocol
from stillgood.pytest_plugin.marked.baselined import (
    is_a_selection,
    missing_tests,
    picks_by_name,
    skipped_tests,
)
from stillgood.pytest_plugin.marked.execution import EXECUTION
from stillgood.pytest_plugin.marked.failures import is_unrunnable
from stillgood.pytest_plugin.marked.runs import MarkedTest
from stillgood.pytest_plugin.marked.suite import blank_result, marked_trial, prepared_suite
from stillgood.pytest_plugin.marked.wide_fixtures import WideFixtures
from stillgood.pytest_plugin.neighbours import Reruns, Timers
from stillgood.pytest_plugin.results import Collected, ItemResult, MarkedResult
from stillgood.pytest_plugin.settings import RECORDING_MODES, Marking, Settings, as_usage_error, read_marking
from stillgood.store.baseline import entry_name, read_baseline
from stillgood.text.strings import counted

if TYPE_CHECKING:
    from stillgood.pytest_plugin.marked.recorder import Recorder


class Runner:
    """Without xdist there is one, with the controller beside it. With xdist, each process has one."""

    def __init__(self, config: pytest.Config, markers: Collection[str], started: float) -> None:
        self._config, self._markers = config, markers
        with as_usage_error():
            self.settings = Settings(config)
        self.session = Session(self.settings.options, config.rootpath)
        """For the calls of the tests' own code."""
        config.add_cleanup(self.session.close)
        is_worker = hasattr(config, "workerinput")
        self._controller = None if is_worker else Controller(config, self.settings, started)
        self._collected: Collected | None = None
        self._marked: dict[pytest.Item, tuple[Marking, MarkedResult, int]] = {}
        """Each selected test's options, its result before any run, and its place in `_trial`."""
        self._recorder: Recorder | None = None
        self._wide = WideFixtures()
        config.pluginmanager.register(self, "stillgood-runner")
        config.pluginmanager.register(Timers(), "stillgood-timers")
        # A recording has just one answer for a wide fixture.
        if self.settings.calls not in RECORDING_MODES:
            config.pluginmanager.register(self._wide, "stillgood-wide-fixtures")

    def start_recorder(self) -> None:
        if self.settings.calls is None:
            return
        from stillgood.pytest_plugin.marked.recorder import SPENT_EARLY, Recorder

        self.session.progress.target = self._config.stash.get(SPENT_EARLY, self.session.progress.target)
        self._recorder = Recorder(self.settings.calls, self.session)
        self._config.pluginmanager.register(self._recorder, "stillgood-recorder")

    def plan(self, collected: list[pytest.Item], selected: list[pytest.Item], files: dict[str, str]) -> None:
        """Validate every test of ours, selected or not, before any runs. `files` has each file's outcome."""
        settings, chosen, blanks = self.settings, set(selected), []
        with as_usage_error():
            baseline = read_baseline(settings.baseline, mend=settings.accept)
        tests = [item for item in collected if not hasattr(item, "stillgood_case")]
        for item in tests:
            masking.learn_from(item, failed=False)
            with as_usage_error(item.nodeid):
                marking = read_marking(item, self._markers, settings)
            if item in chosen or baseline:
                blanks.append(blank_result(item, marking, compared=baseline is not None or settings.accept))
            if item in chosen:
                self._marked[item] = marking, blanks[-1], len(self._marked)
        cases = [item for item in selected if item not in self._marked]
        share = self._plan_suite_files(cases, compared_too=bool(baseline and self._marked))
        names = list(baseline.cases) if baseline else []
        gone, renamed = missing_tests(names, tests, files, self._config), {}
        if blanks:
            absent = set(names).difference(gone, (entry_name(each.id) for each in blanks))
            self._prepared = prepared_suite(blanks, absent, {item.nodeid for item in self._marked}, settings)
            if on_disk := self._prepared.on_disk:
                gone = on_disk.pairing.gone
                renamed = {
                    test: name for test, name in on_disk.pairing.same.items() if name != entry_name(test)
                }
        whole, picks = (
            max(len(names) - len(gone), len(self._marked)),
            is_a_selection(self._config, self._markers),
        )
        partial = picks or len(selected) < len(collected) or 0 < len(self._marked) < whole
        skipped = [] if picks else skipped_tests(names, files, self._config)
        self._collected = Collected(
            len(selected),
            partial,
            [] if picks_by_name(self._config) else gone,
            renamed,
            skipped,
            share,
            whole,
        )
        if self._marked:
            self._trial = self._trial_of(self._prepared, self._collected)

    def _plan_suite_files(self, cases: list[Any], *, compared_too: bool) -> float:
        """Returns each compared suite's share of the false alarms. The marked tests may be one more."""
        for item in cases:
            item.parent.selected.append(item)
        files = {item.parent for item in cases}
        if self.settings.update and files:
            from stillgood.approvals.update import refuse_shared_goldens

            with as_usage_error():
                refuse_shared_goldens([file.prepared for file in files])
        share = 1 / max(1, sum(file.suite.baseline.exists() for file in files) + compared_too)
        for file in files:
            file.settings, file.share = self.settings, share
        return share

    def _trial_of(self, prepared: PreparedSuite, collected: Collected) -> Trial:
        if not self.settings.accept:
            return marked_trial(prepared, collected)
        from stillgood.approvals.accept import Acceptance

        return Acceptance(prepared, everything=True).trial

    def run(self, item: Any, nextitem: pytest.Item | None, run: PytestRun) -> bool | None:
        if self._config.getoption("setuponly", False):
            return None
        hooks, held = item.ihook, False
        nodeid, location = masking.shown_as(item.nodeid, item.location, self._config)
        hooks.pytest_runtest_logstart(nodeid=nodeid, location=location)
        if item in self._marked:
            test = self._run_marked(item, nextitem, run)
            reports, held = self._reports_of(test)
            passed = test.result.votes and test.telling.sample.outcome == "pass"
            result = ItemResult(marked=test.result, goldens=test.telling.goldens if passed else [])
            on_disk = None if test.result.votes else self._prepared.on_disk
            result.skipped = [item.nodeid] if on_disk and on_disk.latest(Case(id=item.nodeid)) else []
        else:
            reports = runtestprotocol(item, log=False, nextitem=nextitem)
            result, item.parent.result = item.parent.result, ItemResult()
            result.skipped = (
                [item.nodeid] if reports[0].skipped and item.parent.suite.baseline.exists() else []
            )
            if item.outcome.tolerated:
                showing.tolerate(reports[1], item.outcome.tolerated)
            elif item.outcome.failure:
                Reruns(item).explain(reports[1])
        for report in reports:
            masking.mask_report(report, self._config, ours=True)
        self._send(reports[0], result, reports[1:] if held else [])
        for report in reports[:1] if held else reports:
            hooks.pytest_runtest_logreport(report=report)
        hooks.pytest_runtest_logfinish(nodeid=nodeid, location=location)
        return True

    def _run_marked(self, item: pytest.Item, nextitem: pytest.Item | None, run: PytestRun) -> MarkedTest:
        marking, blank, place = self._marked[item]
        result, case = msgspec.structs.replace(blank, votes=[]), self._trial.cases[place]
        is_untold = case.known and not case.baseline_identities
        if self._recorder and is_untold and (on_disk := self._prepared.on_disk):
            case.baseline_indices = on_disk.baseline.cases[on_disk.pairing.same[item.nodeid]].indices
            result.replayed = self._recorder.replays_only(item, case.baseline_indices, marking.samples)
            case.evidence.replayed = result.replayed
        trial = self._trial.part([case])
        trial.plan = verifying_first([case], trial.plan)
        test = MarkedTest(item, marking, result, trial, self._recorder, self._wide)
        test.run(nextitem, partial(RunningTest, run, item.path, item.nodeid))
        result.prompt = test.telling.prompt
        return test

    def _reports_of(self, test: MarkedTest) -> tuple[list[pytest.TestReport], bool]:
        """The test's reports, and whether they hold a failure that the other tests may yet excuse."""
        telling, executions = test.telling, test.executions
        reports = [*telling.reports[:-1], executions[-1].reports[-1]]
        main, outcome = reports[-2], telling.sample.outcome
        try:
            if self._recorder:
                self._recorder.save(test.allowed, whole=bool(test.result.votes) and outcome != "error")
        except SuiteError as error:
            showing.fail(reports[-1], str(error))
        main.duration = sum(each.reports[-2].duration for each in executions)
        if not test.result.votes or outcome == "pass":
            return reports, False
        fault = self._recorder and self._recorder.fault
        if outcome == "error" and (fault or not any(report.failed for report in reports)):
            showing.fail(main, telling.sample.error)
        elif outcome == "fail" and not main.failed:
            showing.fail(main, telling.sample.problems[0].reason)
        if main.failed and telling.calls:
            showing.add_section(main, "model calls", telling.calls())
        if main.failed and len(executions) > 1:
            passes = sum(each.sample.outcome == "pass" for each in executions)
            showing.add_section(main, "stillgood", f"Passed {passes:,} of {counted(len(executions), 'run')}.")
        if outcome == "fail":
            test.reruns.explain(main)
        return reports, not (telling.is_final or (not self.settings.accept and test.fails_alone))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.failed and call.excinfo and EXECUTION in item.stash:
            item.stash[EXECUTION].raised.append((report, call.excinfo.value))
        return report

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        """Raise a failure that `expect` held back. What went wrong after it would not have happened."""
        __tracebackhide__ = True
        try:
            yield
        except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
            if isinstance(error, pytest.skip.Exception) and EXECUTION in item.stash and is_unrunnable(error):
                raise NoVerdict("no plugin runs this async test. Install pytest-asyncio or anyio.") from None
            if not (test := running_test()) or not test.held_failures or test.failed_critical:
                raise
        if (test := running_test()) and test.held_failures:
            raise next(iter(test.held_failures)) from None

    def pass_on_unmarked(self, test: RunningTest, teardown: pytest.TestReport) -> None:
        """Send the calls and goldens of an ordinary test that used `expect`."""
        goldens = [] if test.failed or test.failed_critical else test.goldens
        if goldens or self._collected or self._has_spent:
            self._send(teardown, ItemResult(ours=False, goldens=goldens), [])

    @property
    def _has_spent(self) -> bool:
        calls = self.session.progress.calls
        return bool(calls.made or calls.cached or self.session.notes)

    def _send(self, carrier: pytest.TestReport, result: ItemResult, held: list[pytest.TestReport]) -> None:
        result.collected, self._collected = self._collected, None
        if self._has_spent:
            result.runs.append(self.session.as_run())
            self.session.progress.target, self.session.progress.judge = Meter(), Meter()
            self.session.notes.clear()
        if self._controller:
            self._controller.add(result, held)
            return
        serialise = self._config.hook.pytest_report_to_serializable
        vars(carrier)["stillgood"] = [
            msgspec.json.encode(result, enc_hook=encodable).decode(),
            [serialise(config=self._config, report=report) for report in held],
        ]

    def receive(self, carrier: pytest.TestReport) -> None:
        """Take a result that a worker sent."""
        if self._controller:
            encoded, serialised = vars(carrier).pop("stillgood")
            restore = self._config.hook.pytest_report_from_serializable
            held = [restore(config=self._config, data=data) for data in serialised]
            for report in held:
                report.node = vars(carrier).get("node")
            self._controller.add(msgspec.json.decode(encoded, type=ItemResult), held)

    def finish(self, tests: pytest.Session) -> None:
        if self._controller and not (
            self._config.option.collectonly or self._config.getoption("setuponly", False)
        ):
            self._controller.close(tests)
