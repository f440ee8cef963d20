"""Hooks on the HTTP libraries. Each is set when its library is imported, and idles outside a sample."""

import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_HOOKS = {
    "httpcore": "pools",
    "httpcore2": "pools",
    "aiohttp": "sessions",
    "urllib3": "blocking",
    "urllib.request": "blocking",
}
"""The module of ours that hooks each library. httpx and httpx2 send through the first two."""


def install() -> None:
    """Call it again and again: a hook that waited for a user's mock to go is then set."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    for name in _HOOKS:
        if (library := sys.modules.get(name)) and not getattr(library.__spec__, "_initializing", False):
            _hook(library)


def _hook(library: ModuleType) -> None:
    _hooks_for(library.__name__).hook(library)


@cache
def _hooks_for(name: str) -> ModuleType:
    return import_module(f"{__name__}.{_HOOKS[name]}")


class _Finder:
    """Leaves the finding to the others, and sets the hook once the library has run."""

    _finding: set[str] = set()

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in _HOOKS or name in cls._finding:
            return None
        cls._finding.add(name)
        try:
            spec = find_spec(name)
        finally:
            cls._finding.discard(name)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, library: ModuleType) -> None:
        self._loader.exec_module(library)
        _hook(library)
