"""What changed in an application's files, as small edits that can each be made or left out."""

import ast
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby, takewhile
from pathlib import Path

from msgspec import Struct

from stillgood.core.findings import Edit
from stillgood.store.files import read_bytes, shown
from stillgood.store.snapshot import Snapshot
from stillgood.text.strings import shorten
from stillgood.tools.blame.alignment import align

_CODE_SUFFIXES = re.compile(r"\.([cm]?[jt]sx?|go|rs|rb|php|java|kt|cs|swift|c|cc|cpp|h|sh|json)")
_MOST_SHOWN = 12
_LONGEST_LINE = 400
_MOST_LINES = 20_000
_LONGEST_PARSED = 300
"""In a file with more changed lines, those in a row make one edit, which spares parsing it for each."""


class _Line(Struct):
    old: bytes | None
    new: bytes | None
    old_number: int
    number: int
    change: int | None = None


class _Python(Struct):
    """What the grouping of edits needs to know of one version of a module."""

    names: dict[int, set[str]] = {}
    """Those in the code of each line."""
    defined: set[str] = set()
    prose: set[int] = set()
    """The lines that hold only text."""


class FileChanges:
    """`changes[n]` is made or left out as a whole, and those in one of `ties` need each other."""

    def __init__(self, snapshot: Snapshot, paths: Iterable[Path]) -> None:
        self.changes: list[list[Edit]] = []
        self._lines: dict[Path, list[_Line]] = {}
        self._whole: dict[int, tuple[Path, bytes | None]] = {}
        self._mentions: dict[str, set[int]] = {}
        self._come_or_gone: set[str] = set()
        for path in paths:
            old, new = (read_bytes(one) if one.is_file() else None for one in (snapshot.copy_of(path), path))
            if old != new:
                self._compare(path, old, new)

    @property
    def ties(self) -> list[set[int]]:
        """The changes that mention a name which only one version defines, and the two ends of a move."""
        removals = {
            _text(each, "removed"): n for n, each in enumerate(self.changes) if not _text(each, "added")
        }
        additions = {
            _text(each, "added"): n for n, each in enumerate(self.changes) if not _text(each, "removed")
        }
        moves = [{removals[text], additions[text]} for text in removals.keys() & additions.keys() if text]
        return [*(self._mentions.get(name, set()) for name in self._come_or_gone), *moves]

    def files(self, made: Collection[int]) -> dict[Path, bytes | None]:
        """The content of each file that these changes touch."""
        files = dict(self._whole[change] for change in made if change in self._whole)
        for path, lines in self._lines.items():
            if any(line.change in made for line in lines):
                files[path] = _joined(line.new if line.change in made else line.old for line in lines)
        return files

    def _compare(self, path: Path, old: bytes | None, new: bytes | None) -> None:
        before, after = (
            _read_python(each or b"") if path.suffix == ".py" else _Python() for each in (old, new)
        )
        self._come_or_gone |= before.defined ^ after.defined
        olds, news = (re.split(rb"\r?\n", each or b"") for each in (old, new))
        if old is None or new is None or b"\0" in old + new or len(olds) + len(news) > _MOST_LINES:
            self._whole[len(self.changes)] = path, new
            self._mention(*before.names.values(), *after.names.values())
            self.changes.append([Edit(shown(path), _opening(old, olds), _opening(new, news))])
            return
        lines = self._lines[path] = list(_aligned(olds, news))
        is_large = sum(line.old != line.new for line in lines) > _LONGEST_PARSED
        for is_changed, run in groupby(lines, lambda line: line.old != line.new):
            if is_changed:
                for together in [list(run)] if is_large else _split(list(run), lines, path, before, after):
                    self._add(path, together, before, after)

    def _add(self, path: Path, lines: list[_Line], before: _Python, after: _Python) -> None:
        for line in lines:
            line.change = len(self.changes)
            self._mention(before.names.get(line.old_number, set()) if line.old else set())
            self._mention(after.names.get(line.number, set()) if line.new else set())
        removed = [_shown(line.old) for line in lines if line.old is not None]
        added = [_shown(line.new) for line in lines if line.new is not None]
        if len(removed) == len(added) == 1:
            removed[0], added[0] = _where_they_differ(removed[0], added[0])
        first = next((line for line in lines if (line.new or b"").strip()), lines[0])
        self.changes.append([Edit(f"{shown(path)}:{first.number}", removed, added)])

    def _mention(self, *names: set[str]) -> None:
        for name in set[str]().union(*names):
            self._mentions.setdefault(name, set()).add(len(self.changes))


