"""`accept`: records a suite's baseline."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec import structs

from stillgood.calls.session import Session
from stillgood.checks.plan import FINISHED
from stillgood.core.approvals import Accepted
from stillgood.core.errors import SuiteError
from stillgood.core.plans import Estimate
from stillgood.core.run import RunVerdict, Sample, averages_of
from stillgood.core.verdict import Tally, Verdict
from stillgood.engine.estimates import estimate
from stillgood.engine.prepare import PreparedCase, PreparedSuite, case_fingerprint
from stillgood.engine.rejects import Rejects
from stillgood.engine.results import served_models
from stillgood.engine.sampling import Order, Sampler
from stillgood.engine.trial import Job, Trial, TrialCase, as_draw, tally_of
from stillgood.gate import BASELINE_SAMPLES, CaseEvidence, SuiteEvidence
from stillgood.gate.rounds import missing_rounds
from stillgood.store.baseline import Baseline, Entry, entry_name, read_baseline, read_tally, write_baseline
from stillgood.store.files import shown
from stillgood.targets.base import Target
from stillgood.text.privacy import mask
from stillgood.text.strings import counted

_LONGEST_ANSWER = 20_000


class Acceptance:
    """One suite's new baseline: a trial of the cases that must be drawn again, and then a write.

    With `everything`, that is each selected case.
    """

    def __init__(self, suite: PreparedSuite, *, everything: bool, answers: bool | None = None) -> None:
        if suite.suite.baseline is None:
            raise SuiteError("this suite has no place for a baseline. Give it `baseline=Path(...)`.")
        self.suite = suite
        self.path: Path = suite.suite.baseline
        self._baseline = read_baseline(self.path) or Baseline()
        if answers is not None:
            self._baseline.answers = answers
        self._rejects = Rejects(suite)
        self._count = max(BASELINE_SAMPLES, suite.gate.samples or 0) if suite.target.redrawable else 1
        plan = partial(missing_rounds, for_bar=self._count, for_trend=0)
        self.trial = Trial([], SuiteEvidence(gate=suite.gate, cases=[]), plan)
        self.redrawn: list[PreparedCase] = []
        """The cases of `trial`."""
        self._kept: list[PreparedCase] = []
        self._answers: dict[str, str | None] = {}
        for each in suite.cases:
            if (start := self._first_index(each, everything)) is None:
                self._kept.append(each)
            else:
                self._redraw(each, start)

    async def estimate(self, session: Session) -> Estimate:
        await self._add_drifted(Sampler(session, self.suite.suite))
        return await estimate(session, self.suite, self._orders(self.trial.next_jobs()))

    async def draw(self, session: Session) -> None:
        sampler = Sampler(session, self.suite.suite)
        await self._add_drifted(sampler)
        self.trial.objections += await self._rejects.judge(sampler)
        await self.trial.run(lambda jobs: sampler.draw_all(self._orders(jobs)))
        if not (session.dispatcher.stopped or self._problems()):
            self._judge_against_new_answers()
            await self.trial.run(lambda jobs: sampler.draw_all(self._orders(jobs)))

    def finish(self, stopped: str) -> Accepted:
        """Write the baseline, unless there is cause to refuse. `stopped` says why drawing ended early."""
        refusals = [*self.trial.objections, *self._problems()]
        if stopped and not refusals:
            refusals.append(("undecided", f"Stopped: {stopped}."))
        if refusals:
            return Accepted(shown(self.path), refusals)
        baseline = self._write()
        entries = {each.case.id: baseline.cases[entry_name(each.case.id)] for each in self.suite.cases}
        failures = {name: failing for name, entry in entries.items() if (failing := entry.failures)}
        return Accepted(shown(self.path), [], len(baseline.cases), failures)

    def _first_index(self, prepared: PreparedCase, everything: bool) -> int | None:
        """Where the case's new samples begin. None where its entry can stay."""
        target, case = self.suite.target, prepared.case
        entry = self._baseline.cases.get(entry_name(case.id))
        if entry is None or not target.redrawable:
            return 0
        if everything or not entry.request or entry.request != target.request_key(case):
            return entry.indices.stop  # Runs since the last baseline have drawn and cached these.
        unchanged = (
            entry.case == case_fingerprint(case, target)
            and entry.checks.keys() | {FINISHED} == prepared.keys | {FINISHED}
            and len(entry.indices) >= self._count
            and (entry.answer is not None or not self._baseline.answers)
            and prepared.critical.isdisjoint(entry.failures)
        )
        return None if unchanged else entry.first_index

    def _redraw(self, prepared: PreparedCase, start: int) -> None:
        self.redrawn.append(prepared)
        self.trial.cases.append(case := TrialCase(CaseEvidence(id=prepared.case.id), next_index=start))
        self.trial.evidence.cases.append(case.evidence)

    def _orders(self, jobs: list[Job]) -> list[Order]:
        return [Order(self.suite.target, self.redrawn[job.case], job.sample_index) for job in jobs]

    async def _add_drifted(self, sampler: Sampler) -> None:
        """A retest may have shown that the model changed under a request that did not."""
        target, kept, self._kept = self.suite.target, self._kept, []
        for prepared in kept:
            entry = self._baseline.cases[entry_name(prepared.case.id)]
            if await sampler.is_cached(target, prepared.case, start := entry.indices.stop):
                (retest,) = await sampler.draw_all([Order(target, prepared, start)])
                failed = as_draw(retest).failed & entry.checks.keys() if retest else ()
                if any(
                    tally.passes > tally.failures for tally in (read_tally(entry.checks[k]) for k in failed)
                ):
                    self._redraw(prepared, start)

    def _judge_against_new_answers(self) -> None:
        """A judge that compares with the baseline's answer must be recorded against the new one."""
        self.suite.setup.accepted_answer = lambda case: self._answers.get(case.id)
        for place, (prepared, case) in enumerate(zip(self.redrawn, self.trial.cases, strict=True)):
            if any(getattr(bound.check, "against", None) == "baseline" for bound in prepared.checks.bound):
                self._answers[prepared.case.id] = _usual_answer(case.samples)
                self.redrawn[place] = structs.replace(
                    prepared, checks=self.suite.plan.for_case(prepared.case)
                )
                case.next_index, case.samples, case.evidence.scheduled = case.samples[0].index, [], []

    def _problems(self) -> list[tuple[RunVerdict, str]]:
        critical: dict[str, Verdict] = {}
        errors: Counter[str] = Counter()
        for case in self.trial.cases:
            for verdict in (problem for sample in case.samples for problem in sample.problems):
                if verdict.outcome == "error":
                    errors[verdict.reason] += 1
                elif verdict.critical:
                    critical.setdefault(case.evidence.id, verdict)
        found: list[tuple[RunVerdict, str]] = [
            ("fail", f"Case `{name}` fails the critical check `{verdict.name}`: {verdict.reason}")
            for name, verdict in critical.items()
        ]
        return found + [("undecided", f"{counted(n, 'error')}: {why}") for why, n in errors.most_common(5)]

    def _write(self) -> Baseline:
        """Entries of unselected cases stay, and those of cases that are gone do not."""
        baseline, target = self._baseline, self.suite.target
        present = {entry_name(each.case.id) for each in self.suite.all_cases}
        baseline.cases = {name: entry for name, entry in baseline.cases.items() if name in present}
        for prepared, case in zip(self.redrawn, self.trial.cases, strict=True):
            entry = baseline.cases[entry_name(prepared.case.id)] = new_entry(prepared, target, case.samples)
            entry.answer = self._answers.get(prepared.case.id) or entry.answer
        served = served_models(sample for case in self.trial.cases for sample in case.samples)
        whole = len(self.redrawn) == len(baseline.cases)
        baseline.served = served if whole else sorted({*served, *baseline.served})
        baseline.record(target.version())
        write_baseline(self.path, baseline)
        return baseline


