"""Functions in users' own files."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from stillgood.core.errors import SuiteError, Where
from stillgood.store.files import Folder, read_text, shown
from stillgood.text.strings import describe, fingerprint, suggest

_loaded: dict[Path, tuple[str, ModuleType]] = {}
_homes: list[Path] = []
"""The folders that we put on `sys.path`."""


def load_function(reference: str, folder: Folder) -> Callable[..., Any]:
    """The function that `file.py:name` or `package.module:name` refers to."""
    place, name = _split(reference)
    path = folder.locate(place.replace("\\", "/")) if place.endswith(".py") else None
    source = read_text(path) if path else ""
    try:
        module = _run_file(path.resolve(), source) if path else _import(place, folder)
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
        from inspect import getsource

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
    for name, module in list(sys.modules.items()):
        file = Path(vars(module).get("__file__") or "/") if isinstance(module, ModuleType) else Path("/")
        installed = name.partition(".")[0] in {"stillgood", "__main__", *sys.stdlib_module_names}
        installed = installed or "site-packages" in file.parts
        if file.suffix == ".py" and not installed and any(map(file.is_relative_to, folders)):
            del sys.modules[name]
            # Cached bytecode can miss an edit made within the same second.
            with suppress(OSError):
                Path(importlib.util.cache_from_source(str(file))).unlink()
    importlib.invalidate_caches()


def _split(reference: str) -> tuple[str, str]:
    place, _, name = (part.strip() for part in reference.rpartition(":"))
    if not place or not all(part.isidentifier() for part in name.split(".")) or name.endswith(".py"):
        raise SuiteError(
            f"`{reference}` names no function. Write it like file.py:name or package.module:name."
        )
    return place, name


def _run_file(path: Path, source: str) -> ModuleType:
    if path in _loaded and _loaded[path][0] == source:
        return _loaded[path][1]
    root = path.parent
    package: list[str] = []
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        package.insert(0, root.name)
        root = root.parent
    _enter(root, path.parent)
    name = ".".join([*package, path.stem.replace(".", "_")])
    module = sys.modules.get(name)
    if module and Path(getattr(module, "__file__", None) or "").resolve() != path:
        # The name belongs to a library, which must stay as it is.
        name, module = f"{name}_{fingerprint(str(path))}", None
    # A module that other code has imported is shared with it, so that both see the same state.
    if module is None or path in _loaded:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            # Compiled from the text, as cached bytecode can miss an edit made within the same second.
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            sys.modules.pop(name, None)
            raise
    _loaded[path] = source, module
    return module


def _import(name: str, folder: Folder) -> ModuleType:
    _enter(Path.cwd(), folder.path.resolve())
    module = importlib.import_module(name)
    if module.__file__:
        folder.used.add(Path(module.__file__))
    return module


def _enter(*folders: Path) -> None:
    """Make these folders importable, ahead of other suites' folders and the modules from them."""
    others = [home for home in _homes if home not in folders]
    for folder in folders:
        if str(folder) in sys.path:
            sys.path.remove(str(folder))
        sys.path.insert(0, str(folder))
        if folder not in _homes:
            _homes.append(folder)
    if not others:
        return
    names = {entry.name.removesuffix(".py") for folder in folders for entry in folder.iterdir()}
    clashing = set()
    for key, module in list(sys.modules.items()):
        if (name := key.partition(".")[0]) in names:
            file = Path(getattr(module, "__file__", None) or "")
            if any(file == home / f"{name}.py" or file.is_relative_to(home / name) for home in others):
                clashing.add(name)
    for key in [key for key in sys.modules if key.partition(".")[0] in clashing]:
        del sys.modules[key]


def _line_of(error: BaseException, path: Path | None) -> Where | None:
    from traceback import extract_tb

    if isinstance(error, SyntaxError) and error.filename:
        return Where(shown(Path(error.filename)), error.lineno)
    if path is None:
        return None
    lines = [
        frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == str(path.resolve())
    ]
    return Where(shown(path), lines[-1] if lines else None)
