"""`run --update`: a run that brings its goldens up to date, and is then judged by the new ones."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from stillgood.approvals.goldens import Unfit, candidate, golden_checks, write_from_sample, written_note
from stillgood.checks.answer import Answer
from stillgood.core.errors import SuiteError
from stillgood.core.verdict import Verdict
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.sampling import Sampler
from stillgood.engine.suite_trial import SuiteTrial
from stillgood.engine.trial import as_draw
from stillgood.store.files import remove_old_drafts, shown
from stillgood.text.strings import some_of


class UpdatingTrial(SuiteTrial):
    """A trial that writes goldens after its first draws, so that nothing is spent on confirming a change."""

    def __init__(self, prepared: PreparedSuite) -> None:
        super().__init__(prepared)
        self._written: list[Path] = []
        self._refused: dict[str, dict[str, None]] = {}
        self._varying: list[str] = []

    async def after_first_draws(self, sampler: Sampler) -> None:
        for goldens in self.prepared.goldens:
            remove_old_drafts(goldens.path)
        changed = [place for place in range(len(self.cases)) if self._update(place)]
        await sampler.session.each(changed, lambda place: self._judge_again(sampler, place))
        notes = [
            f"No golden was written for {some_of(list(ids))}: the answer is unfit, as {why}."
            for why, ids in self._refused.items()
        ]
        if self._varying:
            notes.append(
                f"The answers vary for {some_of(self._varying)}, so no one golden matches them all. "
                "Set `temperature: 0`, or compare `by: meaning`."
            )
        if self._written:
            notes.append(written_note(self._written))
        self.notes += notes or (["No golden needed writing."] if self.prepared.goldens else [])

    def _update(self, place: int) -> bool:
        """Whether any of the case's goldens was written."""
        prepared, setup = self.prepared.cases[place], self.prepared.setup
        done = set()
        for bound, check in golden_checks(prepared):
            try:
                sample = check.goldens(setup) not in done and candidate(self.cases[place].samples, bound.key)
                if sample and (path := write_from_sample(check, setup, prepared.case.id, sample)):
                    self._written.append(path)
                    done.add(check.goldens(setup))
            except Unfit as unfit:
                self._refused.setdefault(str(unfit), {})[prepared.case.id] = None
        return bool(done)

    async def _judge_again(self, sampler: Sampler, place: int) -> None:
        before, samples = self.prepared.cases[place], self.cases[place].samples
        case, checks = before.case, self.prepared.plan.for_case(before.case)
        now = self.prepared.cases[place] = structs.replace(before, checks=checks)
        if self.reference and place in self.reference.asked:
            self.reference.asked[place].checks = checks
        pairs = zip(golden_checks(before), golden_checks(now), strict=True)
        renewed = {old.key: new for (old, _), (new, _) in pairs if old.key != new.key}
        request, outcomes = self.prepared.target.first_request(case), set()
        for sample in samples:
            answer = Answer(
                sample.as_output(), request.messages if request else (), case, sampler.caller(sample.index)
            )
            for spot, verdict in enumerate(sample.checks):
                if bound := renewed.get(verdict.key):
                    pending = bound.judge(answer)
                    sample.checks[spot] = pending if isinstance(pending, Verdict) else await pending
                    outcomes.add(sample.checks[spot].outcome)
        if outcomes >= {"pass", "fail"}:
            self._varying.append(case.id)
        # Against its new golden the check is a new one, so it must pass.
        evidence = self.cases[place].evidence
        evidence.scheduled = [as_draw(sample) for sample in samples]
        evidence.critical = now.critical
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
