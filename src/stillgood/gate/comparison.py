"""Did anything get worse than the reference?"""

from math import comb

from msgspec import Struct

from stillgood.core.verdict import Tally
from stillgood.gate.evidence import CaseDecision, CaseEvidence, Draw, SuiteEvidence, Want


class Comparison(Struct):
    cases: list[CaseDecision | None]
    wants: list[Want]
    unsettled: int = 0
    declined: bool = False
    reach: str = ""


def tally(draws: list[Draw], check: str) -> Tally:
    passes = sum(check in draw.passed for draw in draws)
    return Tally(passes, passes + sum(check in draw.failed for draw in draws))


def fisher(before: Tally, now: Tally) -> float:
    both = before + now
    ways = sum(comb(both.passes, k) * comb(both.failures, now.trials - k) for k in range(now.passes + 1))
    return ways / comb(both.trials, now.trials)


def _before(suite: SuiteEvidence, case: CaseEvidence, check: str) -> Tally:
    return tally(case.reference, check) if suite.reference == "drawn" else case.baseline.get(check, Tally())


def compare(suite: SuiteEvidence) -> Comparison:
    result = Comparison([], [], reach="This run could catch a broken case, but not a small decline.")
    drawn = suite.reference == "drawn"
    failing = [
        sorted({key for draw in case.scheduled for key in draw.failed} & case.standing)
        for case in suite.cases
    ]
    level = suite.gate.false_alarms * suite.share / max(1, sum(map(len, failing)))
    most = 12
    while fisher(Tally(10, 10), Tally(0, most)) > level:
        most += 4
    for index, (case, checks) in enumerate(zip(suite.cases, failing, strict=True)):
        found: dict[str, list[str]] = {}
        more = 0
        if drawn and checks and not case.replayed:
            need = (
                1
                if not suite.redrawable
                else 10
                if any(d.passed & set(checks) for d in case.reference)
                else 2
            )
            if len(case.reference) < need:
                result.wants.append(Want(index, "reference", need - len(case.reference)))
        for check in checks:
            before, now = _before(suite, case, check), tally(case.follow_up, check)
            if not before.passes:
                status = "known_failing"
            elif not suite.redrawable:
                status = "suspect" if suite.gate.noisy else "regressed"
            elif fisher(before, now) <= level:
                status = "regressed"
            elif now.passes >= 2 or (case.replayed and before.failures):
                status = "flaky"
            else:
                status = "suspect"
                more = min(4, most - len(case.follow_up))
                result.unsettled += more <= 0 and now.trials < most
            found.setdefault(status, []).append(check)
        if more > 0:
            result.wants.append(Want(index, "follow_up", more))
        for each in ("regressed", "suspect", "flaky", "known_failing"):
            if each in found:
                result.cases.append(CaseDecision(each, tuple(found[each])))
                break
        else:
            result.cases.append(None)
    return result
