"""Keeps a finished run for `history` and `view`."""

from contextlib import closing, suppress
from pathlib import Path

from stillgood.core.errors import SuiteError
from stillgood.core.run import Run
from stillgood.reports import json_report
from stillgood.store.files import remove_old_drafts, write_atomically
from stillgood.store.history import History
from stillgood.store.state import create_state, last_run_path


def keep(run: Run, state: Path) -> None:
    """Also gives each suite its `trend`. Trouble becomes a note on the run, whose verdict stands."""

    def note(text: str) -> None:
        if text not in run.notes:
            run.notes.append(text)

    try:
        if not run.shard:
            with closing(History(state, note)) as history:
                history.add(run)
                for suite in run.suites:
                    suite.trend = history.points(suite.name)
        with suppress(OSError):  # The write then says what is wrong.
            create_state(state)
        remove_old_drafts(state)
        write_atomically(last_run_path(state), json_report.render(run), durable=False)
    except SuiteError as error:
        note(f"This run was not kept in full: {error}")
