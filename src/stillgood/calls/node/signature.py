"""What a function asks of the one object that it is called with, read from the start of its source."""

import re

from msgspec import Struct

_START = r"[\w$\s*]*\(\s*"
_DEFAULT = r"""=\s*(?:"[^"\\]*"|'[^'\\]*'|\[\s*\]|\{\s*\}|[\w.-]+)"""
_ENTRY = rf"\s*([\w$]+)\s*(?::\s*[\w$]+\s*)?({_DEFAULT}\s*)?"


class Signature(Struct, frozen=True):
    """`names` is None unless the function takes the object apart, in a way that is plain to read."""

    names: frozenset[str] | None = None
    required: tuple[str, ...] = ()
    """Those of `names` that have no default."""
    first: str = ""
    """The name of its first parameter, if that has one."""


def signature_of(source: str) -> Signature:
    source = re.sub(r"/\*.*?(?:\*/|\Z)|(?<=[\s,{])//[^\n]*", "", source, flags=re.DOTALL)
    if taken_apart := re.match(rf"{_START}\{{((?:{_ENTRY}(?:,|(?=\}})))*)\s*\}}", source):
        entries = re.findall(_ENTRY, taken_apart[1])
        required = tuple(name for name, default in entries if not default)
        return Signature(frozenset(name for name, _ in entries), required)
    first = re.match(rf"(?:async\s+)?([\w$]+)\s*=>|{_START}([\w$]+)", source)
    return Signature(first=first[1] or first[2] if first else "")
