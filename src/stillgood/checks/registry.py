"""Checks by their key: the built-in ones, then those that installed packages add."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from stillgood.checks.base import Check
from stillgood.core.errors import SuiteError
from stillgood.text.strings import describe

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "stillgood.checks"

_FAMILIES = {
    "equality": "equals one_of",
    "text": "contains contains_any starts_with ends_with",
    "pattern": "matches",
    "label": "label",
    "language": "language",
    "amounts": "words sentences chars bullets items reading_grade tokens seconds usd",
    "structure": "json keys headings",
    "schema": "schema",
    "leaks": "no_pii no_secrets",
    "grounded": "grounded",
    "retrieval": "retrieves",
    "refusal": "refuses",
    "calls": "calls",
    "meaning.similar": "similar",
    "meaning.means": "means",
    "meaning.judge": "judge",
    "meaning.golden": "golden",
    "yours.expr": "expr",
    "yours.python": "python",
    "yours.javascript": "javascript",
}
BUILT_IN = {key: family for family, keys in _FAMILIES.items() for key in keys.split()}
"""The module of each built-in check, which is imported only if a suite uses it."""


def class_name(key: str) -> str:
    """`NoPii` for `no_pii`."""
    return key.title().replace("_", "").replace("Javascript", "JavaScript")


def built_in(key: str) -> type[Check]:
    kind: type[Check] = getattr(import_module(f"stillgood.checks.builtin.{BUILT_IN[key]}"), class_name(key))
    return kind


def check_class(key: str) -> type[Check] | None:
    """The check that `key` names, without any `not_`."""
    if key in BUILT_IN:
        return built_in(key)
    if (entry := _installed().get(key)) is None:
        return None
    try:
        found = entry.load()
    except Exception as error:
        raise SuiteError(f"the check `{key}` failed to load from {entry.value}: {describe(error)}") from None
    if not (isinstance(found, type) and issubclass(found, Check) and getattr(found, "key", None) == key):
        raise SuiteError(f"{entry.value} must be a subclass of `Check` whose `key` is `{key}`.")
    return found


def check_keys() -> list[str]:
    return [*BUILT_IN, *sorted(_installed().keys() - BUILT_IN.keys())]


@cache
def _installed() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}
