"""What to draw next, and the verdict."""

from stillgood.core.run import RunVerdict
from stillgood.gate import bar
from stillgood.gate.evidence import CaseDecision, CaseEvidence, Decision, Draw, SuiteEvidence, Want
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
    return missing_rounds(suite, first, first) or Comparison(suite).wants(_is_lost(suite))


def decide(suite: SuiteEvidence) -> Decision:
    """The verdict on the draws so far. Missing draws leave it undecided, unless failure is certain."""
    return _Judgement(suite).decision()


def _is_lost(suite: SuiteEvidence) -> bool:
    """Whether some case fails the run already, whatever the comparison may find."""
    must_pass = suite.gate.case_rate is None
    return any(
        not case.critical.isdisjoint(draw.failed)
        or (must_pass and not draw.failed <= comparable(suite, case))
        for case in suite.cases
        for draw in case.scheduled
        if draw.failed
    )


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
        self.overlap = bar.overlap(suite.cases)
        self.reach, self.declined, self.worse = "", False, False
        self.before_and_now: tuple[float, float] | None = None

    def decision(self) -> Decision:
        cases = self._own_statuses(self._weigh_rates())
        if self.suite.reference != "none":
            missed_bars = len(self.failures)
            self._weigh_comparison(cases)
            self.worse = len(self.failures) > missed_bars
        self._weigh_critical(cases)
        if not self.suite.shard:
            if self.suite.gate.macro_f1 is not None and self.suite.cases:
                self._weigh_macro_f1(self.suite.gate.macro_f1)
            self._require_verdicts()
            if not self.failures and not self.doubts:
                self._require_a_pass(cases)
        shown = bar.errors_as_failures(self.counts)
        verdict: RunVerdict = "fail" if self.failures else "undecided" if self.doubts else "pass"
        return Decision(
            verdict=verdict,
            cases=cases,
            reasons=self.failures or self.doubts,
            pass_rate=bar.mean_rate(shown),
            interval=bar.interval(shown, self.overlap),
            pass_k=bar.pass_k(shown),
            reach=self.reach if verdict == "pass" else "",
            before_and_now=self.before_and_now,
            declined=self.declined,
            worse=self.worse,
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
            verb = f"fell below the case rate of {percent(gate.case_rate)}"
            self._weigh_floor(self.counts, gate.case_rate, verb)
        elif not stated and not compared:
            self._weigh_floor(self.counts if gate.macro_f1 is None else self._but_labels(), 1.0, "failed")
        if gate.pass_rate is not None and not suite.shard and suite.cases:
            return self._weigh_pass_rate(gate.pass_rate, unfinished and may_add_rounds(suite))
        return stated or compared

    def _but_labels(self) -> bar.Counts:
        """The counts with wrong labels forgiven, since the bar on macro F1 says how many are fine."""
        keys = self.suite.classifying

        def forgiven(draw: Draw) -> Draw:
            return Draw(draw.passed | (draw.failed & keys), draw.failed - keys, draw.error)

        return bar.gather([bar.count(list(map(forgiven, case.scheduled))) for case in self.suite.cases])

    def _weigh_macro_f1(self, wanted: float) -> None:
        found = self.suite.macro_f1
        if lacking := self._lacking():
            self.doubts = self.doubts or [f"{lacking}, so macro F1 is not known."]
        elif found is None:
            self.failures.append("No answer was given a label, so there is no macro F1.")
        elif not bar.meets(found, wanted):
            shown = "just" if percent(found) == percent(wanted) else f"{percent(found)},"
            self.failures.append(f"Macro F1 is {shown} below the bar of {percent(wanted)}.")

    def _weigh_floor(self, counts: bar.Counts, floor: float, verb: str) -> None:
        bounds = [(each.bounds(self.rounds), cases) for each, cases in counts.items()]
        if below := sum(cases for (_, most), cases in bounds if not bar.meets(most, floor)):
            self.failures.append(f"{below:,} of {counted(len(self.each), 'case')} {verb}.")
        elif not self.doubts and not all(bar.meets(least, floor) for (least, _), _ in bounds):
            self.doubts.append(f"{self._lacking()}.")

    def _weigh_pass_rate(self, wanted: float, may_go_on: bool) -> bool:
        least, most = bar.rate_bounds(self.counts, self.rounds)
        may_recover = may_go_on and bar.within_noise(self.counts, most, wanted, self.overlap)
        if not bar.meets(most, wanted) and not may_recover:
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

    def _weigh_comparison(self, cases: list[CaseDecision]) -> None:
        """Updates `cases`."""
        from stillgood.gate.comparison import Comparison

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
        self.failures += comparison.failures()
        self.declined = comparison.trend.declined and not comparison.too_many
        if new:
            self.failures.append(
                f"{counted(new, 'case')} failed where the case or the check is new or edited; "
                "that must pass, or be accepted."
            )
        growth = None if self.suite.shard else self.suite.token_growth
        if growth is not None and gate.token_growth is not None and not bar.meets(gate.token_growth, growth):
            self.declined = True
            self.failures.append(
                f"Tokens grew by {percent(growth)}, and the gate allows {percent(gate.token_growth)}."
            )
        self.doubts += comparison.doubts()
        self.reach, self.before_and_now = comparison.reach(), comparison.before_and_now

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

    def _require_verdicts(self) -> None:
        """A check that met only errors has tested nothing, whatever the bars forgive."""
        if not any(each.errors or each.failures for each in self.counts):
            return
        draws = {draw for case in self.suite.cases for draw in case.scheduled}
        unjudged = {check for draw in draws for check in draw.unjudged}
        judged = {check for draw in draws for check in (draw.passed - draw.idle) | draw.failed}
        if silent := unjudged - judged:
            self.doubts.append(f"{counted(len(silent), 'check')} got no verdict on any case.")

    def _require_a_pass(self, cases: list[CaseDecision]) -> None:
        suite = self.suite
        if any(each.passes for each in self.counts):
            return
        accepted = (
            decided.status in ("known_failing", "flaky") and not suite.is_drawn(case)
            for case, decided in zip(suite.cases, cases, strict=True)
        )
        if cases and suite.reference != "none" and all(accepted):
            return
        if lacking := self._lacking():
            self.doubts.append(f"No case passed, and {lacking}.")
        elif self.counts:
            self.failures.append("No case passed.")
        else:
            self.doubts.append("No case ran.")