def _aligned(olds: list[bytes], news: list[bytes]) -> Iterator[_Line]:
    old_number = number = 1
    for i, j in align([*map(_shown, olds)], [*map(_shown, news)]):
        yield _Line(None if i is None else olds[i], None if j is None else news[j], old_number, number)
        old_number, number = old_number + (i is not None), number + (j is not None)


def _split(
    run: list[_Line], lines: list[_Line], path: Path, before: _Python, after: _Python
) -> list[list[_Line]]:
    """Changed lines in a row. A new block stays whole: half of it might run, and mean something else."""

    def stands_alone(line: _Line) -> bool:
        is_reworded = bool(line.old and line.new and _indent(line.old) == _indent(line.new))
        if path.suffix != ".py":
            return is_reworded or not _CODE_SUFFIXES.fullmatch(path.suffix)
        is_prose = (line.old is None or line.old_number in before.prose) and (
            line.new is None or line.number in after.prose
        )
        alone = _joined(each.new if each is line else each.old for each in lines)
        return (is_reworded or is_prose) and _parsed(alone) is not None

    lone = [line for line in run if stands_alone(line)]
    rest = [line for line in run if line not in lone]
    if not rest:
        return [[line] for line in run]
    if path.suffix == ".py" and not _parsed(_joined(one.new if one in rest else one.old for one in lines)):
        return [run]
    return sorted([*([line] for line in lone), rest], key=lambda together: run.index(together[0]))


def _read_python(source: bytes) -> _Python:
    module = _Python()
    for node in ast.walk(_parsed(source) or ast.Pass()):
        match node:
            case ast.Name(name, context) | ast.Attribute(_, name, context):
                defines = isinstance(context, ast.Store)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name) | ast.arg(name):
                defines = True
            case ast.alias(imported, alias):
                name, defines = alias or imported.partition(".")[0], True
            case ast.keyword(str(name)):
                defines = False
            case ast.Constant(str()) | ast.JoinedStr():
                module.prose.update(range(node.lineno, (node.end_lineno or node.lineno) + 1))
                continue
            case _:
                continue
        module.names.setdefault(node.lineno, set()).add(name)
        module.defined.update([name] if defines else [])
    statements = (node for node in ast.walk(_parsed(source) or ast.Pass()) if isinstance(node, ast.stmt))
    module.prose -= {getattr(node, "lineno", 0) for node in statements}
    return module


def _parsed(source: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None


def _joined(lines: Iterable[bytes | None]) -> bytes:
    return b"\n".join(line for line in lines if line is not None)


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _shown(line: bytes) -> str:
    return line.decode(errors="replace")


def _where_they_differ(old: str, new: str) -> tuple[str, str]:
    """Of a very long line, as in a bundle, only that part."""
    if max(len(old), len(new)) <= _LONGEST_LINE:
        return old, new
    same = sum(takewhile(bool, map(str.__eq__, old, new)))
    start = max(0, same - _LONGEST_LINE // 8)
    lead = "…" if start else ""
    return lead + shorten(old[start:], _LONGEST_LINE // 2), lead + shorten(new[start:], _LONGEST_LINE // 2)


def _opening(content: bytes | None, lines: list[bytes]) -> list[str]:
    if content is None or b"\0" in content:
        return [] if content is None else [f"({len(content):,} bytes)"]
    return [*map(_shown, lines[:_MOST_SHOWN]), *["…"] * (len(lines) > _MOST_SHOWN)]


def _text(edits: list[Edit], side: str) -> str:
    return "\n".join(line.strip() for edit in edits for line in getattr(edit, side)).strip()
