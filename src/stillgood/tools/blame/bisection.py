"""Finds the fewest edits that make a check fail, when any one sample may mislead.

The search is quick and can go astray. What it finds counts only once fresh samples, with and without
each edit, confirm it.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from math import ceil, log, log2

from msgspec import Struct

from stillgood.core.verdict import Tally
from stillgood.gate.stats import fisher

Edits = frozenset[int]
Ask = Callable[[Edits, int], Awaitable[Tally]]
"""Draws so many new samples of the reference with just these edits made. Errors are left out."""

_LOG_ODDS = (4.0, 7.0, 10.0)
"""How sure each step of the search must be, on the first attempt and on later ones."""
_SURPRISE = 0.07
_LEAST_BAD_RATE = 0.25
"""A case that was picked for failing the most often passes more often than it seemed to."""
_LEAST_GAP = 0.3
_MOST_A_STEP = 16
_LOOKS = (8, 12, 16, 20)
_CONFIRMED, _HOPELESS = 0.005, 0.2


class Cause(Struct, frozen=True):
    edits: Edits
    with_them: Tally
    without_them: Tally


class NotTheEdits(Exception):
    """The reference fails too, as it runs today."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally


class _OutOfSamples(Exception):
    pass


def allowance(edits: int) -> int:
    """The most samples for one cause: 80 among 8 edits, and 10 more for twice as many."""
    return 50 + 10 * ceil(log2(max(edits, 2)))


class Bisection:
    """`before` and `now` are the counts that showed the regression."""

    def __init__(self, ask: Ask, before: Tally, now: Tally, most: int) -> None:
        self.left = most
        self._ask = ask
        self._seen: dict[Edits, Tally] = {}
        good = min(1 - _SURPRISE, max(_rate(before), _SURPRISE + _LEAST_GAP))
        bad = min(max(_rate(now), _LEAST_BAD_RATE), good - _LEAST_GAP)
        self._for_a_failure, self._for_a_pass = log((1 - bad) / (1 - good)), log(bad / good)

    async def cause(self, edits: Sequence[int]) -> Cause | None:
        """None where the samples allowed are not enough to tell."""
        with suppress(_OutOfSamples):
            for odds in _LOG_ODDS:
                if await self._breaks(frozenset(), odds) and await self._breaks(frozenset(), _LOG_ODDS[-1]):
                    raise NotTheEdits(self._seen[frozenset()])
                if cause := await self._confirm(await self._search(list(edits), odds)):
                    return cause
        return None

    async def _search(self, candidates: list[int], odds: float) -> Edits:
        """The last edit of the shortest failing prefix is needed. Any other that is lies before it."""
        needed: Edits = frozenset()
        while True:
            low, high = 1, len(candidates)
            while low < high:
                middle = (low + high) // 2
                if await self._breaks(needed.union(candidates[:middle]), odds):
                    high = middle
                else:
                    low = middle + 1
            needed, candidates = needed | {candidates[low - 1]}, candidates[: low - 1]
            if not candidates or await self._breaks(needed, odds):
                return needed

    async def _breaks(self, edits: Edits, odds: float) -> bool:
        """Wald's sequential test, drawing at once the fewest samples that could settle it."""
        while True:
            seen = self._seen.get(edits, Tally())
            so_far = self._weight(seen)
            if abs(so_far) >= odds or seen.trials >= _MOST_A_STEP:
                return so_far > 0
            fewest = min((odds - so_far) / self._for_a_failure, (odds + so_far) / -self._for_a_pass)
            await self._draw(edits, ceil(fewest))

    async def _confirm(self, edits: Edits) -> Cause | None:
        with_them, without = Tally(), dict.fromkeys(edits, Tally())
        unproven, drawn = set(edits), 0
        for look in _LOOKS:
            with_them += await self._draw(edits, look - drawn)
            if self._weight(with_them) < -_LOG_ODDS[0]:
                return None
            for edit in sorted(unproven):
                without[edit] += await self._draw(edits - {edit}, look - drawn)
                chance = fisher(without[edit], with_them)
                if chance > _HOPELESS:
                    return None
                if chance <= _CONFIRMED:
                    unproven.remove(edit)
            if not unproven:
                return Cause(edits, with_them, sum(without.values(), Tally()))
            drawn = look
        return None

    async def _draw(self, edits: Edits, count: int) -> Tally:
        if count > self.left:
            raise _OutOfSamples
        self.left -= count
        tally = await self._ask(edits, count)
        self._seen[edits] = self._seen.get(edits, Tally()) + tally
        return tally

    def _weight(self, tally: Tally) -> float:
        """The log odds that these samples come from a broken version."""
        return tally.failures * self._for_a_failure + tally.passes * self._for_a_pass


def _rate(tally: Tally) -> float:
    return (tally.passes + 0.5) / (tally.trials + 1)
