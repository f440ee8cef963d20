"""`run --update`: a run that brings its goldens up to date, and is then judged by the new ones."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from stillgood.approvals.goldens import Unfit, candidate, golden_checks, sample_output, update_golden
from stillgood.calls.caller import Caller
from stillgood.checks.answer import Answer
from stillgood.checks.bound import BoundCheck
from stillgood.core.errors import SuiteError
from stillgood.core.verdict import Verdict
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.sampling import Sampler, as_draw
from stillgood.engine.tracking import Tracked
from stillgood.engine.trial import Trial
from stillgood.gate import Want
from stillgood.store.files import remove_old_drafts, shown
from stillgood.text.strings import counted, some_of


class UpdatingTrial(Trial):
    """Goldens are written after the first draws, so nothing is spent on confirming that they differ."""

    def __init__(self, prepared: PreparedSuite) -> None:
        super().__init__(prepared)
        self._due = True
        self._written: list[Path] = []
        self._refused: dict[str, list[str]] = {}
        self._varying: list[str] = []

    @property
    def notes(self) -> list[str]:
        """What became of the goldens."""
        notes = [
            f"No golden was written for {some_of(ids)}: the answer is unfit, as {why}."
            for why, ids in self._refused.items()
        ]
        if self._varying:
            notes.append(
                f"The answers vary for {some_of(self._varying)}, so no one golden matches them all. "
                "Set `temperature: 0`, or compare `by: meaning`."
            )
        if self._written:
            files = some_of(sorted(map(shown, self._written)))
            notes.append(f"Wrote {counted(len(self._written), 'golden')}, to read and commit: {files}.")
        elif not notes and self.prepared.goldens:
            notes.append("No golden needed writing.")
        return notes

    async def _draw(self, sampler: Sampler, wants: list[Want]) -> None:
        await super()._draw(sampler, wants)
        if self._due:
            self._due = False
            for goldens in self.prepared.goldens:
                remove_old_drafts(goldens.path)
            changed = [tracked for tracked in self.cases if self._update(tracked)]
            await asyncio.gather(*(self._judge_again(sampler, tracked) for tracked in changed))

    def _update(self, tracked: Tracked) -> bool:
        case, setup = tracked.prepared.case, self.prepared.setup
        done = set()
        for bound, check in golden_checks(tracked.prepared):
            try:
                if check.goldens(setup) in done or not (sample := candidate(tracked.samples, bound.key)):
                    continue
                allowed = [verdict for verdict in sample.checks if verdict.outcome == "pass"]
                if path := update_golden(check, setup, case.id, sample_output(sample), allowed):
                    self._written.append(path)
                    done.add(check.goldens(setup))
            except Unfit as unfit:
                if case.id not in (ids := self._refused.setdefault(str(unfit), []))[-1:]:
                    ids.append(case.id)
        return bool(done)

    async def _judge_again(self, sampler: Sampler, tracked: Tracked) -> None:
        before, case = tracked.prepared, tracked.prepared.case
        tracked.prepared = structs.replace(before, checks=self.prepared.plan.for_case(case))
        if tracked.earlier:
            tracked.earlier = structs.replace(tracked.earlier, checks=tracked.prepared.checks)
        pairs = zip(golden_checks(before), golden_checks(tracked.prepared), strict=True)
        renewed: dict[str, BoundCheck] = {old.key: new for (old, _), (new, _) in pairs if old.key != new.key}
        request = self.prepared.target.first_request(case)
        for sample in tracked.samples:
            caller = Caller(sampler.session, sampler.wallet, sample.index)
            answer = Answer(sample_output(sample), request.messages if request else (), case, caller)
            for place, verdict in enumerate(sample.checks):
                if bound := renewed.get(verdict.key):
                    pending = bound.judge(answer)
                    sample.checks[place] = pending if isinstance(pending, Verdict) else await pending
        keys = {bound.key for bound in renewed.values()}
        if {v.outcome for s in tracked.samples for v in s.checks if v.key in keys} >= {"pass", "fail"}:
            self._varying.append(case.id)
        # Against its new golden the check has no standing, so it must pass.
        evidence = tracked.evidence
        evidence.scheduled = [as_draw(sample) for sample in tracked.samples if not sample.follow_up]
        evidence.critical = tracked.prepared.critical
        evidence.comparable -= renewed.keys()
        evidence.baseline = {key: tally for key, tally in evidence.baseline.items() if key not in renewed}
        evidence.baseline_overall = None


def refuse_shared_goldens(suites: Sequence[PreparedSuite]) -> None:
    """Two suites may read one golden, but only one of them can write it. Nor is an input ever a golden."""
    owners: dict[tuple[Path, str], PreparedSuite] = {}
    for suite in suites:
        inputs = suite.suite.inputs()
        for each in suite.cases:
            for _, check in golden_checks(each):
                if (path := check.goldens(suite.setup).find(each.case.id)) and path in inputs:
                    raise SuiteError(
                        f"{shown(path)} is an input, which a golden would replace. Name another folder.",
                        check.where,
                    )
                folder = check.goldens(suite.setup).path
                if (other := owners.setdefault((folder, each.case.id), suite)) is not suite:
                    raise SuiteError(
                        f"`{other.suite.name}` and `{suite.suite.name}` would both write the golden of "
                        f"`{each.case.id}` in {shown(folder)}/. Update one of them, or give each a folder."
                    )
