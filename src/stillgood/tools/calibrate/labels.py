"""The labels file: what a person made of some answers, beside their suite and to be committed.

It has one label a line, in the order of their ids, so that two branches seldom touch the same place.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from stillgood.core.chat import Message, ToolCall
from stillgood.core.errors import SuiteError, Where
from stillgood.core.verdict import Outcome
from stillgood.engine.suite import Suite
from stillgood.store import baseline
from stillgood.store.files import format_of, read_bytes, read_text, remove_old_drafts, shown, write_atomically
from stillgood.store.state import place_in_project, project_lock
from stillgood.text.strings import fingerprint

FORMAT = 1
SUFFIX = ".labels.jsonl"

Grade = Literal["pass", "fail", "skip"]


class Judged(Struct, omit_defaults=True, gc=False):
    """What a judge said of an answer in the run."""

    key: str
    outcome: Outcome
    score: float | None = None
    reason: str = ""


class Label(Struct, kw_only=True, omit_defaults=True, gc=False):
    """One labelled answer, with all that a judge would be shown of it, masked."""

    format: int
    id: str
    """The fingerprint of the answer and its case."""
    case: str
    label: Grade
    random: bool
    """The answer came up in the random sample."""
    blind: Grade | None = None
    """The label as it was before the verdicts were shown, where it has been changed since."""
    note: str = ""
    output: str | None = None
    """None, like the other texts, where the baseline was accepted with `--no-answers`."""
    calls: tuple[ToolCall, ...] = ()
    transcript: tuple[Message, ...] = ()
    vars: dict[str, Any] = {}
    expected: Any = None
    tags: list[str] = []
    sent: tuple[Message, ...] = ()
    """The prompt, where a judge goes by it."""
    masked: bool = False
    """These texts are not quite those that the judges saw."""
    asked: str
    """The fingerprint of the case's input, by which today's case is known to be the same."""
    verdicts: list[Judged] = []
    at: str
    """When it was given or last changed: ISO 8601, in UTC."""

    @property
    def counts(self) -> bool:
        """Whether it enters the error rates."""
        return self.random and self.label != "skip"


_decode = msgspec.json.Decoder(Label).decode


def labels_path(suite: Suite) -> Path:
    """`triage.labels.jsonl` beside `triage.baseline.json`."""
    assert suite.baseline
    return suite.baseline.with_name(suite.baseline.name.removesuffix(baseline.SUFFIX) + SUFFIX)


def is_labels_file(path: Path) -> bool:
    """Whether `review` wrote it. A table of the user's own may have such a name too."""
    return path.suffix == ".jsonl" and bool(re.search(r'"format": ?\d.*"asked": ?"', read_text(path)))


class LabelsFile:
    """Read anew whenever its bytes differ, so that another process, or git, may change it at any time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._content = b""
        self._labels: dict[str, Label] = {}
        self._lines: dict[str, bytes] = {}

    def read(self) -> dict[str, Label]:
        """By id. A merge conflict gives the labels of both sides, and the later of two for one answer."""
        content = read_bytes(self.path) if self.path.exists() else b""
        if content != self._content:
            text = re.sub(baseline.CONFLICT, _both_sides, read_text(self.path)) if content else ""
            lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1)]
            found = [(self._label(line, number), line) for number, line in lines if line]
            found.sort(key=lambda each: each[0].at)
            self._labels = {label.id: label for label, _ in found}
            self._lines = {label.id: line.encode() + b"\n" for label, line in found}
            self._content = content
        return self._labels

    def put(self, answer_id: str, label: Label | None, *, replacing: str | None) -> bool:
        """Give the answer this label, or none, on disk at once.

        `replacing` is the `at` of the label that it is known to have. If it has another, nothing is written.
        """
        with project_lock(self.path):
            labels, lines = dict(self.read()), dict(self._lines)
            if (labels[answer_id].at if answer_id in labels else None) != replacing:
                return False
            if label:
                labels[answer_id], lines[answer_id] = label, msgspec.json.encode(label) + b"\n"
            elif labels.pop(answer_id, None):
                del lines[answer_id]
            content = b"".join(lines[each] for each in sorted(lines))
            if b"\r\n" in self._content:
                content = content.replace(b"\n", b"\r\n")
            remove_old_drafts(self.path.parent)
            write_atomically(self.path, [content])
            self._content, self._labels, self._lines = content, labels, lines
        return True

    def _label(self, line: str, number: int) -> Label:
        try:
            if (label := _decode(line)).format <= FORMAT:
                return label
            cause = ""
        except (msgspec.DecodeError, RecursionError) as error:
            cause = str(error)
        where = Where(shown(self.path), number)
        with suppress(msgspec.DecodeError, RecursionError):
            if (found := format_of(line)) > FORMAT:
                raise SuiteError(f"this label has format {found}. Upgrade stillgood to read it.", where)
        raise SuiteError(
            f"this label is unreadable ({cause}). Restore the line from git, or delete it.", where
        )


class _Undone(Struct):
    format: int = 1
    grades: dict[str, Grade] = {}


class UndoneLabels:
    """The first grades of one suite's answers whose labels were taken away. Their verdicts have been seen."""

    def __init__(self, state: Path, suite: Suite) -> None:
        self._path = state / "undone" / f"{fingerprint(place_in_project(labels_path(suite)))}.json"

    def read(self) -> dict[str, Grade]:
        with suppress(OSError, ValueError):
            return msgspec.json.decode(self._path.read_bytes(), type=_Undone).grades
        return {}

    def add(self, answer_id: str, grade: Grade) -> None:
        undone = _Undone(grades=self.read() | {answer_id: grade})
        write_atomically(self._path, [msgspec.json.encode(undone)], durable=False)


def _both_sides(conflict: re.Match[str]) -> str:
    """Padded, so that the lines below keep their numbers."""
    sides = f"\n{conflict[1]}\n{conflict[2]}"
    return sides + "\n" * (conflict[0].count("\n") - sides.count("\n"))
