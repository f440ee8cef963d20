"""Rows of named values from any file that holds one record a row."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from stillgood.core.errors import SuiteError, Where
from stillgood.loading.cases.tables import SHEET_SUFFIXES, TEXT_SUFFIXES, Row, read_table
from stillgood.loading.json_data import parse_json_file
from stillgood.store.files import read_text, shown
from stillgood.text.strings import quoted

LINE_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (*TEXT_SUFFIXES, *SHEET_SUFFIXES, *LINE_SUFFIXES, ".json")


def read_records(path: Path, known: Collection[str], sheet: str | None = None) -> Iterator[Row]:
    """CSV, TSV, a spreadsheet, JSONL or a JSON array. See `read_table` for `known`."""
    suffix, file = path.suffix.lower(), shown(path)
    text = read_text(path) if suffix in (*LINE_SUFFIXES, ".json") else ""
    # The two are often saved under each other's name.
    one_a_line = (
        not re.match(r"\s*\[", text) if suffix in LINE_SUFFIXES else re.match(r"\s*\{.*\}\s*\n\{", text)
    )
    if text and one_a_line:
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                where = Where(file, number)
                yield where, _record(parse_json_file(line, where), where)
    elif suffix in (*LINE_SUFFIXES, ".json"):
        where = Where(file)
        rows = parse_json_file(text, Where(file, 1)) if text.strip() else []
        if not isinstance(rows, list):
            raise SuiteError(
                "this file must hold an array of objects. For one case a file, name its folder.", where
            )
        for row in rows:
            yield where, _record(row, where)
    elif suffix in SUFFIXES:
        yield from read_table(path, known, sheet)
    else:
        raise SuiteError(
            f"cannot tell this file's format. End its name in one of {', '.join(SUFFIXES)}.", Where(file)
        )


def _record(value: Any, where: Where) -> dict[str, Any]:
    if isinstance(value, str):
        return {"input": value}
    if not isinstance(value, dict):
        raise SuiteError(f"each row must be a JSON object, not {quoted(value)}.", where)
    return value
