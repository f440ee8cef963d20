"""This process's part in a run: running tests, giving the verdict, or without xdist both."""

from collections.abc import Collection, Generator
from typing import TYPE_CHECKING, Any

import msgspec
import pytest
from _pytest.runner import runtestprotocol

from stillgood.calls.progress import Meter
from stillgood.core.errors import SuiteError
from stillgood.core.run import Deferred
from stillgood.engine.surroundings import here
from stillgood.engine.tracking import Tracked
from stillgood.engine.trial import Trial
from stillgood.pytest_plugin import showing
from stillgood.pytest_plugin.as_suite import blank_result, prepared_suite
from stillgood.pytest_plugin.ledger import Ledger
from stillgood.pytest_plugin.marked import EXECUTION, MarkedTest
from stillgood.pytest_plugin.news import Census, MarkedResult, News
from stillgood.pytest_plugin.settings import Marking, Settings, as_usage_error, read_marking
from stillgood.store.baseline import entry_name, read_baseline
from stillgood.text.strings import counted

if TYPE_CHECKING:
    from stillgood.pytest_plugin.watching import Watcher


def _plain(value: Any) -> Any:
    return value.fetch() if isinstance(value, Deferred) else str(value)


class Part:
    def __init__(self, config: pytest.Config, markers: Collection[str], started: float) -> None:
        self._config, self._markers = config, markers
        with as_usage_error():
            self.settings = Settings(config)
        self._ledger = None if hasattr(config, "workerinput") else Ledger(config, self.settings, started)
        self._census: Census | None = None
        self._marked: dict[pytest.Item, tuple[Marking, MarkedResult]] = {}
        self._tracked: dict[str, Tracked] = {}
        self._unmarked_failed: object = None
        self._watcher: Watcher | None = None
        config.pluginmanager.register(self, "stillgood-part")

    def prepare(self) -> None:
        """Apply the command line's options."""
        here.options, here.update = self.settings.call_options, self.settings.update
        if self.settings.calls is None:
            return
        try:
            from stillgood.pytest_plugin.watching import Watcher
        except ModuleNotFoundError:
            raise pytest.UsageError("--stillgood-calls needs `pip install stillgood[record]`.") from None
        self._watcher = Watcher(self.settings.calls)
        self._config.pluginmanager.register(self._watcher, "stillgood-watcher")

    def plan(self, collected: list[pytest.Item], selected: list[pytest.Item]) -> None:
        """Validate every test of ours, selected or not, before any of them runs."""
        settings, chosen = self.settings, set(selected)
        with as_usage_error():
            baseline = read_baseline(settings.baseline)
        tests = [item for item in collected if not hasattr(item, "stillgood_case")]
        for item in tests:
            with as_usage_error(item.nodeid):
                marking = read_marking(item, self._markers, settings)
            if item in chosen:
                compared = baseline is not None or settings.accept
                self._marked[item] = marking, blank_result(item, marking, compared=compared)
        cases: list[Any] = [item for item in selected if item not in self._marked]
        for item in cases:
            item.parent.selected.append(item)
        files = {item.parent for item in cases}
        if settings.update and files:
            from stillgood.approvals.update import refuse_shared_goldens

            with as_usage_error():
                refuse_shared_goldens([file.prepared for file in files])
        compared_suites = sum(file.suite.baseline.exists() for file in files)
        share = 1 / max(1, compared_suites + bool(baseline and self._marked))
        for file in files:
            file.settings, file.share = settings, share

        names = list(baseline.cases) if baseline else []
        gone = self._gone(names, tests)
        whole = max(len(names) - len(gone), len(self._marked))
        left_out = len(selected) < len(collected) or 0 < len(self._marked) < whole
        partial = left_out or not self._collects_whole_files
        self._census = Census(len(selected), partial, gone, share, whole)
        if self._marked:
            results = [result for _, result in self._marked.values()]
            self._trial = Trial(prepared_suite(results, (), settings))
            self._tracked = {tracked.evidence.id: tracked for tracked in self._trial.cases}
            evidence = self._trial.evidence
            evidence.share, evidence.whole, evidence.more_rounds = share, whole, False

    @property
    def _collects_whole_files(self) -> bool:
        return not (self._config.getoption("lf", False) or any("::" in path for path in self._config.args))

    def _gone(self, names: list[str], tests: list[pytest.Item]) -> list[str]:
        """A test is gone only if its file is, or if that was collected whole and lacks it."""
        present = {entry_name(item.nodeid) for item in tests} if names else set()
        seen = {name.partition("::")[0] for name in present} if self._collects_whole_files else set()
        return [
            name
            for name in names
            if name not in present
            and ((file := name.partition("::")[0]) in seen or not (self._config.rootpath / file).exists())
        ]

    def run(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        if self._config.getoption("setuponly", False):
            return None
        hooks, news = item.ihook, News()
        hooks.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        if item in self._marked:
            reports, held = self._run_marked(item, nextitem, news)
        else:
            reports, held = self._run_case(item, nextitem, news), False
        for report in reports:
            showing.mask_if_posted(report, self._config)
        news.census, self._census = self._census, None
        # Whether a held failure counts depends on the other tests, so it is reported once they are in.
        self._send(reports[0], news, reports[1:] if held else [])
        for report in reports[:1] if held else reports:
            hooks.pytest_runtest_logreport(report=report)
        hooks.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def _run_marked(
        self, item: pytest.Item, nextitem: pytest.Item | None, news: News
    ) -> tuple[list[pytest.TestReport], bool]:
        (marking, blank), accept = self._marked[item], self.settings.accept
        result, tracked = msgspec.structs.replace(blank, votes=[]), self._tracked[item.nodeid]
        if self._watcher and tracked.entry and not accept:
            result.replayed = self._watcher.replays_baseline(item, tracked.entry, marking.samples)
            tracked.evidence.replayed = result.replayed
        test = MarkedTest(item, marking, result, tracked, self._trial.evidence, self._watcher)
        test.run(nextitem, accept=accept)
        telling, executions = test.telling, test.executions
        news.marked, result.prompt = result, telling.prompt
        reports = [*telling.reports[:-1], executions[-1].reports[-1]]
        main, outcome = reports[-2], telling.sample.outcome
        try:
            if self._watcher:
                self._watcher.save(whole=bool(result.votes) and outcome != "error")
        except SuiteError as error:
            showing.fail(reports[-1], str(error))
        main.duration = sum(each.reports[-2].duration for each in executions)
        if not result.votes:
            return reports, False
        if outcome == "pass":
            news.goldens = telling.goldens
            return reports, False
        fault = self._watcher and self._watcher.fault
        if outcome == "error" and (fault or not any(report.failed for report in reports)):
            showing.fail(main, telling.sample.error)
        if main.failed and telling.calls:
            showing.add_section(main, "model calls", telling.calls())
        if main.failed and len(executions) > 1:
            passes = sum(each.sample.outcome == "pass" for each in executions)
            showing.add_section(main, "stillgood", f"Passed {passes:,} of {counted(len(executions), 'run')}.")
        return reports, not (telling.is_final or (not accept and test.fails_alone))

    def _run_case(self, item: Any, nextitem: pytest.Item | None, news: News) -> list[pytest.TestReport]:
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        news.suite, item.parent.news = item.parent.news, None
        if item.outcome.tolerated:
            showing.tolerate(reports[1], item.outcome.tolerated)
        return reports

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.failed and call.excinfo and EXECUTION in item.stash:
            item.stash[EXECUTION].raised.append((report, call.excinfo.value))
        return report

    def unmarked(self, report: pytest.TestReport) -> None:
        """Pass on the calls and goldens of an ordinary test that used `expect`."""
        if report.failed or (report.skipped and report.when == "call"):
            self._unmarked_failed = here.test
        if report.when == "teardown":
            passed = self._unmarked_failed is not here.test and not here.failed_critical
            self._send(report, News(ours=False, goldens=here.goldens if passed else []), [])

    def _send(self, carrier: pytest.TestReport, news: News, held: list[pytest.TestReport]) -> None:
        while here.sessions:
            session = here.sessions.pop()
            progress = session.progress
            news.target.append(progress.target)
            news.judge.append(progress.judge)
            news.notes += session.notes
            progress.target, progress.judge = Meter(), Meter()
        if self._watcher:
            news.target.append(self._watcher.take_meter())
        if self._ledger:
            self._ledger.add(news, held)
            return
        serialise = self._config.hook.pytest_report_to_serializable
        vars(carrier)["stillgood"] = [
            msgspec.json.encode(news, enc_hook=_plain).decode(),
            [serialise(config=self._config, report=report) for report in held],
        ]

    def receive(self, carrier: pytest.TestReport) -> None:
        if self._ledger:
            encoded, serialised = vars(carrier).pop("stillgood")
            restore = self._config.hook.pytest_report_from_serializable
            held = [restore(config=self._config, data=data) for data in serialised]
            for report in held:
                report.node = vars(carrier).get("node")
            self._ledger.add(msgspec.json.decode(encoded, type=News), held)

    def finish(self, session: pytest.Session) -> None:
        option = self._config.option
        if self._ledger and not (option.collectonly or self._config.getoption("setuponly", False)):
            self._ledger.close(session)
