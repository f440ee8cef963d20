"""What to draw next, and the verdict."""

from stillgood.core.run import RunVerdict
from stillgood.gate import bar
from stillgood.gate.evidence import CaseDecision, CaseEvidence, Decision, SuiteEvidence, Want
from stillgood.gate.rounds import first_rounds, may_add_rounds, missing_rounds, rounds_for_bar
from stillgood.gate.tallies import comparable
from stillgood.text.strings import counted, percent

_PASS, _FAIL, _ERROR, _FLAKY = (CaseDecision(status) for status in ("pass", "fail", "error", "flaky"))


def next_draws(suite: SuiteEvidence) -> list[Want]:
    """The draws to make, all at once, before asking again. None are left once the verdict is in."""
    if suite.reference == "none":
        return missing_rounds(suite, rounds_for_bar(suite), 0)
    from stillgood.gate.comparison import Comparison

    first = first_rounds(suite)
    return missing_rounds(suite, first, first) or Comparison(suite).wants()


def decide(suite: SuiteEvidence) -> Decision:
    """The verdict on the draws so far. Missing draws leave it undecided, unless failure is certain."""
    return _Judgement(suite).decision()


def _failed_critical(case: CaseEvidence) -> bool:
    return any(not case.critical.isdisjoint(draw.failed) for draw in case.scheduled + case.follow_up)


def _missed_critical(case: CaseEvidence) -> bool:
    return any(draw.error and not case.critical <= draw.passed for draw in case.scheduled)


