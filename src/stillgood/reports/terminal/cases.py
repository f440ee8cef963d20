"""The cases that need a look."""

from collections.abc import Sequence

from stillgood.core.run import CaseResult, Status
from stillgood.reports import summary
from stillgood.reports.summary import Problem
from stillgood.reports.terminal.screen import Piece, Screen, Style
from stillgood.reports.transcripts import Turn, turns_of, window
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
    """Cases that failed or had an error, grouped by cause."""
    groups = _by_cause(cases)
    for group in groups if every else groups[:_MOST_NAMED]:
        _show_cause(group, screen, every)
    if not every and (rest := [problem.case for group in groups[_MOST_NAMED:] for problem in group]):
        screen.line()
        _name_the_rest(rest, screen, more=True)


def _by_cause(cases: Sequence[CaseResult]) -> list[list[Problem]]:
    """Failures by their check and errors by their message, the largest group first."""
    groups: dict[tuple[str, str, str], list[Problem]] = {}
    for problem in map(summary.main_problem, cases):
        verdict = problem.verdict
        cause = verdict.name, verdict.outcome, verdict.reason if verdict.outcome == "error" else ""
        groups.setdefault(cause, []).append(problem)
    return sorted(groups.values(), key=len, reverse=True)


def _show_cause(group: list[Problem], screen: Screen, every: bool) -> None:
    verdict, sample, count = group[0].verdict, group[0].sample, counted(len(group), "case")
    if verdict.outcome == "error":
        screen.section("  ", (f"! {verdict.name}", "warn"), f": error in {count}")
        screen.field("why", verdict.reason, "warn", most_lines=12)
        shown = [] if sample is None or sample.error else group if every else group[:1]
    else:
        critical = "critical, " if verdict.critical else ""
        screen.section("  ", (f"✗ {verdict.name}", "bad"), f": {critical}failed in {count}")
        shown = group if every else group[:5]
    for problem in shown:
        _show_case(problem, screen, every)
    _name_the_rest([problem.case for problem in group[len(shown) :]], screen, more=bool(shown))


def show_changes(status: Status, cases: Sequence[CaseResult], screen: Screen, *, every: bool) -> None:
    """Cases of one status, with their counts and answers before and now."""
    if not cases:
        return
    heading, style, most = _HEADINGS[status]
    shown = cases if every else cases[:most]
    screen.section("  ", (heading, style), (f"  {counted(len(cases), 'case')}", "dim"))
    for case in shown:
        _show_case(summary.telling_problem(case), screen, every)
    rest = cases[len(shown) :]
    if status != "known_failing":
        for case in rest[:_MOST_NAMED]:
            _title(case, screen)
        rest = rest[_MOST_NAMED:]
    _name_the_rest(rest, screen, more=len(rest) < len(cases))


def _title(case: CaseResult, screen: Screen) -> None:
    pieces: list[Piece] = [(case.id, "bold"), *(f"  {count}" for count in summary.change_counts(case))]
    if case.new:
        pieces.append(("  new or edited", "note"))
    screen.line("    ", *pieces, (f"  {case.where}" if case.where else "", "dim"))


def _show_case(problem: Problem, screen: Screen, every: bool) -> None:
    case, sample = problem.case, problem.sample
    lines = 200 if every else 6
    _title(case, screen)
    turns = turns_of(sample) if sample else []
    # A conversation holds its own input.
    has_input = any(turn.message.role == "user" for turn in turns)
    if not has_input and (text := summary.input_text(case, sample)):
        screen.field("input", text, most_lines=lines)
    if case.answer_before is not None:
        screen.field("before", case.answer_before, most_lines=lines)
    if sample is None:
        return
    if turns:
        _show_transcript(turns, screen, every)
    elif not sample.error:
        label = "answer" if case.answer_before is None else "now"
        screen.field(label, summary.answer_text(sample), most_lines=lines)
    for verdict in problem.verdicts:
        style: Style = "bad" if verdict.outcome == "fail" else "warn"
        screen.field("why", f"{verdict.name}: {verdict.reason}", style, most_lines=2 * lines)


def _show_transcript(turns: list[Turn], screen: Screen, every: bool) -> None:
    """A conversation, with its first wrong turn marked. A long one is cut to the messages around that."""
    start, focus, stop = window(turns, whole=every)
    if start:
        screen.field("", f"… {counted(start, 'earlier message')} (-v shows all)", "dim")
    for place, turn in enumerate(turns[start:stop], start):
        message, lines = turn.message, 200 if every else 6 if place == focus else 3
        style: Style = "bad" if turn.is_wrong else "" if message.role in ("user", "assistant") else "dim"
        if message.chain_step:
            screen.field("step", message.chain_step, "bold")
        if message.reasoning:
            screen.field("thought", message.reasoning, "dim", most_lines=lines)
        for number, part in enumerate(turn.parts(lines)):
            screen.field("" if number else turn.label, part, style, most_lines=lines)
        for text in turn.expected:
            screen.field("expected", text, most_lines=lines)
    if later := len(turns) - stop:
        screen.field("", f"… {counted(later, 'later message')} (-v shows all)", "dim")


def _name_the_rest(cases: Sequence[CaseResult], screen: Screen, *, more: bool) -> None:
    if cases:
        lead = f"and {len(cases):,} more (-v shows all): " if more else ""
        screen.paragraph(
            lead + summary.first_names([case.id for case in cases], _MOST_NAMED), "dim", indent=4
        )
