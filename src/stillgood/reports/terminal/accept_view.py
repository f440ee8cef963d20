"""What `accept` will do, and what it did."""

from stillgood.approvals.accept import Acceptance
from stillgood.calls.progress import spending
from stillgood.calls.session import Session
from stillgood.engine.estimates import Estimate
from stillgood.reports.summary import spending_facts
from stillgood.reports.terminal.screen import Screen
from stillgood.store.files import shown
from stillgood.text.strings import counted

_MOST_LISTED = 30


def show_plan(acceptance: Acceptance, estimate: Estimate, screen: Screen) -> None:
    redrawn, selected = len(acceptance.redraws), len(acceptance.suite.cases)
    plan = f"Drawing {redrawn:,} of {counted(selected, 'case')}: {estimate}."
    screen.line(
        (acceptance.suite.suite.name, "bold"),
        "  ",
        plan if redrawn else "No case changed. --all redraws them anyway.",
    )


def show_outcome(acceptance: Acceptance, screen: Screen) -> None:
    file = shown(acceptance.path)
    screen.line()
    if acceptance.refusals:
        screen.line(
            (f"Refused to write {file}.", "bad"), " Mend this and accept again; the answers so far are kept."
        )
        for _, reason in acceptance.refusals[:_MOST_LISTED]:
            screen.paragraph(reason)
        return
    failures = acceptance.failures()
    screen.line(
        (f"Wrote {file}", "good"), f" with {counted(len(acceptance.baseline.cases), 'case')}. Commit it."
    )
    if not failures:
        screen.paragraph("Every sample passed.")
        return
    screen.paragraph(
        f"It records failures in {counted(len(failures), 'case')}. They fail a run only if they get worse:",
        "warn",
    )
    for name, checks in failures[:_MOST_LISTED]:
        counts = ", ".join(f"{key.partition(':')[0]} passed {tally}" for key, tally in sorted(checks.items()))
        screen.line("    ", (name, "bold"), f"  {counts}")
    if len(failures) > _MOST_LISTED:
        screen.paragraph(f"and {len(failures) - _MOST_LISTED:,} more", "dim", indent=4)


def show_spending(session: Session, screen: Screen) -> None:
    """The closing line of a command that makes calls but gives no verdict."""
    for note in session.notes:
        screen.paragraph(note, "warn", indent=0)
    meters = session.progress
    facts = spending_facts(spending(meters.target, meters.judge), spending(meters.judge), session.seconds)
    screen.line((" · ".join(facts), "dim"))
