"""One change at a time, for `review`."""

from collections import Counter
from itertools import islice

from stillgood.checks.builtin.meaning.comparing import said, tidy
from stillgood.checks.builtin.meaning.golden import changes, is_json
from stillgood.checks.builtin.meaning.word_diff import marked
from stillgood.core.approvals import Proposal, Written
from stillgood.reports.changes import NEVER_PASSES, THIN_CASE, proposal_text
from stillgood.reports.summary import input_text
from stillgood.reports.terminal.screen import Piece, Screen, Style
from stillgood.store.files import shown
from stillgood.text.json_text import parse_json
from stillgood.text.strings import counted

_STYLES: dict[str, Style] = {"kept": "", "removed": "bad", "added": "good"}
_MOST_LINES = 40
_MOST_LINES_IN_FULL = 5_000


def show_change(change: Proposal, position: str, screen: Screen, *, every: bool) -> None:
    case, sample = change.case, change.sample
    most = _MOST_LINES_IN_FULL if every else _MOST_LINES
    answer = tidy(said(sample.as_output()))
    what = proposal_text(change)
    screen.section((f"{position}  {change.suite}  ", "dim"), (case.id, "bold"), f"  {what}")
    if text := input_text(case, sample):
        screen.field("input", text, indent=2, most_lines=most if every else 6)
    if change.golden_file:
        _show_diff(screen.masked(change.golden), screen.masked(answer), screen, most)
    else:
        if case.answer_before is not None and not change.is_golden:
            screen.field("before", case.answer_before, indent=2, most_lines=most)
        screen.field("answer", answer, indent=2, most_lines=most)
    for verdict in sample.problems:
        if not verdict.key.startswith("golden:"):
            screen.field("why", f"{verdict.name}: {verdict.reason}", "bad", indent=2)
    if change.objection:
        screen.paragraph(f"It cannot be accepted, as {change.objection}.", "warn")


def _show_diff(old: str, new: str, screen: Screen, most: int) -> None:
    """The whole of both, whatever part the check compares, since the whole file would be replaced."""
    sides = (parse_json(old), parse_json(new)) if is_json(old) and is_json(new) else (old, new)
    found = list(islice(changes(*sides, context=12, width=50 * most), most + 1))
    for number, pieces in enumerate(found[:most]):
        painted: list[Piece] = [(marked(piece), _STYLES[piece[0]]) for piece in pieces]
        screen.line((("" if number else "diff").rjust(8) + " │ ", "dim"), *painted)
    if len(found) > most:
        screen.line((" " * 8 + " │ … and more (-v shows all)", "dim"))


def show_written(change: Proposal, written: Written, screen: Screen) -> None:
    if written.path:
        screen.line("  ", ("wrote ", "good"), shown(written.path))
    if written.never_passes:
        screen.paragraph(NEVER_PASSES, "warn")
    if change.is_thin:
        screen.paragraph(THIN_CASE, "dim")


def show_summary(outcomes: Counter[str], total: int, hidden: int, screen: Screen) -> None:
    if total:
        counts = {"accepted": outcomes["accept"], "rejected": outcomes["reject"], "unfit": outcomes["unfit"]}
        counts["left for later"] = total - sum(counts.values())
        screen.section(
            f"{counted(total, 'change')}: ",
            ", ".join(f"{number:,} {word}" for word, number in counts.items() if number) + ".",
            " Commit what was written." * bool(outcomes["accept"]),
        )
    else:
        screen.line("Nothing to review from the last run.")
    if hidden:
        screen.line((f"{counted(hidden, 'change')} rejected before: --rejected shows them again.", "dim"))
