"""Runs suites to a verdict."""

import asyncio
import os
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any, TypeVar

from stillgood.core.run import Run, worst
from stillgood.engine.options import Options
from stillgood.engine.preparing import prepare
from stillgood.engine.progress import spending
from stillgood.engine.results import suite_result
from stillgood.engine.session import Session
from stillgood.engine.suite import Suite
from stillgood.engine.trial import Trial

T = TypeVar("T")


def open_session(suites: Sequence[Suite], options: Options) -> Session:
    return Session(options, Path(os.path.commonpath([suite.folder.path for suite in suites])))


async def run_suites(suites: Sequence[Suite], session: Session) -> Run:
    """Validate every suite, then run them side by side under one false-alarm budget."""
    prepared = prepare(suites, session.options)
    trials = [Trial(suite) for suite in prepared if suite.cases]
    compared = [trial for trial in trials if trial.past]
    for trial in compared:
        trial.evidence.share = 1 / len(compared)
    await session.together([trial.run(session) for trial in trials])

    results = [suite_result(trial) for trial in trials]
    stopped = session.dispatcher.stopped
    verdicts = [result.verdict for result in results]
    calls = spending(session.progress.target, session.progress.judge)
    return Run(
        verdict=worst([*verdicts, "undecided"] if stopped else verdicts),
        calls=calls,
        judge_calls=spending(session.progress.judge),
        usd=calls.usd,
        seconds=round(session.seconds, 3),
        started=session.started,
        partial=any(suite.partial for suite in prepared),
        stopped=stopped,
        notes=list(session.notes),
        suites=results,
    )


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """The result of `work`, from ordinary code. Inside a running event loop it gets a thread of its own."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, work).result()
    # With a factory, the runner leaves this thread's current event loop as it found it.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(work)
