"""Progress while a run is under way."""

import asyncio

from stillgood.calls.session import Session
from stillgood.reports.summary import duration
from stillgood.reports.terminal.screen import CLEAR_LINE, Piece, Screen
from stillgood.text.strings import counted, shorten

_FRAME_SECONDS = 0.1
_LOG_SECONDS = 30
_BAR = 24


async def show_progress(session: Session, screen: Screen) -> None:
    """Until cancelled: one line that updates on a terminal, or a plain line now and then in a log."""
    await (_redraw(session, screen) if screen.live else _log(session, screen))


async def _redraw(session: Session, screen: Screen) -> None:
    progress = session.progress
    try:
        while True:
            await asyncio.sleep(_FRAME_SECONDS)
            if progress.warming_up or not progress.planned:
                continue  # A download has a bar of its own.
            filled = _BAR * progress.drawn // progress.planned
            bar: list[Piece] = [
                ("━" * filled, "bad" if progress.failed else "good"),
                ("─" * (_BAR - filled), "dim"),
            ]
            screen.write(
                CLEAR_LINE
                + screen.paint(*bar, " ", shorten(screen.masked(_facts(session)), screen.width - _BAR - 2))
            )
    finally:
        screen.write(CLEAR_LINE)


async def _log(session: Session, screen: Screen) -> None:
    last, said_why = 0.0, False
    while True:
        await asyncio.sleep(5 * _FRAME_SECONDS)
        waiting = bool(session.progress.waiting)
        if session.seconds - last >= _LOG_SECONDS or (waiting and not said_why):
            last, said_why = session.seconds, said_why or waiting
            screen.line(_facts(session))


def _facts(session: Session) -> str:
    progress = session.progress
    facts = [f"{progress.drawn:,}/{progress.planned:,} samples"]
    if progress.failed:
        facts.append(f"{progress.failed:,} failed")
    if progress.errors:
        facts.append(counted(progress.errors, "error"))
    return " · ".join([*facts, duration(session.seconds), *filter(None, [progress.waiting])])
