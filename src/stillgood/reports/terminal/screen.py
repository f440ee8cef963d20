"""Lines of styled text. Whatever goes through here is inert, holds no key, and is masked in CI."""

import os
import sys
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from textwrap import wrap
from typing import Literal, TextIO

from stillgood.reports.inert import defused, visible
from stillgood.store.environment import in_ci
from stillgood.text.privacy import keys, learn_variables, mask

Style = Literal["", "bold", "dim", "good", "bad", "warn", "note", "good badge", "bad badge", "warn badge"]
Piece = str | tuple[str, Style]

_CODES: dict[Style, str] = {
    "bold": "1",
    "dim": "2",
    "good": "32",
    "bad": "31",
    "warn": "33",
    "note": "36",
    "good badge": "1;7;32",
    "bad badge": "1;7;31",
    "warn badge": "1;7;33",
}
_ASCII = str.maketrans(
    {"✓": "+", "✗": "x", "→": "->", "·": "|", "│": "|", "…": "...", "━": "#", "─": "-"}
    | dict(zip("▁▂▃▄▅▆▇█", "__..--##", strict=True))
)
CLEAR_LINE = "\r\x1b[K"
_LABEL_WIDTH = 7
_PIPED_WIDTH = 120
_VIRTUAL_TERMINAL_PROCESSING = 0x4


def cells(text: str) -> int:
    """How many columns of a terminal `text` takes."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def header(*titles: str) -> list[Piece]:
    """The first row of a table."""
    return [(title, "dim") for title in titles]


def _takes_escapes(terminal: TextIO) -> bool:
    """Windows' console prints them as text until it is told not to, and an old one cannot be told."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        kernel, mode = ctypes.windll.kernel32, ctypes.c_ulong()
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(terminal.fileno()))
        return bool(
            kernel.GetConsoleMode(handle, ctypes.pointer(mode))
            and kernel.SetConsoleMode(handle, mode.value | _VIRTUAL_TERMINAL_PROCESSING)
        )
    return True


class Screen:
    """A stream of text for a person to read: a terminal, a pipe or a CI log."""

    def __init__(self, stream: TextIO, *, colour: bool | None = None) -> None:
        self.live = stream.isatty() and os.environ.get("TERM") != "dumb" and _takes_escapes(stream)
        if colour is None:
            colour = not os.environ.get("NO_COLOR") and (self.live or bool(os.environ.get("FORCE_COLOR")))
        self.width = _PIPED_WIDTH
        if self.live:
            with suppress(OSError, ValueError):
                self.width = max(40, os.get_terminal_size(stream.fileno()).columns or _PIPED_WIDTH)
        self._stream = stream
        self._colour = colour
        self._masking = in_ci()
        learn_variables()
        self._encoding = getattr(stream, "encoding", None) or "utf-8"

    def line(self, *pieces: Piece) -> None:
        # On a terminal, the progress line may be where this one begins.
        self.write(CLEAR_LINE * self.live + self.paint(*pieces) + "\n")

    def section(self, *pieces: Piece) -> None:
        """A line, set apart from what is above it."""
        self.line()
        self.line(*pieces)

    def more(self, count: int, hint: str = "", *, indent: int = 4) -> None:
        """How many items a list left out, if any."""
        if count > 0:
            self.paragraph(f"and {count:,} more{hint and f' ({hint})'}", "dim", indent=indent)

    def paint(self, *pieces: Piece) -> str:
        painted = []
        for piece in pieces:
            text, style = (piece, None) if isinstance(piece, str) else piece
            text = defused(visible(self.masked(text)))
            painted.append(f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self._colour and style and text else text)
        return defused("".join(painted))

    def write(self, painted: str) -> None:
        if "utf" not in self._encoding.lower():
            painted = (
                painted.translate(_ASCII).encode(self._encoding, "backslashreplace").decode(self._encoding)
            )
        # A reader that has gone, such as `head`, must not change the exit code.
        with suppress(OSError):
            self._stream.write(painted)
            self._stream.flush()

    def masked(self, text: str) -> str:
        return mask(text) if self._masking else keys.hide(text)

    def field(
        self, label: str, text: str, style: Style = "", *, indent: int = 6, most_lines: int = 6
    ) -> None:
        """`text` beside its label, wrapped, and cut after `most_lines`."""
        width = max(20, self.width - indent - _LABEL_WIDTH - 2)
        shown = self.masked(text).strip("\n")
        start = visible(shown[: width * (most_lines + 1)])
        lines = [
            part for line in start.split("\n") for part in wrap(line, width, break_on_hyphens=False) or [""]
        ]
        cut = len(lines) > most_lines or len(shown) > width * (most_lines + 1)
        for number, line in enumerate(lines[:most_lines]):
            margin = ("" if number else label).rjust(indent + _LABEL_WIDTH - 1) + " │ "
            self.line((margin, "dim"), (line, style) if shown else ("(empty)", "dim"))
        if cut:
            self.line((f"{' ' * (indent + _LABEL_WIDTH)}│ … {len(shown):,} characters in all", "dim"))

    def paragraph(self, text: str, style: Style = "", *, indent: int = 2) -> None:
        lines = [text]
        if self.live and len(text) + indent > self.width:
            lines = wrap(self.masked(text), self.width - indent, break_on_hyphens=False)
        for line in lines:
            self.line(" " * indent, (line, style))

    def table(self, rows: Sequence[Sequence[Piece]], align: str = "", *, indent: int = 2) -> None:
        """`align` has `<` or `>` for each column. By default only the first is to the left."""
        widths = [max(map(self._width_of, column)) for column in zip(*rows, strict=True)]
        align = align or "<".ljust(len(widths), ">")
        for row in rows:
            pieces: list[Piece] = []
            for column, cell in enumerate(row):
                gap = " " * (widths[column] - self._width_of(cell))
                padded = [gap, cell] if align[column] == ">" else [cell, gap if column < len(row) - 1 else ""]
                pieces += ["  " if column else " " * indent, *padded]
            self.line(*pieces)

    def _width_of(self, piece: Piece) -> int:
        return cells(visible(self.masked(piece if isinstance(piece, str) else piece[0])))
