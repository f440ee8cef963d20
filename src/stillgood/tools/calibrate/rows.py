"""Labelled answers, as `calibrate` reads them from a file."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from stillgood.core.case import Case
from stillgood.core.chat import Message, Output
from stillgood.core.errors import SuiteError, Where
from stillgood.core.verdict import Verdict
from stillgood.loading.cases.records import read_records
from stillgood.store.files import shown
from stillgood.text.strings import as_text, plain_name, quoted, suggest

PARTS: dict[str, tuple[str, ...]] = {
    "id": ("index",),
    "label": (),
    "expected": (),
    "output": ("answer", "response"),
    "output_1": ("answer_1", "response_1"),
    "output_2": ("answer_2", "response_2"),
    "verdict": (),
    "score": (),
    "winner": (),
    "swapped": (),
    "score_1": (),
    "score_2": (),
}
"""What a column may be, with the other names that it may go by."""

TIE = 0

_REPORT_COLUMNS = {"suite", "status", "input", "why"}
_YES = ("pass", "passed", "good", "yes", "y", "true", "1")
_NO = ("fail", "failed", "bad", "no", "n", "false", "0")
_SIDES = {"1": 1, "a": 1, "2": 2, "b": 2}


class Reviewed(Struct):
    """An answer that was labelled in `review`, with all that a judge is shown of it."""

    case: Case
    output: Output
    sent: Sequence[Message] = ()
    standing: dict[str, Verdict] = {}
    """By key, the verdicts on it before it was masked. Asked again, their judges would see another answer."""


class LabelledRow(Struct):
    """One row of the file. `parts` holds its columns that `PARTS` names, and `vars` the others."""

    where: Where
    number: int
    group: str
    parts: dict[str, Any]
    vars: dict[str, Any]
    reviewed: Reviewed | None = None

    @property
    def id(self) -> str:
        return as_text(self.parts.get("id", "")).strip() or f"row {self.where.line or self.number}"

    @property
    def is_of_a_report(self) -> bool:
        """It is from our own CSV report, with a label added."""
        return self.vars.keys() >= _REPORT_COLUMNS

    def text(self, part: str) -> str:
        if self.parts.get(part) is None:
            raise SuiteError(f"it has no `{part}`. Add it, or say `--column {part}=NAME`.", self.where)
        return as_text(self.parts[part])

    def word(self, part: str) -> str:
        cell = self.parts.get(part)
        return "" if cell is None else as_text(cell).strip().lower().removesuffix(".0")

    def truth(self, part: str) -> bool | None:
        """None where the cell is blank, or says that the judge gave no verdict."""
        if (word := self.word(part)) in (*_YES, *_NO):
            return word in _YES
        if word in ("", "error") and part != "label":
            return None
        raise self._unreadable(part, "true or false" if part == "swapped" else "pass or fail")

    def side(self, part: str) -> int | None:
        if (word := self.word(part)) in _SIDES:
            return _SIDES[word]
        if word in ("", "error", "tie") and part != "label":
            return TIE if word == "tie" else None
        raise self._unreadable(part, "1 or 2, for the better answer")

    def score(self, part: str) -> float | None:
        if (word := self.word(part)) in ("", "error"):
            return None
        # 1,000 could be a thousand; 0,125 and 4,5 cannot.
        plain = word if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", word) else word.replace(",", ".")
        with suppress(ValueError):
            if math.isfinite(number := float(plain.replace("−", "-"))):
                return number
        raise self._unreadable(part, "a plain number, like 4 or 0.5")

    def _unreadable(self, part: str, wanted: str) -> SuiteError:
        given = quoted(self.parts[part]) if self.word(part) else "empty"
        return SuiteError(f"the `{part}` of {self.id} is {given}. It must be {wanted}.", self.where)


def read_rows(path: Path, columns: Mapping[str, str], by: Sequence[str]) -> list[LabelledRow]:
    """`columns` names the column of a part otherwise. The columns in `by` split the rows into groups."""
    for part in columns.keys() - PARTS.keys():
        raise SuiteError(f"--column knows no part `{part}`. {suggest(part, PARTS)}")
    names = {
        part: (plain_name(columns[part]),) if part in columns else (part, *others)
        for part, others in PARTS.items()
    }
    known = {*(name for each in names.values() for name in each), *map(plain_name, by), "input"}
    rows, seen = [], set[str]()
    for number, (where, record) in enumerate(read_records(path, known), 1):
        seen.update(map(plain_name, record))
        rows.append(LabelledRow(where, number, *_split(record, names, by)))
    if not rows:
        raise SuiteError("there are no labelled answers here. Add a row for each.", Where(shown(path)))
    for name in (names["label"][0], *columns.values(), *by):
        if plain_name(name) not in seen:
            hint = "Name it with `--column label=NAME`." if name == "label" else suggest(name, seen)
            raise SuiteError(f"there is no column `{name}`. {hint}", Where(shown(path)))
    return rows


def _split(
    record: dict[str, Any], names: Mapping[str, Sequence[str]], by: Sequence[str]
) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """A record's group, parts and variables."""
    spelt = {plain_name(name): name for name in record}
    found = {part: next(filter(None, map(spelt.get, its_names)), None) for part, its_names in names.items()}
    grouping = [spelt.get(plain_name(name)) for name in by]
    group = " / ".join(as_text(record.get(column or "", "")).strip() for column in grouping)
    parts = {part: record[column] for part, column in found.items() if column}
    taken = {*found.values(), *grouping}
    return group, parts, {name: value for name, value in record.items() if name not in taken}
