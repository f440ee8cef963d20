"""From suites to a run: the steps that the command, `Suite.run` and the pytest plugin all take."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from stillgood.calls.options import Options
from stillgood.calls.session import Session
from stillgood.core.run import Run
from stillgood.engine.prepare import prepare
from stillgood.engine.results import require_a_pass
from stillgood.engine.suite import Suite
from stillgood.engine.suite_trial import SuiteTrial, share_false_alarms


def common_folder(suites: Sequence[Suite]) -> Path:
    return Path(os.path.commonpath([suite.folder.path for suite in suites]))


def open_trials(suites: Sequence[Suite], options: Options) -> list[SuiteTrial]:
    """A trial for each suite, all validated before any call. Those with no selected case are empty."""
    prepared, kind = prepare(suites, options), SuiteTrial
    if options.update:
        from stillgood.approvals.update import UpdatingTrial, refuse_shared_goldens

        refuse_shared_goldens(prepared)
        kind = UpdatingTrial
    trials = []
    for each in prepared:
        with each.suite.folder.environment:
            trials.append(kind(each))
    share_false_alarms([trial for trial in trials if trial.prepared.selected])
    return trials


async def run_trials(trials: Sequence[SuiteTrial], session: Session, *, whole: bool = True) -> Run:
    """Run the trials side by side. Unless they are the `whole` run, none of their cases need pass."""
    drawn = [trial for trial in trials if trial.cases]
    await session.side_by_side([(one.prepared.suite.folder, partial(one.draw, session)) for one in drawn])
    is_partial = any(trial.prepared.partial for trial in trials)
    if not (is_partial or session.options.shard) and any(trial.prepared.goldens for trial in trials):
        from stillgood.approvals.prune import tend_stale_goldens

        prune = session.options.prune and not session.dispatcher.stopped
        if note := tend_stale_goldens([trial.prepared for trial in trials], session.state, prune=prune):
            session.note(note)
    results = [trial.result() for trial in drawn]
    if whole and not session.options.shard:
        require_a_pass(results)
    run, revisions = (
        session.as_run(results, partial=is_partial),
        (trial.prepared.suite.revision for trial in trials),
    )
    run.removed = sorted({file for revision in revisions if revision for file in revision.removed_suites})
    return run
