"""The project's files that an application is made of, found by reading its source."""

import ast
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from stillgood.calls.node.references import SCRIPT_SUFFIXES
from stillgood.store.environment import read_dotenv
from stillgood.store.files import Folder, read_bytes, read_text
from stillgood.store.state import INSTALLED_FOLDERS, place_in_project
from stillgood.store.user_code import source_of
from stillgood.text.privacy.names import is_a_credential
from stillgood.text.strings import fingerprint

_SCRIPT_IMPORT = re.compile(r"""\b(?:from|import|require)\s*+\(?\s*+["'`](\.{1,2}/[^"'`\n]*)""")
_IMPORTERS = {"import_module", "__import__", "resolve_name", "run_module"}
PROMPT_FILE = re.compile(
    r"[\w./-]*(?:\.(?:md|j2|jinja2?|prompty?)|(?i:prompt|system|instruction)[\w/-]*\.\w+)"
)
"""A text that names a prompt's file. Any other file may be one that the application writes."""


def files_of_reference(reference: str, folder: Path) -> list[Path]:
    """Of `file.py:name` or `package.module:name`."""
    place = reference.rpartition(":")[0].strip().replace("\\", "/")
    entries = [folder / place] if place.endswith(".py") else _module_files(place, [folder, Path.cwd()])
    return with_all_used(entries, folder)


def files_of_command(command: Sequence[str], folder: Path) -> list[Path]:
    return with_all_used(entry_files(command, folder), folder)


def entry_files(command: Sequence[str], folder: Path) -> list[Path]:
    """Those that it names, or runs with `-m`."""
    return [*_named_in(command, folder), *_module_files(dict(pairwise(command)).get("-m", ""), [folder])]


def mentions(files: Sequence[Path], words: Sequence[str]) -> bool | None:
    """Whether the files have one of these words. None where they may not be all of the code."""
    pattern = rf"\b(?:{'|'.join(words)})\b".encode()
    if any(re.search(pattern, read_bytes(path)) for path in files):
        return True
    return False if any(path.suffix in (".py", *SCRIPT_SUFFIXES) for path in files) else None


def fingerprint_of_reference(reference: str, folder: Folder) -> str:
    own = fingerprint(place_in_project(folder.path), source_of(reference, folder))
    files = files_of_reference(reference, folder.path)
    return _with_others(_with_settings(own, folder.path), files if len(files) > 1 else [])


def fingerprint_of_command(command: Sequence[str], folder: Path) -> str:
    named = _named_in(command, folder)
    own = _with_settings(fingerprint(place_in_project(folder), command, list(map(read_bytes, named))), folder)
    return _with_others(own, set(files_of_command(command, folder)).difference(map(Path.resolve, named)))


def fingerprint_of_files(files: Iterable[Path], folder: Path) -> str:
    return _with_others(_with_settings(place_in_project(folder), folder), files)


def fingerprint_of_function(function: Callable[..., Any]) -> str | None:
    """None for a lambda, a closure or an object, which hold what their source does not show."""
    inner = inspect.unwrap(function)
    if not inspect.isfunction(inner) or "<" in inner.__qualname__:
        return None
    code = inner.__code__
    if (path := Path(code.co_filename)).is_file():
        own = fingerprint(place_in_project(path), read_text(path))
        return _with_others(own, with_all_used([path], path.parent)[1:])
    return fingerprint(code.co_code, repr(code.co_consts), code.co_names)  # In a notebook.


def _with_others(digest: str, files: Iterable[Path]) -> str:
    """`digest`, made to stand for these files too. Stored keys rely on its being unchanged by none."""
    contents = sorted((place_in_project(path), read_bytes(path).replace(b"\r\n", b"\n")) for path in files)
    return fingerprint(digest, contents) if contents else digest


def _with_settings(digest: str, folder: Path) -> str:
    """The same for the `.env` files that a suite in `folder` gets. A new key changes no answer."""
    variables = read_dotenv(Path(".env")) | read_dotenv(folder / ".env")
    settings = sorted(pair for pair in variables.items() if not is_a_credential(*pair))
    return fingerprint(digest, settings) if settings else digest


def _named_in(command: Sequence[str], folder: Path) -> list[Path]:
    return [path for word in command if os.path.isfile(path := folder / word) and path.is_relative_to(folder)]  # noqa: PTH113


