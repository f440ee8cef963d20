"""What `compare`, `blame` and `coverage` share, and `harvest` and `stress` borrow."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from stillgood.cli import UNDECIDED, common

if TYPE_CHECKING:
    from stillgood.core.run import Run
    from stillgood.engine.suite import Suite

path_argument = click.argument("path", required=False, type=click.Path(path_type=Path))


def one_suite(path: Path | None, option: str = "") -> "Suite":
    from stillgood.core.errors import SuiteError
    from stillgood.store.files import shown

    suite, *others = suites = common.load([path] if path else [])
    if others:
        files = ", ".join(shown(each.file) for each in suites[:10] if each.file)
        how = f" with {option}" if option else ""
        raise SuiteError(
            f"this command takes one suite, and there are {len(suites)}. Name one{how}: {files}."
        )
    return suite


def finish(run: "Run | None", reports: Sequence[Path], *, complete: bool = True) -> NoReturn:
    """Say what was spent, write the reports and exit. A dry run has no `run`."""
    from stillgood.reports import summary
    from stillgood.reports.files import write_report

    screen = common.screen()
    if run is None:
        screen.line(("Dry run, nothing sent.", "bold"))
        raise click.exceptions.Exit(0)
    screen.line()
    for note in summary.run_notes(run):
        screen.paragraph(note, "warn", indent=0)
    screen.line((" · ".join(summary.spending_facts(run.calls, run.judge_calls, run.seconds)), "dim"))
    for path in reports:
        write_report(run, path)
    raise click.exceptions.Exit(0 if complete and not run.stopped else UNDECIDED)
