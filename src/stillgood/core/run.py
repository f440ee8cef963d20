"""The result of a run. Every report is a view of it, and the JSON report is its encoding."""

from collections.abc import Callable, Iterable, Sequence
from math import fsum
from typing import Any, Literal

from msgspec import Struct, convert, field, structs

from stillgood.core.chat import Message, ModelCall, Output, ToolCall, Usage
from stillgood.core.errors import Where
from stillgood.core.findings import Blame, Coverage, Draft, VariantResult
from stillgood.core.settings import Gate
from stillgood.core.verdict import Outcome, Retrieval, Tally, Verdict

REPORT_FORMAT = 1
_MOST_ASSERTED = 20

RunVerdict = Literal["pass", "fail", "undecided"]
Status = Literal["pass", "fail", "error", "regressed", "suspect", "flaky", "fixed", "known_failing"]

EXIT_CODES: dict[RunVerdict, int] = {"pass": 0, "fail": 1, "undecided": 3}


class Deferred:
    """A value that is fetched on use, so that a large run need not hold it in memory."""

    __slots__ = ("fetch",)

    def __init__(self, fetch: Callable[[], Any]) -> None:
        self.fetch = fetch


def resolve(value: Any) -> Any:
    return value.fetch() if isinstance(value, Deferred) else value


def encodable(value: Any) -> Any:
    """msgspec's `enc_hook` for a run, whose cases' variables may hold any object."""
    return value.fetch() if isinstance(value, Deferred) else str(value)


class Sample(Struct, omit_defaults=True):
    """One answer to one case, and what the checks said of it."""

    answer: Any = field(name="output")
    """Text, possibly deferred. Read `output`."""
    checks: list[Verdict]
    index: int
    follow_up: bool = False
    """Drawn to confirm a suspect, so it does not enter the pass rate."""
    cached: bool = False
    error: str = ""
    """Why there is no answer."""
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    transcript: tuple[Message, ...] = ()
    wrong_turn: int | None = None
    """The place in `transcript` of the first turn that failed a check."""
    usage: Usage | None = None
    usd: float | None = None
    seconds: float | None = None
    first_token_seconds: float | None = None
    served: str = ""
    model_calls: tuple[ModelCall, ...] = ()
    leaked: bool = False
    """`no_pii` or `no_secrets` found something in it."""

    @property
    def output(self) -> str:
        return str(resolve(self.answer))

    def as_output(self) -> Output:
        return Output(self.output, calls=self.calls, transcript=self.transcript)

    @property
    def outcome(self) -> Outcome:
        """A certain failure outweighs an error beside it."""
        outcomes = {verdict.outcome for verdict in self.checks}
        if "fail" in outcomes:
            return "fail"
        return "error" if self.error or "error" in outcomes or "pass" not in outcomes else "pass"

    @property
    def problems(self) -> list[Verdict]:
        """The failures and errors, that of a missing answer included."""
        found = [verdict for verdict in self.checks if verdict.outcome in ("fail", "error")]
        return [Verdict("no answer", "error", self.error), *found] if self.error else found


class Change(Struct, gc=False, omit_defaults=True):
    """One check's counts on one case, in the reference and now."""

    check: str
    before: Tally
    now: Tally
    stopped: bool = False
    """The counts are of the samples to which the check applied, not of those that passed it."""


class Loss(Struct, gc=False):
    """A case that does worse in the baseline than it did at the git ref. A `before` may have no trials."""

    case: str
    changes: list[Change]


class CaseResult(Struct, omit_defaults=True):
    id: str
    status: Status
    samples: list[Sample]
    vars: dict[str, Any] = {}
    expected: Any = None
    tags: list[str] = []
    where: Where | None = None
    sent: Any = field(name="prompt", default=None)
    """The rendered messages, possibly deferred. Read `prompt`."""
    new: bool = False
    """It is new or edited since the reference, so it must pass."""
    replayed: bool = False
    """Its request is unchanged since the reference and its answer came from the cache."""
    changes: list[Change] = []
    """The checks behind a status of regressed, suspect, flaky, fixed or known_failing."""
    answer_before: str | None = None
    model_calls_before: tuple[ModelCall, ...] = ()
    """Those behind `answer_before`, where the reference was run."""
    answer_variables: tuple[str, ...] = ()
    """Those of `vars` from which a recorded answer is made."""

    @property
    def prompt(self) -> list[Message]:
        return convert(resolve(self.sent) or [], list[Message])

    @property
    def tally(self) -> Tally:
        """Over all judged samples, follow-ups included."""
        outcomes = [sample.outcome for sample in self.samples]
        return Tally(outcomes.count("pass"), len(outcomes) - outcomes.count("error"))

    @property
    def failed_simulation(self) -> Sample | None:
        """The first failed sample in which a simulated user spoke."""
        failed = (sample for sample in self.samples if sample.transcript and sample.outcome == "fail")
        return next((one for one in failed if any(said.simulated for said in one.transcript)), None)

    @property
    def telling_sample(self) -> Sample | None:
        """The sample that best explains the status."""
        order = ("pass", "fail", "error") if self.status in ("pass", "fixed") else ("fail", "error", "pass")
        return min(self.samples, key=lambda sample: order.index(sample.outcome), default=None)


