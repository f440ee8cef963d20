"""Functions in users' own files."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from importlib import import_module
from inspect import getsource
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import Any

from stillgood.core.errors import SuiteError, Where
from stillgood.store.files import Folder, read_text, shown
from stillgood.store.import_paths import SetAside, forget_imports, importing, swap_set_aside
from stillgood.text.strings import describe, fingerprint, suggest

_loaded: dict[Path, tuple[str, ModuleType]] = {}


def load_function(reference: str, folder: Folder) -> Callable[..., Any]:
    """The function that `file.py:name` or `package.module:name` refers to."""
    place, name = _split(reference)
    path = folder.locate(place.replace("\\", "/")) if place.endswith(".py") else None
    source = read_text(path) if path else ""
    try:
        module = _load_file(path.resolve(), source, folder) if path else _import(place, folder)
    except (Exception, SystemExit) as error:
        raise SuiteError(f"cannot load {place}: {describe(error)}", _line_of(error, path)) from None
    try:
        function = reduce(getattr, name.split("."), module)
    except AttributeError:
        names = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise SuiteError(f"{place} has no `{name}`. {suggest(name, names)}") from None
    if not callable(function):
        raise SuiteError(f"`{name}` in {place} is not a function.")
    return function


def source_of(function: str | Callable[..., Any], folder: Folder) -> str | None:
    """The text of the project's file behind a reference, without running it; or a function's own text."""
    if not isinstance(function, str):
        try:
            return getsource(function)
        except (OSError, TypeError):
            return None
    place, _ = _split(function)
    if place.endswith(".py"):
        return folder.read(place.replace("\\", "/"))
    stem = place.replace(".", "/")
    candidates = [f"{root}{stem}{end}" for root in ("", "src/") for end in (".py", "/__init__.py")]
    return next((folder.read(file) for file in candidates if (folder.path / file).is_file()), None)


def forget_modules(*folders: Path) -> None:
    """Have the users' modules below these folders loaded anew. Installed packages stay."""
    _loaded.clear()
    for name, module in [*forget_imports(), *sys.modules.items()]:
        if file := _project_file(name, module, folders):
            sys.modules.pop(name, None)
            # Cached bytecode can miss an edit made within the same second.
            with suppress(OSError):
                Path(importlib.util.cache_from_source(str(file))).unlink()
    importlib.invalidate_caches()


class LoadedCode:
    """A second set of the users' modules below some folders. It is empty at first."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = [folder.resolve() for folder in folders]
        self._modules: dict[str, ModuleType] = {}
        self._loaded: dict[Path, tuple[str, ModuleType]] = {}
        self._set_aside: SetAside = {}

    def swap(self) -> None:
        """Exchange it with the set in use."""
        global _loaded
        own = [
            name for name, module in sys.modules.copy().items() if _project_file(name, module, self._folders)
        ]
        # A namespace package has no file, and holds on to its modules.
        packages = {name.rpartition(".")[0] for name in own} & sys.modules.keys()
        in_use = {name: sys.modules.pop(name) for name in {*own, *packages}}
        sys.modules.update(self._modules)
        self._modules, self._loaded, _loaded = in_use, _loaded, self._loaded
        self._set_aside = swap_set_aside(self._set_aside)


def _project_file(name: str, module: object, folders: Sequence[Path]) -> Path | None:
    """The file of a module that is the user's own, and lies below one of `folders`."""
    file = (vars(module).get("__file__") or "") if isinstance(module, ModuleType) else ""
    top = name.partition(".")[0]
    if "site-packages" in file or top in ("stillgood", "__main__") or top in sys.stdlib_module_names:
        return None
    return Path(file) if file.endswith(".py") and any(map(Path(file).is_relative_to, folders)) else None


def _split(reference: str) -> tuple[str, str]:
    place, _, name = (part.strip() for part in reference.rpartition(":"))
    if not place or not all(part.isidentifier() for part in name.split(".")) or name.endswith(".py"):
        raise SuiteError(
            f"`{reference}` names no function. Write it like file.py:name or package.module:name."
        )
    return place, name


def _load_file(path: Path, source: str, folder: Folder) -> ModuleType:
    root = path.parent
    package: list[str] = []
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        package.insert(0, root.name)
        root = root.parent
    name = ".".join([*package, path.stem.replace(".", "_")])
    with importing(name, (path.parent, root), folder):
        if path not in _loaded or _loaded[path][0] != source:
            _loaded[path] = source, _run_file(name, path, source)
    return _loaded[path][1]


def _run_file(name: str, path: Path, source: str) -> ModuleType:
    module = sys.modules.get(name)
    if module and Path(getattr(module, "__file__", None) or "").resolve() != path:
        name = f"{name}_{fingerprint(str(path))}"  # The name belongs to a library, which must stay as it is.
    elif module and path not in _loaded:
        return module  # Other code has imported it, and both must see the same state.
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # Compiled from the text, as cached bytecode can miss an edit made within the same second.
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return module


def _import(name: str, folder: Folder) -> ModuleType:
    with importing(name, (folder.path.resolve(), Path.cwd()), folder):
        module = import_module(name)
    if module.__file__:
        folder.used.add(Path(module.__file__))
    return module


def _line_of(error: BaseException, path: Path | None) -> Where | None:
    if isinstance(error, SyntaxError) and error.filename:
        return Where(shown(Path(error.filename)), error.lineno)
    if path is None:
        return None
    lines = [
        frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == str(path.resolve())
    ]
    return Where(shown(path), lines[-1] if lines else None)
