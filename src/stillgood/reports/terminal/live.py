"""Progress while a run is under way."""

from stillgood.core.progress import Progress
from stillgood.reports.summary import duration
from stillgood.reports.terminal.screen import CLEAR_LINE, Piece, Screen
from stillgood.text.strings import counted, shorten

_LOG_SECONDS = 30
_BAR = 24


class ProgressLine:
    """One line that updates on a terminal, or a plain line now and then in a log."""

    def __init__(self, progress: Progress, screen: Screen) -> None:
        self._progress, self._screen = progress, screen
        self._last_logged = 0.0
        self._said_why = False

    def draw(self) -> None:
        progress, screen = self._progress, self._screen
        if not screen.live:
            self._log()
        elif progress.planned and not progress.warming_up:  # A download has a bar of its own.
            filled = _BAR * progress.drawn // progress.planned
            done: Piece = "━" * filled, "bad" if progress.failed else "good"
            facts = shorten(screen.masked(self._facts()), screen.width - _BAR - 2)
            screen.write(CLEAR_LINE + screen.paint(done, ("─" * (_BAR - filled), "dim"), " ", facts))

    def clear(self) -> None:
        if self._screen.live:
            self._screen.write(CLEAR_LINE)

    def _log(self) -> None:
        seconds, waiting = self._progress.seconds, bool(self._progress.waiting)
        if seconds - self._last_logged >= _LOG_SECONDS or (waiting and seconds > 0.5 and not self._said_why):
            self._last_logged, self._said_why = seconds, self._said_why or waiting
            self._screen.line(self._facts())

    def _facts(self) -> str:
        progress = self._progress
        facts = [f"{progress.drawn:,}/{progress.planned:,} samples"]
        if progress.failed:
            facts.append(f"{progress.failed:,} failed")
        if progress.errors:
            facts.append(counted(progress.errors, "error"))
        return " · ".join([*facts, duration(progress.seconds), *filter(None, [progress.waiting])])
