from pathlib import Path
from typing import Any

import click

from stillgood.cli import common


@click.command("accept")
@common.paths_argument
@common.selection_options
@common.model_option
@click.option("--all", "everything", is_flag=True, help="Redraw every selected case, changed or not.")
@click.option(
    "--answers/--no-answers", default=None, help="Whether the baseline holds answers. It remembers."
)
@click.option("--samples", type=int, metavar="N", help="Samples of each case, if more than the usual 10.")
@common.dry_run_option
@common.call_options
def command(
    paths: tuple[Path, ...],
    model: str | None,
    everything: bool,
    answers: bool | None,
    dry_run: bool,
    **flags: Any,
) -> None:
    """Record today's results as the baseline, to be committed.

    Only what changed is redrawn. A suite with errors (exit 3) or a critical failure (exit 1) is refused.
    """
    from stillgood.approvals.accept import Acceptance, accept_all
    from stillgood.core.run import EXIT_CODES, worst
    from stillgood.engine.prepare import prepare
    from stillgood.reports.terminal import accept_view

    options = common.options_from(flags | {"fresh": everything}, dry_run=dry_run)
    suites, screen = common.load(paths, model=model), common.screen()
    prepared = [suite for suite in prepare(suites, options) if suite.cases]
    acceptances = [Acceptance(suite, everything=everything, answers=answers) for suite in prepared]
    with common.open_session(suites, options) as session:
        for each in acceptances:
            estimate = common.with_progress(session, each.estimate(session))
            accept_view.show_plan(
                each.suite.suite.name, len(each.redrawn), len(each.suite.cases), estimate, screen
            )
        if dry_run:
            return
        outcomes = common.with_progress(session, accept_all(acceptances, session))
    for accepted in outcomes:
        accept_view.show_outcome(accepted, screen)
    accept_view.show_spending(session.as_run(), screen)
    raise click.exceptions.Exit(EXIT_CODES[worst([accepted.verdict for accepted in outcomes])])
