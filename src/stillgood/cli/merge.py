from pathlib import Path
from typing import Any

import click

from stillgood.cli import PATH, common


@click.command("merge")
@click.argument("shards", nargs=-1, required=True, type=PATH, metavar="SHARD.json...")
@common.call_options
@common.report_option
@common.verbose_option
def command(shards: tuple[Path, ...], reports: tuple[Path, ...], verbose: bool, **flags: Any) -> None:
    """Give one verdict from the JSON reports of `run --shard I/N`.

    Where the gate wants a further round, it is drawn from the suites here. If that cannot be done, the
    verdict is undecided.
    """
    from stillgood.api.running import open_trials, run_trials
    from stillgood.core.errors import SuiteError
    from stillgood.engine.shards import Merger
    from stillgood.reports.files import refuse_other_files, remove_stale_reports
    from stillgood.reports.json_report import read_report
    from stillgood.store.files import refuse_inputs
    from stillgood.store.state import find_state

    refuse_inputs(reports, lambda: shards)
    refuse_other_files(reports)
    remove_stale_reports(reports)
    merger = Merger([(str(path), read_report(path)) for path in shards])
    shard, more, notes = merger.shard, None, []
    flags |= {"keywords": shard.keywords, "tags": shard.tags, "samples": shard.samples}
    options = common.options_from(flags | {"fresh": shard.fresh and not flags["offline"]})
    if merger.wants_more:
        try:
            suites = common.load(list(map(Path, merger.files)), model=shard.model, against=shard.against)
            merger.hand_over(trials := open_trials(suites, options))
            with common.open_session(suites, options) as session:
                more = common.with_progress(session, run_trials(trials, session))
        except SuiteError as error:
            notes.append(f"The gate wants more samples, which cannot be drawn here: {error}")
    run = merger.whole(more)
    run.notes += notes
    common.publish_verdict(run, find_state(Path.cwd()), reports, every=verbose)
    raise click.exceptions.Exit(run.exit_code)
