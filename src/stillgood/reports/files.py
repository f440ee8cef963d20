"""Report files, each in the format that its name asks for."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from stillgood.core.errors import SuiteError
from stillgood.core.run import Run
from stillgood.store.files import shown, write_atomically

_MODULES = {
    ".json": "json_report",
    ".xml": "junit",
    ".md": "markdown",
    ".html": "page",
    ".csv": "spreadsheet",
}
"""Each has `render(run)`, giving text or chunks of bytes."""


_OUR_OPENINGS = (
    r'(?s)\{"format":\d+,"verdict":|<\?xml[^>]*>\s<testsuites name="stillgood"'
    r"|## (?:✅ Still good|❌ Failed|⚠️ Undecided)\n|<!doctype html>.*<title>stillgood<"
)
_NO_VERDICT = r"## (?:Comparison|Coverage|Draft)\n|\ufeffsuite,id,status,[\w,]*,file,line\r"


def check_report_path(path: Path) -> None:
    """Refuse, before any call is paid for, a report that could not be written."""
    if path.suffix.lower() not in _MODULES or path.is_dir():
        raise SuiteError(
            f"cannot write a report to {shown(path)}. Name a file ending in {', '.join(_MODULES)}."
        )


def remove_stale_reports(paths: Iterable[Path]) -> None:
    """So that a run which ends early leaves no earlier verdict. Any other file may be an input."""
    for path in paths:
        if re.match(_OUR_OPENINGS, _opening(path)):
            with suppress(OSError):
                path.unlink()


def refuse_other_files(paths: Iterable[Path]) -> None:
    """For a command that cannot know the inputs and goldens: a report replaces only an earlier report."""
    for path in paths:
        if (opening := _opening(path)).strip() and not re.match(f"{_OUR_OPENINGS}|{_NO_VERDICT}", opening):
            raise SuiteError(
                f"{shown(path)} is no earlier report, and may be an input. Name another file, or remove it."
            )


def _opening(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        return file.read(4_000).decode(errors="replace")
    return ""


def write_report(run: Run, path: Path) -> None:
    check_report_path(path)
    module = import_module(f"stillgood.reports.{_MODULES[path.suffix.lower()]}")
    render: Callable[[Run], str | Iterable[bytes]] = module.render
    write_atomically(path, render(run))
