"""How long a text may be, so that the page stays one that a browser can open."""

from bisect import bisect_right
from collections.abc import Sequence

PAGE_CHARS = 40_000_000
LEAST_CHARS, MOST_CHARS = 100, 50_000
TROUBLE_SHARE = 5
"""A text of a case that did not pass gets this many times the room of others."""


def room_for(texts: Sequence[tuple[int, int]]) -> int:
    """The most characters for each share that keep the page within its limit, given each text's length and
    shares. Only the longest texts are cut, and none while all of them fit."""

    def size(room: int) -> int:
        return sum(min(length, shares * room, MOST_CHARS) for length, shares in texts)

    if size(MOST_CHARS) <= PAGE_CHARS:
        return MOST_CHARS
    return max(LEAST_CHARS, bisect_right(range(MOST_CHARS), PAGE_CHARS, key=size) - 1)
