import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stillgood.cli import common

if TYPE_CHECKING:
    from stillgood.core.run import Run
    from stillgood.engine.suite import Suite


def _read_shard(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d{1,4})/(\d{1,4})", text)):
        raise click.BadParameter("write it as I/N, like 2/4.")
    return int(found[1]), int(found[2])


@click.command("run")
@common.paths_argument
@common.selection_options
@common.model_option
@common.against_option
@common.sampling_options
@common.call_options
@click.option(
    "--dry-run", is_flag=True, help="Show the requests, the calls and their cost, and send nothing."
)
@click.option("--update", is_flag=True, help="Write the goldens that are missing or no longer match.")
@click.option("--prune", is_flag=True, help="After a full run, remove the goldens that belong to no case.")
@click.option("--blame", is_flag=True, help="Where a suite regressed, go on to find the edit at fault.")
@click.option("--watch", is_flag=True, help="On each save, rerun what changed, last failures first.")
@click.option("--shard", metavar="I/N", callback=_read_shard, help="Run part I of N, for `merge` to judge.")
@common.report_option
@common.verbose_option
def command(
    paths: tuple[Path, ...],
    model: str | None,
    against: str | None,
    dry_run: bool,
    blame: bool,
    watch: bool,
    reports: tuple[Path, ...],
    verbose: bool,
    **flags: Any,
) -> None:
    """Run the suites found, and say whether they are still good.

    Each PATH is a suite file, or a folder to search for stillgood.yaml and NAME.stillgood.yaml.
    """
    if reports and not dry_run:
        from stillgood.reports.files import remove_stale_reports

        remove_stale_reports(reports)
    load = partial(common.load, model=model, against=against)
    if watch and (flags["update"] or flags["prune"]):
        raise click.UsageError(
            "--watch would change goldens on every save. Use `stillgood review` beside it."
        )
    if blame and flags["shard"]:
        raise click.UsageError("--blame needs the whole suite. Run it without --shard.")
    if dry_run:
        _dry_run(load(paths), flags, verbose)
        return

    def run_once(suites: Sequence["Suite"], first: Collection[str] = ()) -> "Run":
        from stillgood.api.running import open_trials, run_trials
        from stillgood.core.errors import SuiteError

        with common.open_session(suites, common.options_from(flags | {"first": first})) as session:
            if session.options.prune:
                _require_all_owners(suites, session.state.parent)
            trials = open_trials(suites, session.options)
            run = common.with_progress(session, run_trials(trials, session))
            if session.options.shard:
                from stillgood.engine.shards import mark_as_shard

                mark_as_shard(run, trials, model, against)
            elif blame and run.verdict == "fail":
                from stillgood.tools.blame.search import add_blame

                run = common.with_progress(session, add_blame(run, trials, session))
        common.publish_verdict(run, session.state, reports, every=verbose)
        if not run.suites:
            raise SuiteError("no cases ran: none falls in this shard. Use fewer shards.")
        return run

    if not watch:
        raise click.exceptions.Exit(run_once(load(paths)).exit_code)
    from stillgood.cli.watch import FileWatcher

    watcher = FileWatcher(paths, load, run_once)
    watcher.watch(ignored=reports)
    raise click.exceptions.Exit(watcher.exit_code)


def _require_all_owners(suites: Sequence["Suite"], root: Path) -> None:
    """A golden that looks stale may belong to a suite that was not named."""
    from stillgood.core.errors import SuiteError
    from stillgood.loading.suites.discovery import find_suites
    from stillgood.loading.suites.extends import bases_of
    from stillgood.store.files import read_text, shown

    named = {suite.file.resolve() for suite in suites if suite.file}
    every: set[Path] = set()
    for folder in {root, Path(), *(file.parent for file in named)}:
        with suppress(SuiteError):
            every |= {file.resolve() for file in find_suites([folder])}
    for other in sorted(every - named):
        if any(re.search(r"\b(?:golden|against)\b", read_text(file)) for file in (other, *bases_of(other))):
            raise SuiteError(
                f"--prune could remove goldens that {shown(other)} needs. Run it with the others."
            )


def _dry_run(suites: Sequence["Suite"], flags: dict[str, Any], verbose: bool) -> None:
    from stillgood.api.running import open_trials
    from stillgood.engine.estimates import preview
    from stillgood.reports.terminal.preview_view import MOST_SHOWN, show_previews

    with common.open_session(suites, common.options_from(flags, dry_run=True)) as session:
        trials = [trial for trial in open_trials(suites, session.options) if trial.cases]
        shown = None if verbose else MOST_SHOWN
        previews = []
        for trial in trials:
            with trial.prepared.suite.folder.environment:
                previews.append(common.with_progress(session, preview(trial, session, shown)))
    show_previews(previews, common.screen(), every=verbose)
