"""Has one case broken? Each (case, check) pair is judged on its own samples, against fixed odds."""

from functools import lru_cache
from math import log
from typing import NamedTuple

from stillgood.core import limits
from stillgood.core.run import Status
from stillgood.core.verdict import Tally
from stillgood.gate import budget
from stillgood.gate.evidence import BASELINE_SAMPLES, CaseDecision, CaseEvidence, Draw, SuiteEvidence
from stillgood.gate.stats import fisher, log_odds
from stillgood.gate.tallies import (
    applied,
    baseline_tallies,
    comparable,
    reference_applied,
    reference_tally,
    tally,
)

_PATIENCE = 4
"""A pair gets this many times the draws that would confirm the break of a flawless one."""
_FIRST_STEP = 2
_GLANCE = 4
"""The samples of a drawn reference that show whether it is worth the rest; as many more for each failure."""
_REFERENCES = (BASELINE_SAMPLES, 20, 30)
"""A drawn reference gets the fewest of these samples that could confirm a break."""
_STEADY = 0.85
"""The pass rate from which history alone makes a failure worth follow-ups."""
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
    open: bool = False
    odds: float = 0.0


def examine(suite: SuiteEvidence, case: CaseEvidence) -> Examination | None:
    """None where the comparison has nothing to say of the case."""
    troubled = [draw for draw in case.scheduled if draw.failed or draw.idle]
    if not troubled:
        return _examine_passing(suite, case) if case.scheduled else None
    checks = comparable(suite, case)
    failed = {check for draw in troubled for check in draw.failed & checks}
    idle = {check for draw in troubled for check in draw.idle & checks}
    failing = {check: _failing_step(suite, case, check) for check in sorted(failed)}
    stopping = {check: step for check in sorted(idle) if (step := _idle_step(suite, case, check))}
    if failing or stopping:
        return _sum_up(failing, stopping)
    return _examine_passing(suite, case)


def _sum_up(failing: dict[str, _Step], stopping: dict[str, _Step]) -> Examination:
    steps = [*failing.values(), *stopping.values()]
    status = min((step.status for step in steps), key=_WORST_FIRST.index)
    stopped = tuple(check for check, step in stopping.items() if step.status == status)
    checks = {check for check, step in failing.items() if step.status == status}.union(stopped)
    decision = CaseDecision(status, tuple(sorted(checks)), stopped)
    if status == "regressed":
        return Examination(decision)
    follow_ups, references = max(step.follow_ups for step in steps), max(step.references for step in steps)
    return Examination(
        decision, follow_ups, references, any(step.open for step in steps), max(step.odds for step in steps)
    )


def _needed_odds(suite: SuiteEvidence, case: CaseEvidence, part: float) -> float:
    """The log of the odds that confirm a pair. No other case's samples bear on it."""
    pairs = suite.size * len(case.comparable)
    return log(pairs / (suite.gate.false_alarms * suite.share * part))


@lru_cache(maxsize=4096)
def _failures_to_confirm(before: Tally, now: Tally, needed: float, most: int) -> int | None:
    return next((more for more in range(most + 1) if log_odds(before, now + Tally(0, more)) >= needed), None)


def _most_follow_ups(needed: float) -> int:
    flawless = Tally(BASELINE_SAMPLES, BASELINE_SAMPLES)
    return _PATIENCE * (_failures_to_confirm(flawless, Tally(), needed, limits.SAMPLES) or 0)


def _failing_step(suite: SuiteEvidence, case: CaseEvidence, check: str) -> _Step:
    before, scheduled = reference_tally(suite, case, check), tally(case.scheduled, check)
    hint = case.hint.get(check, Tally())
    if case.replayed and suite.is_drawn(case):
        return _Step("flaky" if scheduled.passes or hint.passes else "known_failing")
    followed = tally(case.follow_up, check)
    tries = 1 if suite.frugal else 3 if hint.passes > hint.failures else 2
    step = _weigh(suite, case, before, scheduled, followed, budget.BROKEN, tries)
    history = case.history.get(check)
    may_pool = suite.redrawable and not case.replayed and not suite.is_drawn(case)
    if not history or not may_pool or step.status == "regressed":
        return step
    known = before + history
    pooled = _weigh(suite, case, known, scheduled, followed, budget.BROKEN_POOLED, tries)
    worth_pursuing = pooled.open and not step.open and known.passes >= _STEADY * known.trials
    return pooled if pooled.status == "regressed" or worth_pursuing else step


