from pathlib import Path

import click

from stillgood.cli import PATH, common, experiments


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
@click.argument("log", type=PATH)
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
@experiments.output_options("harvested")
def command(
    log: Path,
    path: Path | None,
    count: int,
    fields: dict[str, str],
    expected: str | None,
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

    try:
        has_suite = bool(path or find_suites([]))
    except SuiteError:
        has_suite = False
    suite = experiments.one_suite(path, "--suite") if has_suite else None
    file, screen = CaseFile(to or usual_place(suite, "harvested")), common.screen()
    existing = [*(suite.cases if suite else ()), *file.cases]
    found = harvest(log, count, fields=fields, expected=expected, suite=suite, existing=existing)
    added = file.offer(found.entries, suite, dry_run=dry_run)
    new_cases_view.show_harvest(found, screen)
    new_cases_view.show_addition(added, screen, dry_run=dry_run)
