"""Runs one marked test for as long as its outcome is in doubt."""

from collections.abc import Callable, Generator
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest
from _pytest.runner import call_and_report
from msgspec import structs

from stillgood.core.chat import Message
from stillgood.core.run import Sample
from stillgood.core.verdict import Verdict
from stillgood.engine.expected_goldens import GoldenUpdate
from stillgood.engine.surroundings import here
from stillgood.engine.tracking import Tracked
from stillgood.gate import BASELINE_SAMPLES, DrawKind, SuiteEvidence, decide, next_draws
from stillgood.pytest_plugin.as_suite import as_sample
from stillgood.pytest_plugin.failures import is_failure, reason_for
from stillgood.pytest_plugin.news import MarkedResult, Vote
from stillgood.pytest_plugin.settings import Marking

if TYPE_CHECKING:
    from stillgood.pytest_plugin.watching import Watcher


class Execution:
    """One run of a test, with fresh function fixtures."""

    def __init__(self, index: int) -> None:
        self.sample = Sample("", [], index)
        self.reports: list[pytest.TestReport] = []
        """Setup, then the call if there was one, then teardown."""
        self.raised: list[tuple[pytest.TestReport, BaseException]] = []
        self.goldens: list[GoldenUpdate] = []
        self.prompt: list[Message] = []
        self.calls: Callable[[], str] | None = None
        """The application's model calls, in words."""

    @property
    def excused(self) -> bool:
        return any(report.skipped or hasattr(report, "wasxfail") for report in self.reports)

    @property
    def is_final(self) -> bool:
        """Nothing that another run could show would make up for this one."""
        return self.sample.outcome == "error" or any(verdict.critical for verdict in self.sample.problems)


