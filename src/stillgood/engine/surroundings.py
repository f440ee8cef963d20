"""What the running test tells the engine. Importing this costs nothing."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stillgood.engine.options import Options
    from stillgood.engine.session import Session


class Surroundings:
    """Shared by the whole process, so that threads which a test starts see it too."""

    def __init__(self) -> None:
        self.index = 0
        """The index of the marked test's sample that is being drawn."""
        self.options: Options | None = None
        self.sessions: list[Session] = []
        """Those opened for tests' own calls, which pytest's summary counts."""


here = Surroundings()
