from pathlib import Path
from typing import Any

import click

from stillgood.cli import common, experiments


@click.command("coverage")
@common.paths_argument
@common.selection_options
@common.model_option
@experiments.run_options
def command(
    paths: tuple[Path, ...], model: str | None, dry_run: bool, reports: tuple[Path, ...], **flags: Any
) -> None:
    """Show which instructions no test protects.

    Removes each sentence, bullet and example in turn, from the prompt or from an application's requests.
    Your files are never edited.
    """
    from stillgood.api.running import open_trials, run_trials
    from stillgood.reports.terminal import coverage_view
    from stillgood.tools.coverage.survey import add_coverage, plan_coverage
    from stillgood.tools.experiments import with_a_variant

    options = common.options_from(flags, dry_run=dry_run)
    suites, screen = common.load(paths, model=model), common.screen()
    trials = with_a_variant(open_trials(suites, options), "coverage")
    surveyed = [trial.prepared for trial in trials]
    with common.open_session(suites, options) as session:
        for suite in surveyed:
            with suite.suite.folder.environment:
                coverage_view.show_plan(common.with_progress(session, plan_coverage(suite, session)), screen)
        experiments.stop_if(dry_run)
        run = common.with_progress(session, run_trials(trials, session))
        run = common.with_progress(session, add_coverage(run, surveyed, session))
    for result in run.suites:
        coverage_view.show_coverage(result, screen)
    cut_short = any(each.coverage and each.coverage.cut_short for each in run.suites)
    experiments.finish(run, session.state, reports, complete=not cut_short)
