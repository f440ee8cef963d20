"""Did anything get worse than the reference? Joins the two tests, and picks the draws worth making."""

from functools import cached_property

from msgspec import structs

from stillgood.gate import decline, suspects
from stillgood.gate.bar import meets
from stillgood.gate.evidence import CaseDecision, CaseEvidence, SuiteEvidence, Want
from stillgood.gate.rounds import lacks_rounds, missing_rounds, planned_rounds, rounds_for_bar, takes_part
from stillgood.gate.stats import fisher
from stillgood.gate.tallies import reference_tally, tally
from stillgood.text.strings import counted

_NAMED, _NAMED_DRAWN = 5, 3
"""Once the run is lost, follow-ups only put names to the failure, and this many are enough."""
_TRIED = 20
"""And no more cases than this are followed up in search of them."""
_CHEAP = 2
"""The draws of a step that never waits for those of other cases."""
_PART_OF_A_DECLINE = 0.25


class Comparison:
    """What the draws so far say of a suite that has a reference."""

    def __init__(self, suite: SuiteEvidence) -> None:
        self.suite = suite
        self.findings: dict[int, suspects.Examination] = {}
        for index, case in enumerate(suite.cases):
            if found := suspects.examine(suite, case):
                self.findings[index] = found
        self.open = [index for index, found in self.findings.items() if found.open]
        self.regressed = [index for index, found in self.findings.items() if found.status == "regressed"]
        self.too_many = len(self.regressed) > suite.gate.regressions
        self.trend = decline.Trend(False, planned_rounds(suite))
        if not suite.shard and (suite.redrawable or suite.gate.noisy):
            self.trend = decline.trend(suite, self.regressed + self.open if suite.gate.regressions else ())

    @cached_property
    def before_and_now(self) -> tuple[float, float] | None:
        return decline.mean_rates(self.suite, self.trend.rounds)

    def wants(self, lost: bool) -> list[Want]:
        """Follow-ups go before further rounds, since one confirmed case makes those needless.

        The run may be `lost` already, for a reason that lies outside of the comparison.
        """
        lost = lost or self.trend.declined or self.too_many
        asking = sorted(filter(self._asks, self.open), key=lambda index: -self.findings[index].odds)
        # A reference that has yet to pass is cheap to settle, and would else be left as a suspect.
        unsettled = [index for index in asking if self._asks_one_reference(index)]
        pursued = [index for index in asking if not self._asks_one_reference(index)]
        if lost:
            pursued = self._few(pursued)
        elif self.suite.shard and len(pursued) > _TRIED and self._would_decline():
            # A shard cannot rule on a decline, but a few confirmed cases would fail it just as well.
            pursued = self._few(pursued) or pursued
        else:
            pursued = self._cheap_or_likeliest(pursued)
        fixed = self._perhaps_fixed()
        if self.open or lost:
            return self._follow(unsettled + pursued + fixed)
        rounds = missing_rounds(self.suite, rounds_for_bar(self.suite), self.trend.rounds)
        return rounds or self._follow(fixed)

    def _cost(self, index: int) -> int:
        return self.findings[index].follow_ups + self.findings[index].references

    def _asks(self, index: int) -> bool:
        return self._cost(index) > 0

    def _asks_one_reference(self, index: int) -> bool:
        return self._cost(index) == self.findings[index].references == 1

    def _would_decline(self) -> bool:
        return decline.trend(structs.replace(self.suite, frugal=True)).declined

    def _perhaps_fixed(self) -> list[int]:
        hopes = [index for index, found in self.findings.items() if not found.open and self._asks(index)]
        cases = self.suite.cases
        if drawn := sum(self.suite.is_drawn(cases[index]) for index in hopes):
            # Noise flips single samples up as often as down. Only a surplus is worth calls.
            noise = sum(found.open or found.status == "flaky" for found in self.findings.values())
            if drawn <= 2 * noise:
                return [index for index in hopes if cases[index].follow_up or not cases[index].drawn]
        return hopes

    def _names_wanted(self, pursued: list[int]) -> int:
        drawn = any(self.suite.is_drawn(self.suite.cases[index]) for index in pursued)
        return (_NAMED_DRAWN if drawn else _NAMED) + self.suite.gate.regressions

    def _few(self, pursued: list[int]) -> list[int]:
        cases = self.suite.cases
        begun = sum(
            bool(cases[index].follow_up) and found.status not in (None, "fixed")
            for index, found in self.findings.items()
        )
        old = [index for index in pursued if cases[index].follow_up]
        new = [index for index in pursued if not cases[index].follow_up]
        tried = old + new[: max(0, _TRIED + self.suite.gate.regressions - begun)]
        return tried[: max(0, self._names_wanted(pursued) - len(self.regressed))]

    def _cheap_or_likeliest(self, pursued: list[int]) -> list[int]:
        """Costly steps go a few at a time, since the first to be confirmed spare the rest."""
        costly = [index for index in pursued if self._cost(index) > _CHEAP]
        waiting = set(costly[max(self._names_wanted(pursued), len(self.suite.cases) // 20) :])
        return [index for index in pursued if index not in waiting]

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
        if self._decline():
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

    def failures(self) -> list[str]:
        failures = []
        if self.too_many:
            allowed = self.suite.gate.regressions
            beyond = f", and the gate allows {allowed:,}" if allowed else ""
            failures.append(f"{counted(len(self.regressed), 'case')} regressed{beyond}.")
        return failures + self._decline()

    def _decline(self) -> list[str]:
        """Losses in some cases do not make a decline of a suite that gained as much in others."""
        if not self.trend.declined:
            return []
        before, now = self.before_and_now or (0.0, 0.0)
        if self.too_many and meets(now, before):
            return []
        if not meets(before, now):
            return ["Some cases got worse, beyond what chance explains, though others gained more."]
        return ["The suite as a whole passes less often than it did, beyond what chance explains."]

    def reach(self) -> str:
        """What a run that passes may have missed, where its own samples give cause to wonder."""
        if not self.suite.redrawable:
            flips = sum(found.status == "suspect" for found in self.findings.values())
            return "One noisy answer a case is too few to confirm a suspect." if flips else ""
        unsteady = 0
        for index, found in self.findings.items():
            case = self.suite.cases[index]
            if found.status == "flaky" and not case.replayed:
                unsteady += all(draw.failed for draw in case.scheduled + case.follow_up)
        if not unsteady:
            return ""
        return f"{counted(unsteady, 'case')} never passed, but failed too often before for a break to show."

    def doubts(self) -> list[str]:
        """What keeps the comparison from being complete."""
        doubts = []
        if self.open:
            doubts.append(f"{counted(len(self.open), 'suspect')} could not be confirmed or cleared.")
        if self.suite.reference == "drawn":
            rounds = self.trend.rounds
            compared = [case for case in self.suite.cases if case.drawn and takes_part(case)]
            if unknown := sum(any(draw.error for draw in case.reference[:rounds]) for case in compared):
                doubts.append(f"The reference could not be judged on {counted(unknown, 'case')}.")
        if not doubts and lacks_rounds(self.suite, self.trend.rounds):
            doubts.append("The comparison with the reference needs more samples than were drawn.")
        return doubts
