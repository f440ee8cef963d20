"""One run of a marked test."""

from collections.abc import Callable

import pytest

from stillgood.approvals.goldens import GoldenUpdate
from stillgood.core.chat import Message
from stillgood.core.run import Sample


class Execution:
    """One run of a test, with fresh function fixtures."""

    def __init__(self, index: int) -> None:
        self.sample = Sample("", [], index)
        self.reports: list[pytest.TestReport] = []
        """Setup, then the call if there was one, then teardown."""
        self.raised: list[tuple[pytest.TestReport, BaseException]] = []
        self.place = ""
        """Where it failed."""
        self.goldens: list[GoldenUpdate] = []
        self.prompt: list[Message] = []
        self.calls: Callable[[], str] | None = None
        """The application's model calls, in words."""

    @property
    def excused(self) -> bool:
        return any(report.skipped or hasattr(report, "wasxfail") for report in self.reports)

    @property
    def is_final(self) -> bool:
        """Nothing that another run could show would make up for this one."""
        return self.sample.outcome == "error" or any(verdict.critical for verdict in self.sample.problems)


EXECUTION = pytest.StashKey[Execution]()
