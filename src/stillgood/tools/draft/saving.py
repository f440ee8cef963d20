"""Writes the kept cases, and lists their file in a suite that has no other."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from stillgood.core.errors import SuiteError, Where
from stillgood.engine.suite import Suite
from stillgood.store.files import read_bytes, shown, write_atomically
from stillgood.store.yaml_tree import as_json, parse_yaml
from stillgood.text.privacy import hide_data
from stillgood.text.strings import as_text, shorten
from stillgood.tools.cases.case_file import CaseFile
from stillgood.tools.draft.proposals import Tried

_NO_CASES = re.compile(
    r"^cases *:(?: *(?:\[ *\]|null|~))?(?P<comment> ++#[^\r\n]*+)? *+(?=\r?$)", re.MULTILINE
)


class Saved(Struct):
    """Where the kept cases went, and what the suite needs in order to run them."""

    file: str
    suite_file: str
    name: str
    """The file, as the suite would list it."""
    now_listed: bool
    """The suite was edited to list it."""
    unlisted: bool
    need_goldens: bool


def save(kept: Sequence[Tried], file: CaseFile, suite: Suite) -> Saved:
    assert suite.file and suite.judge_model
    if kept:
        file.add([each.entry for each in kept], [_comment(each, suite.judge_model.id) for each in kept])
    name, was_listed = file.name_in(suite), file.is_listed_by(suite)
    has_cases = bool(kept or file.cases)
    now_listed = has_cases and not (was_listed or suite.cases) and _list_in(suite.file, name)
    unlisted = has_cases and not (was_listed or now_listed)
    need_goldens = bool(kept) and any(check.uses_stored_answer for check in suite.checks)
    return Saved(shown(file.path), shown(suite.file), name, now_listed, unlisted, need_goldens)


def _comment(kept: Tried, writer: str) -> str:
    title = shorten(hide_data(kept.title), 400)
    mark = f"Model-written, by {writer}. It passed {kept.with_it}"
    if not kept.without_it.trials:
        return f"Source: {title}\n{mark}."
    return f"Protects: {title}\n{mark}, and {kept.without_it} without that."


def _list_in(suite_file: Path, name: str) -> bool:
    """Fills in an empty `cases`, unless that would change anything else."""
    with suppress(UnicodeError, SuiteError):
        before, where = read_bytes(suite_file).decode(), Where(shown(suite_file), 1)
        newline = "\r\n" if "\r\n" in before else "\n"
        item = name if re.fullmatch(r"\w[\w./-]*", name) else as_text([name])[1:-1]
        if not _NO_CASES.search(text := before):
            text += ("" if text.endswith("\n") else newline) + f"cases:{newline}"
        text = _NO_CASES.sub(lambda key: f"cases:{key['comment'] or ''}{newline}  - {item}", text)
        if as_json(parse_yaml(text, where)) == as_json(parse_yaml(before, where)) | {"cases": [name]}:
            write_atomically(suite_file, text, verbatim=True)
            return True
    return False
