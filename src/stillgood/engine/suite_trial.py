"""The trial of a suite, whose samples come from its target."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from stillgood.calls.session import Session
from stillgood.core.case import Case
from stillgood.core.chat import Message
from stillgood.core.errors import SuiteError
from stillgood.core.run import CaseResult, Change, Deferred, Sample, SuiteResult, Version, averages_of, worst
from stillgood.core.verdict import Tally
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.reference.losses import applied_in, is_loss, kind_of
from stillgood.engine.reference.source import ReferenceSource
from stillgood.engine.reference.vouching import drop_doubtful_excuses
from stillgood.engine.rejects import Rejects
from stillgood.engine.replays import mark_replays, verifying_first
from stillgood.engine.results import conclude
from stillgood.engine.sampling import Order, Sampler
from stillgood.engine.sent import sent_version
from stillgood.engine.trial import Job, Source, Trial, TrialCase, as_draw, tally_of
from stillgood.engine.unseen import NO_CALL_SEEN
from stillgood.gate import BASELINE_SAMPLES, CaseEvidence, SuiteEvidence
from stillgood.gate.tallies import applied
from stillgood.targets.base import Target
from stillgood.text.strings import counted

_ALL_FOR_LOSSES, _FEWEST_FOR_A_LOSS = 60, 3


class SuiteTrial(Trial):
    """Making one reads the reference and validates the rejects, but sends nothing."""

    def __init__(self, prepared: PreparedSuite) -> None:
        cases = [
            TrialCase(CaseEvidence(id=each.case.id, critical=each.critical, varies=False))
            for each in prepared.cases
        ]
        self.prepared = prepared
        revision = prepared.suite.revision
        self.reference = ReferenceSource(prepared, cases) if revision or prepared.on_disk else None
        self.notes = list(prepared.target.notes)
        self._rejects = Rejects(prepared)
        self.ran_out = ""
        evidence = SuiteEvidence(
            gate=prepared.gate,
            cases=[],
            reference="none" if not self.reference else "drawn" if self.reference.earlier else "baseline",
            redrawable=prepared.target.redrawable,
            shard=prepared.options.shard is not None,
            whole=len(prepared.selected),
            frugal=prepared.options.update,
        )
        super().__init__(cases, evidence)
        if self.reference and self.reference.unaccepted:
            gone = "; ".join(self.reference.unaccepted)
            self._ask_to_accept(self.reference, f"Less is tested, and that must be accepted. Gone: {gone}.")

    async def draw(self, session: Session) -> None:
        """Draw until the gate has enough. Cases that already have samples go on from those."""
        sampler = Sampler(session, self.prepared.suite)
        self.objections += [
            each for each in await self._rejects.judge(sampler) if each not in self.objections
        ]
        await self.find_replays(sampler)
        # Samples that came from shards were pooled where they were drawn.
        pool = self.reference.pool if self.reference and not self.cases[0].samples else None
        if pool:
            pool.lend(self, session)
        if await self.step(source := partial(self._draw_jobs, sampler)):
            self._refuse_misapplied_checks()
            await self.after_first_draws(sampler)
            await self.run(source)
        self.ran_out = sampler.wallet.ran_out
        if pool:
            pool.keep(self, session)
        if self.reference:
            if self.reference.earlier and (revision := self.prepared.suite.revision) and revision.runs_code:
                await drop_doubtful_excuses(self, self.reference, sampler, revision)
            self._object_to_idle_replacements(self.reference)
            await self._measure_losses(self.reference, sampler)

    def next_jobs(self) -> list[Job]:
        if not self.prepared.target.tapping:
            return super().next_jobs()
        return Trial(self.cases, self.evidence, verifying_first(self.cases, self.plan)).next_jobs()

    async def step(self, source: Source) -> bool:
        is_whole = await super().step(source)
        mark_replays(self.cases)
        return is_whole

    async def after_first_draws(self, sampler: Sampler) -> None:
        """A subclass may act on the first answers before the gate asks for more."""

    async def find_replays(self, sampler: Sampler) -> None:
        """An unchanged request is not retested. Answers drawn since the baseline outrank its own."""

        async def find(place: int) -> None:
            case, is_cached = self.cases[place], partial(sampler.is_cached, self.prepared.target)
            asked = self.prepared.cases[place]
            if not await is_cached(asked, case.next_index):
                case.evidence.replayed = await is_cached(asked, case.baseline_indices.start)

        unchanged = [at for at, case in enumerate(self.cases) if case.baseline_indices and not case.samples]
        await sampler.session.each(unchanged, find)

    def order_for(self, job: Job) -> Order:
        if self.reference and job.kind == "reference":
            assert self.reference.earlier
            return Order(
                self.reference.earlier.target, self.reference.asked[job.case], job.sample_index, True
            )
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
        if target.tapping:
            self._add_what_was_sent(result)
            self._require_tokens(result)
        aliases = [model.alias_note(name) for model in target.models[:1] for name in result.served]
        result.notes = list(filter(None, [*self.notes, *aliases, self._idle_note(), self._unseen_note()]))
        if (
            self.reference
            and self.reference.why_not
            and not all(case.evidence.comparable for case in self.cases)
        ):
            result.notes.append(f"{self.reference.why_not}, so every case must pass or be accepted.")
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
            self.reference.why_not = f"The reference cannot be run ({why.rstrip('.')})"
            for case in filter(self.evidence.is_drawn, self.evidence.cases):
                case.comparable = frozenset()
        return samples

    def _refuse_misapplied_checks(self) -> None:
        """Some mistakes in a check show only once there are answers, none of which it fits."""
        samples = [sample for case in self.cases for sample in case.samples if not sample.error]
        for first in samples[0].checks if samples else ():
            same = (each for sample in samples for each in sample.checks if each.key == first.key)
            if first.misapplied and all(each.misapplied or each.outcome == "skipped" for each in same):
                raise SuiteError(f"`{first.name}`: {first.reason}", self.prepared.where)

    def _ask_to_accept(self, reference: ReferenceSource, reason: str) -> None:
        reference.shown.acceptable = True
        if ("fail", reason) not in self.objections:
            self.objections.append(("fail", reason))

    def _object_to_idle_replacements(self, reference: ReferenceSource) -> None:
        """An edit that keeps a check from applying removes it in all but name."""
        counts = {
            (place, key): applied(self.cases[place].evidence.scheduled, key)
            for place, key in reference.replacements
        }
        in_use = {key for (_, key), count in counts.items() if count.passes}
        # One that was idle at times may be so now by chance, but not in every case.
        idle = Counter(
            kind_of(key)
            for (place, key), count in counts.items()
            if count.trials and not count.passes and (reference.replacements[place, key] or key not in in_use)
        )
        for kind, cases in sorted(idle.items()):
            lapse = f"`{kind}` no longer applies to {counted(cases, 'case')}"
            if reference.shown.has_baseline:
                self._ask_to_accept(reference, f"As edited, {lapse}. That must be accepted.")
            elif (text := f"as edited, {lapse}") not in reference.shown.untested:
                reference.shown.untested.append(text)

    async def _measure_losses(self, reference: ReferenceSource, sampler: Sampler) -> None:
        """Where no baseline says how an accepted failure did at the git ref, a few samples of the ref do."""
        unmeasured, reference.unmeasured_losses = reference.unmeasured_losses, {}
        count = max(_FEWEST_FOR_A_LOSS, min(BASELINE_SAMPLES, _ALL_FOR_LOSSES // max(1, len(unmeasured))))
        count = count if self.evidence.redrawable else 1
        jobs = [
            Job(at, "reference", index)
            for at in unmeasured
            for index in self.cases[at].indices_for("reference", count, 0)
        ]
        samples = await sampler.draw_all([self.order_for(job) for job in jobs])
        for number, (place, entry) in enumerate(unmeasured.items()):
            draws = [as_draw(sample) for sample in samples[number * count : (number + 1) * count] if sample]
            changes = [Change(kind_of(key), tally_of(key, draws), now) for key, now in entry.failures.items()]
            changes += [
                Change(kind_of(key), before, applied_in(entry, key), stopped=True)
                for key in entry.idle or ()
                if (before := applied(draws, key)).trials
            ]
            judged = [not draw.failed for draw in draws if draw.failed or not draw.error]
            reference.add_loss(place, list(filter(is_loss, changes)), Tally(sum(judged), len(judged)), entry)
        reference.add_broad_loss()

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
            answer_variables=tuple(sorted(target.answer_variables)),
        )

    def _add_what_was_sent(self, result: SuiteResult) -> None:
        """An application's prompts are compared only as the same cases show them on both sides."""
        pairs = list(zip((each.case for each in self.prepared.cases), self.cases, strict=True))
        both = [(case, tried) for case, tried in pairs if tried.reference_samples and tried.samples]
        firsts = [(case, tried.samples[0]) for case, tried in both or pairs if tried.samples]
        result.version = sent_version(result.version, firsts)
        if not (self.reference and result.reference):
            return
        if both:
            earlier = [(case, tried.reference_samples[0]) for case, tried in both]
            before = sent_version(Version(model=self.reference.version_before(Version()).model), earlier)
        else:
            before = self.reference.version_before(result.version)
        is_like = bool(both) or len(pairs) == len(self.prepared.all_cases)
        if before.prompts and result.version.prompts and is_like:
            result.reference.version = before
        elif before.prompts or result.version.prompts:
            result.reference.version = result.version

    def _require_tokens(self, result: SuiteResult) -> None:
        """A baseline from before an application's calls were seen has none to compare."""
        if result.gate.token_growth is None or self.evidence.token_growth is not None:
            return
        if any(case.averages_before is not None and averages_of(case.samples).tokens for case in self.cases):
            result.verdict = worst([result.verdict, "undecided"])
            result.reasons.append("`token_growth` needs tokens, which the baseline lacks. Accept it again.")

    def _unseen_note(self) -> str:
        answers = [sample for case in self.cases for sample in case.samples if not sample.error]
        is_blind = answers and not any(sample.model_calls or sample.cached for sample in answers)
        target = self.prepared.target
        return f"{NO_CALL_SEEN} {target.if_none_is_meant}".strip() if target.tapping and is_blind else ""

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
