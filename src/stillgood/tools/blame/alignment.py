"""Lines up two versions of a list of texts, down to single items."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

Pair = tuple[int | None, int | None]
"""An item's place in the old list and in the new. It has only one if it was removed or added."""

_ALIKE = 0.4
_MOST_COMPARED = 2_500


def align(old: Sequence[str], new: Sequence[str]) -> Iterator[Pair]:
    """Every item once, in order. A rewritten item is paired with what it was."""
    for kind, old_start, old_stop, start, stop in SequenceMatcher(None, old, new, False).get_opcodes():
        olds, news = range(old_start, old_stop), range(start, stop)
        if kind == "equal" or len(olds) * len(news) > _MOST_COMPARED:
            yield from zip_longest(olds, news)
        else:
            likeness = {(i, j): _likeness(old[i], new[j]) for i in olds for j in news}
            yield from _by_likeness(olds, news, likeness)


def _by_likeness(olds: range, news: range, likeness: dict[tuple[int, int], float]) -> Iterator[Pair]:
    best = max(((i, j) for i in olds for j in news), key=likeness.__getitem__, default=None)
    if best and (likeness[best] >= _ALIKE or len(olds) == len(news) == 1):
        i, j = best
        yield from _by_likeness(range(olds.start, i), range(news.start, j), likeness)
        yield best
        yield from _by_likeness(range(i + 1, olds.stop), range(j + 1, news.stop), likeness)
    else:
        yield from ((i, None) for i in olds)
        yield from ((None, j) for j in news)


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one.lower().split(), other.lower().split()).quick_ratio()
