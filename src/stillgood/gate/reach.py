"""One sentence on what a run could and could not have caught."""

from collections import Counter

from stillgood.gate import suspects
from stillgood.gate.evidence import CaseEvidence, SuiteEvidence
from stillgood.gate.tallies import baseline_tallies
from stillgood.text.strings import counted


def reach_of(suite: SuiteEvidence) -> str:
    if not suite.redrawable:
        if suite.gate.noisy:
            return "With one noisy answer a case, this run could catch a broad decline, but no single case."
        return "This run would catch any recorded answer that began to fail, but cannot tell that from noise."
    blind = Counter([why for case in suite.cases if (why := _why_blind(suite, case))])
    if blind["replayed"] == len(suite.cases) > 0:
        if suite.reference == "drawn":
            return (
                "Every request is the same as the reference's, so this run could catch no regression at all."
            )
        return "Every answer was replayed, so this run could not have caught a change in the model itself."
    rest = ", ".join(f"{cases:,} {why}" for why, cases in blind.most_common())
    rounds = max((len(case.scheduled) for case in suite.cases), default=0)
    return (
        f"With {counted(rounds, 'sample')} a case, this run could catch "
        f"{'' if suite.shard else 'a broad decline, or '}an outright break in "
        f"{len(suite.cases) - blind.total():,} of {counted(len(suite.cases), 'case')}"
        f"{f' ({rest})' if rest else ''}, but may miss a case that fails only some of the time."
    )


def _why_blind(suite: SuiteEvidence, case: CaseEvidence) -> str:
    """Why one of the case's checks might now always fail, and not be named. Empty if none could."""
    if all(draw.error for draw in case.scheduled):
        return "not judged"
    if not case.comparable:
        return ""
    if case.replayed:
        return "replayed"
    if suite.reference == "drawn":
        if all(draw.error for draw in case.reference):
            return "not judged"
        steady = all(case.comparable.isdisjoint(draw.failed) for draw in case.reference)
    else:
        weakest = min(baseline_tallies(case).values(), key=lambda each: each.passes)
        steady = suspects.would_confirm_a_break(weakest, suspects.needed_odds(suite, case))
    return "" if steady else "failed too often before"
