"""The cases that need a look."""

from collections.abc import Sequence

from stillgood.core.run import CaseResult, Status
from stillgood.reports.summary import (
    Problem,
    answer_text,
    by_cause,
    change_counts,
    input_text,
    telling_problem,
)
from stillgood.reports.terminal.screen import Piece, Screen, Style
from stillgood.text.strings import counted

_MOST_NAMED = 20
_HEADINGS: dict[Status, tuple[str, Style, int]] = {
    "regressed": ("✗ Regressed", "bad", 10),
    "suspect": ("? Suspect: looks worse, not confirmed", "warn", 3),
    "fixed": ("✓ Fixed", "good", 3),
    "flaky": ("~ Flaky", "warn", 2),
    "known_failing": ("- Known failing", "dim", 0),
}


def show_failures(cases: Sequence[CaseResult], screen: Screen, *, every: bool) -> None:
    """Grouped by cause."""
    groups = by_cause(cases)
    for group in groups if every else groups[:_MOST_NAMED]:
        verdict = group[0].verdict
        count = counted(len(group), "case")
        screen.line()
        if verdict.outcome == "error":
            screen.line("  ", (f"! {verdict.name}", "warn"), f": error in {count}")
            screen.field("why", verdict.reason, "warn", most_lines=12)
            shown = (
                group[: len(group) if every else 1] if group[0].sample and not group[0].sample.error else []
            )
        else:
            screen.line(
                "  ", (f"✗ {verdict.name}", "bad"), f": {'critical, ' * verdict.critical}failed in {count}"
            )
            shown = group if every else group[:5]
        for problem in shown:
            _show_case(problem, screen, every)
        _name_the_rest([problem.case for problem in group[len(shown) :]], screen, more=bool(shown))
    if not every and len(groups) > _MOST_NAMED:
        screen.line()
        _name_the_rest(
            [problem.case for group in groups[_MOST_NAMED:] for problem in group], screen, more=True
        )


def show_changes(status: Status, cases: Sequence[CaseResult], screen: Screen, *, every: bool) -> None:
    """Cases of one status, with their counts and answers before and now."""
    heading, style, most = _HEADINGS[status]
    shown = cases if every else cases[:most]
    screen.line()
    screen.line("  ", (heading, style), (f"  {counted(len(cases), 'case')}", "dim"))
    for case in shown:
        _show_case(telling_problem(case), screen, every)
    rest = cases[len(shown) :]
    if status != "known_failing":
        for case in rest[:_MOST_NAMED]:
            _title(case, screen)
        rest = rest[_MOST_NAMED:]
    _name_the_rest(rest, screen, more=len(rest) < len(cases))


def _title(case: CaseResult, screen: Screen) -> None:
    pieces: list[Piece] = [(case.id, "bold"), *(f"  {count}" for count in change_counts(case))]
    if case.new:
        pieces.append(("  new or edited", "note"))
    screen.line("    ", *pieces, (f"  {case.where}" if case.where else "", "dim"))


def _show_case(problem: Problem, screen: Screen, every: bool) -> None:
    case, sample = problem.case, problem.sample
    lines = 200 if every else 6
    _title(case, screen)
    transcript = sample.transcript if sample else ()
    # A conversation holds its own input.
    if not any(message.role == "user" for message in transcript) and (text := input_text(case, sample)):
        screen.field("input", text, most_lines=lines)
    if case.answer_before is not None:
        screen.field("before", case.answer_before, most_lines=lines)
    if sample is None:
        return
    if transcript:
        from stillgood.reports.terminal.transcript import show_transcript

        show_transcript(sample, screen, every=every)
    elif not sample.error:
        screen.field("answer" if case.answer_before is None else "now", answer_text(sample), most_lines=lines)
    for verdict in sorted(sample.problems, key=lambda verdict: verdict is not problem.verdict):
        style: Style = "bad" if verdict.outcome == "fail" else "warn"
        screen.field("why", f"{verdict.name}: {verdict.reason}", style, most_lines=2 * lines)


def _name_the_rest(cases: Sequence[CaseResult], screen: Screen, *, more: bool) -> None:
    if not cases:
        return
    names = ", ".join(case.id for case in cases[:_MOST_NAMED]) + (", …" if len(cases) > _MOST_NAMED else "")
    lead = f"and {len(cases):,} more (-v shows all): " if more else ""
    screen.paragraph(lead + names, "dim", indent=4)
