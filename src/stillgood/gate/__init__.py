"""Tallies in; the next draws or a decision out."""

from stillgood.gate.decision import decide, next_draws
from stillgood.gate.evidence import (
    BASELINE_SAMPLES,
    HISTORY_SAMPLES,
    CaseDecision,
    CaseEvidence,
    Decision,
    Draw,
    DrawKind,
    SuiteEvidence,
    Want,
)
from stillgood.gate.rounds import baseline_draws, baseline_size, history_draws

__all__ = [
    "BASELINE_SAMPLES",
    "HISTORY_SAMPLES",
    "CaseDecision",
    "CaseEvidence",
    "Decision",
    "Draw",
    "DrawKind",
    "SuiteEvidence",
    "Want",
    "baseline_draws",
    "baseline_size",
    "decide",
    "history_draws",
    "next_draws",
]