class Version(Struct, omit_defaults=True):
    """What was tested, in the form that is compared between runs."""

    prompts: dict[str, str] = {}
    """The text of each template, by its file or key."""
    model: dict[str, Any] = {}
    """The model's id and settings; or what names another kind of target."""
    changelog: list[str] = []

    @property
    def is_recorded(self) -> bool:
        return "output" in self.model

    @property
    def is_prompt(self) -> bool:
        """Whether it is one prompt for one model."""
        return "id" in self.model

    @property
    def tested(self) -> str:
        """The model's id, or a name for another kind of target."""
        return "recorded answers" if self.is_recorded else str(next(iter(self.model.values()), ""))


class Averages(Struct, omit_defaults=True):
    """Per sample, averaged over the cases that both the reference and this run have."""

    tokens: float | None = None
    usd: float | None = None
    seconds: float | None = None


class Reference(Struct, omit_defaults=True):
    """What a suite was compared with."""

    source: str
    """The baseline file, or the git ref."""
    version: Version
    served: list[str] = []
    before: Averages = field(default_factory=Averages)
    now: Averages = field(default_factory=Averages)
    removed: list[str] = []
    """The ids of cases that only the reference has."""
    reach: str = ""
    """One sentence on what this run may have missed, where there is cause to wonder."""
    ref: str = ""
    """From `--against`."""
    model_flag: str = ""
    """From `--model`."""
    has_baseline: bool = False
    rates: tuple[float, float] | None = None
    """The pass rate of the cases that were compared, before and now."""
    declined: bool = False
    """The suite as a whole got worse, in its pass rate or its tokens."""
    acceptable: bool = False
    """It fails for something that `accept` would clear."""
    accepted: list[Loss] = []
    """The losses that were accepted since the git ref."""
    untested: list[str] = []
    """In words, the cases and checks that are gone without failing the run."""
    loosened: list[str] = []
    """In words, the bars that were lowered and the checks that are no longer critical."""


class Point(Struct, omit_defaults=True, gc=False):
    """One run of one suite, as history keeps it. `usd` and `seconds` are means for a sample."""

    started: str
    commit: str
    prompt: str
    """A fingerprint of the prompt's text."""
    model: str
    verdict: RunVerdict
    pass_rate: float | None
    usd: float | None = None
    seconds: float | None = None
    partial: bool = False
    is_edited: bool = False
    """There were uncommitted edits, so it was not `commit` that was tested."""
    cases: int = 0
    """0 in older runs, whose `pass_rate` left out the cases that were not judged."""
    unjudged: int = 0
    """The cases that were not judged in full."""

    @property
    def rates(self) -> tuple[float, float] | None:
        """The least and the most that the pass rate of all the cases can be. None where nothing is known."""
        if self.pass_rate is None or (self.verdict == "undecided" and not self.cases):
            return None
        return self.pass_rate, min(1, self.pass_rate + self.unjudged / (self.cases or 1))


class LabelScore(Struct):
    """How well one label was given. A share of nothing is None."""

    label: str
    precision: float | None
    recall: float | None
    f1: float
    samples: int
    """Those that expected it."""


class Classifier(Struct):
    """The scores of one classifying check."""

    check: str
    macro_f1: float
    """The mean of its labels' F1."""
    labels: list[LabelScore]


class SuiteResult(Struct, omit_defaults=True):
    name: str
    verdict: RunVerdict
    pass_rate: float | None
    """The mean over cases of their scheduled samples. An error is no pass."""
    cases: list[CaseResult]
    file: str = ""
    reasons: list[str] = []
    """Why the verdict is not `pass`, one sentence each."""
    notes: list[str] = []
    interval: tuple[float, float] | None = None
    pass_k: dict[int, float] = {}
    """pass^k: the chance that k samples of a case all pass."""
    gate: Gate = field(default_factory=Gate)
    version: Version = field(default_factory=Version)
    served: list[str] = []
    reference: Reference | None = None
    blame: Blame | None = None
    coverage: Coverage | None = None
    comparison: VariantResult | None = None
    trend: list[Point] = []
    """The suite's latest runs, this one last."""
    retrieval: dict[str, Retrieval] = {}
    """By the name of each `retrieves` check, its means over the cases."""
    tallies: Any = None
    """In a shard's report, the raw evidence that `merge` decides on."""
    classifiers: list[Classifier] = []
    masked: bool = False
    """Its personal data and secrets were taken out, and its cases are named as in a baseline."""