def _idle_step(suite: SuiteEvidence, case: CaseEvidence, check: str) -> _Step | None:
    """As for a check that fails, with "it applied" for a pass. To be idle at times is no fault."""
    if case.replayed and suite.is_drawn(case):
        return None
    tallies = (
        reference_applied(suite, case, check),
        applied(case.scheduled, check),
        applied(case.follow_up, check),
    )
    step = _weigh(suite, case, *tallies, budget.STOPPED, tries=1)
    return step if step.status in ("regressed", "suspect") else None


def _weigh(
    suite: SuiteEvidence,
    case: CaseEvidence,
    before: Tally,
    scheduled: Tally,
    followed: Tally,
    part: float,
    tries: int,
) -> _Step:
    """The next move for one pair. A drawn reference gets `tries` samples in which to pass once."""
    if not suite.redrawable and not before.trials:
        return _Step("suspect", open=True)
    if before.failures and (case.replayed or not suite.redrawable):
        return _Step("flaky" if before.passes else "known_failing")
    if not suite.redrawable:
        return _Step("suspect" if suite.gate.noisy else "regressed")
    drawn = suite.is_drawn(case)
    now = followed if case.replayed else scheduled + followed
    step = _step(before, now, _needed_odds(suite, case, part), followed.trials, tries if drawn else 0)
    if not (step.follow_ups or step.references):
        return step
    if _blocked(case.follow_up, followed) or (drawn and _blocked(case.reference, before)):
        return _Step("suspect", open=True)
    return step._replace(open=True, odds=log_odds(before, now))


def _blocked(draws: list[Draw], judged: Tally) -> bool:
    """Whether so many of these draws met errors that asking for more is pointless."""
    return len(draws) - judged.trials >= max(2, judged.trials)


@lru_cache(maxsize=4096)
def _step(before: Tally, now: Tally, needed: float, spent: int, tries: int) -> _Step:
    """The next move with `spent` follow-ups made.

    `tries` is 0 where the reference cannot be drawn. Where it is 1, a flawed reference is soon given up.
    """
    if log_odds(before, now) >= needed:
        return _Step("regressed")
    if not before.trials or (before.trials < tries and not before.passes and not now.passes):
        return _Step("suspect", references=1)
    if not before.passes:
        return _Step("flaky" if now.passes else "known_failing")
    more, undrawn = _way_to_confirm(before, now, needed, spent, tries)
    # Against a drawn reference most suspects rest on one lucky pass, so they get less patience.
    lively = now.passes * 4 > now.trials
    recovered = lively and (now.passes >= 2 or (undrawn and now.passes >= now.failures))
    unsteady = undrawn and before.failures > (tries - 1 + before.trials / 4 if tries > 1 else 1)
    if more is None or recovered or unsteady:
        flipped = not before.failures and not now.passes
        return _Step("suspect" if flipped or fisher(before, now) <= _LOOKS_WORSE else "flaky")
    if more and (now.trials <= _FIRST_STEP or lively):
        return _Step("suspect", 1 if undrawn else min(more, _FIRST_STEP))
    glance = _GLANCE * (1 + before.failures if tries > 1 else 1)
    if undrawn and before.trials < glance:
        return _Step("suspect", references=min(undrawn, _GLANCE, glance - before.trials))
    return _Step("suspect", min(more, 3 * now.trials), undrawn)


def _way_to_confirm(
    before: Tally, now: Tally, needed: float, spent: int, tries: int
) -> tuple[int | None, int]:
    """The further failures now, and passes of the reference, that would confirm a break."""
    for samples in _REFERENCES if tries > 1 else _REFERENCES[:1]:
        undrawn = max(0, samples - before.trials) if tries else 0
        more = _failures_to_confirm(
            before + Tally(undrawn, undrawn), now, needed, _most_follow_ups(needed) - spent
        )
        if more is not None:
            break
    return more, undrawn


def _examine_passing(suite: SuiteEvidence, case: CaseEvidence) -> Examination | None:
    """Whether a case that passes is fixed: a check that never passed now does, too often for luck."""
    drawn = suite.is_drawn(case)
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
