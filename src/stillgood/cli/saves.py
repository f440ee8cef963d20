"""Which files are saved under some folders."""

import os
import re
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

_IGNORED = re.compile(
    r"\.(?:stillgood|git|hg|svn|tox|venv.*|idea|hypothesis|\w+_cache)|__pycache__|node_modules|site-packages"
    r"|.*(?:\.py[cod]|\.sw.|~|___|\.stillgood-draft)|\.#.*|\.DS_Store|flycheck_.*"  # Editors' scratch files.
)
_SHORTEST_PAUSE = 0.15


class Saves:
    """It polls, which also works where no events arrive: in WSL, and on a container's or network's mount."""

    def __init__(self, folders: Collection[Path]) -> None:
        self.folders = folders
        self._pause = _SHORTEST_PAUSE
        self._stamps = self._scan()

    def wait(self) -> set[Path]:
        """The files saved, made or removed since this was last asked, once there are any."""
        while not (saved := self._look()):
            pass
        # An editor saves in steps, and a checkout changes many files.
        return saved | self._look()

    def _look(self) -> set[Path]:
        time.sleep(self._pause)
        before, self._stamps = self._stamps, self._scan()
        return {Path(name) for name, *_ in before ^ self._stamps}

    def _scan(self) -> set[tuple[str, int, int]]:
        start = time.monotonic()
        stamps = {stamp for folder in self.folders for stamp in _stamps(str(folder))}
        # A large tree must not fill a core.
        self._pause = max(_SHORTEST_PAUSE, 5 * (time.monotonic() - start))
        return stamps


def _stamps(folder: str) -> Iterator[tuple[str, int, int]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if _IGNORED.fullmatch(entry.name):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from _stamps(entry.path)
            else:
                with suppress(OSError):  # It is gone already, or a broken link.
                    yield entry.path, entry.stat().st_mtime_ns, entry.stat().st_size
