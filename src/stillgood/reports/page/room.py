"""How long a text may be, so that the page stays one that a browser can open."""

from bisect import bisect_right
from collections.abc import Sequence

from stillgood.core.run import CaseResult, Run

PAGE_CHARS = 40_000_000
MOST_CHARS = 50_000
_LEAST_CHARS = 100


def shares_of(case: CaseResult) -> int:
    """A text of a case that did not pass gets five times the room of others."""
    return 1 if case.status == "pass" else 5


def even_room(run: Run) -> int:
    """The characters for each share that keep the page within its limit even if every text is that long."""
    shares = sum(shares_of(case) * _texts_in(case) for suite in run.suites for case in suite.cases)
    return max(_LEAST_CHARS, PAGE_CHARS // max(shares, 1))


def _texts_in(case: CaseResult) -> int:
    count = 2 + len(case.vars)
    for sample in case.samples:
        count += 1 + bool(sample.reasoning) + len(sample.transcript)
        for call in sample.model_calls:
            count += 1 + len(call.messages)
    return count


def room_for(texts: Sequence[tuple[int, int]]) -> int:
    """The most characters for each share that keep the page within its limit, given each text's length and
    shares. Only the longest texts are cut, and none while all of them fit."""

    def size(room: int) -> int:
        return sum(min(length, shares * room, MOST_CHARS) for length, shares in texts)

    if size(MOST_CHARS) <= PAGE_CHARS:
        return MOST_CHARS
    return bisect_right(range(MOST_CHARS), PAGE_CHARS, key=size) - 1
