"""Did anything get worse than the reference? Joins the two tests, and picks the draws worth making."""

from stillgood.gate import decline, suspects
from stillgood.gate.evidence import CaseDecision, CaseEvidence, SuiteEvidence, Want
from stillgood.gate.rounds import first_rounds, missing_rounds, rounds_for_bar, takes_part
from stillgood.gate.stats import fisher
from stillgood.gate.tallies import comparable, reference_tally, tally
from stillgood.text.strings import counted

_NAMED = 20
"""Once the run is lost, follow-ups only put names to the failure, and this many are enough."""
_PART_OF_A_DECLINE = 0.25


class Comparison:
    """What the draws so far say of a suite that has a reference."""

    def __init__(self, suite: SuiteEvidence) -> None:
        self.suite = suite
        self.findings: dict[int, suspects.Examination] = {}
        for index, case in enumerate(suite.cases):
            if found := _examine(suite, case):
                self.findings[index] = found
        self.open = [index for index, found in self.findings.items() if found.open]
        self.regressed = [index for index, found in self.findings.items() if found.status == "regressed"]
        self.trend = decline.Trend(False, first_rounds(suite))
        if not suite.shard and (suite.redrawable or suite.gate.noisy):
            self.trend = decline.trend(suite, self.regressed + self.open if suite.gate.regressions else ())
        self.lost = self.trend.declined or len(self.regressed) > suite.gate.regressions

    def wants(self) -> list[Want]:
        """Follow-ups go before further rounds, since one confirmed case makes those needless."""
        pursued = [index for index in self.open if self._asks(index)]
        if self.lost:
            pursued = self._few(pursued)
        elif self.suite.shard and len(pursued) > _NAMED and decline.trend(self.suite).declined:
            # A shard cannot rule on a decline, but a few confirmed cases would fail it just as well.
            pursued = self._few(pursued) or pursued
        fixed = self._perhaps_fixed()
        if self.open or self.lost:
            return self._follow(pursued + fixed)
        rounds = missing_rounds(self.suite, rounds_for_bar(self.suite), self.trend.rounds)
        return rounds or self._follow(fixed)

    def _asks(self, index: int) -> bool:
        return bool(self.findings[index].follow_ups or self.findings[index].references)

    def _perhaps_fixed(self) -> list[int]:
        hopes = [index for index, found in self.findings.items() if not found.open and self._asks(index)]
        if self.suite.reference == "drawn":
            # Noise flips single samples up as often as down. Only a surplus is worth calls.
            noise = sum(found.open or found.status == "flaky" for found in self.findings.values())
            if len(hopes) <= 2 * noise:
                return [index for index in hopes if self.suite.cases[index].follow_up]
        return hopes

    def _few(self, pursued: list[int]) -> list[int]:
        cases, enough = self.suite.cases, _NAMED + self.suite.gate.regressions
        begun = sum(bool(case.follow_up) for case in cases)
        likeliest = sorted(pursued, key=lambda index: -self.findings[index].odds)
        old = [index for index in likeliest if cases[index].follow_up]
        new = [index for index in likeliest if not cases[index].follow_up]
        return (old + new[: max(0, enough - begun)])[: max(0, enough - len(self.regressed))]

    def _follow(self, indices: list[int]) -> list[Want]:
        wants = []
        for index in indices:
            found = self.findings[index]
            if found.follow_ups:
                wants.append(Want(index, "follow_up", found.follow_ups))
            if found.references:
                wants.append(Want(index, "reference", found.references))
        return wants

    def decisions(self) -> dict[int, CaseDecision]:
        """The statuses that come of comparing, by the case's place in the suite."""
        decisions = {index: found.decision for index, found in self.findings.items() if found.decision}
        if self.trend.declined:
            for index, decision in decisions.items():
                if decision.status == "flaky" and (worse := self._worse(self.suite.cases[index], decision)):
                    decisions[index] = CaseDecision("suspect", worse)
        return decisions

    def _worse(self, case: CaseEvidence, decision: CaseDecision) -> tuple[str, ...]:
        return tuple(
            check
            for check in decision.checks
            if not case.replayed
            and fisher(reference_tally(self.suite, case, check), tally(case.scheduled, check))
            <= _PART_OF_A_DECLINE
        )

    def doubts(self) -> list[str]:
        """What keeps the comparison from being complete."""
        doubts = []
        if self.open:
            doubts.append(f"{counted(len(self.open), 'suspect')} could not be confirmed or cleared.")
        if self.suite.reference == "drawn":
            rounds = self.trend.rounds
            compared = filter(takes_part, self.suite.cases)
            if unknown := sum(any(draw.error for draw in case.reference[:rounds]) for case in compared):
                doubts.append(f"The reference could not be judged on {counted(unknown, 'case')}.")
        if not doubts and missing_rounds(self.suite, 0, self.trend.rounds):
            doubts.append("The comparison with the reference needs more samples than were drawn.")
        return doubts


def _examine(suite: SuiteEvidence, case: CaseEvidence) -> suspects.Examination | None:
    failed = [draw.failed for draw in case.scheduled if draw.failed]
    if not failed:
        return suspects.examine_passing(suite, case) if case.scheduled else None
    checks = comparable(suite, case) & frozenset().union(*failed)
    return suspects.examine_failing(suite, case, checks) if checks else None