async def accept_all(acceptances: Sequence[Acceptance], session: Session) -> list[Accepted]:
    await session.together([acceptance.draw(session) for acceptance in acceptances])
    return [acceptance.finish(session.dispatcher.stopped) for acceptance in acceptances]


def new_entry(prepared: PreparedCase, target: Target, samples: list[Sample]) -> Entry:
    """The baseline's record of samples with consecutive indices and no errors."""
    draws, averages = [as_draw(sample) for sample in samples], averages_of(samples)
    return Entry(
        case=case_fingerprint(prepared.case, target),
        request=target.request_key(prepared.case),
        first_index=samples[0].index,
        passed=str(Tally(sum(sample.outcome == "pass" for sample in samples), len(samples))),
        checks={key: str(tally_of(key, draws)) for key in prepared.keys.union(*(d.failed for d in draws))},
        tokens=averages.tokens and round(averages.tokens, 1),
        usd=averages.usd and float(f"{averages.usd:.3g}"),
        seconds=averages.seconds and float(f"{averages.seconds:.2g}"),
        answer=_usual_answer(samples),
    )


def _usual_answer(samples: list[Sample]) -> str:
    passed = [sample for sample in samples if sample.outcome == "pass"]
    usual = passed if 2 * len(passed) >= len(samples) else [s for s in samples if s.outcome != "pass"]
    # Masked before it is cut, since half a secret is no longer recognised.
    answer = mask(usual[0].output)
    return answer if len(answer) <= _LONGEST_ANSWER else answer[:_LONGEST_ANSWER] + "…"
