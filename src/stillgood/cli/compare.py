from pathlib import Path
from typing import Any

import click

from stillgood.cli import common, experiments


@click.command("compare")
@common.paths_argument
@click.option("--prompt", "prompts", multiple=True, metavar="FILE", help="A prompt to try. Repeatable.")
@click.option(
    "--system", "systems", multiple=True, metavar="FILE", help="A `system` file to try. Repeatable."
)
@click.option("--model", "models", multiple=True, metavar="ID", help="A model to try. Repeatable.")
@common.selection_options
@experiments.run_options
@common.verbose_option
def command(
    paths: tuple[Path, ...],
    prompts: tuple[str, ...],
    systems: tuple[str, ...],
    models: tuple[str, ...],
    dry_run: bool,
    reports: tuple[Path, ...],
    verbose: bool,
    **flags: Any,
) -> None:
    """Run prompts by models on each suite's cases, side by side.

    Each combination is compared with the first. If there is only one, the suite's own comes first. With
    none, the prompts and providers of a promptfoo config are compared.
    """
    from stillgood.engine.prepare import prepare
    from stillgood.reports.terminal import compare_view
    from stillgood.tools.compare import variants

    options = common.options_from(flags, dry_run=dry_run)
    suites, screen = common.load(paths), common.screen()
    chosen = [suite for suite in prepare(suites, options) if suite.cases]
    groups = [] if systems or prompts or models else variants.among_themselves(chosen)
    chosen, fields = [group[0] for group in groups] or chosen, []
    for number, prepared in enumerate(chosen):
        with prepared.suite.folder.environment:
            fields.append(
                variants.as_they_are(groups[number])
                if groups
                else variants.contestants(prepared, systems, prompts, models, alone=len(chosen) == 1)
            )
    with common.open_session(suites, options) as session:
        for prepared, field in zip(chosen, fields, strict=True):
            with prepared.suite.folder.environment:
                estimate = common.with_progress(session, variants.plan_comparison(field, session))
            compare_view.show_plan(prepared.suite.name, len(field), len(prepared.cases), estimate, screen)
        experiments.stop_if(dry_run)
        run = common.with_progress(session, variants.compare(fields, session))
    compare_view.show_comparison(run, screen, every=verbose)
    experiments.finish(run, session.state, reports, complete=variants.is_complete(run))
