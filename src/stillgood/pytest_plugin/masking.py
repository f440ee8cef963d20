"""Keeps what is private out of pytest's own reports: its log, JUnit and whatever else reads them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from stillgood.store.baseline import entry_name
from stillgood.store.environment import in_ci, learn_environment
from stillgood.text.privacy import keys, learn_variables, mask, mask_known, private_values

_CACHED_IDS = "cache/nodeids"


def learn_from(item: pytest.Item, *, failed: bool) -> None:
    """Its parameters; and, while its fixtures still stand, the environment that it failed in."""
    private_values.add_columns(item.callspec.params if hasattr(item, "callspec") else {})
    if failed:
        learn_environment([item.config.rootpath])


def mask_report(report: pytest.TestReport, config: pytest.Config, *, ours: bool) -> None:
    """A traceback quotes answers. In a test that is not `ours`, only what is known to be private goes."""
    change = _masking(config, ours=ours)
    if report.failed and (masked := change(text := report.longreprtext)) != text:
        # The first line of a plain text is what the short summary shows.
        crash = getattr(report.longrepr, "reprcrash", None)
        report.longrepr = f"{change(crash.message)}\n\n{masked}" if crash else masked
    printed = _masking(config, ours=False)
    if isinstance(report.longrepr, tuple):
        path, line, why_skipped = report.longrepr
        report.longrepr = path, line, printed(why_skipped)
    elif report.skipped and report.longrepr and (masked := change(text := report.longreprtext)) != text:
        report.longrepr = masked  # An expected failure.
    report.sections = [(title, printed(text)) for title, text in report.sections]
    # All of a test's reports must bear one id, and that of its set-up comes before any `expect`.
    if (shown := shown_as(report.nodeid, report.location, config))[0] != report.nodeid:
        vars(report)["stillgood_shown_as"] = shown


@contextmanager
def masked_announcement(item: pytest.Item) -> Iterator[None]:
    """`pytest -v` prints a test's id as it starts. Only a monitor comes before every hook that prints it."""

    def before(hook: str, _: object, arguments: Any) -> None:
        if hook in ("pytest_runtest_logstart", "pytest_runtest_logfinish"):
            arguments["nodeid"], arguments["location"] = shown_as(item.nodeid, item.location, item.config)

    learn_from(item, failed=False)
    learn_variables()
    undo = item.config.pluginmanager.add_hookcall_monitoring(before, lambda *_: None)
    try:
        yield
    finally:
        undo()


def shown_as(
    nodeid: str, location: tuple[str, int | None, str], config: pytest.Config
) -> tuple[str, tuple[str, int | None, str]]:
    """A test's id and location, with its parameters masked."""
    if "[" not in nodeid:
        return nodeid, location
    change = _masking(config, ours=True)
    return entry_name(nodeid, change), (location[0], location[1], change(location[2]))


def mask_cache(config: pytest.Config) -> None:
    """pytest's own lists every test's id, and CI may keep it."""
    if in_ci() and (cache := getattr(config, "cache", None)) and (ids := cache.get(_CACHED_IDS, [])):
        cache.set(_CACHED_IDS, sorted({entry_name(nodeid) if "[" in nodeid else nodeid for nodeid in ids}))


def _masking(config: pytest.Config, *, ours: bool) -> Callable[[str], str]:
    """A CI log or a JUnit file is seen by many."""
    if in_ci() or config.getoption("xmlpath", None):
        return mask if ours else mask_known
    return keys.hide