class MarkedTest:
    def __init__(
        self,
        item: pytest.Item,
        marking: Marking,
        result: MarkedResult,
        tracked: Tracked,
        suite: SuiteEvidence,
        watcher: "Watcher | None",
    ) -> None:
        self.result = result
        self.executions: list[Execution] = []
        self._item, self._marking, self._tracked, self._watcher = item, marking, tracked, watcher
        self._alone = structs.replace(suite, cases=[tracked.evidence], shard=True)
        self._properties = list(item.user_properties)

    def run(self, nextitem: pytest.Item | None, *, accept: bool) -> None:
        plan, session = self._plan(accept), self._item.session
        index: int | None = next(plan)
        while index is not None:
            execution = Execution(index)
            self.executions.append(execution)
            with self._watcher.watching(self._item, execution) if self._watcher else nullcontext():
                self._set_up_and_call(execution)
                index = None if execution.excused and len(self.executions) == 1 else next(plan, None)
                # A parent as the next item keeps every fixture that is wider than the function.
                last = None if session.shouldfail or session.shouldstop else nextitem
                self._tear_down(execution, last if index is None else self._item.parent)
            if execution.reports[-1].failed or self._has_fault(execution):
                self._end_in_error(execution, last, owes_teardown=index is not None)
                return

    @property
    def fails_alone(self) -> bool:
        """Whether it fails the run, however the other tests come out."""
        return any(each.is_final for each in self.executions) or decide(self._alone).verdict != "pass"

    @property
    def telling(self) -> Execution:
        """The run to report."""
        last = self.executions[-1]
        if last.is_final or not self.result.votes:
            return last
        vote = min(self.result.votes, key=lambda vote: as_sample(vote).outcome == "pass")
        return next(each for each in self.executions if each.sample is vote.runs[vote.telling])

    def _plan(self, accept: bool) -> Generator[int]:
        """Each index to run, chosen in the light of the runs before it."""
        wanted: list[tuple[DrawKind, int]] = [("scheduled", BASELINE_SAMPLES if accept else 1)]
        while wanted:
            for kind, count in wanted:
                for number in self._tracked.take_indices(kind, count):
                    vote = Vote(number, [], follow_up=kind == "follow_up")
                    yield from self._vote(vote)
                    self.result.votes.append(vote)
                    self._tracked.add(kind, as_sample(vote))
                    if self.executions[-1].is_final:
                        return
            if accept or self._alone.reference == "none":
                return
            wanted = [(want.kind, want.count) for want in next_draws(self._alone)]

    def _vote(self, vote: Vote) -> Generator[int]:
        samples, needed, passes = self._marking.samples, self._marking.passes, 0
        while passes < needed <= passes + samples - len(vote.runs):
            yield vote.index * samples + len(vote.runs)
            execution = self.executions[-1]
            execution.sample.follow_up = vote.follow_up
            vote.runs.append(execution.sample)
            passes += execution.sample.outcome == "pass"
            if execution.is_final:
                break
        vote.telling = len(vote.runs) - 1  # The run that settles a vote comes out as the vote does.

    def _set_up_and_call(self, execution: Execution) -> None:
        item: Any = self._item
        here.begin(item, execution.sample.index)
        item.stash[EXECUTION] = execution
        if len(self.executions) > 1:
            item._report_sections.clear()
            item.user_properties[:] = self._properties
            if isinstance(item.parent, pytest.Class):
                vars(item).pop("_instance", None)
                item._obj = None
        if getattr(item, "_request", None) is False:
            item._initrequest()
        execution.reports.append(call_and_report(item, "setup", log=False))
        if execution.reports[0].passed:
            execution.reports.append(call_and_report(item, "call", log=False))
        if self._watcher:
            self._watcher.collect()
        self._judge(execution)

    def _judge(self, execution: Execution) -> None:
        sample, report, key = execution.sample, execution.reports[-1], self.result.key
        sample.answer = sample.answer or here.answer
        execution.goldens = [] if here.failed_critical else here.goldens
        error = next((error for failed, error in execution.raised if failed is report), None)
        critical = self._marking.critical or here.failed_critical
        if self._has_fault(execution):
            return
        if execution.excused:
            sample.error = "it ran at first, and was skipped on a later sample"
        elif report.passed and not execution.raised:
            sample.checks = [Verdict("test", "pass", key=key, critical=critical)]
        elif error is None:
            sample.error = "a subtest failed" if report.passed else report.longreprtext
        elif (
            report.when == "call" and len(execution.raised) == 1 and is_failure(error, self._marking.fails_on)
        ):
            name = "critical test" if critical else "test"
            sample.checks = [Verdict(name, "fail", reason_for(error), key=key, critical=critical)]
            self.result.critical |= critical
            self._tracked.evidence.critical = frozenset({key} if self.result.critical else ())
        else:
            sample.error = f"its {'body' if report.when == 'call' else 'setup'} raised {reason_for(error)}"
        execution.raised.clear()

    def _has_fault(self, execution: Execution) -> bool:
        if fault := self._watcher and self._watcher.fault:
            execution.sample.error, execution.sample.checks = fault, []
        return bool(fault)

    def _tear_down(self, execution: Execution, nextitem: Any) -> None:
        item: Any = self._item
        execution.reports.append(call_and_report(item, "teardown", log=False, nextitem=nextitem))
        del item.stash[EXECUTION]
        if hasattr(item, "_request"):
            item._request, item.funcargs = False, None

    def _end_in_error(
        self, execution: Execution, nextitem: pytest.Item | None, *, owes_teardown: bool
    ) -> None:
        sample = execution.sample
        if not sample.error:
            cause = reason_for(execution.raised[-1][1]) if execution.raised else "an error"
            sample.error, sample.checks = f"its teardown raised {cause}", []
        votes = self.result.votes
        if not (votes and votes[-1].runs[-1] is sample):
            votes.append(Vote(sample.index // self._marking.samples, [sample], follow_up=sample.follow_up))
        if owes_teardown:
            rest = partial(self._item.session._setupstate.teardown_exact, nextitem)
            if (call := pytest.CallInfo.from_call(rest, "teardown")).excinfo:
                failure = self._item.repr_failure(call.excinfo)
                execution.reports[-1].sections.append(("Also, in a wider fixture's teardown", str(failure)))


EXECUTION = pytest.StashKey[Execution]()
