"""Signs that an export does not behave as its commit did: today's packages, or today's prompt."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from stillgood.core.case import Case
from stillgood.store.files import read_bytes, shown
from stillgood.store.snapshot import Snapshot
from stillgood.targets.app.base import AppTarget
from stillgood.text.strings import as_text

_LIST = re.compile(r"(requirements|constraints).*\.(txt|in)|.*[.-]lock(\.\w+)?|go\.sum")
_MANIFEST = re.compile(r"pyproject\.toml|setup\.(py|cfg)|Pipfile|package\.json|environment\.ya?ml")
_LISTED = re.compile(rb"(?m)^\s*([^#\s].*?),?\s*$")
_REQUIRED = re.compile(
    rb"""[\w.\[\]-]+["\s:=]*(?:[=<>~!]=|[\^~<>])\s*\d[\w.*]*|"[\w@/.-]+(?<!"version)": "\d[\w.]*"""
)


def changed_dependencies(snapshot: Snapshot) -> list[str]:
    """The files that no longer ask for something that they did. One that only asks for more is left out."""
    changed = []
    for path in snapshot.changed_files():
        asked = (
            _LISTED if _LIST.fullmatch(path.name) else _REQUIRED if _MANIFEST.fullmatch(path.name) else None
        )
        if asked and (old := snapshot.copy_of(path)).is_file():
            before, now = (
                set(asked.findall(read_bytes(one) if one.is_file() else b"")) for one in (old, path)
            )
            changed += [shown(path)] if before - now else []
    return changed


class NewWording:
    """The phrases of today's source that hold a word which neither the old source nor any case has.

    An application may store its prompt outside the repository, where the old code then finds it.
    """

    def __init__(self, snapshot: Snapshot, today: AppTarget, cases: Sequence[Case]) -> None:
        self._snapshot, self._today, self._cases = snapshot, today, cases

    def find(self, text: str) -> str | None:
        return next((" ".join(each) for each in _phrases(_words(text)) if each in self._new), None)

    @cached_property
    def _new(self) -> set[tuple[str, ...]]:
        snapshot, sources = self._snapshot, self._today.sources()
        changed = set(snapshot.changed_files())
        old = (snapshot.copy_of(path) for path in changed if snapshot.has(path))
        known = {word for path in [*old, *set(sources) - changed] for word in _words_in(path)}
        known.update(_words(as_text([case.vars for case in self._cases])))
        new = (each for path in changed.intersection(sources) for each in _phrases(_words_in(path)))
        return {each for each in new if not known.issuperset(each)}


def _words_in(path: Path) -> list[str]:
    return _words(path.read_text("utf-8", "replace")) if path.is_file() else []


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", re.sub(r"\\[nt]", " ", text).lower())


def _phrases(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(words, words[1:], words[2:], strict=False)
