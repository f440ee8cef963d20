"""Tells which of an application's samples are no new evidence.

Its requests are known only once it has run. So it is asked for the very indices that the reference has: an
unchanged request is then replayed, and a changed one is answered anew.
"""

from collections import Counter
from collections.abc import Sequence

from stillgood.core.run import Sample
from stillgood.engine.trial import Plan, TrialCase
from stillgood.gate import SuiteEvidence, Want
from stillgood.gate.rounds import planned_rounds
from stillgood.text.strings import fingerprint


def replies_of(sample: Sample) -> list[str]:
    """The ids of the stored replies that it was made from. Empty unless all were stored."""
    ids = sorted(call.id for call in sample.model_calls if not (call.embeds or call.error))
    return ids if all(ids) else []


def identity_of(sample: Sample) -> str:
    """Equal for samples that made the same of the very same replies. Empty where that cannot be told."""
    if sample.error or not (replies := replies_of(sample)):
        return ""
    # What a test makes of its replies shows only in its outcome.
    of_a_test = [each.outcome for each in sample.checks if each.key.startswith("test:")]
    return fingerprint(replies, sample.output, sample.calls, sample.transcript, of_a_test)[:8]


def mark_replays(cases: Sequence[TrialCase]) -> None:
    """Mark the cases whose scheduled samples are all the reference's own, and those that share replies."""
    tapped = [case for case in cases if case.samples and case.samples[0].model_calls]
    firsts = [" ".join(replies_of(case.samples[0])) for case in tapped]
    uses = Counter(firsts)
    for case, first in zip(tapped, firsts, strict=True):
        if first and uses[first] > 1:
            case.evidence.group = case.evidence.group or first
        if not case.baseline_indices:
            mark_replay(case)


def mark_replay(case: TrialCase) -> None:
    """A case is replayed while each sample for which the reference has one is that very one."""
    drawn = {sample.index: identity_of(sample) for sample in case.reference_samples}
    if not any((known := case.baseline_identities | drawn).values()):
        return
    case.evidence.replayed = all(
        (identity := identity_of(sample))
        and identity == known.get(sample.index)
        and (sample.cached or sample.index in drawn)
        for sample in case.samples
        if sample.index in known or not sample.follow_up
    )


def verifying_first(cases: Sequence[TrialCase], plan: Plan) -> Plan:
    """`plan`, after the draws that show whether a case is replayed. Where it is, they cost no model call."""

    def verifying(suite: SuiteEvidence) -> list[Want]:
        wants = (_to_verify(suite, place, case) for place, case in enumerate(cases))
        return list(filter(None, wants)) or plan(suite)

    return verifying


def _to_verify(suite: SuiteEvidence, place: int, case: TrialCase) -> Want | None:
    """New code may make the same of one reply as the old did, and something else of the next."""
    samples, evidence = case.samples, case.evidence
    if suite.is_drawn(evidence):
        may_be = samples and all(sample.cached and identity_of(sample) for sample in samples)
        is_untried = evidence.comparable and not (evidence.replayed or case.reference_samples)
        return Want(place, "reference", len(samples)) if may_be and is_untried else None
    if not (evidence.replayed and case.baseline_identities):
        return None
    stored = len(case.baseline_identities)
    if (rounds := min(stored, planned_rounds(suite)) - len(samples)) > 0:
        return Want(place, "scheduled", rounds)
    is_excused = any(sample.outcome == "fail" for sample in samples)
    return Want(place, "follow_up", stored - len(samples)) if is_excused and len(samples) < stored else None
