"""Records a suite's baseline."""

from collections import Counter
from pathlib import Path

from msgspec import Struct, structs

from stillgood.calls.session import Session
from stillgood.checks.plan import FINISHED
from stillgood.core.errors import SuiteError
from stillgood.core.run import RunVerdict, Sample, averages_of, worst
from stillgood.core.verdict import Tally, Verdict
from stillgood.engine.estimates import Estimate, estimate
from stillgood.engine.prepare import PreparedCase, PreparedSuite, case_fingerprint
from stillgood.engine.rejects import Rejects
from stillgood.engine.results import served_models
from stillgood.engine.sampling import Sampler, as_draw
from stillgood.engine.tracking import tally_of
from stillgood.gate import BASELINE_SAMPLES
from stillgood.store.baseline import Baseline, Entry, entry_name, read_baseline, read_tally, write_baseline
from stillgood.targets.base import Target
from stillgood.text.privacy import mask
from stillgood.text.strings import counted

_LONGEST_ANSWER = 20_000


class _Redraw(Struct):
    prepared: PreparedCase
    indices: range
    samples: dict[int, Sample] = {}
    answer: str | None = None
    """The answer to record, where the samples were judged against it."""

    def entry(self, target: Target) -> Entry:
        case, samples = self.prepared.case, [self.samples[index] for index in self.indices]
        entry = new_entry(samples, self.prepared.keys, case_fingerprint(case, target))
        entry.request, entry.answer = target.request_key(case), self.answer or entry.answer
        return entry


