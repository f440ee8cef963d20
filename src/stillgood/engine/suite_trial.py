"""The trial of a suite, whose samples come from its target."""

from collections.abc import Sequence
from functools import partial

from stillgood.calls.session import Session
from stillgood.core.case import Case
from stillgood.core.chat import Message
from stillgood.core.run import CaseResult, Deferred, Sample, SuiteResult
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.reference import find_reference
from stillgood.engine.rejects import Rejects
from stillgood.engine.results import conclude
from stillgood.engine.sampling import Order, Sampler
from stillgood.engine.trial import Job, Trial, TrialCase
from stillgood.gate import CaseEvidence, SuiteEvidence
from stillgood.targets.base import Target


class SuiteTrial(Trial):
    """Making one reads the reference and validates the rejects, but sends nothing."""

    def __init__(self, prepared: PreparedSuite) -> None:
        cases = [TrialCase(CaseEvidence(id=each.case.id, critical=each.critical)) for each in prepared.cases]
        self.prepared = prepared
        self.reference = find_reference(prepared, cases)
        self.notes = list(prepared.target.notes)
        self._rejects = Rejects(prepared)
        self.ran_out = ""
        evidence = SuiteEvidence(
            gate=prepared.gate,
            cases=[],
            reference=self.reference.kind if self.reference else "none",
            redrawable=prepared.target.redrawable,
            shard=prepared.options.shard is not None,
            whole=len(prepared.selected),
        )
        super().__init__(cases, evidence)

    async def draw(self, session: Session) -> None:
        """Draw until the gate has enough. Cases that already have samples go on from those."""
        sampler = Sampler(session, self.prepared.suite)
        self.objections += [
            each for each in await self._rejects.judge(sampler) if each not in self.objections
        ]
        await self.find_replays(sampler)
        if await self.step(source := partial(self._draw_jobs, sampler)):
            await self.after_first_draws(sampler)
            await self.run(source)
        self.ran_out = sampler.wallet.ran_out

    async def after_first_draws(self, sampler: Sampler) -> None:
        """A subclass may act on the first answers before the gate asks for more."""

    async def find_replays(self, sampler: Sampler) -> None:
        """An unchanged request is not retested. Answers drawn since the baseline outrank its own."""

        async def find(place: int) -> None:
            case, is_cached = self.cases[place], partial(sampler.is_cached, self.prepared.target)
            asked = self.prepared.cases[place].case
            if not await is_cached(asked, case.next_index):
                case.evidence.replayed = await is_cached(asked, case.baseline_indices.start)

        unchanged = [at for at, case in enumerate(self.cases) if case.baseline_indices and not case.samples]
        await sampler.session.each(unchanged, find)

    def order_for(self, job: Job) -> Order:
        if self.reference and job.kind == "reference":
            assert self.reference.target
            return Order(self.reference.target, self.reference.asked[job.case], job.sample_index, True)
        return Order(self.prepared.target, self.prepared.cases[job.case], job.sample_index)

    def result(self) -> SuiteResult:
        prepared, target = self.prepared, self.prepared.target
        result = SuiteResult(
            name=prepared.suite.name,
            verdict="undecided",
            pass_rate=None,
            cases=[
                self._case_result(each.case, case)
                for each, case in zip(prepared.cases, self.cases, strict=True)
            ],
            file=prepared.where.file if prepared.where else "",
            gate=prepared.gate,
            version=target.version(),
            reference=self.reference.shown if self.reference else None,
        )
        conclude(self, result)
        aliases = [model.alias_note(name) for model in target.models[:1] for name in result.served]
        why_not = self.reference.why_not if self.reference else ""
        result.notes = list(filter(None, [*self.notes, *aliases, self._idle_note(), why_not]))
        if self.ran_out:
            told = result.notes if result.verdict == "pass" else result.reasons
            told.append(f"{self.ran_out[0].upper()}{self.ran_out[1:]}.")
        return result

    async def _draw_jobs(self, sampler: Sampler, jobs: list[Job]) -> Sequence[Sample | None]:
        if first := self.prepared.options.first:
            jobs.sort(key=lambda job: self.cases[job.case].evidence.id not in first)
        samples = await sampler.draw_all([self.order_for(job) for job in jobs])
        if self.reference and (why := sampler.of_reference.stopped):
            # Its model may have been retired, which is just when a team moves to another.
            self.reference.why_not = f"The reference cannot be run, so every case must pass: {why}"
            for case in self.evidence.cases:
                case.comparable = frozenset()
        return samples

    def _case_result(self, case: Case, tried: TrialCase) -> CaseResult:
        target, samples = self.prepared.target, tried.samples
        return CaseResult(
            case.id,
            "error",
            samples,
            vars=case.vars,
            expected=case.expected,
            tags=list(case.tags),
            where=case.where,
            sent=Deferred(partial(_rendered, target, case)) if target.from_model else None,
            replayed=not self.prepared.options.fresh and bool(samples) and all(one.cached for one in samples),
        )

    def _idle_note(self) -> str:
        conditional = any(check.when for check in self.prepared.suite.checks)
        if not conditional or len(self.cases) < len(self.prepared.all_cases):
            return ""
        verdicts = [verdict for case in self.cases for sample in case.samples for verdict in sample.checks]
        applied = {verdict.name for verdict in verdicts if verdict.outcome != "skipped"}
        idle = sorted({verdict.name for verdict in verdicts if verdict.idle} - applied)
        return f"Applied to no case, as `when` never held: {', '.join(idle)}." if idle else ""


def share_false_alarms(trials: Sequence[Trial]) -> None:
    """Divide one run's budget of false alarms among the trials that have a reference."""
    compared = sum(trial.evidence.reference != "none" for trial in trials)
    for trial in trials:
        trial.evidence.share = 1 / max(compared, 1)


def _rendered(target: Target, case: Case) -> list[Message]:
    request = target.first_request(case)
    return [Message(message.role, message.content) for message in request.messages] if request else []
