"""A trial: the loop between the gate, which asks for samples, and a source, which draws them."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct, structs

from stillgood.core.run import Averages, RunVerdict, Sample
from stillgood.core.verdict import Tally
from stillgood.gate import CaseEvidence, Draw, DrawKind, SuiteEvidence, Want, next_draws
from stillgood.gate.tallies import tally


class Job(NamedTuple):
    """One sample to draw."""

    case: int
    """Its place in the trial."""
    kind: DrawKind
    sample_index: int


Source = Callable[[list[Job]], Awaitable[Sequence[Sample | None]]]
"""Draws a sample for each job. None stands for one that an interrupt prevented."""
Plan = Callable[[SuiteEvidence], list[Want]]
"""Says what to draw next, and nothing once it has enough."""


class TrialCase(Struct, gc=False):
    """One case in a trial: its samples, and what the reference knows of it."""

    evidence: CaseEvidence
    samples: list[Sample] = []
    reference_samples: tuple[Sample, ...] = ()
    next_index: int = 0
    first_reference_index: int = 0
    baseline_indices: range = range(0)
    """Those of the baseline's samples, which only a replay draws again."""
    baseline_identities: dict[int, str] = {}
    """Those of an application's samples in the baseline, by index. See `replays.py`."""
    known: bool = False
    """The reference has this very case."""
    averages_before: Averages | None = None
    answer_before: str | None = None
    """Like `averages_before`, from a baseline. A drawn reference has its samples instead."""

    def indices_for(self, kind: DrawKind, count: int, ahead: int) -> Sequence[int]:
        """Those of the next samples, where `ahead` new ones are on order already."""
        if kind == "reference":
            start = self.first_reference_index + len(self.reference_samples)
            return range(start, start + count)
        replays = range(0)
        if kind == "scheduled" and self.evidence.replayed:
            replays = self.baseline_indices[len(self.evidence.scheduled) :][:count]
        start = self.next_index + ahead
        return [*replays, *range(start, start + count - len(replays))]

    def add(self, kind: DrawKind, sample: Sample) -> None:
        getattr(self.evidence, kind).append(as_draw(sample))
        if kind == "reference":
            self.reference_samples += (sample,)
        else:
            sample.follow_up = kind == "follow_up"
            first = self.samples[0] if self.samples else sample
            # With no text to go by, as in a test that does not use `expect`, the answers may well vary.
            self.evidence.varies |= not sample.answer or (sample.answer, sample.calls) != (
                first.answer,
                first.calls,
            )
            self.samples.append(sample)
            self.next_index = max(self.next_index, sample.index + 1)


class Trial:
    """Cases, the evidence on them so far, and the plan that asks for more."""

    def __init__(self, cases: list[TrialCase], evidence: SuiteEvidence, plan: Plan = next_draws) -> None:
        self.cases = cases
        self.evidence = structs.replace(evidence, cases=[case.evidence for case in cases])
        self.plan = plan
        self.objections: list[tuple[RunVerdict, str]] = []
        """Reasons that lie outside the gate for the suite to fail, or to be undecided."""

    def part(self, cases: list[TrialCase]) -> "Trial":
        """A trial of some of the cases, each held to the standard of the whole."""
        whole = self.evidence.whole or len(self.cases)
        return Trial(cases, structs.replace(self.evidence, shard=True, whole=whole), self.plan)

    def next_jobs(self) -> list[Job]:
        """The samples to draw, all at once, and to `add` before asking again."""
        jobs: list[Job] = []
        ahead: dict[int, int] = {}
        for want in self.plan(self.evidence):
            indices = self.cases[want.case].indices_for(want.kind, want.count, ahead.get(want.case, 0))
            jobs += [Job(want.case, want.kind, index) for index in indices]
            if want.kind != "reference":
                ahead[want.case] = ahead.get(want.case, 0) + want.count
        return jobs

    def jobs(self) -> Iterator[Job]:
        """Every job until the plan has enough, for a source that draws and adds them one by one."""
        while jobs := self.next_jobs():
            yield from jobs

    def add(self, job: Job, sample: Sample) -> None:
        self.cases[job.case].add(job.kind, sample)

    async def run(self, source: Source) -> None:
        """Draw until the plan has enough, or an interrupt comes."""
        while await self.step(source):
            pass

    async def step(self, source: Source) -> bool:
        """Draw the next jobs. False where there were none, or not all could be drawn."""
        jobs = self.next_jobs()
        samples = await source(jobs) if jobs else []
        # Added in the order asked for, since quick answers may be unlike slow ones.
        for job, sample in zip(jobs, samples, strict=True):
            if sample:
                self.add(job, sample)
        return bool(jobs) and all(samples)


def as_draw(sample: Sample) -> Draw:
    """What the gate needs of a sample."""
    return _draw(tuple([(each.key, each.outcome, each.idle) for each in sample.checks]), bool(sample.error))


@lru_cache(maxsize=4096)
def _draw(verdicts: tuple[tuple[str, str, object], ...], no_answer: bool) -> Draw:
    failed, passed, unjudged = (
        frozenset(key for key, outcome, _ in verdicts if outcome == wanted)
        for wanted in ("fail", "pass", "error")
    )
    idle = frozenset(key for key, _, is_idle in verdicts if is_idle)
    return Draw(
        passed - failed, failed, no_answer or bool(unjudged) or not (passed or failed), idle, unjudged
    )


def tally_of(key: str, draws: list[Draw]) -> Tally:
    """A check's counts as the gate has them, except that one which never applied has no trials."""
    return tally(draws, key) if any(key in draw.passed or key in draw.failed for draw in draws) else Tally()
