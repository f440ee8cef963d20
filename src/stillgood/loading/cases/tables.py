"""Rows from CSV, TSV and spreadsheet files, as people really save them."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import chain, islice, repeat
from math import isclose
from pathlib import Path
from typing import Any

from stillgood.core import limits
from stillgood.core.errors import SuiteError, Where
from stillgood.store.files import read_bytes, read_text, shown
from stillgood.text.strings import plain_name, suggest

TEXT_SUFFIXES = (".csv", ".tsv")
SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

Line = tuple[int, list[str]]
Row = tuple[Where, dict[str, Any]]

SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_FENCED = re.compile(r"```\w*(\n.*\n)```\s*", re.DOTALL)
_HEADER_WITHIN = 20
_MOST_CELLS = 20_000_000
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
ERRORS = frozenset({"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"})


class ErrorCell(str):
    """A spreadsheet's `#N/A`, `#REF!` or the like."""

    __slots__ = ()


def read_table(path: Path, known: Collection[str], sheet: str | None = None) -> Iterator[Row]:
    """Each row that is not empty, by column name. `known` names, in lower case, help to find the header."""
    file = shown(path)
    is_sheet = path.suffix.lower() in SHEET_SUFFIXES
    read = partial(_sheet_lines, path, known, sheet) if is_sheet else partial(_text_lines, path, known)
    lines = read()
    top = list(islice(lines, _HEADER_WITHIN))
    if not top:
        return
    position = _header_position(top, known)
    header = _header(top[position], file)
    for number, cells in _without_total(chain(top[position + 1 :], lines), read):
        # The header comes again where files were joined.
        if cells != top[position][1] or len(header) == 1:
            where = Where(file, number)
            yield where, _row(header, cells, where)


def _without_total(lines: Iterator[Line], again: Callable[[], Iterator[Line]]) -> Iterator[Line]:
    """A last row with the word Total, and otherwise only empty cells and sums, is no record."""
    if (last := next(lines, None)) is None:
        return
    first = last[0]
    for line in lines:
        yield last
        last = line
    label, *others = last[1]
    if others and _TOTAL.fullmatch(label.strip()):
        above = [cells for number, cells in again() if first <= number < last[0]]
        sums = (_is_sum(cell, above, column) for column, cell in enumerate(others, 1) if cell.strip())
        if len(above) > 1 and all(sums):
            return
    yield last


def _is_sum(cell: str, rows: list[list[str]], column: int) -> bool:
    try:
        return isclose(float(cell), sum(float(row[column] or 0) for row in rows), rel_tol=1e-3)
    except (ValueError, IndexError):
        return False


def _row(header: list[str], cells: list[str], where: Where) -> dict[str, str]:
    if len(cells) == 1 < len(header):
        raise SuiteError(
            f"row {where.line} has one cell, but the header has {len(header)}. "
            "Remove the row if it is a note, or give it all its separators.",
            where,
        )
    if len(cells) > len(header) and any(cell.strip() for cell in cells[len(header) :]):
        raise SuiteError(
            f"row {where.line} has {len(cells)} cells, but the header has {len(header)}. "
            "Put double quotes around a cell that holds the separator, or name the extra column.",
            where,
        )
    row = dict(zip(header, cells if len(cells) >= len(header) else chain(cells, repeat("")), strict=False))
    if row.pop("", None) is not None:
        for column, (name, cell) in enumerate(zip(header, cells, strict=False), 1):
            # A first column with no name is a data frame's index.
            if column > 1 and not name and cell.strip():
                message = f"row {where.line} has a cell in column {column}, which has no name. Name it."
                raise SuiteError(message, where)
    return row


def _header(line: Line, file: str) -> list[str]:
    names = [cell.strip() for cell in line[1]]
    while not names[-1]:
        names.pop()
    seen = set()
    for name in filter(None, names):
        if name.lower() in seen:
            raise SuiteError(f"two columns are named `{name}`. Rename one.", Where(file, line[0]))
        seen.add(name.lower())
    return names


