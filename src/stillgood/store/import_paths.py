"""The folders that users' code imports from, kept apart for each suite.

Python has one `sys.path` and one `sys.modules`, and suites run side by side. So once there are two sets of
folders, an import of a name that one of them has first puts the importer's folders on the path, and the
importer's module under that name. A suite then imports just what it would if it ran alone.
"""

import builtins
import importlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from inspect import getmodulename
from pathlib import Path
from threading import Condition, get_ident
from types import FrameType, ModuleType
from typing import Any

Folders = tuple[Path, ...]
"""Where the imports of one file or module reference are looked for, in order."""
SetAside = dict[tuple[str, Path | None], dict[str, ModuleType]]
"""A module and its submodules, by name and folder, while another has the name. None is any other place."""

_suites: dict[object, list[Folders]] = {}
_names: dict[Path, set[str]] = {}
"""The top-level names that each folder may provide."""
_all_names: set[str] = set()
_set_aside: SetAside = {}
_imported_by_suites: set[str] = set()

_turn = Condition()
_importing: list[int] = []
"""The threads that are importing from `_on_path` now."""
_on_path: list[Folders] = []

_import, _import_module = builtins.__import__, importlib.import_module


def importing(name: str, folders: Folders, suite: object) -> AbstractContextManager[None]:
    """A block in which `suite` loads the module `name` from `folders`. Its code can import from them too."""
    with _turn:
        own = _suites.setdefault(suite, [])
        if folders not in own:
            own.append(folders)
            _watch(folders)
        return _with_path(name.partition(".")[0], [folders, *(one for one in own if one != folders)])


def forget_imports() -> list[tuple[str, ModuleType]]:
    """Drop the suites, before they are loaded anew. Drops and returns the modules that were set aside."""
    dropped = [module for family in _set_aside.values() for module in family.items()]
    _suites.clear()
    _set_aside.clear()
    return dropped


def swap_set_aside(other: SetAside) -> SetAside:
    """Take `other` as the modules that are set aside, and return those that were."""
    global _set_aside
    with _turn:
        _set_aside, other = other, _set_aside
    return other


def _watch(folders: Folders) -> None:
    for folder in folders:
        _names[folder] = {getmodulename(entry.name) or entry.name for entry in folder.iterdir()}
        _all_names.update(_names[folder])
    # Code may keep its own reference to this one, so it is replaced before any of it runs.
    importlib.import_module = _own_import_module
    if any(other != [folders] for other in _suites.values()):
        builtins.__import__ = _own_import


def _own_import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    top = ((globals or {}).get("__package__") or "" if level else name).partition(".")[0]
    if top not in _all_names:
        return _import(name, globals, locals, fromlist, level)
    with _for_caller(top):
        return _import(name, globals, locals, fromlist, level)


def _own_import_module(name: str, package: str | None = None) -> ModuleType:
    with _for_caller((package or "" if name.startswith(".") else name).partition(".")[0]):
        return _import_module(name, package)


def _for_caller(name: str) -> AbstractContextManager[None]:
    """The path of the nearest user's file on the stack: a library may import on its behalf."""
    frame: FrameType | None = sys._getframe() if name in _all_names else None
    with _turn:
        while frame and not (home := _home_of(frame.f_globals)):
            frame = frame.f_back
        if frame is None or home is None:
            return nullcontext()
        if _importing and home in _on_path[0]:
            return _with_path(name, _on_path)
        suites = [own for own in _suites.values() if any(home in folders for folders in own)]
    path = sorted(dict.fromkeys(one for own in suites for one in own), key=lambda one: home not in one)
    return _with_path(name, path) if path else nullcontext()


@contextmanager
def _with_path(name: str, path: list[Folders]) -> Iterator[None]:
    """Import `name` from `path`, once no other thread is importing from another. The path then stays."""
    with _turn:
        _turn.wait_for(lambda: not _importing or path == _on_path or get_ident() in _importing)
        _put_on_path(path)
        _put_in_modules(name)
        _importing.append(get_ident())
        before = None if name in sys.modules else set(sys.modules)
    try:
        yield
    finally:
        with _turn:
            if before:
                _imported_by_suites.update(set(sys.modules) - before)
            _importing.remove(get_ident())
            _turn.notify_all()


def _put_on_path(path: list[Folders]) -> None:
    global _on_path
    others = list(sys.path)
    for folder in _flat(_on_path):
        with suppress(ValueError):
            others.remove(str(folder))
    # A new list, since another thread may be walking the old one for a library.
    sys.path, _on_path = [*map(str, _flat(path)), *others], path


def _put_in_modules(name: str) -> None:
    """Set aside a module `name` that is from another folder than the path would give, and bring that back."""
    wanted = next((folder for folder in _flat(_on_path) if name in _names[folder]), None)
    home = _home_of_package(name)
    if home is None and name in sys.modules and not _hides_library(name, wanted):
        return
    if home is not None and (home == wanted or (wanted is None and str(home) in sys.path)):
        return
    if family := _family(name):
        _set_aside[name, home] = {key: sys.modules.pop(key) for key in family}
    sys.modules.update(_set_aside.pop((name, wanted), {}))


def _hides_library(name: str, folder: Path | None) -> bool:
    """A library keeps its name, unless it has it only because another suite came first."""
    if folder is None or name not in _imported_by_suites or name in sys.stdlib_module_names:
        return False
    return (folder / f"{name}.py").is_file() or (folder / name / "__init__.py").is_file()


def _flat(path: list[Folders]) -> list[Path]:
    return list(dict.fromkeys(folder for folders in path for folder in folders))


def _family(name: str) -> list[str]:
    return [key for key in list(sys.modules) if key.partition(".")[0] == name]


def _home_of_package(name: str) -> Path | None:
    """A namespace package has no file, so its modules tell where it is from."""
    keys = [name] if getattr(sys.modules.get(name), "__file__", None) else _family(name)
    homes = (_home_of(getattr(sys.modules.get(key), "__dict__", {})) for key in keys)
    return next(filter(None, homes), None)


def _home_of(module: Mapping[str, Any]) -> Path | None:
    """Which of the suites' folders a module, given by its globals, was imported from."""
    if not isinstance(file := module.get("__file__"), str):
        return None
    depth = str(module.get("__name__")).count(".") + file.endswith("__init__.py")
    homes = Path(file).parents[depth : depth + 1]
    return homes[0] if homes and homes[0] in _names else None
