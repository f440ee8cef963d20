"""How a test's reports look to pytest and its other plugins."""

import sys
from collections.abc import Callable
from io import StringIO
from typing import Any

import pytest

from stillgood.reports.terminal.screen import Screen
from stillgood.text.privacy import mask

TOLERATED = "stillgood tolerates this: "


class _ForTheConsole(StringIO):
    """pytest would escape all of a text, line breaks included, that its console cannot show."""

    encoding = getattr(sys.__stdout__, "encoding", "utf-8")


def drawn(draw: Callable[[Screen], object], *, colour: bool = False) -> str:
    stream = _ForTheConsole()
    draw(Screen(stream, colour=colour))
    return stream.getvalue()


def tolerate(report: pytest.TestReport, why: str) -> None:
    """As an expected failure, the one kind that pytest, JUnit and other plugins all show but do not count."""
    report.outcome, report.wasxfail = "skipped", TOLERATED + mask(why)


def fail(report: pytest.TestReport, why: str) -> None:
    vars(report).pop("wasxfail", None)
    if report.failed:
        add_section(report, "stillgood", why)
    else:
        report.outcome, report.longrepr = "failed", why


def add_section(report: pytest.TestReport, title: str, text: str) -> None:
    """Within the failure itself, since JUnit leaves out a report's other sections."""
    failure: Any = report.longrepr
    if hasattr(failure, "addsection"):
        failure.addsection(title, text)
    else:
        report.longrepr = f"{report.longreprtext}\n\n--- {title} ---\n{text}"
