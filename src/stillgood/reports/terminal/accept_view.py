"""What `accept` will do, and what it did."""

from stillgood.core.approvals import Accepted
from stillgood.core.plans import Estimate
from stillgood.core.run import Run
from stillgood.reports.changes import NEVER_PASSES
from stillgood.reports.summary import run_notes, spending_facts
from stillgood.reports.terminal.preview_view import estimate_text
from stillgood.reports.terminal.screen import Screen
from stillgood.text.strings import counted

_MOST_LISTED = 30


def show_plan(name: str, redrawn: int, selected: int, estimate: Estimate, screen: Screen) -> None:
    plan = f"Drawing {redrawn:,} of {counted(selected, 'case')}: up to {estimate_text(estimate)}."
    screen.line((name, "bold"), "  ", plan if redrawn else "No case changed. --all redraws them anyway.")


def show_outcome(accepted: Accepted, screen: Screen) -> None:
    screen.line()
    if accepted.refusals:
        advice = " Mend this and accept again; the answers so far are kept."
        screen.line((f"Refused to write {accepted.file}.", "bad"), advice)
        for _, reason in accepted.refusals[:_MOST_LISTED]:
            screen.paragraph(reason)
        return
    screen.line((f"Wrote {accepted.file}", "good"), f" with {counted(accepted.cases, 'case')}. Commit it.")
    if accepted.removed:
        screen.paragraph(f"It no longer lists {'; '.join(accepted.removed)}.", "warn")
    if accepted.never_passes:
        screen.paragraph(NEVER_PASSES, "warn")
    if not (failures := accepted.failures):
        screen.paragraph("Every sample passed.")
        return
    cases = counted(len(failures), "case")
    screen.paragraph(f"It records failures in {cases}. They fail a run only if they get worse:", "warn")
    for name, checks in list(failures.items())[:_MOST_LISTED]:
        counts = ", ".join(f"{key.partition(':')[0]} passed {tally}" for key, tally in sorted(checks.items()))
        screen.line("    ", (name, "bold"), f"  {counts}")
    if len(failures) > _MOST_LISTED:
        screen.paragraph(f"and {len(failures) - _MOST_LISTED:,} more", "dim", indent=4)


def show_spending(run: Run, screen: Screen) -> None:
    """The closing lines of a command that makes calls but gives no verdict."""
    for note in run_notes(run):
        screen.paragraph(note, "warn", indent=0)
    screen.line((" · ".join(spending_facts(run.calls, run.judge_calls, run.seconds)), "dim"))
