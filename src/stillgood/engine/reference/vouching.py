"""Whether a failure of the earlier code shows that a case was failing then.

That code runs from a copy, with today's packages. A fault of the copy must not excuse a failure today.
"""

from collections.abc import Sequence

from stillgood.core.run import Sample
from stillgood.engine.reference.source import ReferenceSource
from stillgood.engine.sampling import Order, Sampler
from stillgood.engine.suite import Revision
from stillgood.engine.trial import Trial, TrialCase
from stillgood.gate import decide

_CONTROLS = 3


async def drop_doubtful_excuses(
    trial: Trial, reference: ReferenceSource, sampler: Sampler, revision: Revision
) -> None:
    """Take their standing from the cases whose earlier failures cannot be trusted, and say why."""
    decided = zip(trial.cases, decide(trial.evidence).cases, strict=True)
    failing = [case for case, found in decided if found.status != "regressed" and _any_fail(case.samples)]
    ref, session = reference.shown.ref, sampler.session
    if excused := [case for case in failing if _any_fail(case.reference_samples)]:
        doubt = revision.doubt
        if words := next(filter(None, map(revision.new_wording, _own_texts(excused))), None):
            doubt = (
                f'The code at {ref} sent "{words}", which is from today\'s, perhaps by way of a stored file'
            )
        if not doubt and not await _ever_passes(trial, reference, sampler):
            doubt = f"A copy of the code at {ref} passes nothing, so it may lack a file or a package"
        _drop(excused if doubt else [], reference, doubt)
    # Errors that come of this run's own limits leave the verdict undecided, as they do for a prompt.
    if not (session.options.offline or session.dispatcher.stopped or sampler.wallet.ran_out):
        for case in failing:
            if (samples := case.reference_samples) and all(each.error for each in samples):
                _drop(
                    [case],
                    reference,
                    f"The code at {ref} cannot be run ({str(samples[0].error).rstrip('.')})",
                )


async def _ever_passes(trial: Trial, reference: ReferenceSource, sampler: Sampler) -> bool:
    """If it has passed nothing so far, it is tried on a few of the cases that pass today."""
    assert reference.earlier
    samples: list[Sample | None] = [each for case in trial.cases for each in case.reference_samples]
    controls = [at for at in reference.asked if not _any_fail(trial.cases[at].samples)][:_CONTROLS]
    while not any(each and each.outcome == "pass" for each in samples):
        if not controls:
            return False
        order = Order(reference.earlier.target, reference.asked[controls.pop()], 0, of_reference=True)
        samples = await sampler.draw_all([order])
    return True


def _own_texts(cases: list[TrialCase]) -> set[str]:
    """What the earlier code told its models."""
    calls = (call for case in cases for sample in case.reference_samples for call in sample.model_calls)
    return {
        message.content for call in calls for message in call.messages if message.role in ("system", "user")
    }


def _any_fail(samples: Sequence[Sample]) -> bool:
    return any(each.outcome == "fail" for each in samples)


def _drop(cases: list[TrialCase], reference: ReferenceSource, why: str) -> None:
    for case in cases:
        case.evidence.comparable, reference.why_not = frozenset(), why
