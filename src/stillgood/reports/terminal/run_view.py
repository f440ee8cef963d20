"""A finished run."""

import shlex

from stillgood.core.run import Classifier, Reference, Run, RunVerdict, SuiteResult
from stillgood.gate.confusion import Confusion, confusions
from stillgood.reports import changes, summary
from stillgood.reports.terminal.cases import show_changes, show_failures
from stillgood.reports.terminal.screen import Piece, Screen, Style, cells, header
from stillgood.reports.version_diff import new_changelog, version_diff

_BADGES: dict[RunVerdict, Style] = {"pass": "good badge", "fail": "bad badge", "undecided": "warn badge"}
_DIFF_STYLES: dict[str, Style] = {"@": "note", " ": "dim", "-": "bad", "+": "good"}
_MOST_DIFF_LINES = 40
_MOST_CONFUSIONS = 10


def show_run(run: Run, screen: Screen, *, every: bool = False) -> None:
    """Each suite, then the verdict. With `every`, nothing is left out for brevity."""
    for line in (opening := changes.opening_lines(run)):
        screen.paragraph(line, "warn", indent=0)
    if opening:
        screen.line()
    quiet = [] if every else summary.quiet_suites(run)
    for suite in quiet:
        screen.line((suite.name, "bold"), f"  {summary.status_counts(suite.cases)}")
    if quiet:
        screen.line()
    for suite in run.suites:
        if not any(suite is each for each in quiet):
            show_suite(suite, screen, every=every)
            screen.line()
    for note in _caveats(run):
        screen.paragraph(note, "dim", indent=0)
    if command := changes.accept_command(run):
        screen.line("If this is intended: ", (command, "bold"))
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
    word = summary.HEADLINES[run.verdict].upper()
    badge = f" {word} " if screen.live else f"{word}:", _BADGES[run.verdict]
    if screen.live and len(badge[0]) + len(" · ".join(facts)) >= screen.width:
        screen.line(badge, " ", facts.pop(0))
        screen.paragraph(" · ".join(facts), indent=0)
    else:
        screen.line(badge, " ", " · ".join(facts))


def show_suite(suite: SuiteResult, screen: Screen, *, every: bool = False) -> None:
    screen.line((suite.name, "bold"), (f"  {suite.version.tested}", "dim"))
    if net := changes.net_result(suite):
        screen.paragraph(net, "bold")
    if suite.reference:
        _show_diff(suite, suite.reference, screen, every)
    show_changes("regressed", summary.with_status(suite, "regressed"), screen, every=every)
    show_failures(summary.with_status(suite, "fail", "error"), screen, every=every)
    for status in ("suspect", "fixed", "flaky", "known_failing"):
        show_changes(status, summary.with_status(suite, status), screen, every=every)
    if suite.blame:
        from stillgood.reports.terminal.blame_view import show_blame

        show_blame(suite.blame, screen)
    for confusion in confusions(suite.cases):
        _show_confusion(confusion, screen)
        _show_scores(suite, confusion.scores, screen)

    screen.line()
    screen.paragraph(" · ".join(summary.rate_facts(suite)) or "nothing was judged")
    if suite.reference:
        _show_comparison(suite, suite.reference, screen)
    if suite.file and not suite.comparison and any(case.failed_simulation for case in suite.cases):
        command = shlex.join(["stillgood", "harvest", "--failed", "--suite", suite.file])
        screen.line("  ", (f"To save a failed simulated conversation as a scripted case: {command}", "dim"))
    for note in suite.notes:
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
    for text in summary.case_list_changes(suite, reference):
        screen.paragraph(text)
    if change := summary.served_change(suite):
        screen.paragraph(change, "warn")
    if reference.reach:
        screen.paragraph(reference.reach, "dim")
    if command := _next_command(suite, reference):
        screen.line("  ", (command, "dim"))


def _next_command(suite: SuiteResult, reference: Reference) -> str:
    """A line that suggests how to learn more than this run could."""
    if not suite.file or suite.version.is_recorded:
        return ""
    flags = [*(["--against", reference.ref] if reference.ref else []), *changes.model_flag(suite)]
    regressed = not suite.blame and summary.with_status(suite, "regressed")
    if regressed and suite.version.is_prompt and version_diff(reference.version, suite.version):
        return f"To find the edit at fault: {shlex.join(['stillgood', 'blame', suite.file, *flags])}"
    if suite.verdict != "pass" or not (reference.reach or summary.with_status(suite, "suspect")):
        return ""
    rounds = max(sum(not sample.follow_up for sample in case.samples) for case in suite.cases)
    more = ["--samples", str(max(5, 2 * rounds))]
    return f"To dig deeper: {shlex.join(['stillgood', 'run', suite.file, *flags, '--fresh', *more])}"


def _caveats(run: Run) -> list[str]:
    """Those that hold for the run as a whole, and so are said once."""
    blind = any(
        reference.ref and not reference.has_baseline and not version_diff(reference.version, suite.version)
        for suite in run.suites
        if (reference := suite.reference) and not suite.version.is_recorded
    )
    advice = "To catch a change in the model itself, record a baseline: stillgood accept"
    return summary.replay_notes(run) + [advice] * blind


def _show_scores(suite: SuiteResult, scores: Classifier, screen: Screen) -> None:
    rows = summary.label_rows(scores)
    more = f", the weakest of {len(rows):,} labels" if len(rows) > _MOST_CONFUSIONS else ""
    screen.line()
    screen.line(f"  {scores.check} {summary.macro_f1(suite, scores)}{more}")
    screen.table([header(*summary.LABEL_COLUMNS), *rows[:_MOST_CONFUSIONS]], "<>>>>", indent=4)


def _show_confusion(confusion: Confusion, screen: Screen) -> None:
    """The whole matrix; or its commonest mistakes, where it is too wide."""
    (rate, count), columns, counts = confusion.accuracy, confusion.columns, confusion.counts
    screen.line()
    screen.line(f"  {confusion.check} accuracy ", (rate, "bold"), f" {count}")

    def cell(expected: str, given: str) -> Piece:
        times = counts[expected, given]
        return (f"{times:,}", "good" if expected == given else "bad") if times else ("·", "dim")

    corner = "expected, given →"
    width = 4 + max(map(cells, [corner, *confusion.rows])) + sum(cells(name) + 2 for name in columns)
    if width <= screen.width:
        rows = [[row, *(cell(row, column) for column in columns)] for row in confusion.rows]
        screen.table([[*header(corner), *columns], *rows], indent=4)
    elif mistakes := [[*pair, f"{times:,}"] for pair, times in counts.most_common() if pair[0] != pair[1]]:
        screen.table([header("expected", "given", "times"), *mistakes[:_MOST_CONFUSIONS]], "<<>", indent=4)
