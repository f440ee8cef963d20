from pathlib import Path
from typing import Any

import click

from stillgood.cli import common, experiments
from stillgood.tools.cases.hard_inputs import KINDS


@click.command("stress")
@experiments.path_argument
@common.selection_options
@experiments.count_option(3, None, "How many cases to vary.")
@click.option("--kind", "kinds", multiple=True, type=click.Choice(KINDS), help="Only this kind. Repeatable.")
@experiments.output_options("stress")
def command(
    path: Path | None, count: int, kinds: tuple[str, ...], to: Path | None, dry_run: bool, **flags: Any
) -> None:
    """Write hard variants of a suite's cases.

    They are ordinary cases, tagged `stress`, to be read and committed. No model is called.
    """
    from stillgood.engine.prepare import prepare
    from stillgood.reports.terminal import new_cases_view
    from stillgood.tools.cases.case_file import CaseFile, usual_place
    from stillgood.tools.cases.stress import stress

    suite, screen = experiments.one_suite(path), common.screen()
    file = CaseFile(to or usual_place(suite, "stress"))
    made = stress(prepare([suite], common.options_from(flags))[0], count, kinds or KINDS, file.cases)
    added = file.offer(made.entries, suite, dry_run=dry_run)
    new_cases_view.show_stress(made, screen)
    new_cases_view.show_addition(added, screen, dry_run=dry_run)
