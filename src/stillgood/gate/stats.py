"""The three calculations behind a comparison. None rests on a large-sample approximation."""

from cmath import rect
from functools import lru_cache
from itertools import accumulate
from math import ceil, exp, floor, lgamma, log, sqrt, tau

from stillgood.core.verdict import Tally

Lottery = tuple[tuple[int, float], ...]
"""Whole numbers of points, from zero up, each with its chance."""

_LEAN = 0.25
_FLOAT_ERROR = 1e-10


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


@lru_cache(maxsize=4096)
def deal(failures: int, before: int, now: int) -> dict[int, tuple[float, float]]:
    """Deal `failures` at random among `before` old samples and `now` new ones.

    Maps each number that the new ones might get to the chance of just that many, and of at least that many.
    """
    numbers = range(min(failures, now), max(0, failures - before) - 1, -1)
    ways = _log_choose(before + now, failures)
    chances = [exp(_log_choose(now, k) + _log_choose(before, failures - k) - ways) for k in numbers]
    return dict(zip(numbers, zip(chances, accumulate(chances), strict=True), strict=True))


def fisher(before: Tally, now: Tally) -> float:
    """Fisher's exact test, one-sided: the chance that a shuffle leaves `now` at least this bad."""
    return min(1.0, deal(before.failures + now.failures, before.trials, now.trials)[now.failures][1])


def _log_forecast(usual: int, unusual: int) -> float:
    """The chance of one such sequence, for a rate drawn from Beta(1, 1/4): probably near the usual end."""
    return log(_LEAN) + lgamma(usual + 1) + lgamma(unusual + _LEAN) - lgamma(usual + unusual + 1 + _LEAN)


def log_odds(before: Tally, now: Tally) -> float:
    """How much better "it used to pass, and now it fails" explains the samples than any one rate can.

    The odds are at most the likelihood ratio against the true rate. So if the rate has not fallen,
    the chance that they ever reach N is at most 1/N, however long we draw and whenever we look
    (Ville's inequality).
    """
    if now.passes * before.trials >= before.passes * now.trials:
        return 0.0
    both = before + now
    one_rate = both.passes * log(both.passes / both.trials) + both.failures * log(both.failures / both.trials)
    return _log_forecast(before.passes, before.failures) + _log_forecast(now.failures, now.passes) - one_rate


def mean_points(lottery: Lottery) -> float:
    return sum(points * chance for points, chance in lottery)


def chance_of_total(lotteries: list[tuple[Lottery, int]], total: int) -> float:
    """The chance of at least `total` points from independent lotteries, each played a number of times.

    The distribution of the sum is read off its discrete Fourier transform, which takes time in proportion
    to its width and not to the number of plays. The result errs upward, by about 1e-10.
    """
    mean = variance = 0.0
    step = top = 0
    for lottery, plays in lotteries:
        middle, most = mean_points(lottery), max(lottery)[0]
        mean += plays * middle
        variance += plays * sum((points - middle) ** 2 * chance for points, chance in lottery)
        step, top = max(step, most), top + plays * most
    # By Bernstein's inequality, less than 1e-12 of the distribution lies outside of this window.
    reach = 8 * sqrt(variance) + 20 * step
    low, high = max(0, floor(mean - reach)), min(top, ceil(mean + reach))
    if total <= low:
        return 1.0
    if total > high:
        return _FLOAT_ERROR
    size = (high - low + 1) | 1
    roots = [rect(1, tau * turn / size) for turn in range(size)]
    commonest_first = sorted(lotteries, key=lambda entry: -entry[1])
    tail = float(high + 1 - total)
    for k in range(1, size // 2 + 1):
        term = (roots[-k * total % size] - roots[-k * (high + 1) % size]) / (1 - roots[-k])
        for lottery, plays in commonest_first:
            transform = 0j
            for points, chance in lottery:
                transform += chance * roots[k * points % size]
            term *= transform**plays
            if abs(term) < 1e-13:
                break  # No factor is larger than 1.
        else:
            tail += 2 * term.real
    return min(1.0, tail / size + _FLOAT_ERROR)
