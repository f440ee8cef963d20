"""What the gate is told, and what it answers."""

from typing import Literal

from msgspec import Struct, field

from stillgood.core.run import RunVerdict, Status
from stillgood.core.settings import Gate
from stillgood.core.verdict import Tally

BASELINE_SAMPLES = 10
"""The fewest samples a case in a baseline."""
HISTORY_SAMPLES = 50
"""The most samples a case, the latest ones, that are worth pooling from earlier runs."""

DrawKind = Literal["scheduled", "follow_up", "reference"]


class Draw(Struct, frozen=True, gc=False):
    """One sample, as the keys of its checks. A check that was skipped is in neither set."""

    passed: frozenset[str]
    failed: frozenset[str]
    error: bool = False
    """There was no answer, or some check had no verdict."""
    idle: frozenset[str] = frozenset()
    """Checks whose `when` did not hold, or whose `[*]` matched nothing. They may be in `passed` too."""
    unjudged: frozenset[str] = frozenset()
    """Checks whose verdict was an error."""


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
    baseline_idle: dict[str, int] = {}
    """In how many of the baseline's samples each check was idle. Give all of them where that is unknown."""
    history: dict[str, Tally] = {}
    """Counts of the `history_draws` of earlier runs, none of them also in the baseline or in this run.

    They count only beside a baseline, and must come from its very request and checks.
    """
    history_overall: Tally | None = None
    drawn: bool = True
    """Under a git ref: the case's reference is drawn now. False where its baseline counts instead."""
    hint: dict[str, Tally] = {}
    """A stale baseline's counts, for a drawn case. They are no evidence, and only say where to look."""
    group: str = ""
    """Cases with the same group, unless it is empty, share their samples: they are one piece of evidence."""
    varies: bool = True
    """False while every answer of this case in this run has had the very same text."""
    replayed: bool = False
    """The scheduled draws are the reference's own answers, so they are no new evidence."""
    scheduled: list[Draw] = []
    follow_up: list[Draw] = []
    reference: list[Draw] = []


class SuiteEvidence(Struct, kw_only=True):
    gate: Gate
    cases: list[CaseEvidence]
    reference: Literal["none", "baseline", "drawn"] = "none"
    """`drawn`: the reference is a git ref, sampled as the gate asks for each case that is `drawn`."""
    redrawable: bool = True
    """False for recorded answers."""
    share: float = 1.0
    """This suite's part of the run's false-alarm budget."""
    shard: bool = False
    """These are only some of the suite's cases: rates and broad decline are decided elsewhere."""
    token_growth: float | None = None
    """Tokens a sample against the reference: 0.1 is a tenth more. None where unknown."""
    macro_f1: float | None = None
    """The lowest among the classifying checks. None where no answer was given a label."""
    classifying: frozenset[str] = frozenset()
    """The keys of those checks."""
    more_rounds: bool = True
    """False where no round can follow the scheduled ones: the suite is then judged on those alone."""
    whole: int | None = None
    """How many cases divide `share` between them, where that is not just those in `cases`.

    Give each shard, or each lone test, the whole suite's `share` and `whole`, and give the same to the
    decision over all of them: a case is then held to one standard wherever it is judged.
    """
    frugal: bool = False
    """A small suite gets no extra rounds, and a reference no second chance: for surveys and `--update`."""

    @property
    def size(self) -> int:
        return self.whole or len(self.cases)

    def is_drawn(self, case: CaseEvidence) -> bool:
        return case.drawn and self.reference == "drawn"


class Want(Struct, frozen=True, gc=False):
    """A request for `count` more draws of `cases[case]`."""

    case: int
    kind: DrawKind
    count: int = 1


class CaseDecision(Struct, frozen=True, gc=False):
    status: Status
    checks: tuple[str, ...] = ()
    """The keys of the checks behind a status that compares with the reference."""
    stopped: tuple[str, ...] = ()
    """Those of `checks` that are there because they no longer apply."""


class Decision(Struct, kw_only=True):
    verdict: RunVerdict
    cases: list[CaseDecision]
    reasons: list[str]
    """Why the verdict is not `pass`, one plain sentence each."""
    pass_rate: float | None
    """The mean over cases. A sample with an error counts as not passed."""
    interval: tuple[float, float] | None
    pass_k: dict[int, float]
    reach: str
    """One sentence on what this run may have missed, or none where nothing in it gives cause."""
    before_and_now: tuple[float, float] | None = None
    """The mean pass rate of the cases that were compared, in the reference and now. Replays are left out."""
    declined: bool = False
    """The suite as a whole got worse, in its pass rate or its tokens."""
    worse: bool = False
    """It fails beside its reference, and not only beside a bar."""
