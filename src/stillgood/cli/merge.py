from pathlib import Path
from typing import Any

import click

from stillgood.cli import common


@click.command("merge")
@click.argument("shards", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="SHARD.json...")
@common.call_options
@common.report_option
@common.verbose_option
def command(shards: tuple[Path, ...], reports: tuple[Path, ...], verbose: bool, **flags: Any) -> None:
    """Give one verdict from the JSON reports of `run --shard I/N`.

    Where the gate wants a further round, it is drawn from the suites here. If that cannot be done, the
    verdict is undecided.
    """
    from stillgood.core.errors import SuiteError
    from stillgood.engine.shards import Merger
    from stillgood.reports.json_report import read_report
    from stillgood.store.state import find_state

    merger = Merger([(str(path), read_report(path)) for path in shards])
    shard, run, notes = merger.shard, None, []
    options = common.options_from(
        flags
        | {
            "keywords": shard.keywords,
            "tags": shard.tags,
            "samples": shard.samples,
            "fresh": shard.fresh and not flags["offline"],
        }
    )
    if merger.wants_more:
        try:
            suites = common.load(
                [Path(file) for file in merger.files], model=shard.model, against=shard.against
            )
            run = common.in_session(suites, options, lambda session: merger.resume(suites, session))
        except SuiteError as error:
            notes.append(f"The gate wants more samples, which cannot be drawn here: {error}")
    run = merger.decide() if run is None else run
    run.notes += notes
    common.publish(run, find_state(Path.cwd()), reports, every=verbose)
    raise click.exceptions.Exit(run.exit_code)
