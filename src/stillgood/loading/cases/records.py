"""Rows of named values from any file that holds one record a row."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from stillgood.core.errors import SuiteError, Where
from stillgood.loading.cases.tables import SHEET_SUFFIXES, TEXT_SUFFIXES, Row, read_table
from stillgood.loading.json_data import parse_json_file
from stillgood.store.files import read_text, shown
from stillgood.text.json_text import unpacked
from stillgood.text.strings import plain_name, quoted

LINE_SUFFIXES = (".jsonl", ".ndjson")
JSON_SUFFIXES = (*LINE_SUFFIXES, ".json")
SUFFIXES = (*TEXT_SUFFIXES, *SHEET_SUFFIXES, *JSON_SUFFIXES, ".parquet")

_LISTS_OF_ROWS = ("data", "examples", "items", "runs", "cases")
_plain = lru_cache(maxsize=1024)(plain_name)


def read_records(path: Path, known: Collection[str], sheet: str | None = None) -> Iterator[Row]:
    """CSV, TSV, a spreadsheet, Parquet, JSONL or a JSON array. See `read_table` for `known`."""
    suffix = path.suffix.lower()
    if suffix in JSON_SUFFIXES:
        return _json_records(read_text(path), path)
    if suffix == ".parquet":
        from stillgood.loading.cases.parquet import read_parquet

        return read_parquet(path)
    if suffix in SUFFIXES:
        return read_table(path, known, sheet)
    raise SuiteError(
        f"cannot tell this file's format. End its name in one of {', '.join(SUFFIXES)}.", Where(shown(path))
    )


def is_one_a_line(text: str, path: Path) -> bool:
    """JSONL and JSON are often saved under each other's name."""
    if path.suffix.lower() in LINE_SUFFIXES:
        return not re.match(r"\s*\[", text)
    return re.match(r"\s*\{.*\}\s*\n\{", text) is not None


def rows_in(value: Any) -> list[Any] | None:
    """The rows of an array, or of a service's reply such as `{"data": […], "meta": …}`."""
    lists = [value.get(key) for key in _LISTS_OF_ROWS] if isinstance(value, dict) else [value]
    return next((rows for rows in lists if isinstance(rows, list)), None)


def as_record(value: Any, where: Where) -> dict[str, Any]:
    if isinstance(value, str):
        return {"input": value}
    if not isinstance(value, dict):
        raise SuiteError(f"each row must be a JSON object, not {quoted(value)}.", where)
    return value


def at_path(value: Any, path: str) -> Any:
    """What lies at a dotted path, or None. A key may hold dots itself, and a text may hold JSON."""
    value = unpacked(value)
    if (found := member(value, path)) is not None:
        return found
    for dot in re.finditer(r"\.", path):
        if (inner := member(value, path[: dot.start()])) is not None:
            return at_path(inner, path[dot.end() :])
    return None


def member(value: Any, name: str) -> Any:
    """A list's item by its number, or a mapping's by its key in any letter case."""
    if isinstance(value, list) and name.lstrip("-").isdecimal():
        return value[int(name)] if -len(value) <= int(name) < len(value) else None
    if not isinstance(value, dict):
        return None
    if name in value:
        return value[name]
    plain = _plain(name)
    return next((item for key, item in value.items() if _plain(key) == plain), None)


def _json_records(text: str, path: Path) -> Iterator[Row]:
    file = shown(path)
    if is_one_a_line(text, path):
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                where = Where(file, number)
                yield where, as_record(parse_json_file(line, where), where)
        return
    where = Where(file)
    if (rows := rows_in(parse_json_file(text, Where(file, 1))) if text.strip() else []) is None:
        raise SuiteError(
            "this file must hold an array of objects. For one case a file, name its folder.", where
        )
    for row in rows:
        yield where, as_record(row, where)
