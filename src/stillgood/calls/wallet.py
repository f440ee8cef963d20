"""Keeps a suite within its budget, however many calls are in flight."""

import asyncio
import time
from contextlib import suppress

from stillgood.core.errors import NoVerdict
from stillgood.core.settings import Budget
from stillgood.text.strings import counted, dollars

NO_USAGE = "reports no token use"


class Wallet:
    """What is left of a budget.

    Each call's likely cost is set aside before it is sent, and swapped for its real cost after.
    """

    def __init__(self, budget: Budget) -> None:
        self.ran_out = ""
        """Which limit was reached, if any."""
        self.budget = budget
        self._deadline = None if budget.seconds is None else time.monotonic() + budget.seconds
        self._calls = 0
        self._spent = 0.0
        self._set_aside = 0.0
        self._in_flight = 0
        self._seen: dict[object, tuple[int, int, float]] = {}
        self._settled = asyncio.Event()

    def carry_on_from(self, earlier: "Wallet") -> None:
        """Count the calls and dollars of `earlier` as spent."""
        self._calls, self._spent, self.ran_out = earlier._calls, earlier._spent, earlier.ran_out

    def seconds_left(self, most: float) -> float:
        """At most `most`. Raises `NoVerdict` once time is up."""
        if self._deadline is None:
            return most
        if (left := self._deadline - time.monotonic()) <= 0:
            raise self._out_of(f"{self.budget.seconds:g} s")
        return min(most, left)

    def count_call(self) -> None:
        """Raises `NoVerdict` where the budget allows no more."""
        if self.budget.calls is not None and self._calls >= self.budget.calls:
            raise self._out_of(counted(self.budget.calls, "call"))
        self._calls += 1

    def refund_calls(self, count: int) -> None:
        self._calls -= count

    async def reserve(self, payee: object, size: int, *, patience: float | None = None) -> float:
        """Wait until a request of `size` bytes can be afforded. Returns what to hand back to `settle`.

        After `patience` seconds, the calls in flight are no longer waited for.
        """
        likely = 0.0
        if (limit := self.budget.usd) is not None:
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    while self._in_flight and self._spent + self._set_aside >= limit:
                        self._settled.clear()
                        await self._settled.wait()
            if self._spent >= limit:
                raise self._out_of(dollars(limit))
            likely = self._likely_cost(payee, size, unknown=limit)
        self.count_call()
        self._in_flight += 1
        self._set_aside += likely
        return likely

    def settle(self, payee: object, size: int, reserved: float, usd: float | None) -> None:
        """`usd` is None for a call that gave no answer."""
        self._in_flight -= 1
        if self.budget.usd is None:
            return
        self._set_aside -= reserved
        if usd is not None:
            self._spent += usd
            calls, sizes, total = self._seen.get(payee, (0, 0, 0.0))
            self._seen[payee] = calls + 1, sizes + size, total + usd
        self._settled.set()

    def cannot_count(self, name: str, why: str = NO_USAGE) -> None:
        """An answer's cost is unknown, so a dollar limit can no longer be kept."""
        if self.budget.usd is not None:
            self._spent = float("inf")
            self.ran_out = f"the dollar budget cannot be kept, as {name} {why}"

    def _likely_cost(self, payee: object, size: int, unknown: float) -> float:
        # Until a model has answered once, its call is taken to cost all there is, so it goes alone.
        if payee not in self._seen:
            return unknown
        calls, sizes, total = self._seen[payee]
        return total * max(1 / calls, size / max(sizes, 1))

    def _out_of(self, limit: str) -> NoVerdict:
        self.ran_out = self.ran_out or f"the budget of {limit} ran out"
        return NoVerdict(self.ran_out)
