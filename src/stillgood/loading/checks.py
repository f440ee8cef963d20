"""A check as it is written in a file."""

from typing import Any

from stillgood.checks.base import BUILT_IN, Check
from stillgood.checks.registry import check_class, check_keys
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.conversion import build, convert, options_of, takes_mapping
from stillgood.store.yaml_tree import Mapping, as_json, place
from stillgood.text.strings import quoted, suggest


def read_check(written: Any, where: Where) -> Check:
    """`- json`, `- contains: text` or `- words: {max: 5}`, with any options beside the check's key."""
    if isinstance(written, str):
        written = {str(written): None}
    if not isinstance(written, dict) or not written:
        raise SuiteError(
            f"{quoted(as_json(written))} is not a check. Write one like `contains: text`.", where
        )
    key, kind = _named_check(written, where)
    value, here = written[key], place(written, key, where)
    first = options_of(kind)[kind.__match_args__[0]] if kind.__match_args__ else None
    given = {"negate": key != kind.key}
    sources = [written]
    if isinstance(value, dict) and not (first and takes_mapping(first.type)):
        sources.append(value)
    elif value is not None and first:
        given[first.name] = convert(value, first.type, here, f"`{key}`")
    elif value is not None:
        raise SuiteError(f"`{key}` takes no value. Write `- {key}`.", here)
    elif first and first.required and first.name not in written:
        raise SuiteError(f"`{key}` needs a value after it.", here)

    options = Mapping()
    options.lines = {}
    for source in sources:
        for name in (name for name in source if source is not written or name != key):
            spot = place(source, name, here)
            if name in options or name in given:
                raise SuiteError(f"`{name}` is given twice in `{key}`. Keep one.", spot)
            options[name], options.lines[name] = source[name], spot.line or 0
    return build(kind, options, here, f"`{key}`", **given)


def _named_check(written: dict[str, Any], where: Where) -> tuple[str, type[Check]]:
    found = {key: BUILT_IN[name] for key in written if (name := key.removeprefix("not_")) in BUILT_IN}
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
