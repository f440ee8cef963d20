import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

from stillgood.cli import common

_CHOICES = ("accept", "reject", "skip", "quit")


@click.command("review")
@common.paths_argument
@common.selection_options
@click.option("--rejected", is_flag=True, help="Bring up the changes that you rejected before, too.")
@common.verbose_option
def command(paths: tuple[Path, ...], rejected: bool, verbose: bool, **flags: Any) -> None:
    """Step through the goldens and cases that changed in the last run. No model is called.

    Accept writes the new golden, or the case's new counts in the baseline. Reject keeps the old, and does not
    ask about that answer again. Skip leaves it for next time.
    """
    from stillgood.api.running import common_folder
    from stillgood.approvals.review import Rejections, offers_in
    from stillgood.core.errors import SuiteError
    from stillgood.engine.prepare import prepare
    from stillgood.reports.json_report import read_report
    from stillgood.reports.terminal import review_view
    from stillgood.store.state import find_state, last_run_path

    suites, options, screen = common.load(paths), common.options_from(flags), common.screen()
    state = find_state(common_folder(suites))
    if not last_run_path(state).exists():
        raise SuiteError("there is no run to review. Do `stillgood run` first.")
    run, rejections = read_report(last_run_path(state)), Rejections(state)
    found = list(offers_in(run, prepare(suites, options), state))
    changes = [(change, accept) for change, accept in found if rejected or change not in rejections]
    outcomes: Counter[str] = Counter()
    for number, (change, accept) in enumerate(changes, 1):
        review_view.show_change(change, f"{number:,}/{len(changes):,}", screen, every=verbose)
        choice = "unfit" if change.objection else _ask()
        if choice == "quit":
            break
        outcomes[choice] += 1
        if choice == "accept":
            review_view.show_written(change, accept(), screen)
        elif choice == "reject":
            rejections.add(change)
    review_view.show_summary(outcomes, len(changes), len(found) - len(changes), screen)


def _ask() -> str:
    screen = common.screen()
    while True:
        screen.write(screen.paint(("  [a]ccept, [r]eject, [s]kip or [q]uit? ", "bold")))
        line = sys.stdin.readline()
        if not (line and sys.stdin.isatty()):
            screen.line(line.strip())
        if not line:
            return "quit"
        for choice in _CHOICES:
            if line.strip().lower() in (choice, choice[0]):
                return choice
