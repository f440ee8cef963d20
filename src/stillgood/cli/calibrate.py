from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stillgood.cli import PATH, common

if TYPE_CHECKING:
    from stillgood.calls.session import Session
    from stillgood.tools.calibrate.agreement import Calibration


def _read_columns(
    _context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    if not all(all(pair.partition("=")) for pair in pairs):
        raise click.BadParameter("write it as PART=COLUMN, like label=reviewer.")
    return dict(pair.split("=", 1) for pair in pairs)


@click.command("calibrate")
@click.argument("file", required=False, type=PATH)
@click.argument("suite", required=False, type=PATH)
@click.option("--check", "wanted", metavar="NAME", help="The check to measure, where the suite has several.")
@click.option("--min", "bar", type=float, metavar="SCORE", help="Measure at this bar.")
@click.option("--by", multiple=True, metavar="COLUMN", help="Report each value apart. Repeatable.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_read_columns,
    metavar="PART=COLUMN",
    help="Read a part, such as label, from another column. Repeatable.",
)
@click.option("--report", type=PATH, metavar="FILE", help="Write the figures as .json.")
@click.option("--fresh", is_flag=True, help="Ignore the cache.")
@common.call_options
@common.verbose_option
def command(
    file: Path | None,
    suite: Path | None,
    wanted: str | None,
    bar: float | None,
    by: tuple[str, ...],
    columns: dict[str, str],
    report: Path | None,
    verbose: bool,
    **flags: Any,
) -> None:
    """Measure a judge against answers that you have labelled.

    With no FILE, or a suite in its place, each judge is asked about the random sample that you labelled in
    `review --web`.

    FILE (CSV, a spreadsheet, JSONL or JSON) has an `output` and a `label`, pass or fail, in each row; or
    `output_1`, `output_2` and a `label` of 1 or 2. Other columns are the variables and `expected`.

    The `judge`, `similar` or `means` check of SUITE is asked about each row. With no SUITE, verdicts that the
    file records (`verdict`, `score`, `winner`, or `score_1` and `score_2`) are used instead.
    """
    import msgspec

    from stillgood.core.errors import SuiteError
    from stillgood.reports.terminal.accept_view import show_spending
    from stillgood.reports.terminal.calibrate_view import show_calibrations
    from stillgood.store.files import write_atomically
    from stillgood.tools.calibrate.agreement import FORMAT
    from stillgood.tools.calibrate.labels import is_labels_file

    if report and (report.suffix.lower() != ".json" or (file and report.resolve() == file.resolve())):
        raise SuiteError("--report must name a .json file, other than the one with the labels.")
    if file and not suite and (file.is_dir() or file.suffix.lower() in (".yaml", ".yml")):
        file, suite = None, file
    flags["outputs"] = [report] if report else []
    notes: list[str] = []
    if file and not is_labels_file(file):
        results, used = _of_table(file, suite, wanted, bar, by, columns, flags)
    elif by or columns:
        raise SuiteError("--by and --column are for a table of your own. Name one, or leave them out.")
    else:
        results, used, notes = _of_review(file, suite, wanted, bar, flags)
    screen = common.screen()
    show_calibrations(results, screen, every=verbose)
    if notes:
        screen.line()
    for note in notes:
        screen.paragraph(note, "dim")
    if used:
        screen.line()
        show_spending(used.as_run(), screen)
    if report:
        encoded = msgspec.json.encode({"format": FORMAT, "judges": results})
        write_atomically(report, [msgspec.json.format(encoded, indent=2), b"\n"])


def _of_table(
    file: Path,
    suite: Path | None,
    wanted: str | None,
    bar: float | None,
    by: tuple[str, ...],
    columns: dict[str, str],
    flags: dict[str, Any],
) -> tuple[list["Calibration"], "Session | None"]:
    from stillgood.engine.prepare import PreparedSuite
    from stillgood.tools.calibrate.rows import LabelledRow, read_rows
    from stillgood.tools.calibrate.verdicts import Asking, choose_check, from_records, has_verdicts

    rows = read_rows(file, columns, by)
    groups: dict[str, list[LabelledRow]] = {}
    for row in rows:
        groups.setdefault(row.group, []).append(row)
    if has_verdicts(rows) and not (suite or wanted):
        return [from_records(group or "recorded verdicts", each, bar) for group, each in groups.items()], None
    chosen, check, name = choose_check(common.load([suite] if suite else []), wanted)
    options = common.options_from(flags)
    with chosen.folder.environment, common.open_session([chosen], options) as session:
        if any(report.exists() for report in options.outputs):
            PreparedSuite(chosen, options)  # It refuses an output that is its input.
        asking = Asking(chosen, check, rows, bar)
        common.with_progress(session, asking.ask(session))
    return [asking.result(group or name, group) for group in groups], session


def _of_review(
    file: Path | None, suite: Path | None, wanted: str | None, bar: float | None, flags: dict[str, Any]
) -> tuple[list["Calibration"], "Session", list[str]]:
    from stillgood.engine.prepare import prepare
    from stillgood.tools.calibrate.reviewed import Measuring, labelled_suites

    place, options = suite or (file and file.parent), common.options_from(flags)
    found = labelled_suites(common.load([place] if place else []), file)
    suites = [each for each, _ in found]
    measuring = Measuring(prepare(suites, options), [path for _, path in found], wanted, bar)
    with common.open_session(suites, options) as session:
        results = common.with_progress(session, measuring.results(session))
    return results, session, measuring.notes
