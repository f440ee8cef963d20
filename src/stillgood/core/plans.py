"""What a command is about to draw, as its report shows it."""

from collections.abc import Sequence

from msgspec import Struct

from stillgood.core.case import Case
from stillgood.core.chat import Request
from stillgood.core.run import Version


class Estimate(Struct):
    """The calls and dollars that some samples would take."""

    calls: int = 0
    judge_calls: int = 0
    cached: int = 0
    """Those of `calls` that the cache would answer."""
    usd: float | None = 0.0

    def __add__(self, other: "Estimate") -> "Estimate":
        usd = None if self.usd is None or other.usd is None else self.usd + other.usd
        return Estimate(
            self.calls + other.calls, self.judge_calls + other.judge_calls, self.cached + other.cached, usd
        )

    def __mul__(self, times: int) -> "Estimate":
        usd = self.usd and self.usd * times
        return Estimate(self.calls * times, self.judge_calls * times, self.cached * times, usd)


class BlamePlan(Struct):
    """What `blame` would search in one suite."""

    name: str
    source: str
    edits: int
    a_round: Estimate
    search: Estimate
    """The most for one cause."""


class CoveragePlan(Struct):
    """What `coverage` would test in one suite."""

    name: str
    cases: int
    instructions: int | None
    """None for an application, for which `estimate` is one round of the cases."""
    estimate: Estimate
    """Two rounds of the cases on the whole prompt, and two without each instruction."""


class DraftPlan(Struct):
    """What `draft` would spend on one suite."""

    name: str
    cases: int
    instructions: int | None
    """None where only a run shows them. `coverage` is then the cost of each."""
    wanted: int
    least: Estimate
    most: Estimate
    coverage: Estimate


class Preview(Struct):
    """What a run of one suite would send."""

    name: str
    version: Version
    cases: int
    requests: list[tuple[Case, Request | None]]
    """Those of the first few cases. A case has none where the target is no prompt."""
    estimate: Estimate
    notes: Sequence[str]
    may_grow: bool
    """The gate may ask for more samples once it has seen these."""