def _fit(cells: list[str], known: Collection[str]) -> tuple[int, int]:
    """How much like the header a row is: its known names, then its width."""
    names = {plain_name(cell) for cell in cells if len(cell) < 200} - {""}
    return sum(name in known for name in names), len(names)


def _header_position(top: list[Line], known: Collection[str]) -> int:
    fits = [_fit(cells, known) for _, cells in top]
    if most := max(named for named, _ in fits):
        return next(position for position, (named, _) in enumerate(fits) if named == most)
    # With no name to go by, only lines of one cell above a wider row are taken for a title.
    return next((position for position, (_, width) in enumerate(fits) if width > 1), 0)


def _text_lines(path: Path, known: Collection[str]) -> Iterator[Line]:
    text, file = read_text(path), shown(path)
    csv.field_size_limit(max(csv.field_size_limit(), limits.FILE_BYTES))
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    if declared := _SEPARATOR_LINE.match(text):
        text, separators = text[declared.end() - 1 :], declared[1]
    else:
        separators = ("\t" if path.suffix.lower() == ".tsv" else "") + SEPARATORS
    start = text[: limits.MEGABYTE]

    def header_with(separator: str) -> list[str]:
        top = list(islice(_split(start, file, delimiter=separator, skipinitialspace=True), _HEADER_WITHIN))
        return top[_header_position(top, known)][1] if top else []

    separator = max(separators, key=lambda candidate: _fit(header_with(candidate), known))
    spaced = f"{separator} ".join(names := header_with(separator)) in start and len(names) > 1
    lines = _split(text, file, delimiter=separator, skipinitialspace=spaced, strict=True)
    if separator != "\t" or '"' not in text:
        return lines
    try:
        return iter(list(lines))
    except SuiteError:
        # Excel quotes cells in tab-separated files, but most programs take a quote as it stands.
        return _split(text, file, delimiter=separator, quoting=csv.QUOTE_NONE)


def _split(text: str, file: str, **dialect: Any) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), **dialect)
    number = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise SuiteError(
            f'a quoted cell is not closed as it should be ({error}). Inside quotes, write " as "".',
            Where(file, number),
        ) from None


def _sheet_lines(path: Path, known: Collection[str], wanted: str | None) -> Iterator[Line]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    where = Where(shown(path))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        if wanted is not None and wanted not in book.sheet_names:
            raise SuiteError(f"there is no sheet `{wanted}`. {suggest(wanted, book.sheet_names)}", where)
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = {
            name: _lines_of(book.get_sheet_by_name(name, load_merged_cells=False), where)
            for name in ([wanted] if wanted else visible)
        }
    except CalamineError as error:
        raise SuiteError(
            f"this is no readable spreadsheet ({error}). Save it again as XLSX.", where
        ) from None
    fits = {
        name: max(_fit(cells, known)[0] for _, cells in lines[:_HEADER_WITHIN])
        for name, lines in sheets.items()
        if lines
    }
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise SuiteError(
            f"the sheets {', '.join(best)} could each hold the cases. "
            f"Choose: `cases: {{from: …, sheet: {best[0]}}}`.",
            where,
        )
    return iter(sheets[best[0]] if best else ())


def _lines_of(sheet: Any, where: Where) -> list[Line]:
    from python_calamine import CellError

    if sheet.height * sheet.width > _MOST_CELLS:
        raise SuiteError(
            f"sheet `{sheet.name}` spans more than {_MOST_CELLS:,} cells. Clear its far cells.", where
        )
    first = sheet.start[0] + 1 if sheet.start else 1
    rows = enumerate(sheet.to_python(preserve_errors=True), first)
    lines = (
        (number, [ErrorCell(cell.value) if type(cell) is CellError else _cell_text(cell) for cell in row])
        for number, row in rows
    )
    return [line for line in lines if any(map(str.strip, line[1]))]


def _cell_text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    return str(cell).replace("\r\n", "\n")
