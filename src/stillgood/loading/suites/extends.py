"""A suite's keys, laid over those of the files that it `extends`."""

import posixpath
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

from stillgood.core.errors import SuiteError, Where, errors_at
from stillgood.loading.conversion import convert
from stillgood.loading.suite_keys import as_list
from stillgood.loading.suites.relocation import Relocation
from stillgood.loading.targets import TARGET_KINDS
from stillgood.store.files import Folder, shown
from stillgood.store.yaml_tree import Mapping, Sequence, parse_yaml, place

_ADDED_UP = ("checks", "rejects")
_MODELS = ("model", "judge_model")


class Lineage:
    """A suite file and all that it extends. Each comes once, and after those that it extends itself."""

    def __init__(self, folder: Folder, name: str) -> None:
        self._folder = folder
        self.texts: dict[Path, str] = {}
        self._layers: list[Any] = []
        self._add(name, ())

    def merged(self) -> Any:
        """The keys of them all, each remembering its file and line, with paths from the suite's folder."""
        return reduce(_over, self._layers)

    def _add(self, name: str, heirs: tuple[Path, ...]) -> None:
        path = self._folder.locate(name).resolve()
        if path in heirs:
            circle = " → ".join(map(shown, (*heirs[heirs.index(path) :], path)))
            raise SuiteError(f"`extends` goes in a circle: {circle}. Remove one of them.")
        if path in self.texts:
            return
        text = self._folder.read(name)
        where = Where(shown(self._folder.path / name), 1)
        written = parse_yaml(text, where) or Mapping()
        inherits = isinstance(written, dict) and "extends" in written
        if heirs and not isinstance(written, dict):
            raise SuiteError("a file that is extended must hold a suite's keys, such as `model`.", where)
        if inherits:
            here = place(written, "extends", where)
            for base in as_list(convert(written["extends"], str | list[str], here, "`extends`")):
                with errors_at(here):
                    relative = posixpath.join(posixpath.dirname(name), base.replace("\\", "/"))
                    self._add(posixpath.normpath(relative), (*heirs, path))
        if heirs:
            written = Relocation(posixpath.dirname(name), self._folder).keys(written)
        self.texts[path] = text
        self._layers.append(_placed(written, where) if heirs or inherits else written)


def _placed(value: Any, where: Where) -> Any:
    """A copy of what may be merged, in which each line is a whole place."""
    if isinstance(value, Mapping):
        mapping = Mapping({key: _placed(item, where) for key, item in value.items()})
        mapping.lines = {key: place(value, key, where) for key in value}
        return mapping
    if isinstance(value, Sequence):
        sequence = Sequence(value)
        sequence.lines = [place(value, index, where) for index in range(len(value))]
        return sequence
    return value


def _over(far: Mapping, near: Mapping) -> Any:
    if any(kind in near for kind in TARGET_KINDS):
        for kind in set(TARGET_KINDS) - near.keys():
            far.pop(kind, None)
    for key in _MODELS:
        if isinstance(far.get(key), str) and isinstance(near.get(key), Mapping):
            far[key] = Mapping(id=far[key])
            far[key].lines = {"id": far.lines[key]}
    for key in _ADDED_UP:
        if isinstance(far.get(key), Sequence) and isinstance(near.get(key), Sequence):
            near[key][:0], near[key].lines[:0] = far[key], far[key].lines
    return _merge(far, near)


def _merge(far: Any, near: Any) -> Any:
    if not (isinstance(far, Mapping) and isinstance(near, Mapping)):
        return near
    merged = Mapping(far | {key: _merge(far.get(key), value) for key, value in near.items()})
    merged.lines = far.lines | near.lines
    return merged


def bases_of(suite: Path) -> list[Path]:
    """The files that a suite extends, as far as they can be read."""
    folder = Folder(suite.parent)
    with suppress(SuiteError):
        Lineage(folder, suite.name)
    return [path.resolve() for path in folder.used - {folder.path / suite.name}]


def is_whole(suite: Path) -> bool:
    """Whether the file has what it takes to run by itself."""
    keys = Lineage(Folder(suite.parent), suite.name).merged()
    return isinstance(keys, dict) and "cases" in keys and any(kind in keys for kind in TARGET_KINDS)
