"""Under GitHub Actions: the step summary, and annotations at the lines of failing cases."""

import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from stillgood.core.errors import Where
from stillgood.core.run import Run
from stillgood.reports import markdown, summary
from stillgood.reports.excerpts import evidence, excerpt, labelled, one_line
from stillgood.reports.terminal.screen import Screen

_SUMMARY_BYTES = 1024 * 1024  # For the whole step. Past it, GitHub drops all of it.
_MOST_OF_A_LEVEL = 10
_MESSAGE_CHARS = 4_000
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def announce(run: Run, screen: Screen) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            _add_summary(run, Path(path))
        except OSError as error:
            screen.line((f"The step summary could not be written: {error.strerror}.", "warn"))
    errors = chain(_gates(run), _cases(run, "error"))
    for command in chain(islice(errors, _MOST_OF_A_LEVEL), islice(_cases(run, "warning"), _MOST_OF_A_LEVEL)):
        screen.write(command + "\n")


def _add_summary(run: Run, path: Path) -> None:
    with path.open("ab") as file:
        room = _SUMMARY_BYTES - file.tell()
        text = b"\n" + markdown.render(run, min(room, markdown.COMMENT_BYTES)).encode()
        if len(text) <= room:
            file.write(text)


def _gates(run: Run) -> Iterator[str]:
    """One annotation for the whole run, which leaves the other places to cases."""
    if run.verdict != "pass":
        bad = [suite for suite in run.suites if suite.verdict != "pass"]
        reasons = [f"{suite.name}: {reason}" for suite in bad for reason in suite.reasons]
        message = excerpt("\n".join(reasons + summary.run_notes(run)), _MESSAGE_CHARS // 2)
        yield _command("error", f"stillgood: {summary.HEADLINES[run.verdict]}", message, None)


def _cases(run: Run, level: str) -> Iterator[str]:
    """Errors for what turned the run red, and warnings for what the gate let through."""
    for status in ("regressed", "fail", "error", "suspect"):
        for suite in run.suites:
            for case in summary.with_status(suite, status):
                if level == ("warning" if summary.severity(case, suite.verdict) == "skipped" else "error"):
                    fields = sorted(
                        evidence(summary.main_problem(case), 250), key=lambda field: field[0] != "why"
                    )
                    title = f"{one_line(suite.name, 60)}: {one_line(case.id, 100)} ({status})"
                    yield _command(level, title, labelled(fields), case.where or Where(suite.file))


def _command(level: str, title: str, message: str, where: Where | None) -> str:
    properties = {}
    if where and where.file and (file := _from_root(where.file)):
        properties = {"file": file, "line": str(where.line or 1)}
    properties["title"] = title
    listed = ",".join(f"{name}={value.translate(_IN_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {listed}::{message[:_MESSAGE_CHARS].translate(_IN_MESSAGE)}"


def _from_root(file: str) -> str | None:
    """A path as its repository names it."""
    path = Path(file).resolve()
    roots = [folder for folder in path.parents if (folder / ".git").exists()]
    root = roots[0] if roots else Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else None
