"""How far a judge agrees with labels. Pure arithmetic."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby

from msgspec import Struct

from stillgood.gate import bar as rates
from stillgood.tools.calibrate.rows import TIE

FORMAT = 1


class Graded(Struct):
    """One answer: what the label and the judge say of it. `passed` is None where the judge said nothing."""

    id: str
    label: bool
    passed: bool | None
    score: float | None = None
    reason: str = ""
    output: str = ""


class Ranked(Struct):
    """Two answers. Each winner is 1, 2, `TIE` or None, by whether the second answer was shown first."""

    id: str
    label: int
    winners: dict[bool, int | None]
    reason: str = ""


class Share(Struct):
    count: float
    of: int
    rate: float | None
    interval: tuple[float, float] | None
    """Wilson's, at 95%."""


class Bar(Struct):
    min: float
    agreement: Share
    false_passes: Share
    false_fails: Share


class Disagreement(Struct, omit_defaults=True):
    id: str
    label: str
    judge: str
    reason: str = ""
    output: str = ""


class Calibration(Struct, kw_only=True, omit_defaults=True):
    """A missing verdict counts against agreement, and is neither a false pass nor a false fail."""

    name: str
    items: int
    no_verdict: int
    agreement: Share
    kappa: float | None
    kappa_interval: tuple[float, float] | None
    bar: float | None = None
    """The bar that the figures are for, where the judge gives scores."""
    false_passes: Share | None = None
    false_fails: Share | None = None
    best_bar: Bar | None = None
    right_in_both_orders: Share | None = None
    same_in_both_orders: Share | None = None
    first_shown_wins: Share | None = None
    disagreements: list[Disagreement]


def of_graded(name: str, items: Sequence[Graded], bar: float | None) -> Calibration:
    agreement, false_passes, false_fails = _mistakes([(item.label, item.passed) for item in items])
    words = {True: "pass", False: "fail", None: "no verdict"}
    wrong = sorted((i for i in items if i.passed != i.label), key=lambda i: (i.passed is None, i.label))
    best = best_bar(items)
    kappa, kappa_interval = _kappa([(item.label, item.passed) for item in items], agreement)
    return Calibration(
        name=name,
        items=len(items),
        no_verdict=sum(item.passed is None for item in items),
        agreement=agreement,
        kappa=kappa,
        kappa_interval=kappa_interval,
        bar=bar,
        false_passes=false_passes,
        false_fails=false_fails,
        best_bar=None
        if best is None
        else Bar(best, *_mistakes([(i.label, passes(i.score, best)) for i in items])),
        disagreements=[
            Disagreement(i.id, words[i.label], words[i.passed], i.reason, i.output) for i in wrong
        ],
    )


def of_ranked(name: str, items: Sequence[Ranked], *, has_orders: bool) -> Calibration:
    """Agreement is the mean over both orders, and a tie is half right."""
    # In halves, with the pair as the interval's unit: its two verdicts are not independent.
    halves = [[2 * (w == i.label) + (w == TIE) for w in i.winners.values()] for i in items]
    agreement = _share((sum(each), 2 * len(each)) for each in halves)
    calls = [
        (item.label, side)
        for item in items
        for winner in item.winners.values()
        for side in ((1, 2) if winner == TIE else (winner, winner)) * (2 // len(item.winners))
    ]
    kappa, kappa_interval = _kappa(calls, agreement)
    words = {1: "1", 2: "2", TIE: "tie", None: "no verdict"}
    result = Calibration(
        name=name,
        items=len(items),
        no_verdict=sum(None in item.winners.values() for item in items),
        agreement=agreement,
        kappa=kappa,
        kappa_interval=kappa_interval,
        disagreements=[
            Disagreement(
                i.id, str(i.label), ", then ".join(words[w] for _, w in sorted(i.winners.items())), i.reason
            )
            for i in items
            if set(i.winners.values()) != {i.label}
        ],
    )
    if has_orders and (both := [item for item in items if len(item.winners) == 2]):
        result.right_in_both_orders = _of(set(i.winners.values()) == {i.label} for i in both)
        result.same_in_both_orders = _of(i.winners[False] == i.winners[True] is not None for i in both)
        firsts = [[w == 1 + swapped for swapped, w in i.winners.items() if w] for i in both]
        result.first_shown_wins = _share((sum(each), len(each)) for each in firsts if each)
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


def _mistakes(calls: Sequence[tuple[bool, bool | None]]) -> tuple[Share, Share, Share]:
    return (
        _of(passed == label for label, passed in calls),
        _of(passed for label, passed in calls if not label and passed is not None),
        _of(not passed for label, passed in calls if label and passed is not None),
    )


def _kappa(
    calls: Sequence[tuple[Hashable, Hashable]], agreement: Share
) -> tuple[float | None, tuple[float, float] | None]:
    """Cohen's kappa. Its interval is agreement's, with the agreement by chance taken as known."""
    labels, verdicts = (Counter(side) for side in zip(*calls, strict=True))
    if len(labels) < 2 or agreement.rate is None or agreement.interval is None:
        return None, None
    chance = sum(count * verdicts[label] for label, count in labels.items()) / len(calls) ** 2
    kappa, low, high = (
        max(-1.0, (rate - chance) / (1 - chance)) for rate in (agreement.rate, *agreement.interval)
    )
    return kappa, (low, high)


def _of(hits: Iterable[bool]) -> Share:
    return _share((int(hit), 1) for hit in hits)


def _share(units: Iterable[tuple[int, int]]) -> Share:
    counts = rates.gather([(hits, trials - hits, 0) for hits, trials in units])
    rate, total = rates.mean_rate(counts), counts.total()
    return Share(round((rate or 0) * total, 2), total, rate, rates.interval(counts))
