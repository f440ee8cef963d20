"""Tallies in; the next draws or a decision out."""

from stillgood.gate.decision import decide, next_draws
from stillgood.gate.evidence import (
    BASELINE_SAMPLES,
    CaseDecision,
    CaseEvidence,
    Decision,
    Draw,
    DrawKind,
    SuiteEvidence,
    Want,
)

__all__ = [
    "BASELINE_SAMPLES",
    "CaseDecision",
    "CaseEvidence",
    "Decision",
    "Draw",
    "DrawKind",
    "SuiteEvidence",
    "Want",
    "decide",
    "next_draws",
]
