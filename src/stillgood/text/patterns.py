"""Compiling a user's regular expression."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from stillgood.core import limits

if TYPE_CHECKING:
    from regex import Pattern

_PIECE = r"(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]?|\{\s*+(?P<least>\d{1,18})\s*+(?P<more>,[\d\s]*+)?\}|\S"


class TooLarge(ValueError):
    """The message completes a sentence about the pattern."""


@lru_cache(maxsize=256)
def compiled(source: str, flags: int = 0) -> "Pattern[str]":
    """Raises `TooLarge` where compiling would take all memory, since `regex` writes out counted repeats."""
    import regex

    if _written_out(source) > limits.REGEX_PIECES:
        raise TooLarge(f"repeats over {limits.REGEX_PIECES:,} pieces. Use smaller counts, or nest less.")
    return regex.compile(source, flags)


def _written_out(source: str) -> int:
    """About how many pieces the pattern has once each `{n}` is n copies, and `+` or `{n,}` one more."""
    groups, last = [0], 0
    for piece in re.finditer(_PIECE, source):
        if piece["least"] or piece[0] == "+":
            copies = max(1, int(piece["least"]) + bool(piece["more"])) if piece["least"] else 2
            groups[-1] += last * (copies - 1)
            last *= copies
        elif piece[0] == "(":
            groups.append(0)
        else:
            last = groups.pop() if piece[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)
