"""The ways to write a check in a file."""

from typing import Any, NamedTuple

from msgspec.structs import FieldInfo

from stillgood.checks.base import Check
from stillgood.checks.registry import BUILT_IN, built_in, check_class, check_keys
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.annotations import first_option, options_of, takes_mapping
from stillgood.store.yaml_tree import Mapping, as_json, place
from stillgood.text.strings import quoted, suggest


class CheckItem(NamedTuple):
    """One item of `checks`, taken apart. Its values are not yet validated."""

    kind: type[Check]
    key: str
    """As it was typed, with any `not_`."""
    first: list[tuple[FieldInfo, Any]]
    """The value after the key, if there is one, and the field that it sets."""
    options: Mapping
    where: Where | None


def split_check(written: Any, where: Where | None) -> CheckItem:
    """`- json`, `- contains: text` or `- words: {max: 5}`, with any options beside the check's key."""
    if isinstance(written, str):
        written = {str(written): None}
    if not isinstance(written, dict) or not written or not all(isinstance(key, str) for key in written):
        example = "`contains: text`" if where else '`checks.Contains("text")`, or give a function'
        raise SuiteError(f"{quoted(as_json(written))} is not a check. Write one like {example}.", where)
    key, kind = _named_check(written, where)
    value, first = written[key], first_option(kind)
    item = CheckItem(kind, key, [], Mapping(), place(written, key, where))
    sources = [(written, [name for name in written if name != key])]
    if isinstance(value, dict) and not (first and takes_mapping(first.type)):
        sources.append((value, list(value)))
    elif value is not None and first:
        item.first.append((first, value))
    elif value is not None:
        raise SuiteError(f"`{key}` takes no value. Write `- {key}`.", item.where)
    elif first and first.required and first.name not in written:
        raise SuiteError(f"`{key}` needs a value after it.", item.where)

    item.options.lines = {}
    for source, names in sources:
        for name in names:
            spot = place(source, name, item.where)
            if name in item.options or any(name == field.name for field, _ in item.first):
                raise SuiteError(f"`{name}` is given twice in `{key}`. Keep one.", spot)
            item.options[name], item.options.lines[name] = source[name], (spot and spot.line) or 0
    return item


def _named_check(written: dict[str, Any], where: Where | None) -> tuple[str, type[Check]]:
    found = {key: built_in(name) for key in written if (name := key.removeprefix("not_")) in BUILT_IN}
    found = found or {key: kind for key in written if (kind := check_class(key.removeprefix("not_")))}
    # One check's key may be another's option.
    named = [
        key for key in found if not any(key in options_of(found[other]) for other in found if other != key)
    ]
    if len(named) > 1:
        message = f"`{named[0]}` and `{named[1]}` are two checks in one item. Begin each with its own `-`."
        raise SuiteError(message, place(written, named[1], where))
    if not named:
        key = next((key for key in written if key not in Check.__struct_fields__), None)
        if key is None:
            raise SuiteError("this item names no check. Remove the `-` to join it to the one above.", where)
        prefix = "not_" if key.startswith("not") else ""
        hint = suggest(key, [prefix + name for name in check_keys()])
        raise SuiteError(f"unknown check `{key}`. {hint}", place(written, key, where))
    return named[0], found[named[0]]
