"""The paths in a file that is extended, as the suite would have written them."""

import posixpath
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import Any

from stillgood.calls.node.references import is_reference
from stillgood.loading.cases.references import SCHEME
from stillgood.store.files import Folder

_PATHS = {"prompt", "system", "tools", "images", "files", "cases", "from", "chat_template"}
_PATHS |= {"schema", "golden", "folder", "against", "python", "javascript", "function"}
_PYTHON = ("python", "function")
_MODELS = ("model", "judge_model")
_HOLD_KEYS = {"chain", "cases", "steps", "call", "calls", "checks", "thought"}
_HOLD_KEYS |= {"golden", "judge", "python", "javascript", "similar", "means"}


class Relocation:
    """`prefix` leads from the suite's `folder` to that of the file."""

    def __init__(self, prefix: str, folder: Folder) -> None:
        self._prefix, self._folder = prefix, folder

    def keys(self, written: Any) -> Any:
        return _changed(written, self._value) if isinstance(written, dict) else written

    def _value(self, key: str, value: Any) -> Any:
        key = key.removeprefix("not_")
        if isinstance(value, list):
            return _changed(value, lambda _, item: self._value(key, item))
        if isinstance(value, str):
            return self._text(key, value)
        if not isinstance(value, dict):
            return value
        if key == "mocks":
            return _changed(value, lambda _, mock: self._value("steps", mock))
        if key in _MODELS:
            return _changed(value, lambda name, item: self._value(key if name == "id" else name, item))
        if key in ("vars", "expected"):
            return _changed(value, lambda _, item: self._value(key, item))
        return self.keys(value) if key in _HOLD_KEYS else value

    def _text(self, key: str, text: str) -> str:
        if key in ("vars", "expected"):
            return SCHEME + self._path(text.removeprefix(SCHEME)) if text.startswith(SCHEME) else text
        if key in _MODELS:
            return (
                "local:" + self._if_a_file(text.removeprefix("local:")) if text.startswith("local:") else text
            )
        if key == "command":
            return self._if_a_file(text)
        is_module = key in _PYTHON and ".py:" not in text and not is_reference(text)
        if key not in _PATHS or is_module or (key, text) == ("against", "baseline"):
            return text
        return self._path(text)

    def _path(self, text: str) -> str:
        if not (self._prefix and text.strip()) or text.startswith("{{"):  # That path is a case's.
            return text
        return posixpath.normpath(posixpath.join(self._prefix, text.replace("\\", "/")))

    def _if_a_file(self, text: str) -> str:
        """For what may be a path or a mere name, as a command's arguments are."""
        with suppress(OSError):  # An argument may be too long for a file's name.
            if ("." in text or "/" in text) and (self._folder.path / self._path(text)).exists():
                return self._path(text)
        return text


def _changed(container: Any, change: Callable[[Any, Any], Any]) -> Any:
    """A copy that keeps its lines. An alias may have put the same one in two places."""
    result = copy(container)
    for key, item in container.items() if isinstance(container, dict) else enumerate(container):
        result[key] = change(key, item)
    return result
