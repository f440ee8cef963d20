"""Has Python import the project's modules from an export, however the work tree's would have been found.

Python runs this as it starts. That may be any version of it, without stillgood.
"""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit


class FromTheExport:
    """Asks the other finders, and takes from the export what they would take from the work tree."""

    def __init__(self, work_tree: Path, export: Path) -> None:
        self._work_tree, self._export = work_tree, export
        self._todays_path = list(sys.path)
        self._installed: dict[str, Path] = {}
        """For each top-level name that was installed from the work tree, its project's folder."""
        for site in filter(os.path.isdir, sys.path):
            for origin in Path(site).glob("*.dist-info/direct_url.json"):
                self._note_installed(origin)

    def moved(self, place: str) -> str:
        path = Path(place).resolve()
        if (
            not path.is_relative_to(self._work_tree)
            or path.is_relative_to(self._export)
            or _is_installed(path)
        ):
            return place
        return str(self._export / path.relative_to(self._work_tree))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] == "stillgood":  # It is today's, even where it is in the repository.
            return PathFinder.find_spec(name, path or self._todays_path)
        if project := self._installed.get(name):
            return self._found(name, [*map(self.moved, sys.path), str(project / "src"), str(project)])
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        places = spec and (spec.submodule_search_locations or [spec.origin or ""] * spec.has_location)
        parents = [str(Path(place).parent) for place in places or () if place]
        if all(self.moved(parent) == parent for parent in parents):
            return spec
        return self._found(name, [self.moved(parent) for parent in parents])

    def _found(self, name: str, places: list[str]) -> ModuleSpec:
        ours = [place for place in places if Path(place).absolute().is_relative_to(self._export)]
        if spec := PathFinder.find_spec(name, ours):
            return spec
        raise ModuleNotFoundError(f"No module named {name!r} at that commit", name=name)

    def _note_installed(self, origin: Path) -> None:
        """`pip install .` puts a copy of today's code among the libraries."""
        source = Path(unquote(urlsplit(json.loads(origin.read_bytes())["url"]).path))
        if not source.resolve().is_relative_to(self._work_tree):
            return
        moved = Path(self.moved(str(source)))
        if moved.is_file():  # A library that the repository holds as a wheel.
            return
        project = moved if moved.is_dir() else moved.parent.parent  # Else it was built into `dist/`.
        for line in origin.with_name("RECORD").read_text("utf-8").splitlines():
            if (file := line.partition(",")[0]).endswith(".py") and not file.startswith("__editable__"):
                self._installed[file.partition("/")[0].removesuffix(".py")] = project


def _is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts) or path.is_relative_to(_LIBRARY)


def _run_the_hidden_one() -> None:
    """The environment may have a module of this name too."""
    if (spec := PathFinder.find_spec("sitecustomize")) and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


_LIBRARY = Path(os.__file__).resolve().parent

if __name__ == "sitecustomize":
    _finder = FromTheExport(Path(os.environ["STILLGOOD_WORK_TREE"]), Path(os.environ["STILLGOOD_EXPORT"]))
    sys.path[:] = [_finder.moved(place) for place in sys.path if place != str(Path(__file__).parent)]
    sys.meta_path.insert(0, _finder)
    _run_the_hidden_one()
