from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stillgood.cli import common, experiments

if TYPE_CHECKING:
    from stillgood.calls.session import Session
    from stillgood.core.run import Run


@click.command("coverage")
@common.paths_argument
@common.selection_options
@common.model_option
@common.sampling_options
@common.call_options
@common.dry_run_option
@common.report_option
def command(
    paths: tuple[Path, ...], model: str | None, dry_run: bool, reports: tuple[Path, ...], **flags: Any
) -> None:
    """Show which instructions no test protects.

    Removes each sentence, bullet and example of the prompt in turn. Your files are never edited.
    """
    from stillgood.engine.prepare import prepare
    from stillgood.engine.running import run_suites
    from stillgood.reports.terminal import coverage_view
    from stillgood.tools.coverage.survey import add_coverage, plan_coverage
    from stillgood.tools.experiments import variable_suites

    options = common.options_from(flags, dry_run=dry_run)
    found, screen = common.load(paths, model=model), common.screen()
    surveyed = variable_suites(prepare(found, options), "coverage")
    suites = [each.suite for each in surveyed]

    async def survey(session: "Session") -> "Run | None":
        for suite in surveyed:
            coverage_view.show_plan(await plan_coverage(suite, session), screen)
        return None if dry_run else await add_coverage(await run_suites(suites, session), suites, session)

    run = common.in_session(suites, options, survey)
    results = [] if run is None else run.suites
    for result in results:
        coverage_view.show_coverage(result, screen)
    experiments.finish(
        run, reports, complete=not any(each.coverage and each.coverage.cut_short for each in results)
    )
