"""Edits to JSON that keep its layout."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from stillgood.approvals.edits import Splice
from stillgood.loading.cases.records import rows_in
from stillgood.text.strings import plain_name

_GAP = re.compile(r"[\s,:]*")
_read = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    """A value in an object or array, and where its text lies."""

    key: str | int
    value: Any
    start: int
    end: int


def row_start(text: str, nth: int) -> int:
    """Of the `nth` row of a JSON file of cases, counted from 0."""
    whole = _value_at(text, 0)
    rows = rows_in(whole.value)
    if rows is not whole.value:
        members = list(_members(text, whole))
        whole = members[[each.value for each in members].index(rows)]
    return list(_members(text, whole))[nth].start


def set_expected(text: str, start: int, old: Any, new: Any) -> Iterator[list[Splice]]:
    """For the row at `start`. Any value that equals the old one may be it, whatever its name."""
    row = _value_at(text, start)
    if not isinstance(row.value, dict):
        return
    found = [
        each for each in _descendants(text, row) if each.value == old or (old is None and each.value == "")
    ]
    for member in sorted(found, key=lambda each: not plain_name(str(each.key)).startswith("expected")):
        yield _changes(text, member, new)
    if old is None and (members := list(_members(text, row))):
        # The new member is parted from the last as the first is from the brace, if that is by a new line.
        gap = re.sub(r"\r\n?", "\n", text[row.start + 1 : _skip(text, row.start + 1)]) or " "
        for key in ("expected", "expected_output"):
            if key not in row.value:
                yield [Splice(members[-1].end, members[-1].end, f',{gap}"{key}": {_text(new)}')]


def set_whole(text: str, new: Any) -> list[Splice]:
    return _changes(text, _value_at(text, 0), new)


def _changes(text: str, old: _Member, new: Any) -> list[Splice]:
    """Only the values that differ, as far as the two have the same shape."""
    members = list(_members(text, old))
    keys = set(new if isinstance(new, dict) else range(len(new)) if isinstance(new, list) else ())
    if members and keys == {each.key for each in members}:
        return [splice for each in members for splice in _changes(text, each, new[each.key])]
    return [] if repr(old.value) == repr(new) else [Splice(old.start, old.end, _text(new))]


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _skip(text: str, place: int) -> int:
    gap = _GAP.match(text, place)
    return gap.end() if gap else place


def _value_at(text: str, place: int, key: str | int = "") -> _Member:
    value, end = _read(text, start := _skip(text, place))
    return _Member(key, value, start, end)


def _members(text: str, holder: _Member) -> Iterator[_Member]:
    place, number = holder.start + 1, 0
    while isinstance(holder.value, dict | list) and _skip(text, place) < holder.end - 1:
        key: str | int = number
        if isinstance(holder.value, dict):
            _, key, _, place = _value_at(text, place)
        yield (member := _value_at(text, place, key))
        place, number = member.end, number + 1


def _descendants(text: str, holder: _Member) -> Iterator[_Member]:
    for member in _members(text, holder):
        yield member
        yield from _descendants(text, member)
