"""From the gate's decision on a trial to the result that reports read."""

from collections.abc import Iterable, Sequence

from stillgood.core.run import Averages, Change, Reference, Sample, SuiteResult, averages_of, mean, worst
from stillgood.core.verdict import Retrieval, Tally
from stillgood.engine.trial import Trial, TrialCase, tally_of
from stillgood.gate import decide
from stillgood.gate.confusion import confusions
from stillgood.gate.tallies import applied, baseline_samples


def conclude(trial: Trial, result: SuiteResult) -> SuiteResult:
    """Give `result`, which lists the trial's cases, its verdict, statuses and figures."""
    if reference := result.reference:
        _measure_growth(trial, reference)
    _score_labels(trial, result)
    decision = decide(trial.evidence)
    result.verdict = worst([decision.verdict, *(verdict for verdict, _ in trial.objections)])
    result.reasons = [*decision.reasons, *(reason for _, reason in trial.objections)]
    result.pass_rate, result.interval, result.pass_k = decision.pass_rate, decision.interval, decision.pass_k
    result.served = served_models(sample for case in trial.cases for sample in case.samples)
    result.retrieval = _mean_retrieval(trial)
    if reference:
        reference.reach, reference.rates = decision.reach, decision.before_and_now
        reference.declined = decision.declined
        reference.acceptable |= decision.worse
        drawn = served_models(sample for case in trial.cases for sample in case.reference_samples)
        reference.served = drawn or reference.served
    for case, shown, decided in zip(trial.cases, result.cases, decision.cases, strict=True):
        shown.status, shown.new = decided.status, bool(reference) and not case.known
        if decided.checks:
            shown.changes = [_change(key, case, stopped=key in decided.stopped) for key in decided.checks]
            before = _sample_before(case, improved=decided.status == "fixed")
            shown.answer_before = before.output if before else case.answer_before
            shown.model_calls_before = before.model_calls if before else ()
    return result


def require_a_pass(results: Sequence[SuiteResult]) -> None:
    """A suite whose failures are all accepted passes beside others, but some case of the run must pass."""
    samples = (sample for result in results for case in result.cases for sample in case.samples)
    if all(result.verdict == "pass" for result in results) and all(
        each.outcome != "pass" for each in samples
    ):
        for result in results:
            result.verdict, result.reasons = "fail", ["No case passed."]


def served_models(samples: Iterable[Sample]) -> list[str]:
    return sorted({sample.served for sample in samples} - {""})


def averages_before(case: TrialCase) -> Averages:
    if case.averages_before is not None:
        return case.averages_before
    return averages_of(case.samples if case.evidence.replayed else case.reference_samples)


def _mean_retrieval(trial: Trial) -> dict[str, Retrieval]:
    """Like the pass rate, a mean over cases of their scheduled samples."""
    found: dict[tuple[str, int | None], dict[int, list[Retrieval]]] = {}
    for place, case in enumerate(trial.cases):
        for sample in case.samples:
            for verdict in sample.checks:
                if verdict.retrieval and not sample.follow_up:
                    of_check = found.setdefault((verdict.name, verdict.retrieval.k), {})
                    of_check.setdefault(place, []).append(verdict.retrieval)
    names = [name for name, _ in found]
    return {
        f"{name}@{k}" if k and names.count(name) > 1 else name: _mean_of(list(map(_mean_of, cases.values())))
        for (name, k), cases in found.items()
    }


def _mean_of(figures: list[Retrieval]) -> Retrieval:
    recall, rank = sum(one.recall for one in figures), sum(one.reciprocal_rank for one in figures)
    return Retrieval(figures[0].k, round(recall / len(figures), 4), round(rank / len(figures), 4))


def _score_labels(trial: Trial, result: SuiteResult) -> None:
    found = confusions(result.cases)
    result.classifiers = [confusion.scores for confusion in found]
    trial.evidence.macro_f1 = min((each.macro_f1 for each in result.classifiers), default=None)
    trial.evidence.classifying = frozenset(key for confusion in found for key in confusion.keys)


def _measure_growth(trial: Trial, reference: Reference) -> None:
    """Each measure before and now, over the cases that have it on both sides."""
    pairs = [(averages_before(case), averages_of(case.samples)) for case in trial.cases if case.known]
    for measure in Averages.__struct_fields__:
        both = [(getattr(old, measure), getattr(new, measure)) for old, new in pairs]
        both = [pair for pair in both if None not in pair]
        # A cold start or one stalled call says nothing of the prompt.
        average = _median if measure == "seconds" else mean
        setattr(reference.before, measure, average([old for old, _ in both]))
        setattr(reference.now, measure, average([new for _, new in both]))
    before, now = reference.before.tokens, reference.now.tokens
    trial.evidence.token_growth = now / before - 1 if before and now is not None else None


def _median(values: list[float]) -> float | None:
    return sorted(values)[(len(values) - 1) // 2] if values else None


def _change(key: str, case: TrialCase, *, stopped: bool) -> Change:
    evidence, count = case.evidence, applied if stopped else lambda draws, key: tally_of(key, draws)
    names = (verdict.name for sample in case.samples for verdict in sample.checks if verdict.key == key)
    now, before = count(evidence.scheduled + evidence.follow_up, key), evidence.baseline.get(key)
    if before is None:
        before = now if evidence.replayed else count(evidence.reference, key)
    elif stopped:
        before = Tally(
            baseline_samples(evidence) - evidence.baseline_idle.get(key, 0), baseline_samples(evidence)
        )
    return Change(next(names, key.partition(":")[0]), before, now, stopped)


def _sample_before(case: TrialCase, *, improved: bool) -> Sample | None:
    answered = [sample for sample in case.reference_samples if not sample.error]
    return min(answered, key=lambda sample: (sample.outcome == "pass") == improved, default=None)
