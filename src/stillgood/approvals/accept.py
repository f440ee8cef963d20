"""`accept`: records a suite's baseline."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

from msgspec import structs

from stillgood.approvals.entries import new_entry, update_baseline, usual_answer
from stillgood.approvals.unfinished import Resumable
from stillgood.calls.session import Session
from stillgood.checks.plan import FINISHED
from stillgood.core.approvals import Accepted
from stillgood.core.errors import SuiteError
from stillgood.core.plans import Estimate
from stillgood.core.run import RunVerdict, Sample
from stillgood.core.verdict import Verdict
from stillgood.engine.estimates import estimate
from stillgood.engine.prepare import PreparedCase, PreparedSuite
from stillgood.engine.reference.losses import gone_checks, judged_keys, loosened_since
from stillgood.engine.rejects import Rejects
from stillgood.engine.replays import identity_of
from stillgood.engine.results import served_models
from stillgood.engine.sampling import Order, Sampler
from stillgood.engine.trial import Job, Trial, TrialCase, as_draw
from stillgood.gate import CaseEvidence, SuiteEvidence, Want, baseline_draws, baseline_size
from stillgood.store.baseline import Entry, entry_name, read_tally
from stillgood.store.files import shown
from stillgood.store.state import place_in_project
from stillgood.targets.base import Target
from stillgood.text.strings import counted


class Acceptance:
    """One suite's new baseline: a trial of the cases that must be drawn again, and then a write.

    With `everything`, that is each selected case. With `changed`, from `changed_cases`, it is those that
    came out otherwise or are new or edited. The rest then stay as they are, even if their request changed.
    """

    def __init__(
        self,
        suite: PreparedSuite,
        *,
        everything: bool,
        answers: bool | None = None,
        changed: Mapping[str, bool] | None = None,
    ) -> None:
        if suite.suite.baseline is None:
            raise SuiteError("this suite has no place for a baseline. Give it `baseline=Path(...)`.")
        if not all(step.check.judges for each in suite.cases for step in each.checks.bound):
            raise SuiteError("no test has an assertion, so there is nothing to accept. Add one.", suite.where)
        self.suite = suite
        self.path: Path = suite.suite.baseline
        self._has_answers = (
            answers if answers is not None else not suite.on_disk or suite.on_disk.baseline.answers
        )
        self._rejects = Rejects(suite)
        evidence = SuiteEvidence(
            gate=suite.gate, cases=[], redrawable=suite.target.redrawable, whole=len(suite.all_cases)
        )
        self.trial = Trial([], evidence, self._next_draws)
        self.redrawn: list[PreparedCase] = []
        """The cases of `trial`."""
        self._kept: list[tuple[PreparedCase, Entry]] = []
        """Those whose request is unchanged, and whose entry stays unless the model has drifted."""
        self._reusing: dict[str, tuple[TrialCase, Entry]] = {}
        """By id, those of an application that are drawn at the indices of their entry."""
        self._answers: dict[str, str | None] = {}
        # A first baseline lists every case, since one that it lacks would count as new.
        if suite.on_disk is None and changed and any(changed.values()):
            changed = None
        with suite.suite.folder.environment:
            for each in suite.cases:
                if changed is None or (suite.on_disk and each.case.id in changed):
                    self._plan(each, everything, changed)
        self.trial.evidence.shard = len(self.redrawn) < len(suite.all_cases) and not self._is_steady

    @property
    def is_needed(self) -> bool:
        """Whether any case is to be drawn, any case or check struck out, or anything loosened recorded."""
        if self.redrawn or (on_disk := self.suite.on_disk) is None:
            return bool(self.redrawn)
        entries = ((on_disk.latest(each.case), each.keys) for each in self.suite.cases)
        lost_checks = any(entry and gone_checks(judged_keys(entry), keys) for entry, keys in entries)
        loosened = loosened_since(on_disk.baseline, self.suite)
        return lost_checks or bool(loosened or self.suite.selected_names(on_disk.pairing.gone))

    @cached_property
    def _is_steady(self) -> bool:
        """Whether every entry is one that might have stopped early, for answers that never varied."""
        entries = self.suite.on_disk.baseline.cases.values() if self.suite.on_disk else ()
        tallies = [read_tally(entry.passed) for entry in entries]
        full = baseline_size(len(self.suite.all_cases))
        return bool(tallies) and all(one.trials < full and 0 in (one.passes, one.failures) for one in tallies)

    async def estimate(self, session: Session) -> Estimate:
        """Of the most that it may take."""
        with self.suite.suite.folder.environment:
            await self._add_drifted(Sampler(session, self.suite.suite))
            jobs = self.trial.part(self.trial.cases).next_jobs()
            return await estimate(session, self.suite, self._orders(jobs, self.suite.target))

    async def draw(self, session: Session) -> None:
        sampler = Sampler(session, self.suite.suite)
        await self._add_drifted(sampler)
        self.trial.objections += await self._rejects.judge(sampler)
        target = Resumable(self.suite.target, place_in_project(self.path), session.cache)
        await self.trial.run(lambda jobs: sampler.draw_all(self._orders(jobs, target)))
        if not (session.dispatcher.stopped or self._problems()):
            self._judge_against_new_answers()
            await self.trial.run(lambda jobs: sampler.draw_all(self._orders(jobs, target)))
        # After a failure the application is mended, perhaps where no fingerprint would show it.
        if not session.dispatcher.stopped and {verdict for verdict, _ in self._problems()} != {"undecided"}:
            target.forget()

    def finish(self, stopped: str) -> Accepted:
        """Write the baseline, unless there is cause to refuse. `stopped` says why drawing ended early."""
        refusals = [*self.trial.objections, *self._problems()]
        if stopped and not refusals:
            refusals.append(("undecided", f"Stopped: {stopped}."))
        if refusals:
            return Accepted(shown(self.path), refusals)
        served = served_models(sample for case in self.trial.cases for sample in case.samples)
        entries = {
            each.case.id: self._entry(each, case)
            for each, case in zip(self.redrawn, self.trial.cases, strict=True)
        }
        firsts = [
            (each.case, case.samples[0]) for each, case in zip(self.redrawn, self.trial.cases, strict=True)
        ]
        baseline, removed = update_baseline(
            self.suite, entries, served=served, answers=self._has_answers, drawn=firsts
        )
        selected = {each.case.id: baseline.cases.get(entry_name(each.case.id)) for each in self.suite.cases}
        failures = {
            name: failing for name, entry in selected.items() if entry and (failing := entry.failures)
        }
        return Accepted(shown(self.path), [], len(baseline.cases), failures, removed, baseline.never_passes)

    def _plan(self, prepared: PreparedCase, everything: bool, changed: Mapping[str, bool] | None) -> None:
        """Choose whether the case is drawn again, and from which index."""
        target, case, on_disk = self.suite.target, prepared.case, self.suite.on_disk
        if on_disk is None or (entry := on_disk.latest(case)) is None:
            return self._redraw(prepared, 0)
        # Runs since the last baseline have drawn and cached the indices after its own.
        if changed and changed[case.id]:
            return self._redraw(prepared, entry.next_index)
        same_request = (
            not everything and entry.request is not None and entry.request == target.request_key(case)
        )
        # A check that is gone is just struck out, unless its failures are in the case's count.
        lacks = prepared.keys - entry.checks.keys() | entry.failures.keys() - prepared.keys
        fits = case.id in on_disk.pairing.same and lacks <= {FINISHED}
        if fits and changed is not None:
            return None
        if fits and same_request and self._is_complete(entry, prepared):
            return self._kept.append((prepared, entry))
        return self._redraw(
            prepared, entry.first_index if same_request or not target.redrawable else entry.next_index
        )

    def _is_complete(self, entry: Entry, prepared: PreparedCase) -> bool:
        size = baseline_size(len(self.suite.all_cases), steady=self._is_steady)
        return (
            len(entry.indices) >= max(size, self.suite.gate.samples or 0)
            and (entry.answer is not None or not self._has_answers)
            and entry.idle is not None
            and prepared.critical.isdisjoint(entry.failures)
        )

    def _entry(self, prepared: PreparedCase, case: TrialCase) -> Entry:
        entry, on_disk = new_entry(prepared, self.suite, case.samples), self.suite.on_disk
        old = on_disk.entry(prepared.case) if on_disk else None
        # Where answers vary any one is arbitrary, and a new one would only clutter the diff.
        varies = len({sample.output for sample in case.samples}) > 1
        if (
            varies
            and old
            and old.answer
            and old.checks.keys() == entry.checks.keys()
            and old.mostly_passes == entry.mostly_passes
        ):
            entry.answer = old.answer
        entry.answer = self._answers.get(prepared.case.id) or entry.answer
        return entry

    def _redraw(self, prepared: PreparedCase, start: int) -> None:
        self.redrawn.append(prepared)
        self.trial.cases.append(
            case := TrialCase(CaseEvidence(id=prepared.case.id, varies=False), next_index=start)
        )
        self.trial.evidence.cases.append(case.evidence)
        entry = self.suite.on_disk.entry(prepared.case) if self.suite.on_disk else None
        if entry and isinstance(entry.request, list):
            self._reusing[prepared.case.id] = case, entry

    def _orders(self, jobs: list[Job], target: Target) -> list[Order]:
        return [Order(target, self.redrawn[job.case], job.sample_index) for job in jobs]

    async def _add_drifted(self, sampler: Sampler) -> None:
        """A retest may have shown that the model changed under a request that did not."""
        target, kept, self._kept = self.suite.target, self._kept, []
        for prepared, entry in kept:
            if await sampler.is_cached(target, prepared, start := entry.indices.stop):
                (retest,) = await sampler.draw_all([Order(target, prepared, start)])
                failed = as_draw(retest).failed if retest else ()
                if any(
                    tally.passes > tally.failures for key, tally in entry.tallies.items() if key in failed
                ):
                    self._redraw(prepared, start)

    def _next_draws(self, evidence: SuiteEvidence) -> list[Want]:
        """A retest replaces only an application's first replies, and the rest would water down a drift."""
        for name in self._reusing.keys() & {case.id for case in evidence.cases}:
            case, entry = self._reusing[name]
            if _mixes_a_change(case.samples, entry):
                case.next_index, case.samples, case.evidence.scheduled = entry.indices.stop, [], []
                del self._reusing[name]
        return baseline_draws(evidence)

    def _judge_against_new_answers(self) -> None:
        """A judge that compares with the baseline's answer must be recorded against the new one."""
        self.suite.setup.accepted_answer = lambda case: self._answers.get(case.id)
        for place, (prepared, case) in enumerate(zip(self.redrawn, self.trial.cases, strict=True)):
            if any(getattr(bound.check, "against", None) == "baseline" for bound in prepared.checks.bound):
                self._answers[prepared.case.id] = usual_answer(case.samples)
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


def _mixes_a_change(samples: Sequence[Sample], entry: Entry) -> bool:
    """Whether some are the entry's own, and one of the others comes out otherwise than those mostly did."""
    others = [each for each in samples if identity_of(each) not in (entry.request or ())]
    draws = [as_draw(each) for each in others if each.outcome != "error"]
    fails = {key: tally.failures > tally.passes for key, tally in entry.tallies.items()}
    departs = any((key in draw.failed) != fails[key] for draw in draws for key in fails)
    return departs and len(others) < len(samples)


async def accept_all(acceptances: Sequence[Acceptance], session: Session) -> list[Accepted]:
    await session.side_by_side([(one.suite.suite.folder, partial(one.draw, session)) for one in acceptances])
    outcomes = []
    for acceptance in acceptances:
        with acceptance.suite.suite.folder.environment:
            outcomes.append(acceptance.finish(session.dispatcher.stopped))
    return outcomes