def with_all_used(entries: Iterable[Path], folder: Path) -> list[Path]:
    """`entries`, the modules that they import, lazily or not, and the prompt files that those name."""
    waiting, found = [path.resolve() for path in entries], dict[Path, None]()
    roots = [*(path.parent for path in waiting), *map(_import_root, waiting), folder, Path.cwd()]
    while waiting:
        if (path := waiting.pop(0)) not in found and path.is_file() and _is_the_projects(path):
            found[path] = None
            waiting += map(Path.resolve, _used_by(path, list(dict.fromkeys([path.parent, *roots]))))
    return list(found)


def _module_files(name: str, roots: Sequence[Path]) -> Iterator[Path]:
    """What importing `name` may run: its own file and its packages'."""
    parts = name.split(".")
    if parts[0] in ("", "stillgood"):
        return
    near = [root for root in roots if (root / f"{parts[0]}.py").exists() or (root / parts[0]).is_dir()]
    is_found = any(
        (root / f"{parts[0]}.py").exists() or (root / parts[0] / "__init__.py").exists() for root in near
    )
    for root in near if is_found else [*near, *_places_on_path(parts[0])]:
        for count in range(1, len(parts) + 1):
            stem = root.joinpath(*parts[:count])
            files = [stem.with_name(f"{stem.name}.py"), stem / "__init__.py", stem / "__main__.py"]
            yield from filter(os.path.isfile, files)


def _used_by(path: Path, roots: Sequence[Path]) -> Iterator[Path]:
    if path.suffix in SCRIPT_SUFFIXES:
        yield from script_imports(path)
    elif path.suffix == ".py":
        with suppress(SyntaxError, ValueError):
            for node in ast.walk(ast.parse(read_bytes(path))):
                yield from _named_by(node, path, roots)
        yield path.with_name("__init__.py")


def _named_by(node: ast.AST, path: Path, roots: Sequence[Path]) -> Iterator[Path]:
    match node:
        case ast.Import(names):
            for alias in names:
                yield from _module_files(alias.name, roots)
        case ast.ImportFrom(module, names, level):
            package = (path.parent / ("../" * max(level - 1, 0))).resolve()
            start = [package.name] if level else []
            for alias in names:
                name = ".".join(filter(None, [*start, module, alias.name]))
                yield from _module_files(name, [package.parent] if level else roots)
        case ast.Call(ast.Name(called) | ast.Attribute(_, called), [given, *_]) if called in _IMPORTERS:
            if isinstance(given, ast.Constant) and not str(given.value).startswith("."):
                yield from _module_files(str(given.value).partition(":")[0], roots)
            else:  # It could be any.
                yield from python_files(_import_root(path))
        case ast.Constant(str(text)) if len(text) < 200:
            if text.endswith(".py") or PROMPT_FILE.fullmatch(text):
                places = (root / below / text for root in roots for below in ("", "prompts"))
                yield from filter(os.path.isfile, places)


def python_files(folder: Path) -> Iterator[Path]:
    return files_below(folder, (".py",))


def files_below(folder: Path, ends: tuple[str, ...], without: Sequence[str] = ()) -> Iterator[Path]:
    """Those whose names end so, outside hidden folders, virtual environments and the folders `without`."""
    left_out = INSTALLED_FOLDERS.union(without)
    for parent, folders, names in os.walk(folder):
        shown = (name for name in folders if not name.startswith(".") and name not in left_out)
        folders[:] = sorted(name for name in shown if not Path(parent, name, "pyvenv.cfg").exists())
        yield from (Path(parent, name) for name in sorted(names) if name.lower().endswith(ends))


def script_imports(path: Path) -> Iterator[Path]:
    for name in _SCRIPT_IMPORT.findall(read_bytes(path).decode(errors="replace")):
        # TypeScript names a module by the file that it compiles to.
        stems = (name, re.sub(r"\.[cm]?js$", "", name), f"{name}/index")
        yield from (path.parent / f"{stem}{end}" for stem in stems for end in ("", *SCRIPT_SUFFIXES))


def _places_on_path(name: str) -> list[Path]:
    """The folders that Python would import a top-level name from, as through an editable install."""
    try:
        spec = None if name in sys.stdlib_module_names else importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return []
    places = spec and (spec.submodule_search_locations or filter(None, [spec.origin]))
    return [Path(place).parent for place in places or ()]


def _import_root(path: Path) -> Path:
    return next(parent for parent in path.parents if not (parent / "__init__.py").is_file())


def _is_the_projects(path: Path) -> bool:
    return INSTALLED_FOLDERS.isdisjoint(path.parts)
