"""What `blame` will cost, and what it found."""

from stillgood.core.findings import Blame
from stillgood.core.plans import BlamePlan
from stillgood.core.run import SuiteResult
from stillgood.reports import summary
from stillgood.reports.terminal.preview_view import estimate_text
from stillgood.reports.terminal.screen import Screen
from stillgood.text.strings import counted

_MOST_NAMED = 5


def show_plan(plan: BlamePlan, screen: Screen) -> None:
    screen.line((plan.name, "bold"), f"  {counted(plan.edits, 'edit')} since {plan.source}")
    screen.paragraph(f"A run comes first. A round of the cases is {estimate_text(plan.a_round)}.", "dim")
    if plan.edits:
        most = estimate_text(plan.search)
        screen.paragraph(f"Each cause then takes at most {most}, and a run with it reverted.", "dim")


def show_outcome(suite: SuiteResult, screen: Screen) -> None:
    screen.section((suite.name, "bold"), f"  {summary.status_counts(suite.cases)}")
    regressed = [case for case in suite.cases if case.status == "regressed"]
    for case in regressed[:_MOST_NAMED]:
        screen.line("  ", ("✗ ", "bad"), case.id, (f"  {', '.join(summary.change_counts(case))}", "dim"))
    screen.more(len(regressed) - _MOST_NAMED)
    if suite.blame:
        show_blame(suite.blame, screen)
        return
    undecided = suite.verdict == "undecided"
    screen.paragraph(
        "Cannot tell whether anything regressed."
        if undecided
        else "Nothing regressed, so there is nothing to blame."
    )
    for text in [*suite.reasons, *suite.notes]:
        screen.paragraph(text, "warn")


def show_blame(blame: Blame, screen: Screen) -> None:
    screen.line()
    place = None
    for edit in blame.guilty:
        if edit.place != place:
            screen.line("  ", (place := edit.place, "note"))
        for line in edit.removed:
            screen.line(("  │ ", "dim"), (f"- {line}", "bad"))
        for line in edit.added:
            screen.line(("  │ ", "dim"), (f"+ {line}", "good"))
    if blame.guilty:
        screen.paragraph(summary.blame_evidence(blame))
        screen.line()
    screen.paragraph(blame.summary, "bold" if blame.guilty else "warn")
