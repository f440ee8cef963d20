"""The project's files that a JavaScript application is made of, found by reading its source."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from stillgood.calls.node.references import SCRIPT_SUFFIXES
from stillgood.store.files import read_bytes
from stillgood.store.state import INSTALLED_FOLDERS
from stillgood.targets.app.sources import PROMPT_FILE, script_imports

_BUILT_FOLDERS = ("build", "coverage", "dist", "out")
_PACKAGE_IMPORT = re.compile(
    r"""(?:\bfrom|\bimport|\b(?:import|require)\s*\()\s*["']((?:@[\w.-]*/)?[^\s"'./][^\s"'/]*)"""
)
_COMPUTED_IMPORT = re.compile(r"""\b(?:import|require)\s*\((?!\s*(["'])[^"']*\1\s*[,)])""")
_QUOTED = re.compile(r"""["'`]([\w./-]{1,200})(?=["'`])""")
_NODES_OWN = re.compile(
    r"node:.*|assert|async_hooks|buffer|child_process|crypto|dns|events|fs|https?|module|net|os|path|"
    r"perf_hooks|process|querystring|readline|stream|timers|tls|url|util|vm|worker_threads|zlib"
)


def files_of_script(entry: Path, folder: Path) -> list[Path]:
    """`entry`, the modules that it imports, lazily or not, and the prompt files that those name.

    An import that is computed, or that goes through an alias, could be of any module of its package.
    """
    waiting, found = [entry.resolve()], dict[Path, None]()
    packages, place_of = set[Path](), cache(partial(_place_of, folder=folder))
    while waiting:
        path = waiting.pop()
        if path in found or not os.path.isfile(path) or not INSTALLED_FOLDERS.isdisjoint(path.parts):  # noqa: PTH113
            continue
        found[path] = None
        if path.suffix in SCRIPT_SUFFIXES:
            source = read_bytes(path).decode(errors="replace")
            names = {*_PACKAGE_IMPORT.findall(source), *[""] * bool(_COMPUTED_IMPORT.search(source))}
            whole = set(filter(None, (place_of(name, path.parent) for name in names))) - packages
            packages |= whole
            waiting += (file for package in whole for file in script_files(package))
            waiting += (file for package in whole for file in package.glob("[tj]sconfig*.json"))
            used = [*script_imports(path), *_prompts_named(source, [path.parent, folder])]
            waiting += (file.resolve() for file in used if os.path.isfile(file))  # noqa: PTH113
    return list(found)


def script_files(folder: Path) -> Iterator[Path]:
    """Those below `folder`, outside hidden, installed and built folders."""
    for parent, folders, names in os.walk(folder):
        skipped = (*INSTALLED_FOLDERS, *_BUILT_FOLDERS)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in skipped)
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(SCRIPT_SUFFIXES))


def without_optional(names: Sequence[str], files: Sequence[Path]) -> list[str]:
    """`names`, less those that TypeScript in these files declares like `name?: string`."""
    declared = {name for file in files if names for name in re.findall(rb"\b(\w++)\?\s*:", read_bytes(file))}
    return [name for name in names if name.encode() not in declared]


def _place_of(name: str, importer: Path, folder: Path) -> Path | None:
    """The project's folder that an import of `name` leads into. None for Node's own and installed ones."""
    if _NODES_OWN.fullmatch(name):
        return None
    above = [importer, *importer.parents]
    for place in (each / "node_modules" / name for each in above if name):
        if os.path.exists(place):  # noqa: PTH110
            # A workspace's package is a link to its source.
            return place.resolve() if INSTALLED_FOLDERS.isdisjoint(place.resolve().parts) else None
    marks = ("package.json", "tsconfig.json")
    return next((each for each in above if any((each / mark).is_file() for mark in marks)), folder.resolve())


def _prompts_named(source: str, roots: list[Path]) -> Iterator[Path]:
    for name in filter(PROMPT_FILE.fullmatch, _QUOTED.findall(source)):
        yield from (root / below / name.lstrip("/") for root in roots for below in ("", "prompts"))
