from pathlib import Path
from typing import Any

import click

from stillgood.cli import PATH, common, experiments


@click.command("draft")
@experiments.path_argument
@click.option("--from", "folder", type=PATH, metavar="DOCS", help="Write questions about these documents.")
@click.option("--to", type=PATH, metavar="FILE", help="Add the cases here. [default: NAME.drafted.yaml]")
@click.option(
    "-n",
    "count",
    type=click.IntRange(1, 1_000),
    metavar="N",
    help="The most cases to add. [default: one for each unprotected instruction, up to 20; 10 with --from]",
)
@common.fresh_option
@common.call_options
@common.dry_run_option
@common.report_option
def command(
    path: Path | None,
    folder: Path | None,
    to: Path | None,
    count: int | None,
    dry_run: bool,
    reports: tuple[Path, ...],
    **flags: Any,
) -> None:
    """Have `judge_model` write cases, and keep those that catch something.

    A case is kept only if it passes with an unprotected instruction and fails without it.
    """
    from stillgood.loading.suites.discovery import find_suites
    from stillgood.reports.terminal import draft_view
    from stillgood.store.files import refuse_inputs
    from stillgood.tools.cases.case_file import CaseFile, place_beside
    from stillgood.tools.draft.documents import Documents
    from stillgood.tools.draft.drafting import Drafting
    from stillgood.tools.draft.form import TAG, Form
    from stillgood.tools.draft.plan import QUESTIONS_BY_DEFAULT, plan_draft, ready_to_draft
    from stillgood.tools.draft.proposals import TRIES
    from stillgood.tools.draft.saving import save

    options, screen = common.options_from(flags, dry_run=dry_run), common.screen()
    file = CaseFile(to or place_beside(find_suites([path] if path else [])[0], TAG))
    suite = experiments.one_suite(path, unwritten=file.path)
    unlisted = [] if file.is_listed_by(suite) else file.cases
    form = Form(ready_to_draft(suite, unlisted, from_documents=bool(folder)))
    if file.path.resolve() in (report.resolve() for report in reports):
        raise click.BadParameter("it is the file of --to.", param_hint="--report")
    file.require_room()
    documents = None
    if folder:
        count = count or QUESTIONS_BY_DEFAULT
        documents = Documents(folder, TRIES * count, seed=len(form.suite.cases))

    with common.open_session([suite], options) as session, suite.folder.environment:
        plan = common.with_progress(session, plan_draft(form, session, count))
        refuse_inputs(reports, suite.inputs)
        draft_view.show_plan(plan, documents, screen)
        experiments.stop_if(dry_run)
        drafting = Drafting(form, session)
        common.with_progress(session, drafting.propose(count, documents))
        added = save(drafting.result.proposals.kept, file, suite)
        draft_view.show_proposals(drafting.result.proposals, added, screen)
        run = common.with_progress(session, drafting.conclude())
    run.draft = drafting.result.for_reports(added.file)
    draft_view.show_coverage(drafting.result, screen)
    experiments.finish(run, session.state, reports, complete=not drafting.result.stopped)
