from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stillgood.cli import common, experiments

if TYPE_CHECKING:
    from stillgood.calls.session import Session
    from stillgood.core.run import Run


@click.command("compare")
@experiments.path_argument
@click.option("--prompt", "prompts", multiple=True, metavar="FILE", help="A prompt to try. Repeatable.")
@click.option(
    "--system", "systems", multiple=True, metavar="FILE", help="A `system` file to try. Repeatable."
)
@click.option("--model", "models", multiple=True, metavar="ID", help="A model to try. Repeatable.")
@common.selection_options
@common.sampling_options
@common.call_options
@common.dry_run_option
@common.report_option
@common.verbose_option
def command(
    path: Path | None,
    prompts: tuple[str, ...],
    systems: tuple[str, ...],
    models: tuple[str, ...],
    dry_run: bool,
    reports: tuple[Path, ...],
    verbose: bool,
    **flags: Any,
) -> None:
    """Run prompts by models on one suite's cases, side by side.

    Each combination is compared with the first. If there is only one, the suite's own comes first.
    """
    from stillgood.engine.prepare import prepare
    from stillgood.reports.terminal import compare_view
    from stillgood.tools.compare.variants import compare, contestants, is_complete, plan_comparison

    options = common.options_from(flags, dry_run=dry_run)
    suite, screen = experiments.one_suite(path), common.screen()
    field = contestants(prepare([suite], options)[0], options, systems, prompts, models)

    async def race(session: "Session") -> "Run | None":
        compare_view.show_plan(suite.name, field, await plan_comparison(field, session), screen)
        return None if dry_run else await compare(field, session)

    if (run := common.in_session([suite], options, race)) is not None:
        compare_view.show_comparison(run, screen, every=verbose)
    experiments.finish(run, reports, complete=run is None or is_complete(run))
