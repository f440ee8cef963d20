from pathlib import Path
from typing import Any

import click

from stillgood.cli import common, experiments


@click.command("blame")
@common.paths_argument
@common.selection_options
@common.model_option
@common.against_option
@experiments.run_options
def command(
    paths: tuple[Path, ...],
    model: str | None,
    against: str | None,
    dry_run: bool,
    reports: tuple[Path, ...],
    **flags: Any,
) -> None:
    """Find the edit that caused a regression.

    Searches the changed lines of the prompt or the application, and the model. Your files are never edited.
    """
    from stillgood.api.running import open_trials, run_trials
    from stillgood.reports.terminal import blame_view
    from stillgood.tools.blame.search import add_blame, plan_blame
    from stillgood.tools.experiments import with_a_variant

    options = common.options_from(flags, dry_run=dry_run)
    suites, screen = common.load(paths, model=model, against=against), common.screen()
    trials = open_trials(suites, options)
    with common.open_session(suites, options) as session:
        plans = common.with_progress(session, plan_blame(with_a_variant(trials, "blame"), session))
        for plan in plans:
            blame_view.show_plan(plan, screen)
        experiments.stop_if(dry_run)
        # Every suite runs, so that a report is the whole run's.
        run = common.with_progress(session, run_trials(trials, session))
        run = common.with_progress(session, add_blame(run, trials, session))
    results = [each for each in run.suites if each.name in {plan.name for plan in plans}]
    for result in results:
        blame_view.show_outcome(result, screen)
    cut_short = (each.blame.cut_short if each.blame else each.verdict == "undecided" for each in results)
    experiments.finish(run, session.state, reports, complete=not any(cut_short))
