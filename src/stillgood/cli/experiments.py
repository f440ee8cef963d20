"""What `compare`, `blame` and `coverage` share, and `harvest` and `stress` borrow."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from stillgood.cli import PATH, UNDECIDED, common

if TYPE_CHECKING:
    from stillgood.core.run import Run
    from stillgood.engine.suite import Suite

path_argument = click.argument("path", required=False, type=PATH)


def run_options(command: Any) -> Any:
    return common.sampling_options(common.call_options(common.dry_run_option(common.report_option(command))))


def count_option(default: int, most: int | None, purpose: str) -> Callable[[Any], Any]:
    kind = click.IntRange(1, most)
    return click.option(
        "-n", "count", type=kind, default=default, show_default=True, metavar="N", help=purpose
    )


def output_options(kind: str) -> Callable[[Any], Any]:
    """Where new cases of this kind go."""
    purpose = f"Add the cases here. [default: NAME.{kind}.yaml]"
    to = click.option("--to", type=PATH, metavar="FILE", help=purpose)
    dry_run = click.option("--dry-run", is_flag=True, help="Print the cases, and write nothing.")
    return lambda command: to(dry_run(command))


def one_suite(path: Path | None, option: str = "", *, unwritten: Path | None = None) -> "Suite":
    from stillgood.core.errors import SuiteError
    from stillgood.loading.suites.discovery import is_promptfoo_config
    from stillgood.store.files import shown

    suite, *others = suites = common.load([path] if path else [], unwritten=unwritten)
    if suite.file and is_promptfoo_config(suite.file):
        raise SuiteError("this command writes cases for a suite of ours, and not for a promptfoo config.")
    if others:
        files = ", ".join(shown(each.file) for each in suites[:10] if each.file)
        how = f" with {option}" if option else ""
        raise SuiteError(
            f"this command takes one suite, and there are {len(suites)}. Name one{how}: {files}."
        )
    return suite


def stop_if(dry_run: bool) -> None:
    if dry_run:
        common.screen().line(("Dry run, nothing sent.", "bold"))
        raise click.exceptions.Exit(0)


def finish(run: "Run", state: Path, reports: Sequence[Path], *, complete: bool) -> NoReturn:
    """Publish the run, say what was spent, and exit."""
    from stillgood.reports.publish import publish
    from stillgood.reports.terminal.accept_view import show_spending

    common.screen().line()
    publish(run, state, reports, lambda run: show_spending(run, common.screen()))
    raise click.exceptions.Exit(0 if complete and not run.stopped else UNDECIDED)
