from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stillgood.cli import common, experiments

if TYPE_CHECKING:
    from stillgood.calls.session import Session
    from stillgood.core.run import Run


@click.command("blame")
@common.paths_argument
@common.selection_options
@common.model_option
@common.against_option
@common.sampling_options
@common.call_options
@common.dry_run_option
@common.report_option
def command(
    paths: tuple[Path, ...],
    model: str | None,
    against: str | None,
    dry_run: bool,
    reports: tuple[Path, ...],
    **flags: Any,
) -> None:
    """Find the edit that caused a regression.

    Searches the prompt's changed lines, the model and its settings. Your files are never edited.
    """
    from stillgood.engine.prepare import prepare
    from stillgood.engine.running import run_suites
    from stillgood.reports.terminal import blame_view
    from stillgood.tools.blame.search import add_blame, plan_blame
    from stillgood.tools.experiments import variable_suites

    options = common.options_from(flags, dry_run=dry_run)
    suites, screen = common.load(paths, model=model, against=against), common.screen()
    searched = variable_suites(prepare(suites, options), "blame")

    async def blame(session: "Session") -> "Run | None":
        for plan in await plan_blame(searched, session):
            blame_view.show_plan(plan, screen)
        # Every suite runs, so that a report is the whole run's.
        return None if dry_run else await add_blame(await run_suites(suites, session), suites, session)

    run = common.in_session(suites, options, blame)
    names = {each.suite.name for each in searched}
    results = [] if run is None else [each for each in run.suites if each.name in names and each.reference]
    for result in results:
        blame_view.show_outcome(result, screen)
    cut_short = (each.blame.cut_short if each.blame else each.verdict == "undecided" for each in results)
    experiments.finish(run, reports, complete=not any(cut_short))
