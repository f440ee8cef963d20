import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stillgood.cli import common

if TYPE_CHECKING:
    from stillgood.engine.prepare import PreparedSuite
    from stillgood.web.review import Review

_CHOICES = ("accept", "reject", "skip", "quit")


@click.command("review")
@common.paths_argument
@common.selection_options
@click.option("--rejected", is_flag=True, help="Bring up the changes that you rejected before, too.")
@click.option("--web", is_flag=True, help="Review in a browser, where you can label answers too.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="For --web. [default: any free one]")
@click.option("--no-open", is_flag=True, help="With --web, only print the address.")
@common.verbose_option
def command(
    paths: tuple[Path, ...],
    rejected: bool,
    web: bool,
    port: int | None,
    no_open: bool,
    verbose: bool,
    **flags: Any,
) -> None:
    """Step through the goldens and cases that changed in the last run. No model is called.

    Accept writes the new golden, or the case's new counts in the baseline. Reject keeps the old, and does not
    ask about that answer again. Skip leaves it for next time.
    """
    from stillgood.api.running import common_folder
    from stillgood.engine.prepare import prepare
    from stillgood.store.state import find_state

    if not web and (port is not None or no_open):
        raise click.UsageError("--port and --no-open are for --web. Add it, or leave them out.")
    context, options = click.get_current_context(), common.options_from(flags)

    def load() -> list["PreparedSuite"]:
        with context.scope(cleanup=False):  # The server's thread has no context of its own.
            return prepare(common.load(paths), options)

    suites = load()
    state = find_state(common_folder([each.suite for each in suites]))
    if web:
        from stillgood.web.review import Review

        _serve(Review(suites, load, state, rejected=rejected), port or 0, opens=not no_open)
    else:
        _step_through(suites, state, rejected=rejected, verbose=verbose)


def _serve(review: "Review", port: int, *, opens: bool) -> None:
    import webbrowser
    from threading import Thread

    from stillgood.store.environment import in_ci
    from stillgood.web import site_of
    from stillgood.web.server import Server

    server, screen = Server(site_of(review), port), common.screen()
    address = f"{server.address}#label"
    # Not through the screen, which would mask the secret.
    click.echo(f"Reviewing the last run at {address}")
    screen.line(("Whoever has this address can edit the suite. Ctrl-C stops.", "dim"))
    sys.stdout.flush()
    if opens and not in_ci():
        # A browser that runs in the terminal returns only once it is closed.
        Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve()


def _step_through(suites: list["PreparedSuite"], state: Path, *, rejected: bool, verbose: bool) -> None:
    from stillgood.approvals.review import Rejections, last_run, offers_in
    from stillgood.reports.json_report import read_report
    from stillgood.reports.terminal import review_view

    run, rejections, screen = read_report(last_run(state)), Rejections(state), common.screen()
    found = list(offers_in(run, suites, state))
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