class Spending(Struct):
    """Calls, and the tokens and dollars of those that were really made."""

    made: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = None
    """None where the price is unknown."""

    def __add__(self, other: "Spending") -> "Spending":
        costs = [each.usd for each in (self, other) if each.made or each.cached]
        return Spending(
            self.made + other.made,
            self.cached + other.cached,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            round(sum(filter(None, costs)), 10) if costs and None not in costs else None,
        )


class Shard(Struct):
    number: int
    of: int
    plan: str
    """A fingerprint of the suites and options, which all the shards of one run share."""
    keywords: list[str] = []
    tags: list[str] = []
    samples: int | None = None
    fresh: bool = False
    model: str | None = None
    against: str | None = None


class Run(Struct, kw_only=True):
    """Everything that one run found."""

    format: int = REPORT_FORMAT
    verdict: RunVerdict
    calls: Spending
    """The target's calls and the judge's together."""
    judge_calls: Spending
    usd: float | None
    seconds: float
    started: str
    """ISO 8601, in UTC."""
    commit: str = ""
    edits: str = ""
    """A fingerprint of the uncommitted edits. Empty where there were none."""
    partial: bool = False
    """Only some of the cases were selected."""
    stopped: str = ""
    """Why the run ended early, if it did."""
    shard: Shard | None = None
    notes: list[str] = []
    removed: list[str] = []
    """The files of the suites that only the git ref has."""
    draft: Draft | None = None
    suites: list[SuiteResult]

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    def __bool__(self) -> bool:
        """So that `assert suite.run()` can fail."""
        return self.verdict == "pass"

    def assert_good(self) -> None:
        """Raise `AssertionError`, saying why, unless the verdict is `pass`."""
        __tracebackhide__ = True
        if self.verdict == "pass":
            return
        lines = [f"stillgood: {self.verdict}", *filter(None, [self.stopped])]
        for suite in (suite for suite in self.suites if suite.verdict != "pass"):
            lines += [f"{suite.name}: {reason}" for reason in suite.reasons]
            bad = [case for case in suite.cases if case.status in ("regressed", "fail", "error")]
            for case in bad[:_MOST_ASSERTED]:
                problems = case.telling_sample.problems if case.telling_sample else []
                why = "; ".join(f"{verdict.name}: {verdict.reason}" for verdict in problems)
                lines.append(f"  {case.id} ({case.status}) {why}")
            if len(bad) > _MOST_ASSERTED:
                lines.append(f"  and {len(bad) - _MOST_ASSERTED:,} more")
        raise AssertionError("\n".join(lines))


def worst(verdicts: list[RunVerdict]) -> RunVerdict:
    """A certain failure outweighs doubt, and nothing at all is no pass."""
    if "fail" in verdicts:
        return "fail"
    return "pass" if verdicts and "undecided" not in verdicts else "undecided"


def run_verdict(suites: Sequence[SuiteResult], stopped: str) -> RunVerdict:
    """A run that was stopped is never good."""
    verdicts = [suite.verdict for suite in suites]
    return worst([*verdicts, "undecided"] if stopped else verdicts)


def joined_runs(runs: Sequence[Run], suites: list[SuiteResult]) -> Run:
    """The first of `runs`, with these results and with what all of them spent and noted."""
    calls = sum((run.calls for run in runs), Spending())
    stopped = next((run.stopped for run in runs if run.stopped), "")
    return structs.replace(
        runs[0],
        verdict=run_verdict(suites, stopped),
        calls=calls,
        judge_calls=sum((run.judge_calls for run in runs), Spending()),
        usd=calls.usd,
        partial=any(run.partial for run in runs),
        stopped=stopped,
        shard=None,
        notes=list(dict.fromkeys(note for run in runs for note in run.notes)),
        suites=suites,
    )


def unjudged_cases(suite: SuiteResult) -> int:
    """How many have a sample that could not be judged, or none at all."""
    troubled = (case for case in suite.cases if case.status != "pass")
    return sum(case.tally.trials < (len(case.samples) or 1) for case in troubled)


def averages_of(samples: Iterable[Sample]) -> Averages:
    answered = [sample for sample in samples if not sample.error]
    return Averages(
        mean([sample.usage.total for sample in answered if sample.usage]),
        mean([sample.usd for sample in answered if sample.usd is not None]),
        mean([sample.seconds for sample in answered if sample.seconds is not None]),
    )


def mean(values: list[float]) -> float | None:
    return fsum(values) / len(values) if values else None
