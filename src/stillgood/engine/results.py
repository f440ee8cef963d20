"""Turns a trial into the result that reports read."""

from functools import partial

from stillgood.core.case import Case
from stillgood.core.chat import Message
from stillgood.core.run import CaseResult, Change, Deferred, Sample, SuiteResult, worst
from stillgood.engine.tracking import Tracked, tally_of
from stillgood.engine.trial import Trial
from stillgood.gate import CaseDecision
from stillgood.targets.base import Target


def suite_result(trial: Trial) -> SuiteResult:
    prepared, decision, past = trial.prepared, trial.decide(), trial.past
    served = served_models([sample for tracked in trial.cases for sample in tracked.samples])
    if past:
        past.reference.reach = decision.reach
        if past.kind == "drawn":
            past.reference.served = served_models([s for each in trial.cases for s in each.reference_samples])
    verdict = worst([decision.verdict, *(verdict for verdict, _ in trial.rejects.findings)])
    reasons = [*decision.reasons, *(reason for _, reason in trial.rejects.findings)]
    notes = [
        note for model in prepared.target.models[:1] for name in served if (note := model.alias_note(name))
    ]
    if idle := _never_applied(trial):
        notes.append(f"Applied to no case, as `when` never held: {', '.join(idle)}.")
    if trial.ran_out:
        (notes if verdict == "pass" else reasons).append(f"{trial.ran_out[0].upper()}{trial.ran_out[1:]}.")
    if (earlier := prepared.suite.earlier) and earlier.why_not:
        notes.append(earlier.why_not)
    return SuiteResult(
        name=prepared.suite.name,
        verdict=verdict,
        pass_rate=decision.pass_rate,
        cases=[
            _case_result(tracked, decided, prepared.target, compared=past is not None, fresh=trial.fresh)
            for tracked, decided in zip(trial.cases, decision.cases, strict=True)
        ],
        file=prepared.where.file if prepared.where else "",
        reasons=reasons,
        notes=[*prepared.target.notes, *notes],
        interval=decision.interval,
        pass_k=decision.pass_k,
        gate=prepared.gate,
        version=prepared.target.version(),
        served=served,
        reference=past.reference if past else None,
    )


def _never_applied(trial: Trial) -> list[str]:
    conditional = any(getattr(check, "when", None) for check in trial.prepared.suite.checks)
    if not conditional or len(trial.cases) < len(trial.prepared.all_cases):
        return []
    verdicts = [one for tracked in trial.cases for sample in tracked.samples for one in sample.checks]
    idle = {verdict.name for verdict in verdicts if verdict.reason.endswith("` does not hold")}
    return sorted(idle - {verdict.name for verdict in verdicts if verdict.outcome != "skipped"})


def served_models(samples: list[Sample]) -> list[str]:
    return sorted({sample.served for sample in samples} - {""})


def _case_result(
    tracked: Tracked, decided: CaseDecision, target: Target, *, compared: bool, fresh: bool
) -> CaseResult:
    case, samples = tracked.prepared.case, tracked.samples
    result = CaseResult(
        case.id,
        decided.status,
        samples,
        vars=case.vars,
        expected=case.expected,
        tags=list(case.tags),
        where=case.where,
        sent=Deferred(partial(_rendered, target, case)) if target.from_model else None,
        new=compared and not tracked.known,
        replayed=not fresh and bool(samples) and all(sample.cached for sample in samples),
    )
    if decided.checks:
        result.changes = [_change(key, tracked) for key in decided.checks]
        result.answer_before = _answer_before(tracked, improved=decided.status == "fixed")
    return result


def _rendered(target: Target, case: Case) -> list[Message]:
    request = target.first_request(case)
    return [Message(message.role, message.content) for message in request.messages] if request else []


def _change(key: str, tracked: Tracked) -> Change:
    evidence = tracked.evidence
    names = (verdict.name for sample in tracked.samples for verdict in sample.checks if verdict.key == key)
    now = tally_of(key, evidence.scheduled + evidence.follow_up)
    before = evidence.baseline.get(key) or (now if evidence.replayed else tally_of(key, evidence.reference))
    return Change(next(names, key.partition(":")[0]), before, now)


def _answer_before(tracked: Tracked, *, improved: bool) -> str | None:
    if tracked.entry:
        return tracked.entry.answer
    answered = [sample for sample in tracked.reference_samples if not sample.error]
    telling = min(answered, key=lambda sample: (sample.outcome == "pass") == improved, default=None)
    return telling.output if telling else None
