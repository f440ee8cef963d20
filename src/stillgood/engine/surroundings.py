"""What the running test and the engine tell each other. Importing this costs next to nothing."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from stillgood.calls.session import Session
    from stillgood.core.model_spec import ModelSpec
    from stillgood.engine.expected_goldens import GoldenUpdate


class Test(Protocol):
    path: Path

    @property
    def nodeid(self) -> str: ...


class Surroundings:
    """Shared by the whole process, so that threads which a test starts see it too."""

    def __init__(self) -> None:
        self.root: Path | None = None
        self.options: dict[str, Any] = {}
        """Fields of `Options`."""
        self.judge_model: Callable[[], ModelSpec | None] = lambda: None
        self.update = False
        self.sessions: set[Session] = set()
        """Those whose calls pytest has yet to count."""
        self.begin(None)

    def begin(self, test: Test | None, index: int = 0) -> None:
        """Start on one sample of a test."""
        self.test = test
        self.index = index
        self.answer = ""
        """What `expect` last looked at."""
        self.failed_critical = False
        self.unnamed_goldens = 0
        self.goldens: list[GoldenUpdate] = []
        """To be written, should the test pass."""


here = Surroundings()