class _Judgement:
    """Gathers the reasons to fail a suite, and the reasons to doubt it."""

    def __init__(self, suite: SuiteEvidence) -> None:
        self.suite = suite
        self.rounds = rounds_for_bar(suite)
        self.each = [bar.count(case.scheduled) for case in suite.cases]
        self.counts = bar.gather(self.each)
        self.failures: list[str] = []
        self.doubts: list[str] = []

    def decision(self) -> Decision:
        suite, reach = self.suite, ""
        cases = self._own_statuses(self._weigh_rates())
        if suite.reference != "none":
            reach = self._weigh_comparison(cases)
        self._weigh_critical(cases)
        if not self.failures and not self.doubts:
            self._require_a_pass()
        verdict: RunVerdict = "fail" if self.failures else "undecided" if self.doubts else "pass"
        return Decision(
            verdict=verdict,
            cases=cases,
            reasons=self.failures or self.doubts,
            pass_rate=bar.mean_rate(self.counts),
            interval=bar.interval(self.counts),
            pass_k=bar.pass_k(self.counts),
            reach=reach,
        )

    def _lacking(self) -> str:
        cases = sum(n for each, n in self.counts.items() if each.errors or each.judged < self.rounds)
        return f"{counted(cases, 'case')} could not be judged in full" if cases else ""

    def _weigh_rates(self) -> bool:
        """Whether the bars tolerate a case that fails only some of its samples."""
        suite, gate = self.suite, self.suite.gate
        compared = suite.reference != "none"
        stated = gate.pass_rate is not None or gate.case_rate is not None
        unfinished = any(sum(each) < self.rounds for each in self.counts)
        if (lacking := self._lacking()) and (compared or unfinished or suite.shard):
            self.doubts.append(f"{lacking}.")
        if gate.case_rate is not None:
            self._weigh_floor(gate.case_rate, f"fell below the case rate of {percent(gate.case_rate)}")
        elif not stated and not compared:
            self._weigh_floor(1.0, "failed")
        if gate.pass_rate is not None and not suite.shard and suite.cases:
            return self._weigh_pass_rate(gate.pass_rate, unfinished and may_add_rounds(suite))
        return stated or compared

    def _weigh_floor(self, floor: float, verb: str) -> None:
        bounds = [(each.bounds(self.rounds), cases) for each, cases in self.counts.items()]
        if below := sum(cases for (_, most), cases in bounds if not bar.meets(most, floor)):
            self.failures.append(f"{below:,} of {counted(len(self.each), 'case')} {verb}.")
        elif not self.doubts and not all(bar.meets(least, floor) for (least, _), _ in bounds):
            self.doubts.append(f"{self._lacking()}.")

    def _weigh_pass_rate(self, wanted: float, may_go_on: bool) -> bool:
        least, most = bar.rate_bounds(self.counts, self.rounds)
        if not bar.meets(most, wanted) and not (may_go_on and bar.within_noise(self.counts, most, wanted)):
            rate = percent(most) if bar.meets(least, most) else f"at most {percent(most)}"
            if percent(most) == percent(wanted):
                self.failures.append(f"The pass rate is just below the bar of {percent(wanted)}.")
            else:
                self.failures.append(f"The pass rate is {rate}, below the bar of {percent(wanted)}.")
            return False
        if not bar.meets(least, wanted):
            self.doubts = [
                f"{self._lacking()}, so the pass rate may lie anywhere from {percent(least)} "
                f"to {percent(most)}; the bar is {percent(wanted)}."
            ]
        return True

    def _own_statuses(self, tolerant: bool) -> list[CaseDecision]:
        """Each case's status by its scheduled samples alone."""
        floor = self.suite.gate.case_rate or 0.0
        statuses: dict[tuple[int, int, int], CaseDecision] = {}
        for each in self.counts:
            if not each.failures:
                statuses[each] = _PASS if each.passes and not each.errors else _ERROR
            elif tolerant and each.passes and bar.meets(each.bounds(self.rounds)[1], floor):
                statuses[each] = _FLAKY
            else:
                statuses[each] = _FAIL
        return [statuses[each] for each in self.each]

    def _weigh_comparison(self, cases: list[CaseDecision]) -> str:
        """Updates `cases`, and returns the run's reach."""
        from stillgood.gate.comparison import Comparison
        from stillgood.gate.reach import reach_of

        gate, comparison = self.suite.gate, Comparison(self.suite)
        for index, found in comparison.decisions().items():
            below_floor = gate.case_rate is not None and not bar.meets(self._at_best(index), gate.case_rate)
            if found.status == "regressed" or not below_floor:
                cases[index] = found
        new = 0
        for index, case in enumerate(self.suite.cases):
            if self.each[index][1] and self._fails_uncompared(case):
                new += 1
                if cases[index].status != "regressed":
                    cases[index] = _FAIL
        regressed = len(comparison.regressed)
        if regressed > gate.regressions:
            allowed = f", and the gate allows {gate.regressions:,}" if gate.regressions else ""
            self.failures.append(f"{counted(regressed, 'case')} regressed{allowed}.")
        if comparison.trend.declined:
            self.failures.append(
                "The suite as a whole passes less often than it did, beyond what chance explains."
            )
        if new:
            self.failures.append(
                f"{counted(new, 'case')} failed where the case or the check is new or edited; "
                "that must pass, or be accepted."
            )
        growth = None if self.suite.shard else self.suite.token_growth
        if growth is not None and gate.token_growth is not None and not bar.meets(gate.token_growth, growth):
            self.failures.append(
                f"Tokens grew by {percent(growth)}, and the gate allows {percent(gate.token_growth)}."
            )
        self.doubts += comparison.doubts()
        return reach_of(self.suite)

    def _at_best(self, index: int) -> float:
        return bar.Count(*self.each[index]).bounds(self.rounds)[1]

    def _fails_uncompared(self, case: CaseEvidence) -> bool:
        compared = comparable(self.suite, case)
        failures = sum(not draw.failed <= compared for draw in case.scheduled)
        floor = self.suite.gate.case_rate
        most = 1 - failures / max(self.rounds, len(case.scheduled))
        return not bar.meets(most, 1.0 if floor is None else floor)

    def _weigh_critical(self, cases: list[CaseDecision]) -> None:
        troubled = [
            (index, case)
            for index, case in enumerate(self.suite.cases)
            if case.critical and (self.each[index][0] < len(case.scheduled) or case.follow_up)
        ]
        failed = [index for index, case in troubled if _failed_critical(case)]
        for index in failed:
            if cases[index].status != "regressed":
                cases[index] = _FAIL
        if failed:
            self.failures.insert(0, f"{counted(len(failed), 'case')} failed a critical check.")
        elif not self.doubts and (unjudged := sum(_missed_critical(case) for _, case in troubled)):
            self.doubts.append(f"A critical check could not be judged on {counted(unjudged, 'case')}.")

    def _require_a_pass(self) -> None:
        if self.suite.shard or any(each.passes for each in self.counts):
            return
        if lacking := self._lacking():
            self.doubts.append(f"No case passed, and {lacking}.")
        elif self.counts:
            self.failures.append("No case passed.")
        else:
            self.doubts.append("No case ran.")
