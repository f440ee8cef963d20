"""The answers of a run that can be labelled, and the orders in which they come up."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from stillgood.core.run import CaseResult, Sample
from stillgood.text.strings import fingerprint


class RunAnswer(Struct, gc=False):
    """One of the different answers that a case got."""

    id: str
    """The same in every run that gives this case this answer."""
    case: CaseResult
    sample: Sample
    draw: int
    """Which of the case's samples first gave it, counted from 0."""


def answers_of(cases: Iterable[CaseResult]) -> dict[str, RunAnswer]:
    answers: dict[str, RunAnswer] = {}
    for case in cases:
        samples = sorted(case.samples, key=lambda sample: sample.follow_up)
        for draw, sample in enumerate(sample for sample in samples if not sample.error):
            calls = [(call.name, call.args) for call in sample.calls]
            turns = [turn.content for turn in sample.transcript]
            name = fingerprint(case.id, case.vars, sample.output, calls, turns)
            answers.setdefault(name, RunAnswer(name, case, sample, draw))
    return answers


def at_random(answers: Iterable[RunAnswer]) -> list[RunAnswer]:
    """An order whose every beginning is a random sample, with one answer to each case before a second.

    It goes by digests, so neither a reload nor a rerun draws anew. Follow-ups are left out, since only
    cases that seemed to fail have them.
    """
    scheduled = (answer for answer in answers if not answer.sample.follow_up)
    return sorted(scheduled, key=lambda answer: (answer.draw, answer.id))


def doubtful_first(answers: Iterable[RunAnswer], bars: Mapping[str, float | None]) -> list[RunAnswer]:
    """`bars` has each judge's `min`, by its key. Failing is no doubt, so the order gives no verdict away."""

    def certainty(answer: RunAnswer) -> tuple[bool, bool, bool, float, str]:
        verdicts = [verdict for verdict in answer.sample.checks if verdict.key in bars]
        outcomes = {verdict.outcome for verdict in verdicts}
        is_contested = "pass" in outcomes and answer.sample.outcome == "fail"
        is_steady = (tally := answer.case.tally).passes in (0, tally.trials)
        margins = [
            abs(verdict.score / bar - 1)
            for verdict in verdicts
            if verdict.score is not None and (bar := bars[verdict.key])
        ]
        # Ties go by the id from its end, or they would repeat the random order.
        return "error" not in outcomes, not is_contested, is_steady, min(margins, default=1), answer.id[::-1]

    return sorted(answers, key=certainty)
