"""What the subcommands share: their options, and a session with progress and Ctrl-C."""

import os
import sys
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from stillgood.calls.options import Options
    from stillgood.calls.session import Session
    from stillgood.core.run import Run
    from stillgood.engine.suite import Suite
    from stillgood.reports.terminal.screen import Screen

T = TypeVar("T")
Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


paths_argument = click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
model_option = click.option(
    "--model", metavar="ID", help="Test this model instead of the suite's; or, as OLD=NEW, of one of several."
)
against_option = click.option(
    "--against", metavar="REF", help="Compare with the suite as it was at the merge base with this git ref."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what it would cost, and send nothing.")
verbose_option = click.option("-v", "--verbose", is_flag=True, help="Leave nothing out for brevity.")


def _check_reports(
    _context: click.Context, _option: click.Parameter, paths: tuple[Path, ...]
) -> tuple[Path, ...]:
    if paths:
        from stillgood.core.errors import SuiteError
        from stillgood.reports.files import check_report_path

        try:
            for path in paths:
                check_report_path(path)
        except SuiteError as error:
            raise click.UsageError(str(error)) from None
    return paths


report_option = click.option(
    "--report",
    "reports",
    multiple=True,
    type=click.Path(path_type=Path),
    callback=_check_reports,
    metavar="FILE",
    help="Write a report: .json, .xml, .md, .html or .csv. Repeatable.",
)
selection_options = _together(
    click.option(
        "-k", "keywords", multiple=True, metavar="TEXT", help="Only cases whose id holds TEXT. Repeatable."
    ),
    click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only cases with this tag. Repeatable."),
)
call_options = _together(
    click.option("--offline", is_flag=True, help="Use only the cache, and send nothing."),
    click.option(
        "--concurrency", type=int, metavar="N", help="Calls at once to each endpoint. Left alone, it adapts."
    ),
    click.option(
        "--timeout", type=float, metavar="SECONDS", help="For each call or custom check. [default: 180]"
    ),
    click.option(
        "--retries", type=int, metavar="N", help="For each call. [default: 5, more while other calls succeed]"
    ),
)
fresh_option = click.option("--fresh", is_flag=True, help="Ignore the cache.")
sampling_options = _together(
    click.option("--samples", type=int, metavar="N", help="Samples of each case."),
    fresh_option,
)


def options_from(flags: dict[str, Any], *, dry_run: bool = False) -> "Options":
    from stillgood.calls.options import Options

    if dry_run:
        # Offline, so that not even a model's weights are fetched; a fresh run never looks them up.
        flags = flags | {"offline": not flags["fresh"]}
    flags = {"outputs": click.get_current_context().params.get("reports")} | flags
    return Options(**{name: value for name, value in flags.items() if value is not None})


def screen() -> "Screen":
    from stillgood.reports.terminal.screen import Screen

    return Screen(sys.stdout)


def load(
    paths: Sequence[Path],
    *,
    model: str | None = None,
    against: str | None = None,
    orphans: list[Path] | None = None,
    unwritten: Path | None = None,
) -> list["Suite"]:
    """The suites at `paths`, each with the `.env` here and its own.

    A baseline with no suite is an error, unless there are `orphans` to add it to.
    """
    from stillgood.calls.options import ON_IMPORT, Options
    from stillgood.calls.tap.settings import split_model_flag
    from stillgood.core.errors import SuiteError
    from stillgood.loading.suites.discovery import find_suites
    from stillgood.loading.suites.load import load_suites
    from stillgood.loading.suites.strays import find_orphaned_parts, find_orphans, refuse_orphans

    # An unset variable in a CI script leaves these empty, and ignoring that would skip the comparison.
    for flag, value in (("--model", model), ("--against", against)):
        if value is not None and not value.strip():
            raise SuiteError(f"{flag} is empty. Give it a value, or leave it out.")
    if model and ":" not in (new := split_model_flag(model)[1]):
        raise SuiteError(f"--model takes SERVICE:NAME, such as `openai:{new}`.")
    files = find_suites(paths, others := list[Path]())
    found_orphans = refuse_orphans if orphans is None else orphans.extend
    found_orphans(find_orphans(files, others))
    flags = click.get_current_context().params
    offline = bool(flags.get("offline") or flags.get("dry_run"))
    ON_IMPORT.options = Options(offline=offline, fresh=bool(flags.get("fresh")) and not offline)
    suites = load_suites(
        files, model=model, against=against, searched=paths or [Path()], dotenv=True, unwritten=unwritten
    )
    found_orphans(find_orphaned_parts(suites))
    return suites


def open_session(suites: Sequence["Suite"], options: "Options") -> "Session":
    from stillgood.api.running import common_folder
    from stillgood.calls.options import ON_IMPORT
    from stillgood.calls.session import Session

    session = Session(options, common_folder(suites))
    session.progress.imports, ON_IMPORT.spent = ON_IMPORT.spent, []
    return session


def with_progress(session: "Session", work: Coroutine[Any, Any, T]) -> T:
    """The result of `work`, with progress on show. The first Ctrl-C lets it wind up with what it has."""
    import signal

    from stillgood.calls.loops import start, wait
    from stillgood.reports.terminal.live import ProgressLine
    from stillgood.reports.terminal.screen import Screen

    def interrupt(*_: object) -> None:
        restore()
        start(session.interrupt())

    def restore() -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)

    line = ProgressLine(session.progress, Screen(sys.stderr))
    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    if hasattr(os, "register_at_fork"):  # An application must be able to end a child that it forks.
        os.register_at_fork(after_in_child=restore)
    try:
        return wait(work, line.draw)
    finally:
        restore()
        line.clear()


def publish_verdict(run: "Run", state: Path, reports: Sequence[Path], *, every: bool) -> None:
    from stillgood.reports.publish import publish, show_verdict

    publish(run, state, reports, lambda run: show_verdict(run, screen(), every=every))
