"""One suite's run: draws what the gate asks for until it can decide."""

from stillgood.calls.session import Session
from stillgood.core.run import Sample
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.reference import find_past
from stillgood.engine.rejects import Rejects
from stillgood.engine.sampling import Sampler
from stillgood.engine.tracking import Tracked, growth, token_growth
from stillgood.gate import CaseEvidence, Decision, DrawKind, SuiteEvidence, Want, decide, next_draws


class Trial:
    """Making one reads the reference and validates the rejects, but sends nothing."""

    def __init__(self, prepared: PreparedSuite) -> None:
        self.prepared = prepared
        self.cases = [
            Tracked(each, CaseEvidence(id=each.case.id, critical=each.critical)) for each in prepared.cases
        ]
        self.past = find_past(prepared, self.cases)
        self.rejects = Rejects(prepared)
        self.ran_out = ""
        self.fresh = False
        self.partial = prepared.partial
        """Some case of the run, in this suite or another, was left out."""
        self.evidence = SuiteEvidence(
            gate=prepared.gate,
            cases=[tracked.evidence for tracked in self.cases],
            reference=self.past.kind if self.past else "none",
            redrawable=prepared.target.redrawable,
            whole=len(prepared.selected),
        )

    async def run(self, session: Session) -> None:
        """Cases that already have samples, from shards, go on from those."""
        sampler = Sampler(session, self.prepared.suite)
        self.fresh = session.options.fresh
        await self.rejects.judge(sampler)
        await self.find_replays(sampler)
        self._of_reference = Sampler(session, self.prepared.suite, aside=True)
        while not session.interrupted and (wants := next_draws(self.evidence)):
            await self._draw(sampler, wants)
            if self._of_reference.dispatcher.stopped:
                self._do_without_reference(self._of_reference.dispatcher.stopped)
        self.ran_out = sampler.wallet.ran_out

    async def find_replays(self, sampler: Sampler) -> None:
        if self.past and self.past.kind == "baseline":
            await sampler.session.each(self.cases, lambda tracked: self._find_replay(sampler, tracked))

    def decide(self) -> Decision:
        if self.past:
            reference = self.past.reference
            reference.before, reference.now = growth(
                (t.means_before, t.samples) for t in self.cases if t.known
            )
            self.evidence.token_growth = token_growth(reference)
        return decide(self.evidence)

    def _do_without_reference(self, why: str) -> None:
        """Its model may have been retired, which is just when a team moves to another."""
        assert self.prepared.suite.earlier
        self.prepared.suite.earlier.why_not = f"The reference cannot be run, so every case must pass: {why}"
        for case in self.evidence.cases:
            case.comparable, case.reference = frozenset(), []

    async def _find_replay(self, sampler: Sampler, tracked: Tracked) -> None:
        """An unchanged request is not retested. Answers drawn since the baseline outrank its own."""
        target, case, entry = self.prepared.target, tracked.prepared.case, tracked.entry
        if not tracked.samples and entry and entry.request and entry.request == target.request_key(case):
            retested = await sampler.is_cached(target, case, tracked.next_index)
            tracked.evidence.replayed = not retested and await sampler.is_cached(
                target, case, entry.first_index
            )

    async def _draw(self, sampler: Sampler, wants: list[Want]) -> None:
        progress, target = sampler.session.progress, self.prepared.target
        jobs: list[tuple[Tracked, DrawKind, int]] = [
            (self.cases[want.case], want.kind, index)
            for want in wants
            for index in self.cases[want.case].take_indices(want.kind, want.count)
        ]
        samples: list[Sample | None] = [None] * len(jobs)

        async def draw(place: int) -> None:
            tracked, kind, index = jobs[place]
            if kind == "reference":
                assert self.past and self.past.target and tracked.earlier
                samples[place] = await self._of_reference.draw(self.past.target, tracked.earlier, index)
            else:
                samples[place] = sample = await sampler.draw(target, tracked.prepared, index)
                progress.count(sample)
            progress.drawn += 1

        progress.planned += len(jobs)
        order = list(range(len(jobs)))
        if first := sampler.session.options.first:
            order.sort(key=lambda place: jobs[place][0].evidence.id not in first)
        await sampler.session.each(order, draw)
        # Added in the order asked for, since quick answers may be unlike slow ones.
        for (tracked, kind, _), sample in zip(jobs, samples, strict=True):
            if sample:
                tracked.add(kind, sample)
