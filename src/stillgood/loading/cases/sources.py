"""The `cases` of a suite, from wherever they are."""

from collections.abc import Collection, Iterator
from typing import Any

from stillgood.core.case import Case
from stillgood.core.errors import SuiteError, Where, errors_at
from stillgood.loading.cases.files import cases_from_files, is_glob
from stillgood.loading.cases.inline import read_case
from stillgood.loading.cases.rows import cases_from_rows
from stillgood.loading.conversion import build
from stillgood.loading.suite_keys import SourceKeys
from stillgood.store.files import Folder, read_bytes, shown
from stillgood.store.yaml_tree import as_json, place, read_yaml
from stillgood.text.strings import quoted


def read_cases(written: Any, folder: Folder, variables: Collection[str], where: Where) -> list[Case]:
    """A path, a `from` mapping, or a list of those and of inline cases."""
    if not isinstance(written, list):
        if isinstance(written, dict) and "from" not in written:
            raise SuiteError("`cases` must be a path or a list. Begin each case with `-`.", where)
        return _from_source(written, folder, variables, where) if written else []
    cases = []
    for index, item in enumerate(written):
        here = place(written, index, where)
        if isinstance(item, str) or (isinstance(item, dict) and "from" in item):
            cases += _from_source(item, folder, variables, here)
        else:
            cases.append(read_case(item, here))
    return cases


def _from_source(written: Any, folder: Folder, variables: Collection[str], where: Where) -> list[Case]:
    source = build(SourceKeys, {"from": written} if isinstance(written, str) else written, where, "`cases`")
    source.path = source.path.replace("\\", "/")
    try:
        with errors_at(where):
            cases = list(_read_source(source, folder, variables))
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise SuiteError(
            f"cannot read cases from {quoted(source.path)}: {cause}. Give a path.", where
        ) from None
    if not cases:
        raise SuiteError(f"no cases ran: `{source.path}` holds none. Add one, or check the path.", where)
    return cases


def _read_source(source: SourceKeys, folder: Folder, variables: Collection[str]) -> Iterator[Case]:
    path = folder.locate(source.path)
    if path.is_dir() or (is_glob(source.path) and not path.exists()):
        return cases_from_files(source, folder)
    if not path.exists():
        read_bytes(path)  # For its error, which suggests the nearest name.
    if path.suffix.lower() not in (".yaml", ".yml"):
        return cases_from_rows(path, source, variables)
    where, written = Where(shown(path)), read_yaml(path) or []
    if source != SourceKeys(path=source.path):
        raise SuiteError("cases in YAML name their own parts. Give only the file's path.")
    if isinstance(written, dict) and written.keys() == {"cases"}:
        written = written["cases"] or []
    if not isinstance(written, list):
        raise SuiteError(f"this file must hold a list of cases, not {quoted(as_json(written))}.", where)
    return (read_case(item, place(written, index, where)) for index, item in enumerate(written))
