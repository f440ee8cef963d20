"""The plugin's hooks. Every pytest run loads this file, so it imports the rest only when a test needs it."""

import sys
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from functools import cached_property
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from stillgood.api.running_test import RunningTest, current_test

if TYPE_CHECKING:
    from stillgood.calls.session import Session
    from stillgood.core.model_spec import ModelSpec
    from stillgood.pytest_plugin.runner import Runner


class _OwnModules:
    """Finds our modules ahead of pytest, which would rewrite each as it does a test's, and slowly."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("stillgood.") else None

    def withdraw(self) -> None:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]


class Hooks:
    """Hands over to the runner once there is something for it to do."""

    def __init__(self, config: pytest.Config, markers: set[str], *, has_flags: bool) -> None:
        self._config, self._markers = config, markers
        self._started = time.time()
        self._ours: set[pytest.Item] = set()
        self._files: dict[str, str] = {}
        self._unmarked: RunningTest | None = None
        self.updates_goldens: bool = config.option.stillgood_update
        outside_tests = ExitStack()
        outside_tests.enter_context(current_test.holding(RunningTest(self)))
        sys.meta_path.insert(0, finder := _OwnModules())
        outside_tests.callback(finder.withdraw)
        config.add_cleanup(outside_tests.close)
        if has_flags or config.getini("stillgood_calls"):
            self._runner.start_recorder()

    def __dir__(self) -> list[str]:
        """pytest 8.0 reads every attribute of a plugin, which would start the runner."""
        return [name for name in vars(Hooks) if name.startswith("pytest_")]

    @cached_property
    def _runner(self) -> "Runner":
        from stillgood.pytest_plugin.runner import Runner

        return Runner(self._config, self._markers, self._started)

    @property
    def session(self) -> "Session":
        return self._runner.session

    @property
    def judge_model(self) -> "ModelSpec | None":
        return self._runner.settings.judge_model

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        is_named = _may_name_a_suite(file_path.name) and parent.session.isinitpath(file_path)
        if not (self._config.option.stillgood or is_named):
            return None
        from stillgood.pytest_plugin.suite_files import collect

        return collect(file_path, parent)

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        named = any(map(_may_name_a_suite, config.args))
        if not (named or config.option.stillgood) or config.option.dist not in ("load", "worksteal"):
            return None
        from stillgood.pytest_plugin.scheduling import SuitesTogether

        return SuitesTogether(config, log)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        collected = list(items)
        yield
        ours = [item for item in collected if self._is_ours(item)]
        self._ours = set(ours).intersection(items)
        # With no test of ours left, a baseline may still list some that are gone.
        if self._ours or (self._config.rootpath / self._config.getini("stillgood_baseline")).exists():
            self._runner.plan(ours, [item for item in items if item in self._ours], self._files)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._files[report.nodeid] = report.outcome

    def _is_ours(self, item: pytest.Item) -> bool:
        return hasattr(item, "stillgood_case") or any(m.name in self._markers for m in item.iter_markers())

    @pytest.hookimpl(wrapper=True, specname="pytest_runtest_protocol")
    def pytest_around_a_test(self, item: pytest.Item) -> Generator[None, object, object]:
        with current_test.holding(RunningTest(self, item.path, item.nodeid)) as test:
            self._unmarked = None if item in self._ours else test
            if self._unmarked and "[" in item.nodeid and "stillgood.text.privacy" in sys.modules:
                from stillgood.pytest_plugin.masking import masked_announcement

                with masked_announcement(item):
                    return (yield)
            return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        return self._runner.run(item, nextitem, self) if item in self._ours else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "stillgood"):
            self._runner.receive(report)
        elif test := self._unmarked:
            test.failed |= report.failed or (report.skipped and report.when == "call")
            if report.when == "teardown" and "_runner" in vars(self):
                self._runner.pass_on_unmarked(test, report)
        # xdist holds a worker's reports to their true ids.
        if "stillgood_shown_as" in vars(report) and not hasattr(self._config, "workerinput"):
            report.nodeid, location = vars(report).pop("stillgood_shown_as")
            report.location = tuple(location)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        # A project that makes no use of stillgood is left alone.
        if "stillgood.text.privacy" in sys.modules:
            from stillgood.pytest_plugin import masking

            masking.learn_from(item, failed=report.failed)
            if self._unmarked:
                masking.mask_report(report, self._config, ours=self._unmarked.has_expected)
        return report

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            self._unmarked = None
            if "_runner" in vars(self):
                self._runner.finish(session)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        if "stillgood.text.privacy" in sys.modules and not hasattr(self._config, "workerinput"):
            from stillgood.pytest_plugin.masking import mask_cache

            mask_cache(self._config)


def _may_name_a_suite(text: str) -> bool:
    return "stillgood.y" in text.lower() or "promptfooconfig." in text
