"""A suite's results over time."""

from collections.abc import Sequence

from stillgood.core.run import Point, RunVerdict
from stillgood.reports.summary import commit_text, duration, point_rate_text
from stillgood.reports.terminal.screen import Piece, Screen, Style, header
from stillgood.store.history import Trouble
from stillgood.text.strings import counted, dollars
from stillgood.tools.history import FailingStreak, Trends

_STYLES: dict[RunVerdict, Style] = {"pass": "good", "fail": "bad", "undecided": "warn"}
_BARS = "▁▂▃▄▅▆▇█"
_TITLES = ("when (UTC)", "commit", "prompt", "model")
_MOST_CASES = 10
_SPARK_RUNS = 60


def show_trends(name: str, found: Trends, screen: Screen, *, last: int) -> None:
    screen.line((name, "bold"), (f"  {counted(len(found.points), 'run')}", "dim"))
    screen.line()
    _show_runs(found.points[-last:], screen)
    whole = [(p, p.rates[0]) for p in found.points if p.rates and not p.partial][-_SPARK_RUNS:]
    if len(whole) > 1:
        ends = " → ".join(point_rate_text(whole[end][0]) for end in (0, -1))
        screen.section("  pass rate ", (_spark([rate for _, rate in whole]), "note"), f" {ends}")
    if found.failing:
        _show_failing(found.failing, screen)
    if found.flakiest:
        meaning = "  results that changed while the prompt, model and checks did not"
        screen.section("  ", ("Flakiest", "warn"), (meaning, "dim"))
        for case, times, runs in found.flakiest[:_MOST_CASES]:
            screen.line("    ", (case, "bold"), f"  in {times:,} of {counted(runs, 'run')}")
    screen.line()


def _show_runs(points: list[Point], screen: Screen) -> None:
    rows = [header(*_TITLES, "verdict", "pass rate", "cost", "latency"), *map(_run_row, points)]
    align = "<<<<<>>>"
    if len(models := {point.model for point in points}) == 1:  # Said once, to fit a narrow terminal.
        screen.paragraph(models.pop(), "dim")
        rows, align = [[*row[:3], *row[4:]] for row in rows], align[1:]
    screen.table(rows, align)


def _show_failing(failing: dict[str, FailingStreak], screen: Screen) -> None:
    screen.section("  ", ("Failing now", "bad"))
    newest = sorted(failing.items(), key=lambda item: item[1].since.started, reverse=True)
    for case, streak in newest[:_MOST_CASES]:
        bad = f"since {_named(streak.since)}, {counted(streak.runs, 'run')}"
        good = f"last passed {_named(streak.last_good)}" if streak.last_good else "never passed"
        screen.line("    ", (case, "bold"), f"  {bad}; {good}")
    screen.more(len(newest) - _MOST_CASES)


def show_story(
    suite: str, case: str, story: Sequence[tuple[Point, Trouble | None]], screen: Screen, *, last: int
) -> None:
    screen.line((suite, "bold"), f"  {case}")
    rows = [header(*_TITLES, "status", "passed")]
    for point, trouble in story[-last:]:
        style: Style = "good" if not trouble else "bad" if trouble.trials and not trouble.passes else "warn"
        counts = f"{trouble.passes}/{trouble.trials}" if trouble else "all"
        rows.append([*_identity(point), (trouble.status if trouble else "pass", style), counts])
    screen.table(rows, "<<<<<>")
    screen.line()


def _identity(point: Point) -> list[Piece]:
    return [_when(point), commit_text(point.commit, point.is_edited) or "-", point.prompt or "-", point.model]


def _run_row(point: Point) -> list[Piece]:
    return [
        *_identity(point),
        (point.verdict + " (partial)" * point.partial, _STYLES[point.verdict]),
        "-" if point.pass_rate is None else point_rate_text(point),
        "-" if point.usd is None else dollars(point.usd),
        "-" if point.seconds is None else duration(point.seconds),
    ]


def _when(point: Point) -> str:
    return point.started[:16].replace("T", " ")


def _named(point: Point) -> str:
    names = {"commit": commit_text(point.commit, point.is_edited), "prompt": point.prompt}
    marks = [f"{word} {name}" for word, name in names.items() if name]
    return _when(point) + (f" ({', '.join(marks)})" if marks else "")


def _spark(rates: list[float]) -> str:
    # At least ten points of range, so that noise does not look like a cliff.
    low = min(min(rates), max(rates) - 0.1)
    return "".join(_BARS[round((rate - low) / (max(rates) - low) * (len(_BARS) - 1))] for rate in rates)
