"""Report files, each in the format that its name asks for."""

from collections.abc import Callable, Iterable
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


def check_report_path(path: Path) -> None:
    """Refuse, before any call is paid for, a report that could not be written."""
    if path.suffix.lower() not in _MODULES or path.is_dir():
        raise SuiteError(
            f"cannot write a report to {shown(path)}. Name a file ending in {', '.join(_MODULES)}."
        )


def write_report(run: Run, path: Path) -> None:
    check_report_path(path)
    module = import_module(f"stillgood.reports.{_MODULES[path.suffix.lower()]}")
    render: Callable[[Run], str | Iterable[bytes]] = module.render
    write_atomically(path, render(run))
