from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stillgood.cli import common

if TYPE_CHECKING:
    from stillgood.engine.prepare import PreparedSuite


@click.command("accept")
@common.paths_argument
@common.selection_options
@common.model_option
@click.option("--changed", is_flag=True, help="Record just what the last run found changed, new or gone.")
@click.option("--all", "everything", is_flag=True, help="Redraw every selected case, changed or not.")
@click.option(
    "--answers/--no-answers", default=None, help="Whether the baseline holds answers. It remembers."
)
@click.option(
    "--samples", type=int, metavar="N", help="Samples of each case, if more than the usual 10 to 30."
)
@common.dry_run_option
@common.call_options
def command(
    paths: tuple[Path, ...],
    model: str | None,
    changed: bool,
    everything: bool,
    answers: bool | None,
    dry_run: bool,
    **flags: Any,
) -> None:
    """Record today's results as the baseline, to be committed.

    Only what changed is redrawn. A suite with errors (exit 3) or a critical failure (exit 1) is refused.
    """
    from stillgood.api.running import common_folder
    from stillgood.approvals.accept import Acceptance, accept_all
    from stillgood.core.run import EXIT_CODES, worst
    from stillgood.engine.prepare import prepare
    from stillgood.reports.terminal import accept_view
    from stillgood.store.state import find_state
    from stillgood.text.strings import counted

    if changed and everything:
        raise click.UsageError("--changed records only what changed, and --all everything. Choose one.")
    options = common.options_from(flags | {"fresh": everything, "accepting": True}, dry_run=dry_run)
    suites, screen = common.load(paths, model=model, orphans=(orphans := list[Path]())), common.screen()
    state = find_state(common_folder(suites))
    if orphans and dry_run:
        screen.line(f"{counted(len(orphans), 'baseline')} with no suite would be moved or removed.")
    elif orphans:
        from stillgood.approvals.orphans import settle_orphans

        for line in settle_orphans(orphans, suites, state, may_remove=not (options.keywords or options.tags)):
            screen.line(line)
    prepared = [suite for suite in prepare(suites, options) if suite.cases]
    if not changed:
        acceptances = [Acceptance(suite, everything=everything, answers=answers) for suite in prepared]
    else:
        # A run that ends at a baseline with no suite has found nothing else.
        found = [] if orphans else _changed(prepared, state)
        acceptances = [
            Acceptance(suite, everything=False, answers=answers, changed=ids) for suite, ids in found
        ]
        if not (acceptances := [each for each in acceptances if each.is_needed]):
            screen.line("Now run again." if orphans else "The last run found nothing to accept.")
            return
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


def _changed(suites: list["PreparedSuite"], state: Path) -> list[tuple["PreparedSuite", dict[str, bool]]]:
    from stillgood.approvals.changed import changed_cases
    from stillgood.reports.json_report import read_report
    from stillgood.store.state import last_run_path

    path = last_run_path(state)
    return changed_cases(suites, read_report(path) if path.exists() else None, state)
