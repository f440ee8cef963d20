"""One case a row."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from stillgood.checks.base import Check
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.cases.inline import split_tags
from stillgood.loading.cases.records import read_records
from stillgood.loading.conversion import convert
from stillgood.loading.suite_keys import SourceKeys
from stillgood.store.yaml_tree import parse_yaml
from stillgood.text.strings import as_text, nearest, plain_name, suggest

_SPECIAL = ("id", "expected", "tags", "checks")


def cases_from_rows(path: Path, source: SourceKeys, variables: Collection[str]) -> Iterator[Case]:
    """`variables` are those that the suite names; a column matches one whatever its letter case."""
    special = {plain_name(getattr(source, part, None) or part): part for part in _SPECIAL}
    spellings = {plain_name(name): name for name in variables}
    layouts: dict[tuple[str, ...], _Layout] = {}
    for where, row in read_records(path, {*special, *spellings}, source.sheet):
        columns = tuple(row)
        if columns not in layouts:
            layouts[columns] = _Layout(columns, special, variables, spellings, where)
        yield layouts[columns].case(row, source.whole, where)
    for part in ("id", "expected"):
        named = getattr(source, part)
        if named and layouts and not any(part in layout.parts for layout in layouts.values()):
            hint = suggest(named, {column for columns in layouts for column in columns})
            raise SuiteError(f"{path.name} has no column `{named}`. {hint}")


class _Layout:
    """What each column of a row means."""

    def __init__(
        self,
        columns: tuple[str, ...],
        special: dict[str, str],
        variables: Collection[str],
        spellings: dict[str, str],
        where: Where,
    ) -> None:
        self.parts: dict[str, str] = {}
        self._variables: list[tuple[str, str]] = []
        for column in columns:
            plain = plain_name(column)
            name = spellings.get(plain, column)
            name = column if column in variables or name in columns else name
            if part := special.get(plain):
                self.parts[part] = column
            elif name not in variables:
                absent = [other for other in special if other not in map(plain_name, columns)]
                _refuse_near_miss(column, plain, absent, where)
            # An id may be a variable too. What is expected never is, so that it cannot leak into the prompt.
            if not part or (name in variables and part in ("id", "tags")):
                self._variables.append((column, name))

    def case(self, row: dict[str, Any], whole: str | None, where: Where) -> Case:
        variables = {name: row[column] for column, name in self._variables}
        if len(variables) == 1 and isinstance(variables.get("vars"), dict):
            variables = variables["vars"]
        if whole:
            record = {
                column: value
                for column, value in row.items()
                if column == self.parts.get("id") or column not in self.parts.values()
            }
            variables = {**variables, whole: record}
        case = Case(vars=variables, where=where)
        for part, column in self.parts.items():
            value = row[column]
            if value is None or (isinstance(value, str) and not value.strip()):
                continue
            if part == "id":
                case.id = as_text(value).strip()
            elif part == "expected":
                case.expected = value
            elif part == "tags":
                case.tags = split_tags(value)
            else:
                written = parse_yaml(value, where) if isinstance(value, str) else value
                items = written if isinstance(written, list) else [written]
                case.checks = convert(items, list[Check], where, "`checks`")
        return case


def _refuse_near_miss(column: str, plain: str, absent: list[str], where: Where) -> None:
    """A misspelt `checks` or `expected` would be taken for a variable, and never be tested."""
    tested = [name for name in absent if name in ("checks", "expected")]
    if plain.startswith(("ch", "ex")) and (near := nearest(plain, tested, 0.8)):
        raise SuiteError(
            f"nothing uses the column `{column}`. Did you mean `{near}`? If not, rename it.", where
        )
