"""The pytest plugin: its options, and its start. This much must load under any pytest."""

from collections.abc import Generator
from typing import Any

import pytest

_SUPPORTED = ("8", "9")
"""The major versions of pytest whose private names we know. They bring a pluggy that is new enough."""


def pytest_addoption(parser: "pytest.Parser") -> None:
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
        metavar="MODE",
        help="What becomes of marked tests' model calls: cache, auto, record, replay or live.",
    )
    add("--stillgood-fresh", action="store_true", help="Ignore stillgood's cache.")
    add("--stillgood-offline", action="store_true", help="Let suites and judges use only the cache.")
    parser.addini("stillgood_markers", "Markers of your own that mean `stillgood`.", "args")
    parser.addini("stillgood_pass_rate", "The default of --stillgood-pass-rate.")
    parser.addini("stillgood_calls", "The default of --stillgood-calls.")
    parser.addini("stillgood_fails_on", "Names of exceptions that are failures in every marked test.", "args")
    parser.addini("stillgood_judge_model", "The judge for `expect`: an id, or a mapping as in a suite.")
    parser.addini("stillgood_baseline", "The baseline of the marked tests.", default="pytest.baseline.json")


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: "pytest.Config") -> "Generator[None, Any, None]":
    given = early_config.known_args_namespace
    if given.stillgood_report:  # A misspelt flag is yet to be refused.
        from stillgood.reports.files import remove_stale_reports

        remove_stale_reports(early_config.invocation_params.dir / name for name in given.stillgood_report)
    mode = given.stillgood_calls or early_config.getini("stillgood_calls")
    if mode not in ("cache", "auto", "record", "replay") or not _is_supported():
        yield
        return
    from stillgood.pytest_plugin.marked.recorder import importing_conftests

    try:
        with importing_conftests(mode, early_config):
            outcome = yield
    except pytest.UsageError as error:
        outcome.force_exception(error)


def _is_supported() -> bool:
    return pytest.__version__.partition(".")[0] in _SUPPORTED


def pytest_configure(config: "pytest.Config") -> None:
    config.addinivalue_line(
        "markers",
        "stillgood(samples=1, passes=samples, critical=False, fails_on=(), may_record=()): "
        "a test of a model's answers.",
    )
    markers = {"stillgood", *config.getini("stillgood_markers")}
    has_flags = any(value for name, value in vars(config.option).items() if name.startswith("stillgood"))
    if _is_supported():
        from stillgood.pytest_plugin.hooks import Hooks

        config.pluginmanager.register(Hooks(config, markers, has_flags=has_flags), "stillgood-hooks")
    else:
        config.pluginmanager.register(_Unsupported(markers, has_flags))


class _Unsupported:
    """Under another pytest, leaves unrelated runs alone and refuses ours."""

    def __init__(self, markers: set[str], has_flags: bool) -> None:
        self._markers, self._has_flags = markers, has_flags

    def pytest_sessionstart(self, session: "pytest.Session") -> None:
        if self._has_flags or any("stillgood.y" in argument.lower() for argument in session.config.args):
            self._refuse()

    def pytest_collection_modifyitems(self, items: "list[pytest.Item]") -> None:
        if any(mark.name in self._markers for item in items for mark in item.iter_markers()):
            self._refuse()

    def _refuse(self) -> None:
        wanted = " or ".join(_SUPPORTED)
        raise pytest.UsageError(f"stillgood needs pytest {wanted}, and this is {pytest.__version__}.")
