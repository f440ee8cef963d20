"""One check's counts on one case. A sample that skipped the check did not fail it, so it counts as a pass."""

from stillgood.core.verdict import Tally
from stillgood.gate.evidence import CaseEvidence, Draw, SuiteEvidence


def tally(draws: list[Draw], check: str) -> Tally:
    passes = failures = 0
    for draw in draws:
        if check in draw.failed:
            failures += 1
        elif not draw.error or check in draw.passed:
            passes += 1
    return Tally(passes, passes + failures)


def applied(draws: list[Draw], check: str) -> Tally:
    """How often the check applied, of the samples that can tell."""
    idle = sum(check in draw.idle for draw in draws)
    told = sum(
        check in draw.idle or check in draw.passed or check in draw.failed or check in draw.unjudged
        for draw in draws
    )
    return Tally(told - idle, told)


def baseline_samples(case: CaseEvidence) -> int:
    samples = max([each.trials for each in case.baseline.values()], default=0)
    return samples if case.baseline_overall is None else max(samples, case.baseline_overall.trials)


def comparable(suite: SuiteEvidence, case: CaseEvidence) -> frozenset[str]:
    """The checks that can be compared. A baseline that judged nothing vouches for nothing."""
    return case.comparable if suite.is_drawn(case) or baseline_samples(case) else frozenset()


def baseline_tallies(case: CaseEvidence) -> dict[str, Tally]:
    """The baseline's counts for each comparable check, all out of the same number of samples."""
    samples = baseline_samples(case)
    tallies = {}
    for check in case.comparable:
        stored = case.baseline.get(check) or Tally()
        tallies[check] = stored if stored.trials == samples else Tally(samples - stored.failures, samples)
    return tallies


def reference_tally(suite: SuiteEvidence, case: CaseEvidence, check: str) -> Tally:
    if suite.is_drawn(case):
        return tally(case.reference, check)
    samples = baseline_samples(case)
    return Tally(samples - case.baseline.get(check, Tally()).failures, samples)


def reference_applied(suite: SuiteEvidence, case: CaseEvidence, check: str) -> Tally:
    if suite.is_drawn(case):
        return applied(case.reference, check)
    samples = baseline_samples(case)
    judged = case.baseline.get(check, Tally()).trials
    return Tally(max(0, min(judged, samples - case.baseline_idle.get(check, 0))), samples)
