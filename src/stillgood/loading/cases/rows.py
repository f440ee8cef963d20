"""One case a row."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from stillgood.core.case import Case
from stillgood.core.errors import SuiteError, Where, errors_at
from stillgood.loading.cases import exports
from stillgood.loading.cases.inline import read_case, split_tags
from stillgood.loading.cases.records import at_path, read_records
from stillgood.loading.cases.tables import ERRORS, SHEET_SUFFIXES, ErrorCell
from stillgood.loading.cases.uses import ACTED_ON, Uses, is_blank
from stillgood.loading.suite_keys import SourceKeys, as_list
from stillgood.store.yaml_tree import parse_yaml
from stillgood.text.strings import as_text, nearest, plain_name, suggest

_SPECIAL = ("id", "expected", "tags", "checks")
_AS_YAML = ("checks", "steps", "mocks")
_SCRIPT = r"""\s*(?:\[\s*\{|-\s++\{?)\s*["']?(?:user|checks)["']?\s*:"""


def cases_from_rows(path: Path, source: SourceKeys, uses: Uses) -> Iterator[Case]:
    """A column matches a variable of the suite's whatever its letter case."""
    special = {plain_name(getattr(source, part, None) or part): part for part in _SPECIAL}
    known = {*special, *map(plain_name, uses.variables)}
    is_sheet = path.suffix.lower() in SHEET_SUFFIXES
    is_exported = path.suffix.lower() in (".csv", ".tsv")
    layouts: dict[tuple[str, ...], _Layout] = {}
    paths = [named for named in (source.id, source.expected) if named and "." in named]
    for where, row in read_records(path, known, source.sheet):
        if "status" in row and exports.is_archived(row):
            continue
        for named in paths:
            _add_column(row, named)
        if (columns := tuple(row)) not in layouts:
            with errors_at(where):
                layouts[columns] = _Layout(columns, special, source, uses)
        layout = layouts[columns]
        if is_exported and not ERRORS.isdisjoint(row.values()):
            layout.refuse_errors(row, where)
        yield layout.case(layout.without_errors(row, where) if is_sheet else row, where)
    for part in ("id", "expected"):
        named = getattr(source, part)
        if named and layouts and not any(part in layout.parts for layout in layouts.values()):
            hint = suggest(named, {column for columns in layouts for column in columns})
            raise SuiteError(f"{path.name} has no column `{named}`. {hint}")


def _add_column(row: dict[str, Any], path: str) -> None:
    """Gives the value at a path such as `outputs.answer` a column of that name."""
    if (value := at_path(row, path)) is not None and plain_name(path) not in map(plain_name, row):
        row[path] = value


class _Layout:
    """What each column of a row means."""

    def __init__(
        self, columns: tuple[str, ...], special: dict[str, str], source: SourceKeys, uses: Uses
    ) -> None:
        self._source, self._uses = source, uses
        self.parts = {
            special[plain_name(column)]: column for column in columns if plain_name(column) in special
        }
        self._variables: list[tuple[str, str]] = []
        self._is_inferred = False
        """Whether another tool's column stands for `expected`."""
        if not source.whole:
            self._find_other_parts(columns)
        # What is expected is never a variable, so that it cannot leak into the prompt. An id may be one.
        taken = {column: part for part, column in self.parts.items()}
        root = (source.expected or "").partition(".")[0]
        answers = None if root in ("", *exports.HOLDERS) else root
        spellings = {plain_name(name): name for name in uses.variables}
        absent = [part for part in ("checks", "expected") if part in special and part not in self.parts]
        for column in columns:
            name = spellings.get(plain_name(column), column)
            name = column if column in uses.variables or name in columns else name
            if name in uses.variables:
                if taken.get(column) not in ("expected", "checks"):
                    self._variables.append((column, name))
            elif column not in taken and column != answers:
                _refuse_near_miss(column, absent)
                self._variables.append((column, name))
        self._record = [column for column in columns if taken.get(column, "id") == "id" and column != answers]
        self._lacks_some = not {name for _, name in self._variables}.issuperset(uses.variables)

    def _find_other_parts(self, columns: tuple[str, ...]) -> None:
        """Columns that are variables only where the suite reads them as such."""
        uses = self._uses
        for column in columns:
            if (part := plain_name(column)) in ACTED_ON and not (uses.passes_all or uses.names(column)):
                self.parts[part] = column
        exports.refuse_unsent_choices(columns, uses)
        if "expected" in self.parts or self._source.expected:
            return
        if answers := exports.column_of_answers(columns, uses):
            self.parts["expected"], self._is_inferred = answers, True

    def without_errors(self, row: dict[str, Any], where: Where) -> dict[str, Any]:
        """A spreadsheet's row. An error in a column that nothing reads does no harm."""
        for column, cell in row.items():
            if isinstance(cell, ErrorCell):
                if self._is_read(column):
                    raise SuiteError(
                        f"`{column}` holds the error {cell}. Mend the formula, or clear it.", where
                    )
                row[column] = ""
        return row

    def refuse_errors(self, row: dict[str, Any], where: Where) -> None:
        """The same in a row of text, where one may also be meant as it is."""
        for column, cell in row.items():
            if cell in ERRORS and self._is_read(column):
                raise SuiteError(
                    f"`{column}` holds a spreadsheet's error, {cell}. Mend it. "
                    f"If it is meant as text, write `cases: {{from: …, ignore: [{column}]}}`.",
                    where,
                )

    def _is_read(self, column: str) -> bool:
        is_read = self._source.whole or column in self.parts.values() or self._uses.reads(column)
        return bool(is_read) and column not in as_list(self._source.ignore)

    def case(self, row: dict[str, Any], where: Where) -> Case:
        variables = {name: row[column] for column, name in self._variables}
        if len(variables) == 1 and isinstance(variables.get("vars"), dict):
            variables = variables["vars"]
        if self._source.whole:
            variables = {**variables, self._source.whole: {column: row[column] for column in self._record}}
        if self._lacks_some:
            variables = exports.with_nested(variables, self._uses.variables)
        case = Case(vars=variables, where=where)
        if self._uses.passes_all and _is_a_script(row.get("steps")) and not self._uses.names("steps"):
            _add_part(case, "steps", variables.pop("steps", row["steps"]), where)
        for part, column in self.parts.items():
            value = row[column]
            if part in ACTED_ON:
                if not is_blank(value):
                    _add_part(case, part, value, where)
                elif part != "checks":
                    variables[column] = value  # An id that is made from the variables counts an empty cell.
            elif value is None or (isinstance(value, str) and not value.strip()):
                continue
            elif part == "id":
                case.id = as_text(value).strip()
            elif part == "expected" and self._is_inferred:
                with errors_at(where):
                    case.expected = exports.as_expected(column, value, self._uses)
            elif part == "expected":
                case.expected = value
            else:
                case.tags = split_tags(value)
        return case


def _is_a_script(cell: Any) -> bool:
    """Whether a `steps` cell holds a conversation, rather than data for an application that is given all."""
    return cell is not None and re.match(_SCRIPT, as_text(cell)) is not None


def _add_part(case: Case, part: str, value: Any, where: Where) -> None:
    """A cell is read as that key of a case in YAML is."""
    try:
        if isinstance(value, str) and (part in _AS_YAML or value.lstrip().startswith("[")):
            value = parse_yaml(value, where)
        written = [value] if part == "checks" and not isinstance(value, list) else value
        read = read_case({part: written}, where)
    except SuiteError as error:
        if part != "checks":
            error.message += f" If the column is only a note, write `cases: {{from: …, ignore: [{part}]}}`."
        raise
    case.checks, case.steps, case.mocks = (
        case.checks or read.checks,
        case.steps or read.steps,
        case.mocks or read.mocks,
    )
    if read.images:
        case.images = [*case.images, *read.images]


def _refuse_near_miss(column: str, absent: Sequence[str]) -> None:
    """A misspelt `checks` or `expected` would be taken for a variable, and never be tested."""
    plain = plain_name(column)
    if plain.startswith(("ch", "ex")) and (near := nearest(plain, absent, 0.8)):
        raise SuiteError(f"nothing uses the column `{column}`. Did you mean `{near}`? If not, rename it.")
