"""The last run and its suites, as the server knows them."""

from collections.abc import Callable
from pathlib import Path

from stillgood.approvals.review import last_run
from stillgood.core.errors import SuiteError
from stillgood.engine.prepare import PreparedSuite
from stillgood.reports.excerpts import excerpt
from stillgood.reports.json_report import read_report
from stillgood.store.environment import in_ci

_MOST_CHARS = 200_000


class Review:
    """`load` reads the suites from their files, which is done anew before any of those is written."""

    def __init__(
        self,
        suites: list[PreparedSuite],
        load: Callable[[], list[PreparedSuite]],
        state: Path,
        *,
        rejected: bool,
    ) -> None:
        self.suites, self.load, self.state = suites, load, state
        self.reopens_rejected = rejected
        self.version = self._version_on_disk()
        self.run = read_report(last_run(state))

    def refresh(self) -> None:
        """Catch up with the files, for a page that is being loaded."""
        self.suites = self.load()
        if (version := self._version_on_disk()) != self.version:
            self.version, self.run = version, read_report(last_run(self.state))

    def require_run(self, version: str) -> None:
        """A page names cases by their places in its run, and must accept only what it showed."""
        if not version == self.version == self._version_on_disk():
            raise SuiteError("there is a newer run than this page shows. Reload it.")

    def reloaded(self, name: str) -> PreparedSuite:
        if suite := next((each for each in self.load() if each.suite.name == name), None):
            return suite
        raise SuiteError(f"there is no suite `{name}` any more. Reload the page.")

    def _version_on_disk(self) -> str:
        facts = last_run(self.state).stat()
        return f"{facts.st_mtime_ns}-{facts.st_ino}"


def displayed(text: str, name: str = "") -> str:
    """As the report shows text, but with room for a whole answer."""
    return excerpt(text, _MOST_CHARS, name, masked=in_ci())
