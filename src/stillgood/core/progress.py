"""What a run has done so far, for whoever is watching."""

import time

from msgspec import Struct, field

from stillgood.core.chat import Output
from stillgood.core.run import Sample, Spending


class Meter(Struct):
    """Counts the calls of one purpose."""

    made: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0.0
    priced: int = 0
    unpriced: int = 0

    def add(self, output: Output, *, cached: bool) -> None:
        if output.usd is None:
            self.unpriced += 1
        else:
            self.priced += 1
        if cached:
            self.cached += 1
            return
        self.usd += output.usd or 0.0
        if output.usage:
            self.input_tokens += output.usage.input
            self.output_tokens += output.usage.output


def _spending(*meters: Meter) -> Spending:
    known = any(meter.priced for meter in meters) and not any(meter.unpriced for meter in meters)
    return Spending(
        made=sum(meter.made for meter in meters),
        cached=sum(meter.cached for meter in meters),
        input_tokens=sum(meter.input_tokens for meter in meters),
        output_tokens=sum(meter.output_tokens for meter in meters),
        usd=round(sum(meter.usd for meter in meters), 10) if known else None,
    )


class Progress(Struct):
    """The counts of samples and calls."""

    planned: int = 0
    drawn: int = 0
    failed: int = 0
    errors: int = 0
    target: Meter = field(default_factory=Meter)
    judge: Meter = field(default_factory=Meter)
    runs: list[Meter] = []
    """Of each application that has not been seen to call a model. They stand in for its calls."""
    imports: list[Meter] = []
    """Of the calls that applications made as they were imported."""
    warming_up: int = 0
    """Models that are being fetched or loaded."""
    _started: float = field(default_factory=time.monotonic)
    _waiting_for: str = ""
    _waiting_until: float = 0.0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def calls(self) -> Spending:
        return _spending(self.target, self.judge, *self.runs, *self.imports)

    @property
    def judge_calls(self) -> Spending:
        return _spending(self.judge)

    @property
    def waiting(self) -> str:
        """Why calls are held back, if they are."""
        return self._waiting_for if time.monotonic() < self._waiting_until else ""

    def count(self, sample: Sample) -> None:
        outcome = sample.outcome
        self.failed += outcome == "fail"
        self.errors += outcome == "error"

    def wait(self, reason: str, seconds: float) -> None:
        if (until := time.monotonic() + seconds) > self._waiting_until:
            self._waiting_for, self._waiting_until = reason, until
