"""Runs suites to a verdict."""

import asyncio
import os
import sys
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any, TypeVar

from stillgood.calls.options import Options
from stillgood.calls.progress import spending
from stillgood.calls.session import Session
from stillgood.core.errors import NoVerdict
from stillgood.core.run import Run, SuiteResult, run_verdict
from stillgood.engine.prepare import prepare
from stillgood.engine.results import suite_result
from stillgood.engine.suite import Suite
from stillgood.engine.trial import Trial
from stillgood.store.git import head_commit
from stillgood.store.state import find_state
from stillgood.targets.prompt import PromptTarget
from stillgood.text.strings import describe

T = TypeVar("T")


def state_for(suites: Sequence[Suite], options: Options) -> Path:
    return options.state or find_state(Path(os.path.commonpath([suite.folder.path for suite in suites])))


def open_session(suites: Sequence[Suite], options: Options) -> Session:
    return Session(options, state_for(suites, options))


async def run_suites(suites: Sequence[Suite], session: Session) -> Run:
    """Validate every suite, then run them side by side under one false-alarm budget."""
    return await run_trials(open_trials(suites, session.options), session)


def open_trials(suites: Sequence[Suite], options: Options) -> list[Trial]:
    """One for each suite with a selected case, whether or not that falls in this shard."""
    prepared = prepare(suites, options)
    kind = Trial
    if options.update:
        from stillgood.approvals.update import UpdatingTrial, refuse_shared_goldens

        refuse_shared_goldens(prepared)
        kind = UpdatingTrial
    trials = [kind(suite) for suite in prepared if suite.selected]
    compared = sum(trial.past is not None for trial in trials)
    for trial in trials:
        trial.evidence.share = 1 / max(compared, 1)
        trial.evidence.shard = options.shard is not None
        trial.partial = any(suite.partial for suite in prepared)
    return trials


async def run_trials(trials: Sequence[Trial], session: Session) -> Run:
    ours = [trial for trial in trials if trial.cases]
    await session.together([trial.run(session) for trial in ours])
    results = [suite_result(trial) for trial in ours]
    if any(trial.prepared.goldens for trial in ours):
        _note_goldens(ours, results, session)
    return as_run(results, session, trials[0].prepared.suite, partial=trials[0].partial)


def as_run(results: list[SuiteResult], session: Session, suite: Suite, *, partial: bool) -> Run:
    """The results, with all that the session has spent and noted. `suite` is one of those that ran."""
    stopped, calls = session.dispatcher.stopped, spending(session.progress.target, session.progress.judge)
    return Run(
        verdict=run_verdict(results, stopped),
        calls=calls,
        judge_calls=spending(session.progress.judge),
        usd=calls.usd,
        seconds=round(session.seconds, 3),
        started=session.started,
        commit=head_commit(suite.folder.path),
        partial=partial,
        stopped=stopped,
        notes=list(session.notes),
        suites=results,
    )


def _note_goldens(trials: Sequence[Trial], results: Sequence[SuiteResult], session: Session) -> None:
    from stillgood.approvals.prune import tend_stale_goldens
    from stillgood.approvals.update import UpdatingTrial

    for trial, result in zip(trials, results, strict=True):
        if isinstance(trial, UpdatingTrial):
            result.notes += trial.notes
    if not (trials[0].partial or session.options.shard):
        prune = session.options.prune and not session.dispatcher.stopped
        if note := tend_stale_goldens([trial.prepared for trial in trials], session.state, prune=prune):
            session.note(note)


def _loop_for(suites: Sequence[Suite]) -> asyncio.AbstractEventLoop:
    """uvloop is quicker, but an application's code may patch the loop, which only asyncio's allows."""
    if sys.platform == "win32" or not suites or not all(isinstance(s.target, PromptTarget) for s in suites):
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


def wait_for(work: Coroutine[Any, Any, T], suites: Sequence[Suite] = ()) -> T:
    """The result of `work` on `suites`, from ordinary code. In a running loop it gets its own thread."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: wait_for(work, suites)).result()
    results: list[T] = []

    # The runner takes the `repr` of its task, result and all, when it hands Ctrl-C back.
    async def keep_result() -> None:
        results.append(await work)

    # With a factory, the runner leaves this thread's current event loop as it found it.
    with asyncio.Runner(loop_factory=lambda: _loop_for(suites)) as runner:
        try:
            runner.run(keep_result())
        except SystemExit as error:  # From a task that the user's code started. asyncio lets it end the loop.
            raise NoVerdict(f"the code under test ended the run with {describe(error)}") from error
    return results[0]
