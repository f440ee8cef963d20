"""Whether a new case earns its place: it passes as things are, and fails without one instruction.

Each of the two claims has a sequential test. A sample that bears the claim out gains a point, one that does
not loses two, and the claim stands once it has its lead.
"""

from typing import Literal, NamedTuple

from stillgood.core.verdict import Tally
from stillgood.gate.evidence import CaseEvidence, DrawKind, SuiteEvidence, Want

Proof = Literal["proven", "fails_today", "passes_without", "unsteady", "unjudged"]

MOST_SAMPLES = 24
_LEAD_WITH, _LEAD_WITHOUT = 5, 4
FEWEST_SAMPLES = _LEAD_WITH + _LEAD_WITHOUT
"""For a case that is proven."""
_PENALTY = 2
_AT_ONCE = 3
"""So many misses in a row refute a claim, and so many errors end the test."""


class _Claim(NamedTuple):
    kind: DrawKind
    lead: int
    hits: int
    misses: int
    refuted: Proof

    @property
    def score(self) -> int:
        return self.hits - _PENALTY * self.misses

    @property
    def lacking(self) -> int:
        return self.lead - self.score


def tallies(case: CaseEvidence) -> tuple[Tally, Tally]:
    """How the whole case did with the instruction, and how its `comparable` checks did without it.

    The `scheduled` draws have the instruction. The `reference` lacks it, unless the case is not `drawn`.
    """
    whole = [not draw.failed for draw in case.scheduled if draw.failed or not draw.error]
    caught = ((draw, bool(draw.failed & case.comparable)) for draw in case.reference)
    without = [not failed for draw, failed in caught if failed or not draw.error]
    return Tally(sum(whole), len(whole)), Tally(sum(without), len(without))


def proof_of(case: CaseEvidence) -> Proof | None:
    """None while more samples are needed."""
    claims, drawn = _open_claims(case), len(case.scheduled) + len(case.reference)
    if not claims:
        return "proven"
    weakest = min(claims, key=lambda claim: claim.score)
    if weakest.score <= -_PENALTY * _AT_ONCE:
        return weakest.refuted
    if drawn - sum(each.trials for each in tallies(case)) >= _AT_ONCE:
        return "unjudged"
    if drawn + sum(claim.lacking for claim in claims) > MOST_SAMPLES:
        return weakest.refuted if weakest.misses > weakest.hits else "unsteady"
    return None


def proof_draws(evidence: SuiteEvidence) -> list[Want]:
    """A trial's plan. It draws for the weaker claim, which is the likelier to end the test."""
    wants = []
    for place, case in enumerate(evidence.cases):
        if proof_of(case) is None:
            weakest = min(_open_claims(case), key=lambda claim: claim.score)
            wants.append(Want(place, weakest.kind, min(weakest.lacking, _AT_ONCE)))
    return wants


def _open_claims(case: CaseEvidence) -> list[_Claim]:
    whole, without = tallies(case)
    claims = [_Claim("scheduled", _LEAD_WITH, whole.passes, whole.failures, "fails_today")]
    if case.drawn:
        claims.append(_Claim("reference", _LEAD_WITHOUT, without.failures, without.passes, "passes_without"))
    return [claim for claim in claims if claim.lacking > 0]
