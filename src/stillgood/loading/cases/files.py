"""One case a file, from a folder or a glob."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from stillgood.core.case import Case
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.json_data import parse_json_file
from stillgood.loading.suite_keys import SourceKeys
from stillgood.store.files import Folder, read_text, shown
from stillgood.targets.attachments import MEDIA_TYPES
from stillgood.text.json_text import unpacked
from stillgood.text.strings import as_text, suggest, valid

_EXPECTED = re.compile(r"(.+)[_.-]expected", re.IGNORECASE)
_LITTER = ("thumbs.db", "desktop.ini")


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[")


def cases_from_files(source: SourceKeys, folder: Folder) -> Iterator[Case]:
    parts = PurePosixPath(source.path).parts
    whole_folder = folder.locate(source.path).is_dir()
    fixed = len(parts) if whole_folder else next(place for place, part in enumerate(parts) if is_glob(part))
    base = PurePosixPath(*parts[:fixed])
    root = folder.locate(str(base))
    names = sorted(glob.glob("/".join(parts[fixed:]) or "**", root_dir=root, recursive=True))  # noqa: PTH207
    paths = [path for name in names if _is_case_file(path := root / name)]
    cases = [path for path in paths if not expected_prefix(path)]
    answers = _pair(cases, found=[path for path in paths if expected_prefix(path)])
    place = f"{shown(folder.path / base)}/".removeprefix("./")
    stems = {path.stem for path in cases}
    for path in cases:
        relative = str(path).removeprefix(str(root)).lstrip(os.sep).replace(os.sep, "/")
        name = path.stem if len(stems) == len(cases) else relative.removesuffix(path.suffix)
        case = Case(id=valid(name), where=Where(f"{place}{valid(relative)}"))
        if path.suffix.lower() in MEDIA_TYPES:
            case.images = [str(base / relative)]
        else:
            _fill(case, path, source)
        if answer := answers.get(path):
            folder.used.add(answer)
            text = read_text(answer)
            is_json = answer.suffix.lower() == ".json"
            case.expected = (
                parse_json_file(text, Where(shown(answer), 1)) if is_json else text.removesuffix("\n")
            )
        yield case


def expected_prefix(path: Path) -> str | None:
    """`001` for `001_expected.json`."""
    found = _EXPECTED.fullmatch(path.stem)
    return found[1] if found else None


def _is_case_file(path: Path) -> bool:
    name = path.name.lower()
    return name not in _LITTER and not name.startswith("~$") and not name.endswith("~") and path.is_file()


def _pair(cases: list[Path], found: list[Path]) -> dict[Path, Path]:
    """Each case's file of what is expected. One beside a case counts even if the glob does not match it."""
    matched = set(found)
    parents = map(Path, set(map(os.path.dirname, cases)))
    beside = (parent / name for parent in parents for name in os.listdir(parent) if _EXPECTED.match(name))  # noqa: PTH208
    answers = matched | {path for path in beside if expected_prefix(path) and _is_case_file(path)}
    by_prefix: dict[tuple[Path, str], list[Path]] = {}
    for path in cases if answers else ():
        for cut in re.finditer(r"[_.-]|$", path.stem):
            by_prefix.setdefault((path.parent, path.stem[: cut.start()]), []).append(path)
    pairs: dict[Path, Path] = {}
    for answer in sorted(answers):
        prefix = expected_prefix(answer) or ""
        partners = by_prefix.get((answer.parent, prefix), [])
        partners = [path for path in partners if path.stem == prefix] or partners
        where = Where(shown(answer))
        if not partners and answer in matched:
            raise SuiteError(
                f"no case's name begins with `{prefix}`, so nothing expects this. Rename it.", where
            )
        if len(partners) > 1:
            raise SuiteError(f"it fits both {partners[0].name} and {partners[1].name}. Renumber one.", where)
        if partners and pairs.setdefault(partners[0], answer) is not answer:
            raise SuiteError(
                f"{pairs[partners[0]].name} is already expected of {partners[0].name}. Keep one.", where
            )
    return pairs


def _fill(case: Case, path: Path, source: SourceKeys) -> None:
    text = read_text(path).removesuffix("\n")
    # A file that is not valid JSON may be just what the case is about.
    keys = data if isinstance(data := unpacked(text), dict) else {}
    if source.id:
        if source.id not in keys:
            raise SuiteError(f"it has no key `{source.id}`. {suggest(source.id, keys)}", case.where)
        case.id = as_text(keys[source.id])
    if source.expected in keys:
        case.expected = keys.pop(source.expected)
        text = as_text(keys)
    case.vars = {"input": text, **keys, **({source.whole: text} if source.whole else {})}
