"""What a file's suites are built from: one of our own has one reader, and a promptfoo config several."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from stillgood.engine.suite import Suite
from stillgood.loading.suites.discovery import is_promptfoo_config
from stillgood.loading.suites.file import SuiteReader
from stillgood.store.files import Folder

if TYPE_CHECKING:
    from stillgood.targets.app.earlier.export import Export


class Reader(Protocol):
    path: Path
    baseline: Path
    part: str
    """What tells it from the other suites of its file."""
    is_deployed: bool
    runs_code: bool

    @property
    def traits(self) -> Sequence[Any]:
        """What finds it among those of another commit, the surest first."""

    def suite(
        self, model: str | None = None, export: "Export | None" = None, variables: Iterable[str] = ()
    ) -> Suite: ...


def open_readers(folder: Folder, name: str) -> Sequence[Reader]:
    if not is_promptfoo_config(folder.locate(name)):
        return [SuiteReader(folder, name)]
    from stillgood.loading.promptfoo.config import Config

    return Config(folder, name).pairs


def pair_readers(now: Sequence[Reader], then: Sequence[Reader]) -> dict[str, Reader]:
    """The earlier reader of each of today's, by its `part`. The last of each side are taken for one."""
    paired: dict[str, Reader] = {}
    left = list(then)
    for trait in range(min(len(one.traits) for one in (*now, *then))):
        for new in (one for one in now if one.part not in paired):
            if old := next((one for one in left if one.traits[trait] == new.traits[trait]), None):
                paired[new.part] = old
                left.remove(old)
    unpaired = [one for one in now if one.part not in paired]
    return paired | ({unpaired[0].part: left[0]} if len(unpaired) == len(left) == 1 else {})
