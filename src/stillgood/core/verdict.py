"""What a check says of one answer."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

Outcome = Literal["pass", "fail", "error", "skipped"]


class Retrieval(Struct, gc=False, frozen=True):
    """How well the wanted documents were found among the first `k`, or among all."""

    k: int | None
    recall: float
    reciprocal_rank: float


class Expected(Struct, gc=False, frozen=True, omit_defaults=True):
    """The whole value or tool call that a failed check wanted, which its reason may only quote from."""

    text: str
    part: str = ""
    """Where in the answer, for a check with `at` or `section`."""
    found: str | None = None
    """What was compared with it, where that is not the whole answer."""


class Verdict(Struct, gc=False, frozen=True):
    """The outcome of one check on one answer."""

    name: str
    outcome: Outcome
    reason: str = ""
    score: float | None = None
    key: str = ""
    """The check's identity, from its options and the files that it reads."""
    critical: bool = False
    label: str | None = None
    """The class that a classifying check found in the answer; empty where it found none or several."""
    idle: bool | UnsetType = UNSET
    """True where the check had nothing to judge: its `when` did not hold, or its `at` matched nothing."""
    call: int | UnsetType = UNSET
    """The tool call at fault, counted from 0. Where one is missing, the place at which it was due."""
    misapplied: bool | UnsetType = UNSET
    """True where the error is that the check, as written, does not fit the answer."""
    allowed: tuple[str, ...] | UnsetType = UNSET
    """The kinds of private data that the check found and, as the user wished, let pass."""
    retrieval: Retrieval | UnsetType = UNSET
    expected: Expected | UnsetType = UNSET
    paths: tuple[str, ...] | UnsetType = UNSET
    """The places in the answer's JSON at which it failed, such as `$.items[0]`."""
    turn: int | UnsetType = UNSET
    """For a step's failure, the place in the transcript of the turn at fault."""


class Tally(Struct, gc=False, frozen=True):
    """Passes among the samples that were judged."""

    passes: int = 0
    trials: int = 0

    @property
    def failures(self) -> int:
        return self.trials - self.passes

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.passes + other.passes, self.trials + other.trials)

    def __str__(self) -> str:
        return f"{self.passes}/{self.trials}"