class Acceptance:
    """One suite's new baseline. With `everything`, no entry of a selected case is kept."""

    def __init__(
        self, suite: PreparedSuite, session: Session, *, everything: bool, answers: bool | None = None
    ) -> None:
        if suite.suite.baseline is None:
            raise SuiteError("this suite has no place for a baseline. Give it `baseline=Path(...)`.")
        self.suite = suite
        self.path: Path = suite.suite.baseline
        self.baseline = read_baseline(self.path) or Baseline()
        self.refusals: list[tuple[RunVerdict, str]] = []
        if answers is not None:
            self.baseline.answers = answers
        self._sampler = Sampler(session, suite.suite)
        self._rejects = Rejects(suite)
        self._count = max(BASELINE_SAMPLES, suite.gate.samples or 0) if suite.target.redrawable else 1
        plans = [(each, self._redraw(each, everything)) for each in suite.cases]
        self.redraws = [redraw for _, redraw in plans if redraw]
        self._kept = [each for each, redraw in plans if not redraw]

    @property
    def verdict(self) -> RunVerdict:
        return worst(["pass", *(verdict for verdict, _ in self.refusals)])

    async def estimate(self) -> Estimate:
        await self._add_drifted()
        return await estimate(
            self._sampler, self.suite, [(each.prepared, each.indices) for each in self.redraws]
        )

    async def draw(self) -> None:
        await self._add_drifted()
        await self._rejects.judge(self._sampler)
        await self._draw(self.redraws)
        dispatcher = self._sampler.dispatcher
        if not (dispatcher.stopped or self._problems()):
            await self._draw(self._judged_against_new_answers())
        self.refusals = [*self._rejects.findings, *self._problems()]
        if dispatcher.stopped and not self.refusals:
            self.refusals.append(("undecided", f"Stopped: {dispatcher.stopped}."))

    async def _draw(self, redraws: list[_Redraw]) -> None:
        session = self._sampler.session
        jobs = [(redraw, index) for redraw in redraws for index in redraw.indices]

        async def draw_one(job: tuple[_Redraw, int]) -> None:
            redraw, index = job
            sample = await self._sampler.draw(self.suite.target, redraw.prepared, index)
            redraw.samples[index] = sample
            session.progress.count(sample)
            session.progress.drawn += 1

        session.progress.planned += len(jobs)
        await session.each(jobs, draw_one)

    async def _add_drifted(self) -> None:
        """A retest may have shown that the model changed under a request that did not."""
        target, kept, self._kept = self.suite.target, self._kept, []
        for prepared in kept:
            entry = self.baseline.cases[entry_name(prepared.case.id)]
            start = entry.indices.stop
            if await self._sampler.is_cached(target, prepared.case, start):
                failed = as_draw(await self._sampler.draw(target, prepared, start)).failed
                tallies = [read_tally(entry.checks[key]) for key in failed if key in entry.checks]
                if any(tally.passes > tally.failures for tally in tallies):
                    self.redraws.append(_Redraw(prepared, range(start, start + self._count)))

    def _judged_against_new_answers(self) -> list[_Redraw]:
        """A judge that compares with the baseline's answer must be recorded against the new one."""
        again = [
            redraw
            for redraw in self.redraws
            if any(
                getattr(bound.check, "against", None) == "baseline" for bound in redraw.prepared.checks.bound
            )
        ]
        answers: dict[str, str | None] = {}
        if again:
            self.suite.setup.accepted_answer = lambda case: answers.get(case.id)
        for redraw in again:
            case = redraw.prepared.case
            answers[case.id] = redraw.answer = redraw.entry(self.suite.target).answer
            redraw.prepared = structs.replace(redraw.prepared, checks=self.suite.plan.for_case(case))
        return again

    def write(self) -> None:
        """Entries of unselected cases stay, and those of cases that are gone do not."""
        baseline = self.baseline
        present = {entry_name(each.case.id) for each in self.suite.all_cases}
        baseline.cases = {name: entry for name, entry in baseline.cases.items() if name in present}
        served = served_models([sample for redraw in self.redraws for sample in redraw.samples.values()])
        for redraw in self.redraws:
            baseline.cases[entry_name(redraw.prepared.case.id)] = redraw.entry(self.suite.target)
        whole = len(self.redraws) == len(baseline.cases)
        baseline.served = served if whole else sorted({*served, *baseline.served})
        baseline.record(self.suite.target.version())
        write_baseline(self.path, baseline)

    def failures(self) -> list[tuple[str, dict[str, Tally]]]:
        """Each selected case that the baseline records as failing, with its failing checks."""
        found = []
        for each in self.suite.cases:
            entry = self.baseline.cases[entry_name(each.case.id)]
            tallies = {key: read_tally(counts) for key, counts in entry.checks.items()}
            if failing := {key: tally for key, tally in tallies.items() if tally.failures}:
                found.append((each.case.id, failing))
        return found

    def _redraw(self, prepared: PreparedCase, everything: bool) -> _Redraw | None:
        target, case = self.suite.target, prepared.case
        entry = self.baseline.cases.get(entry_name(case.id))
        if entry is None or not target.redrawable:
            return _Redraw(prepared, range(self._count))
        if everything or not entry.request or entry.request != target.request_key(case):
            # These are the indices that runs since the last baseline have drawn and cached.
            return _Redraw(prepared, range(entry.indices.stop, entry.indices.stop + self._count))
        unchanged = (
            entry.case == case_fingerprint(case, target)
            and entry.checks.keys() | {FINISHED} == prepared.keys | {FINISHED}
            and len(entry.indices) >= self._count
            and (entry.answer is not None or not self.baseline.answers)
            and not any(read_tally(entry.checks[key]).failures for key in prepared.critical)
        )
        return (
            None
            if unchanged
            else _Redraw(prepared, range(entry.first_index, entry.first_index + self._count))
        )

    def _problems(self) -> list[tuple[RunVerdict, str]]:
        critical: dict[str, Verdict] = {}
        errors: Counter[str] = Counter()
        for redraw in self.redraws:
            for verdict in (problem for sample in redraw.samples.values() for problem in sample.problems):
                if verdict.outcome == "error":
                    errors[verdict.reason] += 1
                elif verdict.critical:
                    critical.setdefault(redraw.prepared.case.id, verdict)
        found: list[tuple[RunVerdict, str]] = [
            ("fail", f"Case `{name}` fails the critical check `{verdict.name}`: {verdict.reason}")
            for name, verdict in critical.items()
        ]
        return found + [
            ("undecided", f"{counted(n, 'error')}: {reason}") for reason, n in errors.most_common(5)
        ]


def new_entry(samples: list[Sample], keys: frozenset[str], case: str) -> Entry:
    """The baseline's record of samples with consecutive indices and no errors."""
    draws = [as_draw(sample) for sample in samples]
    passed = [sample for sample in samples if sample.outcome == "pass"]
    usual = passed if 2 * len(passed) >= len(samples) else [s for s in samples if s.outcome != "pass"]
    # Masked before it is cut, since half a secret is no longer recognised.
    answer, means = mask(usual[0].output), averages_of(samples)
    return Entry(
        case=case,
        first_index=samples[0].index,
        passed=str(Tally(len(passed), len(samples))),
        checks={key: str(tally_of(key, draws)) for key in keys.union(*(draw.failed for draw in draws))},
        tokens=means.tokens and round(means.tokens, 1),
        usd=means.usd and float(f"{means.usd:.3g}"),
        seconds=means.seconds and float(f"{means.seconds:.2g}"),
        answer=answer if len(answer) <= _LONGEST_ANSWER else answer[:_LONGEST_ANSWER] + "…",
    )
