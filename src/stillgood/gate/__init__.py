"""Tallies in; the next draws or a decision out."""

from stillgood.gate.decision import decide, next_draws
from stillgood.gate.evidence import (
    CaseDecision,
    CaseEvidence,
    Decision,
    Draw,
    DrawKind,
    SuiteEvidence,
    Want,
)

BASELINE_SAMPLES = 10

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
