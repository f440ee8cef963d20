"""What the gate is told, and what it answers."""

from typing import Literal

from msgspec import Struct, field

from stillgood.core.run import RunVerdict, Status
from stillgood.core.settings import Gate
from stillgood.core.verdict import Tally

BASELINE_SAMPLES = 10

DrawKind = Literal["scheduled", "follow_up", "reference"]


class Draw(Struct, frozen=True, gc=False):
    """One sample, as the keys of its checks. A check that was skipped is in neither set."""

    passed: frozenset[str]
    failed: frozenset[str]
    error: bool = False
    """There was no answer, or some check had no verdict."""


class CaseEvidence(Struct, kw_only=True):
    """All that is known of one case. The engine appends a draw for each that the gate asks for."""

    id: str
    critical: frozenset[str] = frozenset()
    comparable: frozenset[str] = field(name="standing", default=frozenset())
    """The checks that the reference has too. A new or edited case has none."""
    baseline: dict[str, Tally] = {}
    """A baseline's counts for the comparable checks."""
    baseline_overall: Tally | None = None
    """A baseline's count of samples that passed all checks, where it had exactly today's checks."""
    replayed: bool = False
    """The scheduled draws are the reference's own answers, so they are no new evidence."""
    scheduled: list[Draw] = []
    follow_up: list[Draw] = []
    reference: list[Draw] = []


class SuiteEvidence(Struct, kw_only=True):
    gate: Gate
    cases: list[CaseEvidence]
    reference: Literal["none", "baseline", "drawn"] = "none"
    """`drawn`: the reference is a git ref, sampled as the gate asks."""
    redrawable: bool = True
    """False for recorded answers."""
    share: float = 1.0
    """This suite's part of the run's false-alarm budget."""
    shard: bool = False
    """These are only some of the suite's cases: rates and broad decline are decided elsewhere."""
    token_growth: float | None = None
    """Tokens a sample against the reference: 0.1 is a tenth more. None where unknown."""
    more_rounds: bool = True
    """False where no round can follow the scheduled ones: the suite is then judged on those alone."""
    whole: int | None = None
    """How many cases divide `share` between them, where that is not just those in `cases`.

    Give each shard, or each lone test, the whole suite's `share` and `whole`, and give the same to the
    decision over all of them: a case is then held to one standard wherever it is judged.
    """


class Want(Struct, frozen=True, gc=False):
    """A request for `count` more draws of `cases[case]`."""

    case: int
    kind: DrawKind
    count: int = 1


class CaseDecision(Struct, frozen=True, gc=False):
    status: Status
    checks: tuple[str, ...] = ()
    """The keys of the checks behind a status that compares with the reference."""


class Decision(Struct, kw_only=True):
    verdict: RunVerdict
    cases: list[CaseDecision]
    reasons: list[str]
    """Why the verdict is not `pass`, one plain sentence each."""
    pass_rate: float | None
    interval: tuple[float, float] | None
    pass_k: dict[int, float]
    reach: str
    """With a reference: one sentence on what this run could and could not have caught."""
