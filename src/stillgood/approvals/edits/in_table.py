"""Edits to one cell of a CSV or TSV file, which leave every other character as it is."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from stillgood.approvals.edits import Splice
from stillgood.loading.cases.tables import SEPARATORS


def set_expected(
    text: str, start: int, old: str, new: str, others: Sequence[tuple[int, str]]
) -> Iterator[list[Splice]]:
    """For the row at `start`. Any cell that holds the old value may be it.

    `others` has the start and the `expected` of some more rows, which show the likeliest column.
    """
    rows = {separator: list(_cells(text, start, separator)) for separator in SEPARATORS}
    # A separator is the likelier, the more often the lines above this row have it too.
    likeliest = sorted(rows, key=lambda each: -min(len(rows[each]) - 1, text.count(each, 0, start)))
    for separator in likeliest:
        fits = Counter(column for row in others for column in _holding(text, *row, separator))
        cells = _holding(text, start, old, separator)
        for cell in (cells[column] for column in sorted(cells, key=lambda each: (-fits[each], -each))):
            is_quoted = cell["quoted"] is not None
            yield [Splice(*cell.span("cell"), _written(new, separator, is_quoted=is_quoted))]
        if not old and text.count(separator, 0, start):  # The row may stop short of its last cell.
            end = rows[separator][-1].end()
            yield [Splice(end, end, separator + _written(new, separator, is_quoted=False))]


def _holding(text: str, start: int, value: str, separator: str) -> dict[int, re.Match[str]]:
    """By column, those cells of the row at `start` that hold `value`."""
    found = {}
    for column, cell in enumerate(_cells(text, start, separator)):
        held = cell["bare"] if cell["quoted"] is None else cell["quoted"].replace('""', '"')
        if re.sub(r"\r\n?", "\n", held).strip() == value.strip():
            found[column] = cell
    return found


def _cells(text: str, place: int, separator: str) -> Iterator[re.Match[str]]:
    ends = re.escape(separator) + r"\r\n"
    pattern = re.compile(rf' *(?P<cell>"(?P<quoted>(?:[^"]|"")*+)"(?![^{ends}])|(?P<bare>[^{ends}]*))')
    while cell := pattern.match(text, place):
        yield cell
        if not text.startswith(separator, cell.end()):
            return
        place = cell.end() + 1


def _written(value: str, separator: str, *, is_quoted: bool) -> str:
    is_bare = not is_quoted and value == value.strip() and {separator, '"', "\n"}.isdisjoint(value)
    return value if is_bare else '"' + value.replace('"', '""') + '"'
