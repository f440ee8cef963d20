"""What the process that runs a test tells the one that gives the verdict. Under xdist it travels as JSON."""

from typing import Any

from msgspec import Struct

from stillgood.calls.progress import Meter
from stillgood.core.chat import Message
from stillgood.core.errors import Where
from stillgood.core.run import Run, Sample
from stillgood.engine.expected_goldens import GoldenUpdate


class Vote(Struct, omit_defaults=True):
    """One verdict on a test: the gate's unit. A test with `samples` runs several times for it."""

    index: int
    runs: list[Sample]
    telling: int = 0
    """The place in `runs` of one that came out as the vote did."""
    follow_up: bool = False


class MarkedResult(Struct, omit_defaults=True):
    id: str
    vars: dict[str, Any]
    where: Where
    key: str
    """The test's identity as a check."""
    votes: list[Vote]
    """None where the test was skipped, or is marked as expected to fail."""
    critical: bool = False
    replayed: bool = False
    prompt: list[Message] = []


class Census(Struct):
    """What was collected. Each worker says so once."""

    selected: int
    """Marked tests and suites' cases."""
    partial: bool
    gone: list[str]
    """Tests that the baseline has and that no longer exist."""
    share: float
    whole: int


class SuiteNews(Struct):
    run: Run | None
    """None after `--stillgood-accept`."""
    text: str = ""


class News(Struct, omit_defaults=True):
    ours: bool = True
    """It is from a marked test or a suite's case."""
    census: Census | None = None
    marked: MarkedResult | None = None
    suite: SuiteNews | None = None
    target: list[Meter] = []
    judge: list[Meter] = []
    notes: list[str] = []
    goldens: list[GoldenUpdate] = []
