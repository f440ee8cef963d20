from pathlib import Path
from typing import Any

import click

from stillgood.cli import PATH, common


def _read_columns(
    _context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    if not all(all(pair.partition("=")) for pair in pairs):
        raise click.BadParameter("write it as PART=COLUMN, like label=reviewer.")
    return dict(pair.split("=", 1) for pair in pairs)


@click.command("calibrate")
@click.argument("file", type=PATH)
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
    file: Path,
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

    FILE (CSV, a spreadsheet, JSONL or JSON) has an `output` and a `label`, pass or fail, in each row; or
    `output_1`, `output_2` and a `label` of 1 or 2. Other columns are the variables and `expected`.

    The `judge`, `similar` or `means` check of SUITE is asked about each row. With no SUITE, verdicts that the
    file records (`verdict`, `score`, `winner`, or `score_1` and `score_2`) are used instead.
    """
    import msgspec

    from stillgood.calls.options import Options
    from stillgood.core.errors import SuiteError
    from stillgood.engine.prepare import PreparedSuite
    from stillgood.reports.terminal.accept_view import show_spending
    from stillgood.reports.terminal.calibrate_view import show_calibrations
    from stillgood.store.files import write_atomically
    from stillgood.tools.calibrate.agreement import FORMAT
    from stillgood.tools.calibrate.rows import LabelledRow, read_rows
    from stillgood.tools.calibrate.verdicts import Asking, choose_check, from_records, has_verdicts

    if report and (report.suffix.lower() != ".json" or report.resolve() == file.resolve()):
        raise SuiteError("--report must name a .json file, other than the one with the labels.")
    rows, screen = read_rows(file, columns, by), common.screen()
    groups: dict[str, list[LabelledRow]] = {}
    for row in rows:
        groups.setdefault(row.group, []).append(row)
    used = None
    if has_verdicts(rows) and not (suite or wanted):
        results = [from_records(group or "recorded verdicts", each, bar) for group, each in groups.items()]
    else:
        chosen, check, name = choose_check(common.load([suite] if suite else []), wanted)
        with chosen.folder.environment, common.open_session([chosen], common.options_from(flags)) as used:
            if report and report.exists():  # Preparing the suite refuses an output that is its input.
                PreparedSuite(chosen, Options(outputs=[report]))
            asking = Asking(chosen, check, rows, bar)
            common.with_progress(used, asking.ask(used))
        results = [asking.result(group or name, group) for group in groups]
    show_calibrations(results, screen, every=verbose)
    if used:
        screen.line()
        show_spending(used.as_run(), screen)
    if report:
        encoded = msgspec.json.encode({"format": FORMAT, "judges": results})
        write_atomically(report, [msgspec.json.format(encoded, indent=2), b"\n"])
