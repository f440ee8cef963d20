"""Is one variant better than another on the same cases? The unit is the case, since repeats say nothing
of other inputs."""

from collections import Counter
from collections.abc import Sequence
from math import ceil, log2, sqrt

from stillgood.gate import bar
from stillgood.gate.stats import chance_of_total

LEVEL = 0.05
"""The chance of any false "better" or "worse" in one comparison of many variants."""
_POINTS = 60


def chance_of_gap(differences: Sequence[float]) -> float:
    """Two-sided and exact: how often giving each case's difference a random sign leaves as wide a gap."""
    points = [round(difference * _POINTS) for difference in differences]
    sizes = Counter(abs(each) for each in points if each)
    if not sizes:
        return 1.0
    larger = max(sum(each for each in points if each > 0), -sum(each for each in points if each < 0))
    coins = [(((0, 0.5), (size, 0.5)), cases) for size, cases in sizes.items()]
    return min(1.0, 2 * chance_of_total(list(coins), larger))


def adjusted(chances: Sequence[float]) -> list[float]:
    """Holm's adjustment for making several comparisons."""
    result, floor = [1.0] * len(chances), 0.0
    for rank, place in enumerate(sorted(range(len(chances)), key=chances.__getitem__)):
        result[place] = floor = min(1.0, max(floor, chances[place] * (len(chances) - rank)))
    return result


def fewest_differing(comparisons: int) -> int:
    """With fewer cases that differ, even a clean sweep could be chance."""
    return ceil(log2(2 * comparisons / LEVEL))


def gap_interval(differences: Sequence[float]) -> tuple[float, float]:
    """About 95%: the intervals of the share gained and the share lost, joined by Newcombe's rule."""
    shares, intervals = [], []
    for sign in (1, -1):
        points = [round(max(0.0, sign * difference) * _POINTS) for difference in differences]
        shares.append(sum(points) / _POINTS / len(points))
        intervals.append(
            bar.interval(bar.gather([(each, _POINTS - each, 0) for each in points])) or (0.0, 1.0)
        )
    (gained, lost), ((least_gained, most_gained), (least_lost, most_lost)) = shares, intervals
    opposed = sqrt(gained * lost / ((1 - gained) * (1 - lost))) if gained and lost else 0.0

    def reach(one: float, other: float) -> float:
        return sqrt(one**2 + other**2 + 2 * opposed * one * other)

    low = gained - lost - reach(gained - least_gained, most_lost - lost)
    high = gained - lost + reach(most_gained - gained, lost - least_lost)
    return max(-1.0, low), min(1.0, high)
