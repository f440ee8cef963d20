"""Checks by their key: the built-in ones, then those that installed packages add."""

from functools import cache
from typing import TYPE_CHECKING

from stillgood.checks.base import BUILT_IN, Check
from stillgood.core.errors import SuiteError
from stillgood.text.strings import describe

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "stillgood.checks"


def check_class(key: str) -> type[Check] | None:
    """The check that `key` names, without any `not_`."""
    if key in BUILT_IN:
        return BUILT_IN[key]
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
