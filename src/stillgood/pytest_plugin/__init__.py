"""The pytest plugin. Every pytest run loads this file, so it imports the rest only when a test needs it."""

import time
from collections.abc import Generator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from stillgood.engine.surroundings import here

if TYPE_CHECKING:
    from stillgood.pytest_plugin.part import Part


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("stillgood", "tests of prompts, models and agents").addoption
    add("--stillgood", action="store_true", help="Collect suite files, as if each were named.")
    add("--stillgood-pass-rate", metavar="RATE", help="The share of marked tests that must pass, like 95%%.")
    add("--stillgood-accept", action="store_true", help="Record today's results as the baseline.")
    add("--stillgood-update", action="store_true", help="Rewrite goldens.")
    add(
        "--stillgood-report",
        action="append",
        metavar="FILE",
        help="Write a report: .json, .xml, .md, .html or .csv. Repeatable.",
    )
    add(
        "--stillgood-calls",
        choices=("watch", "record", "replay"),
        help="See the application's model calls in marked tests; also record them; or replay those.",
    )
    add("--stillgood-fresh", action="store_true", help="Ignore stillgood's cache.")
    add("--stillgood-offline", action="store_true", help="Let suites and judges use only the cache.")
    parser.addini("stillgood_markers", "Markers of your own that mean `stillgood`.", "args")
    parser.addini("stillgood_pass_rate", "The default of --stillgood-pass-rate.")
    parser.addini("stillgood_fails_on", "Names of exceptions that are failures in every marked test.", "args")
    parser.addini("stillgood_judge_model", "The judge for `expect`: an id, or a mapping as in a suite.")
    parser.addini("stillgood_baseline", "The baseline of the marked tests.", default="pytest.baseline.json")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "stillgood(samples=1, passes=samples, critical=False, fails_on=()): a test of a model's answers.",
    )
    config.pluginmanager.register(Plugin(config), "stillgood-session")


class Plugin:
    """Hands over to the other modules once there is something for them to do."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._markers = {"stillgood", *config.getini("stillgood_markers")}
        self._started = time.time()
        self._ours: set[pytest.Item] = set()
        # pytest may be running inside another pytest's test.
        outer = dict(vars(here))
        config.add_cleanup(lambda: vars(here).update(outer))
        vars(here).update(vars(type(here)()))
        here.root = config.rootpath
        here.judge_model = lambda: self._part.settings.judge_model
        if any(value for name, value in vars(config.option).items() if name.startswith("stillgood")):
            self._part.prepare()

    @cached_property
    def _part(self) -> "Part":
        from stillgood.pytest_plugin.part import Part

        return Part(self._config, self._markers, self._started)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if "stillgood.y" not in file_path.name.lower():
            return None
        if not (self._config.option.stillgood or parent.session.isinitpath(file_path)):
            return None
        from stillgood.pytest_plugin.suite_files import collect

        return collect(file_path, parent)

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        named = any("stillgood.y" in argument.lower() for argument in config.args)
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
        if self._ours:
            self._part.plan(ours, [item for item in items if item in self._ours])

    def _is_ours(self, item: pytest.Item) -> bool:
        return hasattr(item, "stillgood_case") or any(m.name in self._markers for m in item.iter_markers())

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        here.begin(item)
        return self._part.run(item, nextitem) if item in self._ours else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "stillgood"):
            self._part.receive(report)
        elif (here.sessions or here.goldens) and here.test not in self._ours:
            self._part.unmarked(report)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            here.begin(None)
            if "_part" in vars(self):
                self._part.finish(session)
