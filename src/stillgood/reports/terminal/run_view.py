"""A finished run."""

import shlex

from stillgood.core.run import Reference, Run, RunVerdict, SuiteResult
from stillgood.reports import summary
from stillgood.reports.confusion import Confusion, confusions
from stillgood.reports.terminal.cases import show_changes, show_failures
from stillgood.reports.terminal.screen import Piece, Screen, Style, cells
from stillgood.reports.version_diff import new_changelog, version_diff
from stillgood.text.strings import percent

_BADGES: dict[RunVerdict, Style] = {"pass": "good badge", "fail": "bad badge", "undecided": "warn badge"}
_DIFF_STYLES: dict[str, Style] = {"@": "note", " ": "dim", "-": "bad", "+": "good"}
_MOST_DIFF_LINES = 40
_MOST_CONFUSIONS = 10


def show_run(run: Run, screen: Screen, *, every: bool = False) -> None:
    """With `every`, nothing is left out for brevity."""
    for suite in run.suites:
        show_suite(suite, screen, every=every)
        screen.line()
    for note in run.notes:
        screen.paragraph(note, "warn", indent=0)
    if run.stopped:
        screen.paragraph(f"Stopped early: {run.stopped}", "warn", indent=0)
    counts = summary.status_counts(case for suite in run.suites for case in suite.cases)
    facts = [
        counts + (" selected (partial run)" if run.partial else ""),
        *summary.spending_facts(run.calls, run.judge_calls, run.seconds),
    ]
    if run.shard:
        facts.insert(0, f"shard {run.shard.number}/{run.shard.of}, to be merged")
    word = badge(run.verdict, screen)
    if screen.live and len(word[0]) + len(" · ".join(facts)) >= screen.width:
        screen.line(word, " ", facts.pop(0))
        screen.paragraph(" · ".join(facts), indent=0)
    else:
        screen.line(word, " ", " · ".join(facts))


def badge(verdict: RunVerdict, screen: Screen) -> Piece:
    word = summary.HEADLINES[verdict].upper()
    return f" {word} " if screen.live else f"{word}:", _BADGES[verdict]


def show_suite(suite: SuiteResult, screen: Screen, *, every: bool = False) -> None:
    screen.line((suite.name, "bold"), (f"  {suite.version.tested}", "dim"))
    if suite.reference:
        _show_diff(suite, suite.reference, screen, every)
    with_status = {
        status: [case for case in suite.cases if case.status == status] for status in summary.COMPARED
    }
    if with_status["regressed"]:
        show_changes("regressed", with_status.pop("regressed"), screen, every=every)
    show_failures([case for case in suite.cases if case.status in ("fail", "error")], screen, every=every)
    for status, cases in with_status.items():
        if cases:
            show_changes(status, cases, screen, every=every)
    if suite.blame:
        from stillgood.reports.terminal.blame_view import show_blame

        show_blame(suite.blame, screen)
    for confusion in confusions(suite):
        _show_confusion(confusion, screen)

    screen.line()
    screen.paragraph(" · ".join(summary.rate_facts(suite)) or "nothing was judged")
    if suite.reference:
        _show_comparison(suite, suite.reference, screen)
    for note in filter(None, [summary.replay_note(suite), *suite.notes]):
        screen.paragraph(note, "dim")
    for reason in suite.reasons:
        screen.paragraph(reason, "bad" if suite.verdict == "fail" else "warn")


def _show_diff(suite: SuiteResult, reference: Reference, screen: Screen, every: bool) -> None:
    lines = version_diff(reference.version, suite.version)
    if not lines:
        return
    screen.line()
    screen.line(f"  Changed since {reference.source}")
    for entry in new_changelog(reference.version, suite.version):
        screen.line(("    changelog: ", "dim"), entry)
    for mark, text in lines if every else lines[:_MOST_DIFF_LINES]:
        screen.line(("    │ ", "dim"), (text if mark == "@" else f"{mark} {text}", _DIFF_STYLES[mark]))
    if not every and len(lines) > _MOST_DIFF_LINES:
        screen.line((f"    │ … {len(lines) - _MOST_DIFF_LINES:,} more lines (-v shows all)", "dim"))


def _show_comparison(suite: SuiteResult, reference: Reference, screen: Screen) -> None:
    facts = [f"against {reference.source}", *summary.growth_facts(reference)]
    screen.paragraph(" · ".join(facts) + (", a sample" if len(facts) > 1 else ""))
    for kind, names in (
        ("new or edited", [c.id for c in suite.cases if c.new]),
        ("removed", reference.removed),
    ):
        if names:
            screen.paragraph(f"{len(names):,} {kind}: {', '.join(names[:10])}{', …' * (len(names) > 10)}")
    if change := summary.served_change(suite):
        screen.paragraph(change, "warn")
    if reference.reach:
        screen.paragraph(reference.reach, "dim")
        if command := _deeper(suite, reference):
            screen.line("  ", (command, "dim"))


def _deeper(suite: SuiteResult, reference: Reference) -> str:
    if not suite.file or "output" in suite.version.model:
        return ""
    against = [] if reference.source.endswith(".baseline.json") else ["--against", reference.source]
    if against and not version_diff(reference.version, suite.version):
        return "To catch a change in the model itself, record a baseline: stillgood accept"
    regressed = any(case.status == "regressed" for case in suite.cases)
    if (
        regressed
        and not suite.blame
        and "id" in suite.version.model
        and version_diff(reference.version, suite.version)
    ):
        return f"To find the edit at fault: {shlex.join(['stillgood', 'blame', suite.file, *against])}"
    rounds = max(sum(not sample.follow_up for sample in case.samples) for case in suite.cases)
    more = ["--samples", str(max(5, 2 * rounds))]
    return f"To dig deeper: {shlex.join(['stillgood', 'run', suite.file, *against, '--fresh', *more])}"


def _show_confusion(confusion: Confusion, screen: Screen) -> None:
    accuracy, columns, counts = confusion.accuracy, confusion.columns, confusion.counts
    screen.line()
    screen.line(
        f"  {confusion.check} accuracy ",
        (percent(accuracy.passes / accuracy.trials), "bold"),
        f" ({accuracy})",
    )
    corner = "expected, given →"
    if (
        max(map(cells, [corner, *confusion.rows])) + sum(cells(name) + 2 for name in columns) + 4
        > screen.width
    ):
        mistakes = [(pair, n) for pair, n in counts.most_common() if pair[0] != pair[1]][:_MOST_CONFUSIONS]
        if mistakes:
            rows: list[list[Piece]] = [[("expected", "dim"), ("given", "dim"), ("times", "dim")]]
            screen.table(rows + [[*pair, f"{n:,}"] for pair, n in mistakes], "<<>", indent=4)
        return

    def cell(expected: str, given: str) -> Piece:
        count = counts[expected, given]
        return (f"{count:,}", "good" if expected == given else "bad") if count else ("·", "dim")

    header: list[Piece] = [(corner, "dim"), *columns]
    screen.table(
        [header, *([row, *(cell(row, column) for column in columns)] for row in confusion.rows)], indent=4
    )
