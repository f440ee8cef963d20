"""A YAML file of cases that is only ever added to."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct, structs

from stillgood.calls.options import Options
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError, Where
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.suite import Suite
from stillgood.loading.cases.inline import read_case
from stillgood.loading.suites.discovery import is_suite_file, suite_stem
from stillgood.store.files import read_text, require_writable, shown, write_atomically
from stillgood.store.yaml_tree import parse_yaml, place

WrittenCase = dict[str, Any]
"""A case, as the mapping that its file holds."""


class Addition(Struct):
    """New cases for a file, and what keeps their suite from running them."""

    path: Path
    cases: Sequence[WrittenCase]
    refusal: str = ""
    unlisted: tuple[Path, str] | None = None
    """The suite's file and the name to list in it, where it does not read `path` yet."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    style = None
    if not text.replace("\n", "").isprintable() or text[:1] in "-0123456789" or text != text.lstrip():
        style = '"'  # Shows what is invisible, and keeps `1e5` from being read as a number.
    elif "\n" in text:
        style = '"' if text.endswith("\n\n") else "|"
    return dumper.represent_scalar("tag:yaml.org,2002:str", str(text), style)


def _list(dumper: yaml.SafeDumper, items: list[Any]) -> yaml.SequenceNode:
    are_words = all(isinstance(item, str) and item.isidentifier() for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=are_words)


_Dumper.add_representer(list, _list)
_Dumper.add_representer(str, _text)
_Dumper.add_multi_representer(str, _text)


def as_yaml(entries: Sequence[WrittenCase]) -> str:
    text = yaml.dump(list(entries), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
    # PyYAML leaves some invisible characters as they are. They stand only within double quotes.
    return text.translate(
        {ord(c): f"\\u{ord(c):04X}" for c in set(text) if not c.isprintable() and c != "\n"}
    )


def _commented(entry: WrittenCase, comment: str) -> str:
    lines = ("".join(filter(str.isprintable, line)) for line in comment.split("\n"))
    return "".join(f"# {line}\n" for line in lines) + as_yaml([entry])


def as_cases(text: str, path: Path) -> list[Case]:
    """The cases that a suite would load from this text."""
    where = Where(shown(path), 1)
    written = parse_yaml(text, where) or []
    if not isinstance(written, list) or not all(isinstance(each, dict) for each in written):
        raise SuiteError("this is no plain list of cases, so none can be added. Name another file.", where)
    return [read_case(item, place(written, index, where)) for index, item in enumerate(written)]


def as_case(entry: WrittenCase) -> Case:
    """The case that a suite would load once `entry` is written."""
    return as_cases(as_yaml([entry]), Path("new.yaml"))[0]


def usual_place(suite: Suite | None, kind: str) -> Path:
    return place_beside(suite.file, kind) if suite and suite.file else Path(f"{kind}.yaml")


def place_beside(suite_file: Path, kind: str) -> Path:
    """`triage.stress.yaml` beside `triage.stillgood.yaml`, and `stress.yaml` beside `stillgood.yaml`."""
    stem = suite_stem(suite_file)
    return suite_file.with_name(f"{kind}.yaml" if stem == "stillgood" else f"{stem}.{kind}.yaml")


def refusal(entry: WrittenCase, suite: Suite) -> str:
    """Why the suite could not run this case, if it could not."""
    try:
        PreparedSuite(structs.replace(suite, cases=[as_case(entry)]), Options())
    except SuiteError as error:
        return error.nameless
    return ""


class CaseFile:
    """The file that new cases go to, and the cases that it has already."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".yaml", ".yml") or path.is_dir():
            raise SuiteError(f"cannot write cases to {shown(path)}. Name a file ending in .yaml.")
        self.path = path
        self.cases = as_cases(self._text(), path)
        if is_suite_file(path.name):
            raise SuiteError(f"{shown(path)} would be taken for a suite. Give the cases another file.")

    def add(self, entries: Sequence[WrittenCase], comments: Sequence[str] = ()) -> None:
        """Writes `entries`, each under its comment if there are any, after all the text that is there."""
        write_atomically(self.path, self._text_with(entries, comments), verbatim=True)

    def require_room(self) -> None:
        """Raises what `add` would, before any case is paid for."""
        self._text_with([{"vars": {"input": "text"}}])
        require_writable(self.path)

    def _text_with(self, entries: Sequence[WrittenCase], comments: Sequence[str] = ()) -> str:
        before = re.sub(r"(?m)^\[ *\] *$", "", self._text())
        new = "".join(map(_commented, entries, comments)) if comments else as_yaml(entries)
        text = before + ("\n" if before and not before.endswith("\n") else "") + new
        try:
            kept = len(as_cases(text, self.path)) == len(as_cases(before, self.path)) + len(entries)
        except SuiteError:
            kept = False
        if not kept:
            raise SuiteError(
                "cases can be added only to a list whose `-` marks begin their lines. Name another file.",
                Where(shown(self.path)),
            )
        return text

    def offer(self, cases: Sequence[WrittenCase], suite: Suite | None, *, dry_run: bool) -> Addition:
        """Adds `cases` unless it is a dry run, and says what keeps `suite` from running them."""
        if cases and not dry_run:
            self.add(cases)
        if not cases or suite is None or suite.file is None:
            return Addition(self.path, cases)
        unlisted = None if self.is_listed_by(suite) else (suite.file, self.name_in(suite))
        return Addition(self.path, cases, refusal(cases[0], suite), unlisted)

    def is_listed_by(self, suite: Suite) -> bool:
        return self.path.resolve() in suite.inputs()

    def name_in(self, suite: Suite) -> str:
        return Path(os.path.relpath(self.path, suite.folder.path)).as_posix()

    def _text(self) -> str:
        return read_text(self.path) if self.path.exists() else ""
