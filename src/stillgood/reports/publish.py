"""What becomes of a finished run: it is kept, shown, and written to reports."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from msgspec import structs

from stillgood.core.errors import SuiteError
from stillgood.core.run import Run
from stillgood.reports import json_report
from stillgood.reports.files import write_report
from stillgood.reports.terminal.run_view import show_run
from stillgood.reports.terminal.screen import Screen
from stillgood.store.baseline import entry_name
from stillgood.store.environment import in_ci
from stillgood.store.files import remove_old_drafts, write_atomically
from stillgood.store.history import History
from stillgood.store.state import create_state, last_run_path
from stillgood.text.privacy import learn_variables, mask_data, private_values


def publish(
    run: Run, state: Path, reports: Sequence[Path] = (), show: Callable[[Run], None] | None = None
) -> Run:
    """The run is shown before its reports are written, since one of them may fail."""
    learn_variables()  # An application may have set some as it ran.
    _keep(run, state)
    if show:
        show(run)
    for path in reports:
        write_report(_passed_on(run) if run.shard else run, path)
    return run


def _passed_on(run: Run) -> Run:
    """The run as other jobs may have it: under CI, masked once a check has caught something."""
    samples = (sample for suite in run.suites for case in suite.cases for sample in case.samples)
    if in_ci() and (private_values.any_caught or any(sample.leaked for sample in samples)):
        parts = {name: mask_data(getattr(run, name)) for name in ("suites", "notes", "draft")}
        return structs.replace(run, **parts)
    return run


def _as_last_run(run: Run) -> Run:
    """CI caches the state folder. Where the run is masked, its cases must still be told apart."""
    if (kept := _passed_on(run)) is not run:
        for masked, suite in zip(kept.suites, run.suites, strict=True):
            masked.masked = True
            for shown, case in zip(masked.cases, suite.cases, strict=True):
                shown.id = entry_name(case.id)
    return kept


def show_verdict(run: Run, screen: Screen, *, every: bool) -> None:
    """In the terminal, and to GitHub Actions where that is running."""
    show_run(run, screen, every=every)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        from stillgood.reports.github import announce

        announce(run, screen)


def _keep(run: Run, state: Path) -> None:
    """For `history` and `view`. Trouble becomes a note on the run, whose verdict stands."""

    def note(text: str) -> None:
        if text not in run.notes:
            run.notes.append(text)

    try:
        if not (run.shard or any(suite.comparison for suite in run.suites)):
            with closing(History(state, note)) as history:
                history.add(_passed_on(run))
                for suite in run.suites:
                    suite.trend = history.points(suite.name)
        with suppress(OSError):  # The write then says what is wrong.
            create_state(state)
        remove_old_drafts(state)
        write_atomically(last_run_path(state), json_report.render(_as_last_run(run)), durable=False)
    except SuiteError as error:
        note(f"This run was not kept in full: {error}")
