"""What `accept` and `review` have to show."""

from pathlib import Path

from msgspec import Struct

from stillgood.core.run import CaseResult, RunVerdict, Sample, worst
from stillgood.core.verdict import Tally


class Accepted(Struct):
    """The outcome of accepting one suite."""

    file: str
    refusals: list[tuple[RunVerdict, str]]
    """Why nothing was written, if nothing was."""
    cases: int = 0
    failures: dict[str, dict[str, Tally]] = {}
    """Each selected case that is recorded as failing, with the counts of its failing checks."""
    removed: list[str] = []
    """In words, the cases and checks that it no longer lists."""
    never_passes: bool = False

    @property
    def verdict(self) -> RunVerdict:
        return worst(["pass", *(verdict for verdict, _ in self.refusals)])


class Proposal(Struct, kw_only=True):
    """A change that the last run found, to be accepted or rejected: to a golden, or to a baseline's case."""

    id: str
    """The same for as long as it is the same change."""
    suite: str
    case: CaseResult
    sample: Sample
    objection: str = ""
    """Why it cannot be accepted, if it cannot."""
    replaces: str = ""
    """A fingerprint of the golden or the baseline's entry that accepting it would overwrite."""
    is_golden: bool = False
    golden_file: str = ""
    """Empty where the case has no golden yet."""
    golden: str = ""
    is_thin: bool = False
    """The run has fewer samples of the case than a baseline should."""


class Written(Struct):
    """The outcome of accepting one proposal."""

    path: Path | None
    """None where the golden had that answer already."""
    never_passes: bool = False
    """The baseline now has no pass at all."""
