"""The pytest test that is running, as `expect` and `Conversation` see it. Importing this costs little."""

from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from stillgood.calls.context import Current

if TYPE_CHECKING:
    from stillgood.approvals.goldens import GoldenUpdate
    from stillgood.calls.session import Session
    from stillgood.core.model_spec import ModelSpec


class PytestRun(Protocol):
    """What all the tests of one pytest run share."""

    @property
    def session(self) -> "Session": ...

    @property
    def judge_model(self) -> "ModelSpec | None": ...

    @property
    def updates_goldens(self) -> bool: ...


class RunningTest:
    """One sample of a test. Outside any test, as during collection, it has no `path`."""

    def __init__(self, run: PytestRun, path: Path | None = None, nodeid: str = "", index: int = 0) -> None:
        self.run, self.path, self.nodeid, self.index = run, path, nodeid, index
        self.answer = ""
        """What `expect` last looked at."""
        self.has_expected = False
        self.allowed: set[str] = set()
        """The kinds of private data that its `no_pii` and `no_secrets` let pass."""
        self.caught: list[str] = []
        """The private values that they found."""
        self.failed = self.failed_critical = False
        self.is_marked = False
        self.held_failures: dict[AssertionError, None] = {}
        """Those of `expect` that are yet to be raised."""
        self.links: dict[BaseException, int] = {}
        """For each failure of an `expect`, how many of its checks came before."""
        self.unnamed_goldens = 0
        self.goldens: list[GoldenUpdate] = []
        """To be written, should the test pass."""


current_test: Current[RunningTest] = Current("test")


def running_test() -> RunningTest | None:
    """Tests run one at a time, so the latest serves a thread or task that began outside any."""
    test = current_test.get()
    return test if test and test.path else next(reversed(current_test.open.copy().values()), None)
