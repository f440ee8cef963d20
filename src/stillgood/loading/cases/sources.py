"""The `cases` of a suite, from wherever they are."""

import posixpath
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import structs

from stillgood.core.case import Case
from stillgood.core.errors import SuiteError, Where, errors_at
from stillgood.loading.cases.files import cases_from_files, is_glob
from stillgood.loading.cases.inline import read_case
from stillgood.loading.cases.pydantic_evals import cases_from_data_set, is_data_set
from stillgood.loading.cases.references import fill_references
from stillgood.loading.cases.rows import cases_from_rows
from stillgood.loading.cases.uses import ACTED_ON, Uses, refuse_dead_variables, refuse_idle_references
from stillgood.loading.conversion import build
from stillgood.loading.suite_keys import SourceKeys, as_list
from stillgood.store.files import read_bytes, read_text, shown
from stillgood.store.yaml_tree import as_json, place, read_yaml
from stillgood.text.json_text import unpacked
from stillgood.text.strings import quoted


def read_cases(written: Any, uses: Uses, where: Where) -> list[Case]:
    """A path, a `from` mapping, or a list of those and of inline cases."""
    if not isinstance(written, list):
        if isinstance(written, dict) and "from" not in written:
            raise SuiteError("`cases` must be a path or a list. Begin each case with `-`.", where)
        return _from_source(written, uses, where) if written else []
    cases, inline = [], []
    for index, item in enumerate(written):
        here = place(written, index, where)
        if isinstance(item, str) or (isinstance(item, dict) and "from" in item):
            cases += _from_source(item, uses, here)
        else:
            inline.append(read_case(item, here))
            cases.append(inline[-1])
    refuse_dead_variables(inline, uses)
    fill_references(inline, uses)
    return cases


def _from_source(written: Any, uses: Uses, where: Where) -> list[Case]:
    source = build(SourceKeys, {"from": written} if isinstance(written, str) else written, where, "`cases`")
    source.path = source.path.replace("\\", "/")
    try:
        unwritten = uses.folder.unwritten
        is_awaited = unwritten and uses.folder.locate(source.path).resolve() == unwritten
        if unwritten and is_awaited and not unwritten.exists():
            return []
        with errors_at(where):
            cases = _read_source(source, uses)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise SuiteError(
            f"cannot read cases from {quoted(source.path)}: {cause}. Give a path.", where
        ) from None
    if not (cases or is_awaited):
        raise SuiteError(f"no cases ran: `{source.path}` holds none. Add one, or check the path.", where)
    return cases


def _read_source(source: SourceKeys, uses: Uses) -> list[Case]:
    path = uses.folder.locate(source.path)
    spared = {*uses.variables, *as_list(source.ignore)}
    if path.is_dir() or (is_glob(source.path) and not path.exists()):
        cases = list(cases_from_files(source, uses.folder))
        if source.whole or "input" in uses.variables:  # Each file is sent whole, with whatever keys it has.
            spared |= {name for case in cases for name in case.vars} - {"expected"}
    else:
        cases = list(_read_file(path, source, structs.replace(uses, variables=spared)))
    if source.whole:
        spared |= ACTED_ON
    refuse_dead_variables(cases, structs.replace(uses, variables=spared))
    fill_references(cases, uses, posixpath.dirname(source.path))
    return cases


def _read_file(path: Path, source: SourceKeys, uses: Uses) -> Iterable[Case]:
    # Read first for its error, which suggests the nearest name.
    is_array = read_bytes(path)[:1] == b"["
    suffix, where = path.suffix.lower(), Where(shown(path))
    if suffix == ".json" and not is_array and is_data_set(data := unpacked(read_text(path))):
        written = data
    elif suffix in (".yaml", ".yml"):
        written = read_yaml(path) or []
    else:
        rows = list(cases_from_rows(path, source, uses))
        refuse_idle_references([] if source.whole else rows, uses)
        return rows
    if source != SourceKeys(path=source.path, ignore=source.ignore):
        raise SuiteError("the cases in this file name their own parts. Give only its path.")
    if is_data_set(written):
        return cases_from_data_set(written, uses, where)
    if isinstance(written, dict) and written.keys() == {"cases"}:
        written = written["cases"] or []
    if not isinstance(written, list):
        raise SuiteError(f"this file must hold a list of cases, not {quoted(as_json(written))}.", where)
    return (read_case(item, place(written, index, where)) for index, item in enumerate(written))
