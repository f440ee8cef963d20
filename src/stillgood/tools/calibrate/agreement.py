"""How far a judge agrees with labels. Pure arithmetic."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby

from msgspec import Struct

from stillgood.gate import bar as rates
from stillgood.tools.calibrate.rows import TIE

FORMAT = 1
_GRADES = {True: "pass", False: "fail", None: "no verdict"}
_WINNERS = {1: "1", 2: "2", TIE: "tie", None: "no verdict"}


class Graded(Struct):
    """One answer: what the label and the judge say of it. `passed` is None where the judge said nothing."""

    id: str
    label: bool
    passed: bool | None
    score: float | None = None
    reason: str = ""
    output: str = ""

    @property
    def is_silent(self) -> bool:
        return self.passed is None


class Ranked(Struct):
    """Two answers. Each winner is 1, 2, `TIE` or None, by whether the second answer was shown first."""

    id: str
    label: int
    winners: dict[bool, int | None]
    reason: str = ""

    @property
    def is_silent(self) -> bool:
        return None in self.winners.values()

    @property
    def is_right(self) -> bool:
        return set(self.winners.values()) == {self.label}

    @property
    def votes(self) -> list[int | None]:
        """Four votes, shared among the orders that were tried. A tie gives half of its own to each side."""
        two_each = [side for one in self.winners.values() for side in ((1, 2) if one == TIE else (one, one))]
        return two_each * (2 // len(self.winners))

    @property
    def in_words(self) -> str:
        return ", then ".join(_WINNERS[winner] for _, winner in sorted(self.winners.items()))


class Proportion(Struct):
    """So many of so many."""

    count: float
    of: int
    rate: float | None
    interval: tuple[float, float] | None
    """Wilson's, at 95%."""


class BestBar(Struct):
    """The bar on scores that would have agreed best with the labels, and its figures."""

    min: float
    agreement: Proportion
    false_passes: Proportion
    false_fails: Proportion


class Disagreement(Struct, omit_defaults=True):
    id: str
    label: str
    judge: str
    reason: str = ""
    output: str = ""


class Calibration(Struct, omit_defaults=True):
    """A judge's figures. A missing verdict counts against agreement, but is no false pass or false fail."""

    name: str
    items: int
    no_verdict: int
    agreement: Proportion
    kappa: float | None
    kappa_interval: tuple[float, float] | None
    bar: float | None = None
    """The bar that the figures are for, where the judge gives scores."""
    false_passes: Proportion | None = None
    false_fails: Proportion | None = None
    best_bar: BestBar | None = None
    right_in_both_orders: Proportion | None = None
    same_in_both_orders: Proportion | None = None
    first_shown_wins: Proportion | None = None
    disagreements: list[Disagreement] | None = None


def of_graded(name: str, items: Sequence[Graded], bar: float | None) -> Calibration:
    pairs = [(item.label, item.passed) for item in items]
    agreement, false_passes, false_fails = _mistakes(pairs)
    wrong = sorted((i for i in items if i.passed != i.label), key=lambda i: (i.passed is None, i.label))
    listed = [Disagreement(i.id, _GRADES[i.label], _GRADES[i.passed], i.reason, i.output) for i in wrong]
    result = _calibration(name, items, pairs, agreement, listed)
    result.bar, result.false_passes, result.false_fails = bar, false_passes, false_fails
    if (least := best_bar(items)) is not None:
        result.best_bar = BestBar(least, *_mistakes([(i.label, passes(i.score, least)) for i in items]))
    return result


def of_ranked(name: str, items: Sequence[Ranked], *, has_orders: bool) -> Calibration:
    """The figures for pairs of answers. Agreement is the mean over both orders, and a tie is half right."""
    # The pair is the interval's unit, since its two verdicts are not independent.
    halves = [[2 * (w == i.label) + (w == TIE) for w in i.winners.values()] for i in items]
    agreement = _proportion((sum(each), 2 * len(each)) for each in halves)
    listed = [Disagreement(i.id, str(i.label), i.in_words, i.reason) for i in items if not i.is_right]
    result = _calibration(
        name, items, [(i.label, vote) for i in items for vote in i.votes], agreement, listed
    )
    if has_orders and (both := [item for item in items if len(item.winners) == 2]):
        result.right_in_both_orders = _of(i.is_right for i in both)
        result.same_in_both_orders = _of(i.winners[False] == i.winners[True] is not None for i in both)
        firsts = [[w == 1 + swapped for swapped, w in i.winners.items() if w] for i in both]
        result.first_shown_wins = _proportion((sum(each), len(each)) for each in firsts if each)
    return result


def passes(score: float | None, bar: float) -> bool | None:
    return None if score is None else score >= bar


def best_bar(items: Sequence[Graded]) -> float | None:
    """The bar with the least sum of the two error rates; of equals, the strictest."""
    scored = sorted((item.score, item.label) for item in items if item.score is not None)
    good = sum(label for _, label in scored)
    bad = len(scored) - good
    best: tuple[int, float, float] | None = None
    failed_good = failed_bad = 0
    below = None
    for score, group in groupby(scored, key=lambda pair: pair[0]):
        cost = failed_good * bad + (bad - failed_bad) * good
        if below is not None and (best is None or cost <= best[0]):
            best = cost, below, score
        labels = [label for _, label in group]
        failed_good, failed_bad, below = failed_good + sum(labels), failed_bad + labels.count(False), score
    if best is None or not (good and bad):
        return None
    _, below, above = best
    if all(float(score).is_integer() for score, _ in scored):
        return above
    rounded = (round((below + above) / 2, digits) for digits in range(2, 7))
    return next((middle for middle in rounded if below < middle <= above), above)


def _mistakes(pairs: Sequence[tuple[bool, bool | None]]) -> tuple[Proportion, Proportion, Proportion]:
    """Agreement, false passes and false fails, from each label and verdict."""
    return (
        _of(passed == label for label, passed in pairs),
        _of(passed for label, passed in pairs if not label and passed is not None),
        _of(not passed for label, passed in pairs if label and passed is not None),
    )


def _calibration(
    name: str,
    items: Sequence[Graded | Ranked],
    pairs: Sequence[tuple[Hashable, Hashable]],
    agreement: Proportion,
    wrong: list[Disagreement],
) -> Calibration:
    """The figures that both kinds have. Kappa's interval is agreement's, with chance taken as known."""
    labels, verdicts = (Counter(side) for side in zip(*pairs, strict=True))
    kappa = interval = None
    if len(labels) > 1 and agreement.rate is not None and agreement.interval:
        chance = sum(count * verdicts[label] for label, count in labels.items()) / len(pairs) ** 2
        figures = agreement.rate, *agreement.interval
        kappa, low, high = (max(-1.0, (rate - chance) / (1 - chance)) for rate in figures)
        interval = low, high
    silent = sum(item.is_silent for item in items)
    return Calibration(name, len(items), silent, agreement, kappa, interval, disagreements=wrong)


def _of(hits: Iterable[bool]) -> Proportion:
    return _proportion((int(hit), 1) for hit in hits)


def _proportion(units: Iterable[tuple[int, int]]) -> Proportion:
    counts = rates.gather([(hits, trials - hits, 0) for hits, trials in units])
    rate, total = rates.mean_rate(counts), counts.total()
    return Proportion(round((rate or 0) * total, 2), total, rate, rates.interval(counts))
