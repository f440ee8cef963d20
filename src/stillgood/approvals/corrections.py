"""Correcting a case's `expected`, in whichever file holds it."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from stillgood.approvals.changed import is_as_kept
from stillgood.approvals.edits import Splice, UserFile, changed_meanwhile, in_json, in_table, in_yaml
from stillgood.core.errors import SuiteError
from stillgood.core.run import CaseResult
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.rejects import Rejects
from stillgood.loading.cases.files import expected_prefix
from stillgood.loading.cases.records import JSON_SUFFIXES
from stillgood.loading.cases.references import SCHEME, has_reference
from stillgood.loading.cases.tables import TEXT_SUFFIXES
from stillgood.loading.suites.discovery import is_promptfoo_config
from stillgood.text.json_text import NotJson, parse_json, unpacked
from stillgood.text.privacy import HIDDEN, keys
from stillgood.text.strings import FORMULA, as_text

_TELLING_ROWS = 1000
"""Enough of a table to show which column holds `expected`."""

Reload = Callable[[], PreparedSuite]
"""Reads the suite from its files again."""


def refuse_promptfoo(suite: PreparedSuite, lacking: str, remedy: str) -> None:
    if suite.suite.file and is_promptfoo_config(suite.suite.file):
        raise SuiteError(f"a promptfoo config has no {lacking}. {remedy}")


class Correction:
    """One case's `expected`, opened for editing. Raises `SuiteError` where it cannot be edited."""

    def __init__(self, suite: PreparedSuite, ran: CaseResult) -> None:
        refuse_promptfoo(suite, "`expected`", "Change the test's `assert` in it.")
        self._suite = suite
        cases = [each.case for each in suite.all_cases]
        # An id that is made from the case's content changes with each correction.
        places = [place for place, case in enumerate(cases) if case.id == ran.id] or [
            place
            for place, case in enumerate(cases)
            if is_as_kept([case.where, case.vars], [ran.where, ran.vars])
        ]
        if len(places) != 1 or not (where := cases[places[0]].where):
            raise SuiteError(f"the suite no longer has the case `{ran.id}`. Run it again.")
        self._place = places[0]
        self._old, self._where = cases[self._place].expected, where
        self._nth = sum(case.where == where for case in cases[: self._place])
        self._is_own_file = not where.line and Path(where.file).resolve() not in _named_files(suite)
        self._answer_file = _answer_file(Path(where.file), suite) if self._is_own_file else None
        self._suffix = (self._answer_file or Path(where.file)).suffix.lower()
        self._refuse_other_formats()
        self.file = UserFile(self._answer_file or Path(where.file))
        self._rows = [
            (case.where.line, case.expected) for case in cases if case.where and case.where.file == where.file
        ]
        if self._suffix in TEXT_SUFFIXES and where.line and self._lacks_a_column():
            raise SuiteError("the table has no `expected` column. Add one there.", self.file.where)

    @property
    def is_data(self) -> bool:
        """Whether it is typed as JSON."""
        return not isinstance(self._old, str | None)

    @property
    def text(self) -> str:
        if self.is_data:
            return keys.hide(msgspec.json.format(as_text(self._old), indent=2))
        return keys.hide(self._old or "")

    def write(self, typed: str, version: str, reload: Reload) -> None:
        """`version` is that of the file when the old value was shown."""
        if version != self.file.version:
            raise changed_meanwhile(self.file.where.file)
        new = self._value_of(typed)
        wanted = _contents(self._suite)
        wanted[self._place] = (*wanted[self._place][:-1], _spelling(new))

        def is_right() -> bool:
            Rejects(edited := reload())
            return _contents(edited) == wanted

        self.file.edit(self._unless_a_reference(self._proposals(new)), is_right, "that value")

    def _refuse_other_formats(self) -> None:
        if self._is_own_file and not (
            self._answer_file or (self._old is not None and self._suffix == ".json")
        ):
            name = f"{Path(self._where.file).stem}_expected.txt"
            raise SuiteError(
                f"nothing is expected of this case yet. Put it in {name}, beside it.", self._where
            )
        if not self._is_own_file and self._suffix not in (".yaml", ".yml", *JSON_SUFFIXES, *TEXT_SUFFIXES):
            raise SuiteError(
                f"a {self._suffix} file cannot be edited from here. Correct it there.", self._where
            )

    def _lacks_a_column(self) -> bool:
        return all(value is None for _, value in self._rows) and "expected" not in self.file.text.lower()

    def _value_of(self, typed: str) -> Any:
        typed = re.sub(r"\r\n?", "\n", typed)
        if not typed.strip():
            raise SuiteError("`expected` is empty. Type the right answer.")
        if HIDDEN in typed or HIDDEN in keys.hide(typed):
            raise SuiteError("`expected` holds a key, which is never written. Edit the file.", self._where)
        if self._suffix in TEXT_SUFFIXES and re.search(FORMULA, typed):
            raise SuiteError("a spreadsheet would run that as a formula. Reword it, or edit the file.")
        try:
            value = parse_json(typed) if self.is_data else typed
        except NotJson as error:
            raise SuiteError(f"this case expects JSON, and what you typed {error}.") from None
        if self._old is None and self._suffix not in TEXT_SUFFIXES:
            value = unpacked(value)
        if has_reference(value):
            raise SuiteError(f"`{SCHEME}` would stand for a file's text. If you mean that, edit the file.")
        if isinstance(value, str) and isinstance(self._old, str):
            # A block of YAML ends with a new line or does not, as its header says.
            return value.rstrip("\n") + "\n" * self._old.endswith("\n")
        return value

    def _proposals(self, new: Any) -> Iterator[list[Splice]]:
        text, line = self.file.text, self._where.line
        starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", text))]
        if self._answer_file and self._suffix == ".json":
            yield in_json.set_whole(text, new)
        elif self._answer_file:
            yield [Splice(0, len(text.removesuffix("\n").removesuffix("\r")), new)]
        elif self._is_own_file:
            yield from in_json.set_expected(text, 0, self._old, new)
        elif self._suffix in JSON_SUFFIXES:
            start = starts[line - 1] if line else in_json.row_start(text, self._nth)
            yield from in_json.set_expected(text, start, self._old, new)
        elif self._suffix in TEXT_SUFFIXES:
            others = [(starts[at - 1], value or "") for at, value in self._rows[:_TELLING_ROWS] if at]
            yield from in_table.set_expected(text, starts[(line or 1) - 1], self._old or "", new, others)
        else:
            yield from in_yaml.set_expected(text, line or 1, self._nth, self._old, new)

    def _unless_a_reference(self, proposals: Iterator[list[Splice]]) -> Iterator[list[Splice]]:
        for splices in proposals:
            if any(self.file.text[start:end].lstrip(" \"'").startswith(SCHEME) for start, end, _ in splices):
                raise SuiteError(f"this `expected` is read from a `{SCHEME}` file. Edit that.", self._where)
            yield splices


def _contents(suite: PreparedSuite) -> list[tuple[Any, ...]]:
    """What an edit must leave alone, with `expected` last."""
    return [
        (case.id, case.vars, case.tags, case.images, len(case.checks), _spelling(case.expected))
        for case in suite.suite.cases
    ]


def _spelling(value: Any) -> bytes:
    """Tells 1 from 1.0 and from true, but no order of keys from another."""
    return msgspec.json.encode(value, order="sorted", enc_hook=str)


def _named_files(suite: PreparedSuite) -> set[Path]:
    """Those that the suite names itself, and not by way of their folder."""
    return {path.resolve() for path in suite.suite.folder.used}


def _answer_file(case_file: Path, suite: PreparedSuite) -> Path | None:
    """Of the files such as `001_expected.txt` beside it, that whose name fits it best."""
    folder = case_file.resolve().parent
    fitting = [
        path
        for path in suite.suite.folder.used
        if (prefix := expected_prefix(path))
        and re.match(re.escape(prefix) + r"([_.-]|$)", case_file.stem)
        and path.resolve().parent == folder
    ]
    return max(fitting, key=lambda path: len(path.stem), default=None)
