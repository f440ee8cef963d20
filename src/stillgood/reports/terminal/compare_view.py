"""What `compare` will cost, and its table."""

from stillgood.core.findings import VariantResult
from stillgood.core.plans import Estimate
from stillgood.core.run import CaseResult, Run, SuiteResult
from stillgood.reports import summary
from stillgood.reports.headline import Variant, as_sentence, variants_by_suite, winner
from stillgood.reports.terminal.preview_view import estimate_text
from stillgood.reports.terminal.screen import Piece, Screen, Style, header
from stillgood.text.strings import counted, dollars, percent, shorten

_STYLES: dict[str | None, Style] = {"better": "good", "worse": "bad", "cannot tell": "warn"}
_MOST_CASES = 15


def show_plan(name: str, variants: int, cases: int, estimate: Estimate, screen: Screen) -> None:
    screen.line(
        (name, "bold"), f"  {variants} variants on {counted(cases, 'case')}: {estimate_text(estimate)}."
    )


def show_comparison(run: Run, screen: Screen, *, every: bool) -> None:
    """A table for each suite's variants, which begin with the one that the others are compared with."""
    for variants in variants_by_suite(run):
        _show_field(variants, screen, every=every)


def _show_field(variants: list[Variant], screen: Screen, *, every: bool) -> None:
    suites, labels = [each.result for each in variants], [each.letter for each in variants]
    found = [suite.comparison for suite in suites if suite.comparison]
    rows = [header("", "variant", "pass rate", "95% interval", "cost", "time")]
    for variant, suite, each in zip(variants, suites, found, strict=True):
        rate = summary.rate_text(suite.pass_rate)
        interval = " to ".join(map(percent, suite.interval or ()))
        time = "unknown" if each.seconds is None else summary.duration(each.seconds)
        rows.append([(variant.letter, "bold"), variant.label, rate, interval, dollars(each.usd), time])
    screen.line()
    screen.paragraph(as_sentence(winner(variants)), "bold")
    screen.line()
    screen.table(rows, "<<>>>>")
    screen.line()
    for label, each in zip(labels[1:], found[1:], strict=True):
        finding = summary.comparison_text(each), _STYLES[each.finding]
        screen.line(f"  {label} against {labels[0]}  ", finding, (f" · {_evidence(each)}", "dim"))
    notes = dict.fromkeys(each.note for each in found if each.note)
    adjusted = f" p is adjusted for {len(found) - 1} comparisons." if len(found) > 2 else ""
    for note in [*notes, f"Cost and time are means for one sample.{adjusted}"]:
        screen.paragraph(note, "dim")
    _show_differing(suites, labels, {case for each in found for case in each.differing}, screen, every)


def _evidence(found: VariantResult) -> str:
    behind, chance = len(found.differing) - found.ahead, found.p_value or 0.0
    p = "p < 0.001" if chance < 0.001 else f"p = {chance:.2g}"
    return f"ahead on {counted(found.ahead, 'case')}, behind on {behind:,}, {p}"


def _show_differing(
    suites: list[SuiteResult], labels: list[str], ids: set[str], screen: Screen, every: bool
) -> None:
    differing = [
        cases for cases in zip(*(suite.cases for suite in suites), strict=True) if cases[0].id in ids
    ]
    if not differing:
        return
    rows = [header("where they differ", *labels, "")]
    for cases in differing if every else differing[:_MOST_CASES]:
        label, case = next(pair for pair in zip(labels, cases, strict=True) if pair[1].tally.failures)
        verdict = summary.main_problem(case).verdict
        why = shorten(screen.masked(f"{label}: {verdict.name}: {verdict.reason}"), max(30, screen.width - 40))
        rows.append([case.id, *map(_cell, cases), (why, "dim")])
    screen.line()
    screen.table(rows, f"<{'>' * len(labels)}<")
    screen.more(0 if every else len(differing) - _MOST_CASES, "-v shows all", indent=2)


def _cell(case: CaseResult) -> Piece:
    tally = case.tally
    if not tally.trials:
        return "error", "warn"
    text = str(tally) if len(case.samples) > 1 else "✓" if tally.passes else "✗"
    return text, "bad" if not tally.passes else "warn" if tally.failures else "good"
