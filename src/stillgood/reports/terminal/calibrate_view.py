"""What `calibrate` measured."""

from collections.abc import Sequence

from stillgood.reports.terminal.screen import Piece, Screen, header
from stillgood.text.strings import counted, percent
from stillgood.tools.calibrate.agreement import Calibration, Proportion

_MOST_SHOWN = 10
_FEW = 30
_SHARES = {
    "false_passes": ("false passes", "labelled fail"),
    "false_fails": ("false fails", "labelled pass"),
    "right_in_both_orders": ("right in both orders", "pairs"),
    "same_in_both_orders": ("same in both orders", "pairs"),
    "first_shown_wins": ("first shown wins", ""),
}


def show_calibrations(results: Sequence[Calibration], screen: Screen, *, every: bool) -> None:
    if len(results) > 1 and not every:
        _show_side_by_side(results, screen)
        return
    for place, result in enumerate(results):
        if place:
            screen.line()
        _show_figures(result, screen)
        _show_disagreements(result, screen, every)


def _show_side_by_side(results: Sequence[Calibration], screen: Screen) -> None:
    fields = [field for field in _SHARES if any(getattr(result, field) for result in results)]
    rows = [header("", "n", "agreement", "95% interval", "kappa", *(_SHARES[field][0] for field in fields))]
    for each in results:
        shares = [_rate(getattr(each, field)) for field in fields]
        figures = [f"{each.items:,}", _rate(each.agreement), _range(each.agreement), _kappa(each)]
        rows.append([(each.name, "bold"), *figures, *shares])
    screen.table(rows, indent=0)
    screen.line(("-v shows each in full, with its disagreements.", "dim"))


def _show_figures(result: Calibration, screen: Screen) -> None:
    what = counted(result.items, "labelled answer" if result.false_passes else "labelled pair")
    bar = "" if result.bar is None else f", at a bar of {result.bar:g}"
    screen.line((result.name, "bold"), f"  {what}{bar}")
    screen.line()
    rows: list[list[Piece]] = [["", "", ("95% interval", "dim"), ""]]
    rows += [
        [title, (value, "bold"), spread, (note, "dim")] for title, value, spread, note in figure_rows(result)
    ]
    screen.table(rows, "<>><")
    if notes := _notes(result):
        screen.line()
    for text in notes:
        screen.paragraph(text)


def figure_rows(result: Calibration) -> list[tuple[str, str, str, str]]:
    """Each figure's title, value, interval and note."""
    spread = "{:.2f} to {:.2f}".format(*result.kappa_interval) if result.kappa_interval else "-"
    rows = [
        ("agreement", _rate(result.agreement), _range(result.agreement), _count(result.agreement, "")),
        ("kappa", _kappa(result), spread, "0 is chance, 1 is perfect"),
    ]
    for field, (title, among) in _SHARES.items():
        if share := getattr(result, field):
            note = _count(share, among) if among else "50% is no position bias"
            rows.append((title, _rate(share), _range(share), note))
    return rows


def _notes(result: Calibration) -> list[str]:
    notes = []
    if best := result.best_bar:
        notes.append(
            f"The best bar is `min: {best.min:g}`: agreement {_rate(best.agreement)}, false passes "
            f"{_rate(best.false_passes)}, false fails {_rate(best.false_fails)}. Expect less on new answers."
        )
    if result.no_verdict:
        notes.append(f"No verdict on {result.no_verdict:,}, which counts against agreement.")
    if result.kappa is None:
        notes.append("Every label is the same, so a judge that never varies would agree. Add the other kind.")
    elif result.items < _FEW:
        notes.append("So few labels leave wide intervals. Aim for 50 of each kind.")
    return notes


def _show_disagreements(result: Calibration, screen: Screen, every: bool) -> None:
    if not (found := result.disagreements):
        return
    screen.section("  ", (counted(len(found), "disagreement"), "warn"))
    for each in found if every else found[:_MOST_SHOWN]:
        screen.line("    ", (each.id, "bold"), f"  label: {each.label} · judge: {each.judge}")
        for title, text in (("answer", each.output), ("why", each.reason)):
            if text:
                screen.field(title, text, most_lines=40 if every else 3)
    screen.more(0 if every else len(found) - _MOST_SHOWN, "-v shows all")


def _rate(share: Proportion | None) -> str:
    return "-" if share is None or share.rate is None else percent(share.rate)


def _range(share: Proportion) -> str:
    return " to ".join(map(percent, share.interval)) if share.interval else "-"


def _count(share: Proportion, among: str) -> str:
    return f"{share.count:,g} of {share.of:,} {among}".rstrip()


def _kappa(result: Calibration) -> str:
    return "-" if result.kappa is None else f"{result.kappa:.2f}"
