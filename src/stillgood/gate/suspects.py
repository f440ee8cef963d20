"""Has one case broken? Each (case, check) pair is judged on its own samples, against fixed odds."""

from functools import lru_cache
from math import log
from typing import NamedTuple

from stillgood.core import limits
from stillgood.core.run import Status
from stillgood.core.verdict import Tally
from stillgood.gate.evidence import BASELINE_SAMPLES, CaseDecision, CaseEvidence, Draw, SuiteEvidence
from stillgood.gate.stats import fisher, log_odds
from stillgood.gate.tallies import baseline_tallies, reference_tally, tally

PART = 0.25
"""The part of the false-alarm budget that single cases share."""

_PATIENCE = 4
"""A pair gets this many times the draws that would confirm the break of a flawless one."""
_FIRST_STEP = 2
_GLANCE = 4
"""The samples of a drawn reference that show whether it is steady enough to be worth the rest."""
_LOOKS_WORSE = 0.05
_LOOKS_FIXED = 0.02
_WORST_FIRST: tuple[Status, ...] = ("regressed", "suspect", "known_failing", "flaky")


class Examination(NamedTuple):
    """What a case's samples show so far, and how many more of each kind would settle it."""

    decision: CaseDecision | None
    follow_ups: int = 0
    references: int = 0
    open: bool = False
    """It may yet be confirmed as a regression. It asks for no draws if errors stand in the way."""
    odds: float = 0.0

    @property
    def status(self) -> Status | None:
        return self.decision.status if self.decision else None


class _Step(NamedTuple):
    status: Status
    follow_ups: int = 0
    references: int = 0


def needed_odds(suite: SuiteEvidence, case: CaseEvidence) -> float:
    """The log of the odds that confirm a pair. No other case's samples bear on it."""
    pairs = (suite.whole or len(suite.cases)) * len(case.comparable)
    return log(pairs / (suite.gate.false_alarms * suite.share * PART))


@lru_cache(maxsize=4096)
def _failures_to_confirm(before: Tally, now: Tally, needed: float, most: int) -> int | None:
    return next((more for more in range(most + 1) if log_odds(before, now + Tally(0, more)) >= needed), None)


def _most_follow_ups(needed: float) -> int:
    flawless = Tally(BASELINE_SAMPLES, BASELINE_SAMPLES)
    return _PATIENCE * (_failures_to_confirm(flawless, Tally(), needed, limits.SAMPLES) or 0)


def would_confirm_a_break(before: Tally, needed: float) -> bool:
    return _failures_to_confirm(before, Tally(0, 1), needed, _most_follow_ups(needed)) is not None


@lru_cache(maxsize=4096)
def _step(before: Tally, now: Tally, needed: float, spent: int, undrawn: int) -> _Step:
    """The next move for a failing pair, with `spent` follow-ups made and `undrawn` references to be had."""
    if log_odds(before, now) >= needed:
        return _Step("regressed")
    if not before.trials:
        return _Step("suspect", references=1)
    if not before.passes:
        return _Step("flaky" if now.passes else "known_failing")
    # Against a drawn reference most suspects rest on one lucky pass, so they get less patience.
    lively = now.passes * 4 > now.trials
    recovered = lively and (now.passes >= 2 or (undrawn and now.passes >= now.failures))
    unsteady = undrawn and before.failures > 1
    at_best = before + Tally(undrawn, undrawn)
    more = _failures_to_confirm(at_best, now, needed, _most_follow_ups(needed) - spent)
    if more is None or recovered or unsteady:
        flipped = not before.failures and not now.passes
        return _Step("suspect" if flipped or fisher(before, now) <= _LOOKS_WORSE else "flaky")
    if more and (now.trials <= _FIRST_STEP or lively):
        return _Step("suspect", 1 if undrawn else min(more, _FIRST_STEP))
    if undrawn and before.trials < _GLANCE:
        return _Step("suspect", references=_GLANCE - before.trials)
    return _Step("suspect", min(more, 3 * now.trials), undrawn)


def _blocked(draws: list[Draw], judged: Tally) -> bool:
    """Whether so many of these draws met errors that asking for more is pointless."""
    return len(draws) - judged.trials >= max(2, judged.trials)


def _recorded_status(suite: SuiteEvidence, before: Tally) -> Status:
    if not before.trials:
        return "suspect"
    if before.failures:
        return "flaky" if before.passes else "known_failing"
    return "suspect" if suite.gate.noisy else "regressed"


def examine_failing(suite: SuiteEvidence, case: CaseEvidence, checks: frozenset[str]) -> Examination:
    """Weigh the comparable `checks` that failed in the case's scheduled samples."""
    drawn = suite.reference == "drawn"
    if drawn and case.replayed:
        mixed = all(tally(case.scheduled, check).passes for check in checks)
        return Examination(CaseDecision("flaky" if mixed else "known_failing", tuple(sorted(checks))))
    needed = needed_odds(suite, case)
    by_status: dict[Status, list[str]] = {}
    follow_ups = references = 0
    is_open, odds = False, 0.0
    for check in sorted(checks):
        before = reference_tally(suite, case, check)
        followed = tally(case.follow_up, check)
        now = followed if case.replayed else tally(case.scheduled, check) + followed
        if not suite.redrawable:
            step = _Step(_recorded_status(suite, before))
            is_open |= not before.trials
        elif case.replayed and before.failures:
            step = _Step("flaky" if before.passes else "known_failing")
        else:
            undrawn = max(0, BASELINE_SAMPLES - before.trials) if drawn else 0
            step = _step(before, now, needed, followed.trials, undrawn)
        by_status.setdefault(step.status, []).append(check)
        if step.follow_ups or step.references:
            is_open = True
            odds = max(odds, log_odds(before, now))
            if not _blocked(case.follow_up, followed) and not (drawn and _blocked(case.reference, before)):
                follow_ups, references = max(follow_ups, step.follow_ups), max(references, step.references)
    status = next(status for status in _WORST_FIRST if status in by_status)
    decision = CaseDecision(status, tuple(by_status[status]))
    return (
        Examination(decision)
        if status == "regressed"
        else Examination(decision, follow_ups, references, is_open, odds)
    )


def examine_passing(suite: SuiteEvidence, case: CaseEvidence) -> Examination | None:
    """Whether a case that passes is fixed: a check that never passed now does, too often for luck."""
    drawn = suite.reference == "drawn"
    if drawn:
        failed = frozenset().union(*[draw.failed for draw in case.reference]) & case.comparable
        before = {check: tally(case.reference, check) for check in failed}
    elif all(each.passes for each in case.baseline.values()):
        return None
    else:
        before = baseline_tallies(case)
    checks = tuple(sorted(check for check, each in before.items() if each.trials and not each.passes))
    draws = case.scheduled + case.follow_up
    if not checks or any(draw.failed or draw.error for draw in draws):
        return None
    if not suite.redrawable:
        return None if suite.gate.noisy else Examination(CaseDecision("fixed", checks))
    if case.replayed:
        return None
    was = min(before[check].trials for check in checks)
    if fisher(Tally(len(draws), len(draws)), Tally(0, was)) <= _LOOKS_FIXED:
        return Examination(CaseDecision("fixed", checks))
    if not drawn:
        return Examination(None, follow_ups=1) if len(draws) < _GLANCE else None
    goal = _FIRST_STEP if len(case.reference) < _FIRST_STEP else _GLANCE
    return Examination(None, max(0, goal - len(draws)), max(0, goal - len(case.reference)))
