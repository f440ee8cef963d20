from pathlib import Path
from typing import Any

import click

from stillgood.cli import common


@click.command("run")
@common.paths_argument
@common.selection_options
@common.model_option
@common.against_option
@common.sampling_options
@common.call_options
@click.option(
    "--dry-run", is_flag=True, help="Show the requests, the calls and their cost, and send nothing."
)
@click.option(
    "--report",
    "reports",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write a report: .json. Repeatable.",
)
@common.verbose_option
def command(
    paths: tuple[Path, ...],
    model: str | None,
    against: str | None,
    dry_run: bool,
    reports: tuple[Path, ...],
    verbose: bool,
    **flags: Any,
) -> None:
    """Run the suites found, and say whether they are still good.

    Each PATH is a suite file, or a folder to search for stillgood.yaml and NAME.stillgood.yaml.
    """
    from stillgood.engine.running import run_suites
    from stillgood.reports.files import check_report_path, write_report
    from stillgood.reports.terminal.run_view import show_run

    options = common.options_from(flags | {"offline": not flags["fresh"]} if dry_run else flags)
    for path in reports:
        check_report_path(path)
    suites = common.load(paths, model=model, against=against)
    if dry_run:
        from stillgood.engine.previewing import preview
        from stillgood.reports.terminal.preview_view import show_previews

        previews = common.in_session(suites, options, lambda session: preview(suites, session))
        show_previews(previews, common.screen(), every=verbose)
        return
    run = common.in_session(suites, options, lambda session: run_suites(suites, session))
    show_run(run, common.screen(), every=verbose)
    for path in reports:
        write_report(run, path)
    raise click.exceptions.Exit(run.exit_code)
