"""The stated bars, `pass_rate` and `case_rate`, which need no reference."""

from collections import Counter
from math import comb, fsum, sqrt
from typing import NamedTuple

from stillgood.gate.evidence import CaseEvidence, Draw

_ROUNDING = 1e-9
_Z = 1.959963984540054


class Count(NamedTuple):
    """How one case's samples came out, over all of its checks."""

    passes: int
    failures: int
    errors: int

    @property
    def judged(self) -> int:
        return self.passes + self.failures

    def bounds(self, rounds: int) -> tuple[float, float]:
        """The case's rate if every sample that has no verdict, or is not yet drawn, failed; or passed."""
        total = max(rounds, self.judged + self.errors)
        return self.passes / total, 1 - self.failures / total


Counts = Counter[Count]
"""How many cases have each count."""


def count(draws: list[Draw]) -> tuple[int, int, int]:
    """The fields of a `Count`, which is slow to build for each of many cases."""
    passes = failures = 0
    for draw in draws:
        if draw.failed:
            failures += 1
        elif draw.passed and not draw.error:
            passes += 1
    return passes, failures, len(draws) - passes - failures


def gather(counts: list[tuple[int, int, int]]) -> Counts:
    return Counter({Count(*fields): cases for fields, cases in Counter(counts).items()})


def errors_as_failures(counts: Counts) -> Counts:
    strict: Counts = Counter()
    for each, cases in counts.items():
        strict[Count(each.passes, each.failures + each.errors, 0)] += cases
    return strict


def overlap(cases: list[CaseEvidence]) -> float:
    """By how much shared samples may multiply the variance of the mean: 1 where none are shared."""
    sizes = Counter([case.group for case in cases if case.group])
    return 1 + sum(size * (size - 1) for size in sizes.values()) / max(1, len(cases))


def meets(rate: float, bar: float) -> bool:
    return rate >= bar - _ROUNDING


def mean_rate(counts: Counts) -> float | None:
    judged = [(each.passes / each.judged, cases) for each, cases in counts.items() if each.judged]
    return fsum(rate * cases for rate, cases in judged) / sum(n for _, n in judged) if judged else None


def rate_bounds(counts: Counts, rounds: int) -> tuple[float, float]:
    bounds = [(each.bounds(rounds), cases) for each, cases in counts.items()]
    total = counts.total()
    return fsum(b[0] * n for b, n in bounds) / total, fsum(b[1] * n for b, n in bounds) / total


def within_noise(counts: Counts, rate: float, bar: float, overlap: float) -> bool:
    """Whether drawing these same cases again might well put the rate on the other side of the bar."""
    variance = 0.0
    for each, cases in counts.items():
        if each.judged > 1:
            variance += cases * each.passes * each.failures / each.judged**2 / (each.judged - 1)
        else:
            # One sample cannot show whether a case varies, so suppose that all of the spread is noise.
            variance += cases * rate * (1 - rate)
    return abs(rate - bar) < _Z * sqrt(variance * overlap) / counts.total() - _ROUNDING


def interval(counts: Counts, overlap: float = 1.0) -> tuple[float, float] | None:
    """Wilson's 95% interval. Its unit is the case, since repeats say nothing of other inputs."""
    rate = mean_rate(counts)
    if rate is None:
        return None
    weight = _Z**2 * overlap / sum(cases for each, cases in counts.items() if each.judged)
    middle = (rate + weight / 2) / (1 + weight)
    half = sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
    return (middle - half if rate > 0 else 0.0), (middle + half if rate < 1 else 1.0)


def pass_k(counts: Counts) -> dict[int, float]:
    """The chance that k samples of a case all pass, for each k that every judged case has samples for."""
    judged = {each: cases for each, cases in counts.items() if each.judged}
    most = min((each.judged for each in judged), default=0)
    return {
        k: fsum(comb(each.passes, k) / comb(each.judged, k) * cases for each, cases in judged.items())
        / sum(judged.values())
        for k in sorted({2, 3, 5, 10, most})
        if 2 <= k <= most
    }
