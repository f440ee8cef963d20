from pathlib import Path

import click

from stillgood.cli import PATH, common


@click.command("view")
@click.argument("report", required=False, type=PATH, metavar="[REPORT.json]")
@click.option(
    "-o", "--output", type=PATH, metavar="FILE", help="Write the page here. [default: .stillgood/report.html]"
)
@click.option("--no-open", is_flag=True, help="Only write the page.")
def command(report: Path | None, output: Path | None, no_open: bool) -> None:
    """Open the last run, or a JSON report, in a browser. The page is one file, and needs no server."""
    import webbrowser

    from stillgood.core.errors import SuiteError
    from stillgood.reports.files import refuse_other_files, write_report
    from stillgood.reports.json_report import read_report
    from stillgood.store.environment import in_ci
    from stillgood.store.files import shown
    from stillgood.store.state import create_state, find_state, last_run_path

    state = find_state(Path())
    if output and output.suffix.lower() != ".html":
        raise SuiteError(f"cannot write the page to {shown(output)}. Name a file ending in .html.")
    refuse_other_files([output] if output else [])
    if report is None and not last_run_path(state).exists():
        raise SuiteError("there is no run to show yet. Run `stillgood run`, or name a JSON report.")
    run = read_report(report or last_run_path(state))
    if output is None:
        output = state / "report.html"
        try:
            create_state(state)
        except OSError as error:
            raise SuiteError(f"cannot make {shown(state)}: {error.strerror}. Name a file with -o.") from None
    write_report(run, output)
    screen = common.screen()
    screen.line(("wrote  ", "good"), shown(output))
    address = output.resolve().as_uri()
    if not (no_open or in_ci() or webbrowser.open(address)):
        screen.line(f"No browser could be started. Open {address}")
