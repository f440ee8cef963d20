"""How alike texts are, by their words: near-duplicates, and a varied few out of many."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush, nlargest
from math import inf, log, sqrt
from unicodedata import normalize

Terms = frozenset[str]
_Vector = dict[str, float]

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_]+")
_SPECIFIC = re.compile(r"(?a)(?<![\w.+-])[\w.+-]++@[\w.-]++|(?<!\w)(?=\w*?\d)\w++")
_READ_CHARS = 20_000
_NEAR = 0.8
_MOST_DIFFERING = 3
"""Without this, two questions about one long document would be alike."""
_MOST_COMPARED = 200
_MOST_TERMS = 40
_FEWEST_NEIGHBOURS = 15
_COMMON = 400
"""A word in more texts than this says little, and would take most of the time."""


def terms(text: str) -> Terms:
    """A text's words. Numbers, codes and addresses all count as one and the same word."""
    if len(text) > _READ_CHARS:
        text = f"{text[: _READ_CHARS // 2]} {text[-_READ_CHARS // 2 :]}"
    return frozenset(_WORD.findall(_SPECIFIC.sub("0", normalize("NFKC", text).casefold())) or text.split())


class SeenTexts:
    """Texts met so far. Near-duplicates share four fifths of their words, and all but a few."""

    def __init__(self, everything: Iterable[Terms]) -> None:
        self._counts = Counter(term for each in everything for term in each)
        self._exact: set[Terms] = set()
        self._having: defaultdict[str, list[Terms]] = defaultdict(list)

    def add(self, words: Terms) -> None:
        self._exact.add(words)
        for term in self._rarest(words):
            self._having[term].append(words)

    def __contains__(self, words: Terms) -> bool:
        return words in self._exact or any(
            _are_near(words, other)
            for term in self._rarest(words)
            for other in self._having[term][-_MOST_COMPARED:]
        )

    def _rarest(self, words: Terms) -> list[str]:
        """A text's few rarest words, one of which any near-duplicate must share."""
        by_rarity = sorted(words, key=lambda term: (self._counts[term], term))
        return by_rarity[: min(len(words) // 5, _MOST_DIFFERING) + 1]


def _are_near(one: Terms, other: Terms) -> bool:
    shared = len(one & other)
    either = len(one) + len(other) - shared
    return either - shared <= _MOST_DIFFERING and shared >= _NEAR * either


def varied(texts: Sequence[Terms], count: int, covered: Sequence[Terms] = ()) -> list[int]:
    """The places of `count` texts that stand in best for all of them, beside those already `covered`.

    Each pick is the text whose neighbours gain the most from it (greedy facility location over TF-IDF).
    """
    if count >= len(texts):
        return list(range(len(texts)))
    reach = max(_FEWEST_NEIGHBOURS, len(texts) // count)
    speaks_for = _neighbours(_vectors([*texts, *covered]), len(texts), reach)
    served = [0.0] * len(texts)

    def serve(place: int) -> None:
        for other, score in speaks_for[place].items():
            served[other] = max(served[other], score)

    for place in range(len(texts), len(speaks_for)):
        serve(place)
    picked: list[int] = []
    queue = [(-inf, place) for place in range(len(texts))]
    while len(picked) < count:
        place = heappop(queue)[1]
        gain = sum(max(0.0, score - served[other]) for other, score in speaks_for[place].items())
        # Gains only shrink, so one that still leads the old figures leads the new.
        if gain >= -queue[0][0]:
            picked.append(place)
            serve(place)
        else:
            heappush(queue, (-gain, place))
    return picked


def _neighbours(vectors: Sequence[_Vector], count: int, reach: int) -> list[dict[int, float]]:
    """For each vector, its likeness to each of the first `count` that has it among its `reach` nearest."""
    having: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)
    for place, vector in enumerate(vectors):
        for term, weight in vector.items():
            having[term].append((place, weight))
    speaks_for: list[dict[int, float]] = [{} for _ in vectors]
    for place in range(count):
        scores: defaultdict[int, float] = defaultdict(float)
        for term, weight in vectors[place].items():
            if len(having[term]) <= _COMMON:
                for other, its_weight in having[term]:
                    scores[other] += weight * its_weight
        for other in sorted(scores, key=scores.__getitem__)[-reach:]:
            speaks_for[other][place] = scores[other]
        speaks_for[place][place] = 1.0
    return speaks_for


def _vectors(texts: Sequence[Terms]) -> list[_Vector]:
    stems = [sorted({term[:5] for term in each}) for each in texts]
    counts = Counter(stem for each in stems for stem in each)
    # A word that only one text has makes it like no other, and would crowd out those that do.
    weights = {stem: log((len(texts) + 1) / count) for stem, count in counts.items() if count > 1}
    return [_unit({stem: weights[stem] for stem in each if stem in weights}) for each in stems]


def _unit(vector: _Vector) -> _Vector:
    heaviest = nlargest(_MOST_TERMS, vector, key=vector.__getitem__)
    length = sqrt(sum(vector[term] ** 2 for term in heaviest))
    return {term: vector[term] / length for term in heaviest}
