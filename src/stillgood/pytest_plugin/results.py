"""What the process that runs a test tells the one that gives the verdict. Under xdist it travels as JSON."""

from typing import Any

from msgspec import Struct, structs

from stillgood.approvals.goldens import GoldenUpdate
from stillgood.core.approvals import Accepted
from stillgood.core.chat import Message
from stillgood.core.errors import Where
from stillgood.core.run import Run, Sample
from stillgood.core.verdict import Verdict
from stillgood.pytest_plugin.places import EARLIER, is_before


class Vote(Struct, omit_defaults=True):
    """One verdict on a test, which the gate takes as a sample. With `samples` it takes several runs."""

    index: int
    runs: list[Sample]
    follow_up: bool = False
    place: str = ""
    """Where its last run failed."""

    @property
    def sample(self) -> Sample:
        """The run that settles a vote comes out as the vote does."""
        return structs.replace(self.runs[-1], index=self.index)


class MarkedResult(Struct, omit_defaults=True):
    """A marked test, and how its runs came out."""

    id: str
    vars: dict[str, Any]
    where: Where
    key: str
    """The test's identity as a check."""
    votes: list[Vote]
    """None where the test was skipped, or is marked as expected to fail."""
    critical: bool = False
    replayed: bool = False
    group: str = ""
    """The wide fixture whose answer it shares with other tests."""
    prompt: list[Message] = []
    known_place: str = ""
    """Where it usually fails, if that was accepted. To fail before that is to fail another check."""

    @property
    def keys(self) -> frozenset[str]:
        return frozenset([self.key, f"{EARLIER} {self.known_place}"] if self.known_place else [self.key])

    def sample_of(self, vote: Vote) -> Sample:
        """The vote's, with a verdict for each of `keys`."""
        sample = vote.sample
        if self.known_place and not sample.error:
            earlier = Verdict(EARLIER, "pass", key=f"{EARLIER} {self.known_place}")
            if is_before(vote.place, self.known_place):
                earlier = structs.replace(earlier, outcome="fail", reason=sample.problems[0].reason)
            sample.checks = [*sample.checks, earlier]
        return sample


class Collected(Struct):
    """What pytest collected. Each worker says so once."""

    selected: int
    """Marked tests and suites' cases."""
    partial: bool
    gone: list[str]
    """Tests that the baseline has and that no longer exist."""
    renamed: dict[str, str]
    """The baseline's names for tests whose ids have changed."""
    skipped: list[str]
    """The baseline's tests in modules that were skipped whole."""
    share: float
    whole: int


class ItemResult(Struct, omit_defaults=True):
    """All that one test has to report."""

    ours: bool = True
    """It is a marked test or a suite's case."""
    collected: Collected | None = None
    marked: MarkedResult | None = None
    skipped: list[str] = []
    """Its id, if a baseline has it and it was skipped."""
    runs: list[Run] = []
    """That of its suite file, if it drew it; and one with no suites, for the calls of its own code."""
    accepted: list[Accepted] = []
    goldens: list[GoldenUpdate] = []
