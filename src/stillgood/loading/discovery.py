"""Finds suite files."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from stillgood.core.errors import SuiteError
from stillgood.store.files import read_bytes, shown

_SUITE_NAME = re.compile(r"(?:(.+)\.)?stillgood\.ya?ml", re.IGNORECASE)
_NOT_OURS = frozenset({"node_modules", "site-packages", "__pycache__"})


def is_suite_file(name: str) -> bool:
    return _SUITE_NAME.fullmatch(name) is not None


def suite_stem(path: Path) -> str:
    """`triage` for `triage.stillgood.yaml`."""
    found = _SUITE_NAME.fullmatch(path.name)
    return (found[1] or "stillgood") if found else path.stem


def find_suites(paths: Sequence[Path]) -> list[Path]:
    """The files among `paths`, and the suites below the folders. With no paths, those below this folder."""
    found: dict[Path, Path] = {}
    for path in paths or [Path()]:
        if not path.exists():
            try:
                read_bytes(path)
            except SuiteError as error:
                raise SuiteError(f"no cases ran: {error.message}") from None
        suites = sorted(_below(str(path))) if path.is_dir() else [path]
        if not suites:
            raise SuiteError(
                f"no cases ran: there is no stillgood.yaml or NAME.stillgood.yaml in {shown(path)}/. "
                "Run `stillgood init` to write one."
            )
        found |= {suite.resolve(): suite for suite in suites}
    return list(found.values())


def _below(top: str) -> Iterator[Path]:
    for folder, folders, files in os.walk(top):
        if "pyvenv.cfg" in files or "conda-meta" in folders:
            folders.clear()
            continue
        folders[:] = [name for name in folders if name[0] != "." and name not in _NOT_OURS]
        yield from (Path(folder, name) for name in files if name[0] != "." and is_suite_file(name))
