from pathlib import Path
from typing import TYPE_CHECKING

import click

from stillgood.cli import PATH, common, experiments

if TYPE_CHECKING:
    from stillgood.core.run import Run
    from stillgood.engine.suite import Suite


def _read_fields(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    fields = {}
    for name, _, field in (pair.partition("=") for pair in pairs):
        if not name or name == "expected":
            raise click.BadParameter(
                "write it as NAME=FIELD, like ticket=request.text. For `expected`, use --expected."
            )
        fields[name] = field or name
    return fields


@click.command("harvest")
@click.argument("log", required=False, type=PATH)
@click.option("--suite", "path", type=PATH, help="The suite that the cases are for. [default: the one here]")
@experiments.count_option(20, 2_000, "How many cases to pick.")
@click.option(
    "--var",
    "fields",
    multiple=True,
    callback=_read_fields,
    metavar="NAME=FIELD",
    help="Take a variable from this field or dotted path. Repeatable.",
)
@click.option("--expected", metavar="FIELD", help="Take the right answer from this field.")
@click.option(
    "--failed",
    is_flag=True,
    help="Save the failed simulated conversations of the last run, or of a JSON report, as scripted cases.",
)
@experiments.output_options("harvested")
def command(
    log: Path | None,
    path: Path | None,
    count: int,
    fields: dict[str, str],
    expected: str | None,
    failed: bool,
    to: Path | None,
    dry_run: bool,
) -> None:
    """Make cases from a production log, with stand-ins for personal data.

    LOG is JSON, JSONL or a table, with plain records, chats or a tracing tool's export. No model is called.
    """
    from stillgood.core.errors import SuiteError
    from stillgood.loading.suites.discovery import find_suites
    from stillgood.reports.terminal import new_cases_view
    from stillgood.tools.cases.case_file import CaseFile, usual_place
    from stillgood.tools.cases.harvest import harvest
    from stillgood.tools.cases.scripted import scripted_cases

    if failed and (fields or expected):
        raise click.UsageError("--var and --expected have no effect with --failed. Leave them out.")
    if not (log or failed):
        raise click.UsageError("Name a LOG, or give --failed.")
    try:
        has_suite = bool(path or failed or find_suites([]))
    except SuiteError:
        has_suite = False
    suite = experiments.one_suite(path, "--suite") if has_suite else None
    file, screen = CaseFile(to or usual_place(suite, "harvested")), common.screen()
    existing = [*(suite.cases if suite else ()), *file.cases]
    if log and not failed:
        found = harvest(log, count, fields=fields, expected=expected, suite=suite, existing=existing)
        added = file.offer(found.entries, suite, dry_run=dry_run)
        new_cases_view.show_harvest(found, screen)
    else:
        assert suite
        added = file.offer(
            scripted_cases(_run_of(suite, log), suite, count, existing), suite, dry_run=dry_run
        )
    new_cases_view.show_addition(added, screen, dry_run=dry_run)


def _run_of(suite: "Suite", report: Path | None) -> "Run":
    from stillgood.core.errors import SuiteError
    from stillgood.reports.json_report import read_report
    from stillgood.store.state import find_state, last_run_path

    last = last_run_path(find_state(suite.folder.path))
    if not (report or last.exists()):
        raise SuiteError("there is no run yet. Run `stillgood run`, or name a JSON report.")
    return read_report(report or last)
