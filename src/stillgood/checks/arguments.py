"""What Python callers give to checks, as the data that a suite file would have given."""

import re
from collections.abc import Iterator, Set, ValuesView
from enum import Enum
from typing import Any

from msgspec import structs

from stillgood.checks.base import Check
from stillgood.core.errors import SuiteError

_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}


def with_plain_options(check: Check) -> Check:
    """Left as they are, these would be searched for as their own `repr`, which `not_` always passes."""
    given = structs.asdict(check)
    changed = {name: new for name, old in given.items() if (new := plain(old, check.key)) is not old}
    return structs.replace(check, **changed) if changed else check


def plain(value: Any, key: str) -> Any:
    """The same object, if it is plain already."""
    if type(value) is str or value is None:
        return value
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Set):
        return sorted((plain(item, key) for item in value), key=str)
    if isinstance(value, list | tuple | ValuesView | range):
        items = [plain(item, key) for item in value]
        same = isinstance(value, list | tuple) and all(
            new is old for new, old in zip(items, value, strict=True)
        )
        return value if same else items
    if isinstance(value, re.Pattern) and key == "matches" and isinstance(value.pattern, str):
        flags = "".join(letter for letter, flag in _FLAGS.items() if value.flags & flag)
        return f"(?{flags}){value.pattern}" if flags else value.pattern
    if key == "schema" and isinstance(value, type) and hasattr(value, "model_json_schema"):
        return value.model_json_schema()
    if isinstance(value, bytes | bytearray | re.Pattern | Iterator):
        raise SuiteError(f"`{key}` cannot take a {type(value).__name__}. Give it text or a list.")
    return value
