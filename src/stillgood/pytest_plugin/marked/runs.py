"""Runs one marked test for as long as its outcome is in doubt."""

from collections.abc import Callable, Generator
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

from stillgood.api.running_test import RunningTest, current_test
from stillgood.core.verdict import Verdict
from stillgood.engine.replays import mark_replay, replies_of
from stillgood.engine.trial import Trial
from stillgood.gate import decide
from stillgood.loading.arguments import FailsOn
from stillgood.pytest_plugin import internals
from stillgood.pytest_plugin.marked.execution import EXECUTION, Execution
from stillgood.pytest_plugin.marked.failures import is_failure, reason_for
from stillgood.pytest_plugin.marked.wide_fixtures import WideFixtures
from stillgood.pytest_plugin.neighbours import Reruns, restart_timer
from stillgood.pytest_plugin.places import place_of
from stillgood.pytest_plugin.results import MarkedResult, Vote
from stillgood.pytest_plugin.settings import Marking

if TYPE_CHECKING:
    from stillgood.pytest_plugin.marked.recorder import Recorder


class MarkedTest:
    """The source of samples for `trial`, whose one case is this test."""

    def __init__(
        self,
        item: pytest.Item,
        marking: Marking,
        result: MarkedResult,
        trial: Trial,
        recorder: "Recorder | None",
        wide: WideFixtures,
    ) -> None:
        self.result = result
        self.executions: list[Execution] = []
        self.allowed = set(marking.may_record)
        """The kinds of private data that its recording may hold."""
        self._item, self._marking, self._trial, self._recorder = item, marking, trial, recorder
        self.reruns = Reruns(item)
        self._wide = wide
        self._properties = list(item.user_properties)

    def run(self, nextitem: pytest.Item | None, running: Callable[[int], RunningTest]) -> None:
        """`running` describes the run with a given index to `expect` and `Conversation`."""
        indices, session = self._indices(), self._item.session
        index: int | None = next(indices)
        while index is not None:
            self.executions.append(execution := Execution(index))
            watching = self._recorder.watching(self._item, execution) if self._recorder else nullcontext()
            with watching, current_test.holding(running(index)) as test:
                test.is_marked = True
                self._set_up_and_call(execution)
                self._wide.note_use(self._item, test.answer)
                self._judge(execution, test)
                broke = execution.sample.error and execution.reports[-1].failed and not test.failed_critical
                again = broke and self.reruns.grants_one()
                # What is torn down depends on whether this run is the last.
                if not again:
                    index = None if execution.excused and len(self.executions) == 1 else next(indices, None)
                last = None if session.shouldfail or session.shouldstop else nextitem
                # A parent as the next item keeps every fixture that is wider than the function.
                self._tear_down(execution, last if index is None else self._item.parent)
            if again and not execution.reports[-1].failed:
                self.reruns.take(self.executions.pop().reports[-2])
            elif execution.reports[-1].failed or self._has_fault(execution):
                self._end_in_error(execution, last, owes_teardown=index is not None)
                break
        self.result.group = self._wide.varying
        if self._recorder and self._recorder.mode == "cache":  # Tests that send the same share its answers.
            self.result.group = self.result.group or " ".join(replies_of(self.executions[0].sample))
        self._wide.restore()

    @property
    def fails_alone(self) -> bool:
        """Whether it fails the run, however the other tests come out."""
        return (
            any(each.is_final for each in self.executions) or decide(self._trial.evidence).verdict != "pass"
        )

    @property
    def telling(self) -> Execution:
        """The run to report."""
        last = self.executions[-1]
        if last.is_final or not self.result.votes:
            return last
        vote = min(self.result.votes, key=lambda vote: vote.runs[-1].outcome == "pass")
        return next(each for each in self.executions if each.sample is vote.runs[-1])

    def _indices(self) -> Generator[int]:
        """Each index to run, chosen in the light of the runs before it."""
        for job in self._trial.jobs():
            vote = Vote(job.sample_index, [], follow_up=job.kind == "follow_up")
            yield from self._vote(vote)
            self.result.votes.append(vote)
            self._trial.add(job, self.result.sample_of(vote))
            mark_replay(case := self._trial.cases[0])
            self.result.replayed = case.evidence.replayed
            del self.result.votes[: -len(case.samples)]  # An acceptance may have started over.
            if self.executions[-1].is_final:
                return

    def _vote(self, vote: Vote) -> Generator[int]:
        samples, needed, passes = self._marking.samples, self._marking.passes, 0
        while passes < needed <= passes + samples - len(vote.runs):
            yield vote.index * samples + len(vote.runs)
            execution = self.executions[-1]
            execution.sample.follow_up = vote.follow_up
            vote.runs.append(execution.sample)
            vote.place = execution.place
            passes += execution.sample.outcome == "pass"
            if execution.is_final:
                break

    def _set_up_and_call(self, execution: Execution) -> None:
        item = self._item
        item.stash[EXECUTION] = execution
        if len(self.executions) > 1 or self.reruns.taken:
            restart_timer(item, in_call=False)
            item.user_properties[:] = self._properties
            internals.forget_last_run(item)
            self._wide.run_again()
        internals.open_request(item)
        execution.reports.append(internals.call_and_report(item, "setup", log=False))
        if execution.reports[0].passed:
            execution.reports.append(internals.call_and_report(item, "call", log=False))
        if self._recorder:
            self._recorder.collect()

    def _judge(self, execution: Execution, test: RunningTest) -> None:
        sample, report, key = execution.sample, execution.reports[-1], self.result.key
        sample.answer, sample.leaked = sample.answer or test.answer, bool(test.caught)
        execution.goldens = [] if test.failed_critical else test.goldens
        error = next((error for failed, error in execution.raised if failed is report), None)
        critical = self._marking.critical or test.failed_critical
        self.allowed |= test.allowed
        if self._recorder and test.failed_critical:
            self._recorder.drop_private()
        if self._recorder:
            self._recorder.withhold(self._item, test.caught)
        if self._has_fault(execution):
            return
        if execution.excused:
            sample.error = "it ran at first, and was skipped on a later sample"
        elif report.passed and not execution.raised and self._recorder and self._recorder.cut_off:
            sample.checks = [Verdict("finished", "fail", f"the answer was {self._recorder.cut_off}", key=key)]
        elif report.passed and not execution.raised:
            sample.checks = [Verdict("test", "pass", key=key, critical=critical)]
        elif error is None:
            sample.error = "a subtest failed" if report.passed else report.longreprtext
        elif report.when == "call" and len(execution.raised) == 1 and is_failure(error, self._fails_on):
            name = "critical test" if critical else "test"
            sample.checks = [Verdict(name, "fail", reason_for(error), key=key, critical=critical)]
            function, root = getattr(self._item, "function", None), self._item.config.rootpath
            execution.place = place_of(error, function, root, test.links.get(error))
            self.result.critical |= critical
            self._trial.evidence.cases[0].critical = frozenset({key} if self.result.critical else ())
        else:
            sample.error = f"its {'body' if report.when == 'call' else 'setup'} raised {reason_for(error)}"
        execution.raised.clear()

    @property
    def _fails_on(self) -> list[FailsOn]:
        """After a model's turn that did not finish, whatever breaks is that turn's doing."""
        return [Exception] if self._recorder and self._recorder.cut_off else self._marking.fails_on

    def _has_fault(self, execution: Execution) -> bool:
        if fault := self._recorder and self._recorder.fault:
            execution.sample.error, execution.sample.checks = fault, []
        return bool(fault)

    def _tear_down(self, execution: Execution, nextitem: Any) -> None:
        execution.reports.append(
            internals.call_and_report(self._item, "teardown", log=False, nextitem=nextitem)
        )
        del self._item.stash[EXECUTION]
        internals.close_request(self._item)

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
            rest = partial(internals.tear_down_until, self._item, nextitem)
            if (call := pytest.CallInfo.from_call(rest, "teardown")).excinfo:
                failure = self._item.repr_failure(call.excinfo)
                execution.reports[-1].sections.append(("Also, in a wider fixture's teardown", str(failure)))
