from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stillgood.cli import common

if TYPE_CHECKING:
    from stillgood.calls.session import Session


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
    from stillgood.approvals.accept import Acceptance
    from stillgood.core.run import EXIT_CODES, RunVerdict, worst
    from stillgood.engine.prepare import prepare
    from stillgood.reports.terminal import accept_view

    options = common.options_from(flags | {"fresh": everything}, dry_run=dry_run)
    suites, screen = common.load(paths, model=model), common.screen()

    async def accept(session: "Session") -> RunVerdict:
        acceptances = [
            Acceptance(suite, session, everything=everything, answers=answers)
            for suite in prepare(suites, options)
            if suite.cases
        ]
        for acceptance in acceptances:
            accept_view.show_plan(acceptance, await acceptance.estimate(), screen)
        if dry_run:
            return "pass"
        await session.together([acceptance.draw() for acceptance in acceptances])
        for acceptance in acceptances:
            if acceptance.verdict == "pass":
                acceptance.write()
            accept_view.show_outcome(acceptance, screen)
        accept_view.show_spending(session, screen)
        return worst([acceptance.verdict for acceptance in acceptances])

    raise click.exceptions.Exit(EXIT_CODES[common.in_session(suites, options, accept)])
