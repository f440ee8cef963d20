"""Text that is used as a list or a flag, as a table's cells must be, since they are only ever text."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import reduce
from typing import Any

from stillgood.core.errors import SuiteError
from stillgood.text import jinja
from stillgood.text.jinja import STRING
from stillgood.text.json_text import unpacked
from stillgood.text.strings import quoted

_TRUE = {"true", "t", "yes", "y", "on", "1", "1.0", "wahr", "vrai", "verdadero", "ja", "oui"}
_ONLY_FALSE = {"false", "falsch", "faux", "falso", "[]", "{}"}
_FALSE = _ONLY_FALSE | {"f", "no", "n", "off", "0", "0.0", "", "nein", "non", "none", "null", "nan"}

_NAME = r"(?<![\w.\])])(?!(?:not|in|and|or|if|elif|else|true|false|True|False|none)\b)[^\W\d]\w*+"
_PATH = rf"""{_NAME}(?:\.\w++|\[[\w '"-]++\])*+"""
_NO_VALUE = rf"{STRING}|(?:\||\b(?:is(?:\s+not\b)?|filter|set)\s)\s*\w+"
"""Quoted text, and the name of a filter, of a test or of what is set."""
_VALUE = rf"(?P<it>{_PATH}(?:\s*\|\s*(?:default|d|trim|lower|upper|safe)\b(?:\([^()]*\))?)*+)"
_WALKS = r"join|sort|unique|map|select|reject|selectattr|rejectattr|batch|sum"
_MEASURES = r"length|count|first|last|list|reverse|slice|random"
LIST_FILTERS = f"{_WALKS}|{_MEASURES}"

_COMPARES = r"[<>]=?|[=!]="
_A_NUMBER = r"-?\d++(?:\.\d++)?+"
_SLICE = r"\[[\w\s-]*:[\w\s:-]*\]"
_LOOP = (
    rf"""(?s)((?>\{{%[-+]?\s*for\s[\w\s,()]+?\sin\b))((?>{STRING}|.)*?)(\s(?:if|recursive)\b|[-+]?%\}}\Z)"""
)
_IN_A_LOOP = (
    rf"{_VALUE}(?=\s*(?:\|\s*(?:list|reverse|slice|zip)\b|{_SLICE}(?!\.)|or\b))",
    rf"(?:\bor\s+|(?<=\bzip)\(\s*){_VALUE}(?=\s*(?:[,)]|\Z))",
)
"""The values whose items a loop walks, where its list is more than a name."""

_USES = (
    ("_items", rf"\A\{{%[-+]?\s*for\s[\w\s,()]+?\sin[\s(]+(?:enumerate\()?{_VALUE}(?!\s*[(|\[])"),
    ("_items", rf"{_VALUE}(?=\s*\|\s*(?:{_WALKS})\b)"),
    ("_items", rf"\.join\(\s*{_VALUE}(?=\s*\))"),
    ("_listed", rf"{_VALUE}(?=\s*\|\s*(?:{_MEASURES})\b)"),
    ("_listed", rf"\bin\s+{_VALUE}(?!\s*[(|])"),
    ("_listed", rf"(?P<it>{_NAME}[\w.]*+)(?=\[-?\d+\])"),
    ("_number", rf"{_VALUE}(?=\s*(?:{_COMPARES}|[-+*/])\s*{_A_NUMBER})"),
    ("_number", rf"(?<![\w.]){_A_NUMBER}\s*(?:{_COMPARES})\s*{_VALUE}(?!\s*[(|\[])"),
    ("_number", rf"(?<=\brange)\(\s*{_VALUE}(?=\s*[,)])"),
    ("_flag", rf"{_VALUE}(?=\s*(?:(?:[=!]=|is(?:\s+not)?\s)\s*(?:[Tt]rue|[Ff]alse)|\|\s*bool)\b)"),
    ("_flag", rf"\bnot[\s(]+{_VALUE}(?=[\s)]*[-+]?[%}}]\}})"),
)
"""Each filter, and a use of a value that needs it."""
_CONDITION = rf"\b(?:if|elif|and|or|not)[\s(]+{_VALUE}(?=[\s)]*(?:(?:and|or|else)\b|[-+]?[%}}]\}}))"


def as_list(value: Any) -> Any:
    """The list or mapping that a text spells, as JSON or as Python prints it. Anything else as it is."""
    if isinstance(value := unpacked(value), str) and value.strip()[:1] + value.strip()[-1:] in ("[]", "{}"):
        from ast import literal_eval

        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            found = literal_eval(value.strip())
            return list(found) if isinstance(found, set) else found
    return value


def as_items(value: Any) -> Any:
    """Like `as_list`, for a loop, which must never walk through letters."""
    if not isinstance(value := as_list(value), str):
        return value
    if value.strip():
        raise SuiteError(
            f'{quoted(value)} is used as a list, but is text. Write it like ["a", "b"], '
            'or part it in the template, like `notes.split(";")`.'
        )
    return []


def as_flag(value: Any) -> Any:
    """True or false for a text that spells one. Anything else as it is."""
    if not isinstance(value, str):
        return value
    word = value.strip().lower()
    return word in _TRUE or (word not in _FALSE and value)


def _as_number(value: str) -> Any:
    """Jinja takes any text for more than any number, and "2" * 2 for "22"."""
    if re.fullmatch(r"-?\d{1,18}", value.strip()):
        return int(value)
    return float(value) if re.fullmatch(r"-?\d*\.\d+", value.strip()) else value


def _as_printed_flag(value: Any) -> Any:
    """In `{% if reply %}{{ reply }}{% endif %}`, "No" may be a flag or a reply."""
    if isinstance(value, str) and value.strip().lower() == "f":  # What is printed is a grade or a sex.
        return value
    if isinstance(value, str) and value.strip() and value.strip().lower() in _FALSE - _ONLY_FALSE:
        raise SuiteError(
            f"{quoted(value)} is both printed and tested with `if`, where it could be true or false. "
            f'Say which, like `if name != ""` or `if name != {quoted(value)}`.'
        )
    return as_flag(value)


FILTERS = {"_listed": as_list, "_items": as_items, "_flag": as_flag, "_printed_flag": _as_printed_flag}
FILTERS |= {"_number": _as_number}


def with_filters(source: str) -> str:
    """A Jinja template, in which each name that is used as a list or a flag passes one of `FILTERS`."""
    printed = set(re.findall(r"\{\{-?\s*([\w.]+)\s*[-|}]", source))

    def in_tag(found: re.Match[str]) -> str:
        tag = found[0]
        if found["raw"] or found["comment"] or tag.strip("{}- ").replace(".", "_").isidentifier():
            return tag
        if condition := next(
            (each for each in re.finditer(rf"{STRING}|\b(if|elif)\b", tag) if each[1]), None
        ):
            tag = tag[: condition.start()] + _filtered(tag[condition.start() :], _CONDITION, "_flag", printed)
        if loop := re.match(_LOOP, tag):
            walked = reduce(lambda text, use: _filtered(text, use, "_items"), _IN_A_LOOP, loop[2])
            tag = loop[1] + walked + tag[loop.end(2) :]
        for name, use in _USES:
            tag = _filtered(tag, use, name)
        return tag

    return re.sub(jinja.TAG, in_tag, source)


def walked_names(source: str) -> list[str]:
    """The names that a Jinja template can use only as lists."""
    return re.findall(r"\((\w+)\|_items ", with_filters(source))


def _filtered(tag: str, use: str, filter_name: str, printed: Collection[str] = ()) -> str:
    def change(found: re.Match[str]) -> str:
        if not (name := found["it"]):
            return found[0]
        # Only text goes through the filter, which would take an undefined name for null.
        chosen = "_printed_flag" if name in printed else filter_name
        return f"{found[0].removesuffix(name)}({name}|{chosen} if {name} is string else {name})"

    return re.sub(f"{_NO_VALUE}|{use}", change, tag)
