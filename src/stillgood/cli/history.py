from contextlib import closing
from pathlib import Path

import click

from stillgood.cli import PATH, common


@click.command("history")
@click.argument("reports", nargs=-1, type=PATH, metavar="[REPORT.json]...")
@click.option("--suite", "names", multiple=True, metavar="NAME", help="Only this suite. Repeatable.")
@click.option("--case", metavar="ID", help="Follow one case from run to run.")
@click.option(
    "--last", default=15, type=click.IntRange(1), metavar="N", show_default=True, help="Runs to list."
)
@click.option(
    "--prune",
    type=click.FloatRange(0, 36500),
    metavar="DAYS",
    help="Remove runs and cached answers older than this, and expired answers.",
)
def command(
    reports: tuple[Path, ...], names: tuple[str, ...], case: str | None, last: int, prune: float | None
) -> None:
    """Show results over time: the trend, the flakiest cases, and when a case began to fail.

    Each REPORT, from an earlier `run --report`, is added to the history first.
    """
    from stillgood.core.errors import SuiteError
    from stillgood.reports.json_report import read_report
    from stillgood.reports.terminal.history_view import show_story, show_trends
    from stillgood.store.cache import prune_cache
    from stillgood.store.history import History
    from stillgood.store.state import find_state
    from stillgood.text.strings import counted, suggest
    from stillgood.tools.history import story_of, trends

    screen, state = common.screen(), find_state(Path.cwd())
    with closing(History(state, screen.line)) as history:
        for path in reports:
            if (run := read_report(path)).shard:
                raise SuiteError(f"{path} is one shard's report. Add the one that `stillgood merge` writes.")
            history.add(run)
        if prune is not None:
            runs, answers = history.prune(prune), prune_cache(state, screen.line, prune)
            screen.line(f"Removed {counted(runs, 'run')} and {counted(answers, 'cached answer')}.")
            return
        known = history.suites() if state.exists() else []
        if unknown := [name for name in names if name not in known]:
            raise SuiteError(f"the history has no suite `{unknown[0]}`. {suggest(unknown[0], known)}")
        if not known:
            screen.line("There is no history here yet. Each `stillgood run` adds to it.")
        elif case is None:
            for name in names or known:
                show_trends(name, trends(history.records(name)), screen, last=last)
        else:
            stories = {
                name: story for name in names or known if (story := story_of(case, history.records(name)))
            }
            if not stories:
                raise SuiteError(f"the history has no case `{case}`. Check its id.")
            for name, story in stories.items():
                show_story(name, case, story, screen, last=last)
