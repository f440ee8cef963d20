"""What changed between two texts or two JSON values, in plain text: `within [-30-]{+14+} days`."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, Literal

from stillgood.checks.parts import spell_path
from stillgood.text.json_text import same_data
from stillgood.text.strings import quoted

Piece = tuple[Literal["kept", "removed", "added"], str]
Change = tuple[int, int, int, int]
"""The start and the stop of a change among the old words, then among the new."""

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[^\S\n]*+(?:\n|[^\W{_UNSPACED}]{{1,40}}+(?:['’.,]\w{{1,40}}+)?|\S)|[^\S\n]+"
_WINDOW = 200
_ABSENT: Any = object()


def text_changes(old: str, new: str, *, context: int, width: int) -> Iterator[list[Piece]]:
    """Each change, between `context` unchanged words. A side of more than `width` characters is cut."""
    before, after = re.findall(_WORD, old), re.findall(_WORD, new)
    pieces: list[Piece] = []
    end = 0

    def kept(start: int, stop: int, lead: str = "", tail: str = "") -> Piece:
        words = "".join(before[start:stop])
        return "kept", lead + (words.lstrip(" ") if lead else words) + tail

    def closed() -> list[Piece]:
        return [*pieces, kept(end, end + context, tail="…" * (end + context < len(before)))]

    for start, stop, new_start, new_stop in _joined(_changes(before, after)):
        if pieces and (start - end > 2 * context or len(pieces) > 30):
            yield closed()
            pieces = []
        first = end if pieces else max(0, start - context)
        pieces.append(kept(first, start, lead="…" * (first > 0 and not pieces)))
        gone, come = "".join(before[start:stop]), "".join(after[new_start:new_stop])
        if gone.strip(" ") != come.strip(" ") and all(side[0] == " " for side in (gone, come) if side):
            pieces.append(("kept", " "))
            gone, come = gone[1:], come[1:]
        if gone:
            pieces.append(("removed", _cut(gone, width)))
        if come:
            pieces.append(("added", _cut(come, width)))
        end = stop
    if pieces:
        yield closed()


def data_changes(
    old: Any, new: Any, *, context: int, width: int, path: tuple[str | int, ...] = ()
) -> Iterator[list[Piece]]:
    """Each value that differs, after its path."""
    if old is not _ABSENT and new is not _ABSENT and same_data(old, new):
        return
    if isinstance(old, list) and isinstance(new, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    elif not (isinstance(old, dict) and isinstance(new, dict)):
        place: Piece = ("kept", f"{spell_path(path)}: ")
        if isinstance(old, str) and isinstance(new, str) and old.strip() != new.strip():
            yield from ([place, *each] for each in text_changes(old, new, context=context, width=width))
            return
        sides: list[tuple[Literal["removed", "added"], Any]] = [("removed", old), ("added", new)]
        yield [place, *((kind, quoted(value, width)) for kind, value in sides if value is not _ABSENT)]
        return
    for key in old | new:
        pair = old.get(key, _ABSENT), new.get(key, _ABSENT)
        yield from data_changes(*pair, context=context, width=width, path=(*path, key))


def marked(piece: Piece) -> str:
    kind, text = piece
    text = text.replace("\n", "↵")
    return f"[-{text}-]" if kind == "removed" else f"{{+{text}+}}" if kind == "added" else text


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def _changes(old: list[str], new: list[str]) -> Iterator[Change]:
    """Words are aligned a window at a time, which keeps the work in proportion to the text."""
    i = j = 0
    while True:
        while i < len(old) and j < len(new) and old[i] == new[j]:
            i, j = i + 1, j + 1
        if i == len(old) and j == len(new):
            return
        steps = SequenceMatcher(None, old[i : i + _WINDOW], new[j : j + _WINDOW], False).get_opcodes()
        if i + _WINDOW < len(old) or j + _WINDOW < len(new):
            while steps and not (steps[-1][0] == "equal" and steps[-1][2] - steps[-1][1] > 2):
                steps.pop()
        if not steps:
            shared = 0
            while shared < min(len(old) - i, len(new) - j) and old[-1 - shared] == new[-1 - shared]:
                shared += 1
            yield i, len(old) - shared, j, len(new) - shared
            return
        yield from ((i + a, i + b, j + c, j + d) for kind, a, b, c, d in steps if kind != "equal")
        i, j = i + steps[-1][2], j + steps[-1][4]


def _joined(changes: Iterator[Change]) -> Iterator[Change]:
    """A rewritten phrase reads better whole than cut at each word that happens to stay."""
    held = next(changes, None)
    if held is None:
        return
    for change in changes:
        if change[0] - held[1] <= 1:
            held = held[0], change[1], held[2], change[3]
        else:
            yield held
            held = change
    yield held
