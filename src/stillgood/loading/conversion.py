"""The validator. It turns what a user gave into typed values, by their annotations.

Data from a file comes with its `where`, and each error then has a line. A Python caller's value has none.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from numbers import Number
from operator import is_
from os import PathLike
from types import NoneType
from typing import Annotated, Any, Literal, TypeVar, get_args

from msgspec import Struct, structs

from stillgood.checks import options
from stillgood.checks.base import Check
from stillgood.core.errors import SuiteError, Where, errors_at
from stillgood.core.settings import parse_rate
from stillgood.loading.annotations import (
    LISTS,
    Verbatim,
    in_words,
    is_data,
    is_fixed_tuple,
    is_rate,
    is_struct,
    members_of,
    options_of,
    origin_of,
)
from stillgood.loading.checks import split_check
from stillgood.store.yaml_tree import as_data, as_json, place
from stillgood.text.strings import as_text, quoted, shorten, suggest

S = TypeVar("S", bound=Struct)

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class _Mismatch(Exception):
    """The value has another shape than the type."""


def build(kind: type[S], mapping: Any, where: Where | None, name: str, **given: Any) -> S:
    """A struct from a mapping that has no unknown key. `given` holds fields that are already converted."""
    if not isinstance(mapping, dict | Mapping):
        raise SuiteError(f"{name} must be a mapping of keys to values, not {_shown(mapping)}.", where)
    fields = options_of(kind)
    for key, value in mapping.items():
        here = place(mapping, key, where)
        if key not in fields:
            raise SuiteError(f"unknown key `{key}` in {name}. {suggest(str(key), fields)}", here)
        given[fields[key].name] = convert(value, fields[key].type, here, f"`{key}`")
    for key in _required(kind):
        if fields[key].name not in given:
            raise SuiteError(f"{name} needs `{key}`. Add it.", where)
    if "where" in kind.__struct_fields__:
        given.setdefault("where", where)
    try:
        return kind(**given)
    except SuiteError:  # Entering `errors_at` costs too much to be done for each of many cases.
        with errors_at(where):
            raise


@cache
def _required(kind: type[Struct]) -> list[str]:
    return [key for key, field in options_of(kind).items() if field.required]


def convert(value: Any, kind: Any, where: Where | None, name: str) -> Any:
    """`value` as the first member of `kind` that it can stand for. Errors call it `name`."""
    if kind is Verbatim or (kind is str and type(value) is str):
        return value
    if kind is Any:
        return as_data(value)
    members = _members(kind)
    if value is None:
        if NoneType in members or Any in members:
            return None
        raise SuiteError(f"{name} has no value. Give it {in_words(kind)}, or remove it.", where)
    if where is None:
        value = options.without_enums_or_sets(value)
        if _fits_as_it_is(value, members):
            return value
    for member in members:
        try:
            return _convert(value, member, where, name)
        except _Mismatch:
            pass
    if isinstance(value, str) and all(origin_of(member) in (Literal, NoneType) for member in members):
        allowed = [as_text(option) for member in members for option in get_args(member)]
        raise SuiteError(f"{name} cannot be `{value}`. {suggest(value, allowed)}", where)
    hint = " Put quotes around it." if where and str in members and isinstance(value, dict | list) else ""
    raise SuiteError(f"{name} must be {in_words(kind)}, not {_shown(value)}.{hint}", where)


_members = cache(members_of)


def _shown(value: Any) -> str:
    return quoted(as_json(value)) if isinstance(value, str | int | dict | list) else shorten(repr(value))


def _fits_as_it_is(value: Any, members: tuple[Any, ...]) -> bool:
    """Python's values have types of their own, where a file's scalars are only text."""
    kind = type(value)
    if kind in (str, bool):
        return kind in members
    if kind in (int, float):
        return (kind in members or float in members) and not (kind is float and math.isnan(value))
    return callable(value) and any(origin_of(member) is Callable for member in members)


def _convert(value: Any, kind: Any, where: Where | None, name: str) -> Any:
    if kind is Any:
        return as_data(value)
    if kind is Check:
        return _check(value, where)
    origin, arguments = origin_of(kind), get_args(kind)
    if origin is dict:
        return _mapping(value, arguments or (Any, Any), where, name)
    if origin in LISTS:
        return _list(value, kind, where, name)
    if is_struct(origin):
        if isinstance(value, origin):
            return _struct(value)
        if isinstance(value, dict | Mapping):
            return build(origin, value, where, name)
    return _scalar(_spelling(value), origin, arguments, where)


def _mapping(value: Any, kinds: tuple[Any, ...], where: Where | None, name: str) -> Any:
    if not isinstance(value, dict | Mapping):
        raise _Mismatch
    if where and kinds[1] is Any:
        return as_json(value)
    converted = {}
    for key, item in value.items():
        typed_key = key if where else convert(key, kinds[0], None, f"a key of {name}")
        converted[typed_key] = convert(item, kinds[1], place(value, key, where), f"`{key}`")
    if where is None and isinstance(value, dict) and _same(converted, value):
        return value if _same(converted.values(), value.values()) else converted
    return converted


def _list(value: Any, kind: Any, where: Where | None, name: str) -> Any:
    origin, arguments, fixed = origin_of(kind), get_args(kind), is_fixed_tuple(kind)
    is_list = isinstance(value, list | Sequence) and not isinstance(value, str | bytes)
    if not is_list or (fixed and len(value) != len(arguments)):
        raise _Mismatch
    kinds = arguments if fixed else [arguments[0] if arguments else Any] * len(value)
    items = [
        convert(item, item_kind, place(value, index, where), f"an item of {name}")
        for index, (item, item_kind) in enumerate(zip(value, kinds, strict=True))
    ]
    if where is None and isinstance(value, origin) and _same(items, value):
        return value
    return tuple(items) if origin is tuple else items


def _same(converted: Iterable[Any], given: Iterable[Any]) -> bool:
    """Whether nothing needed converting. A Python caller's own list or mapping is then kept."""
    return all(map(is_, converted, given))


def _spelling(value: Any) -> str:
    """A scalar as a file would have it."""
    if type(value) in (bool, int) or (type(value) is float and math.isfinite(value)):
        return as_text(value)
    if isinstance(value, str | Number | PathLike):
        return str(value)
    raise _Mismatch


def _scalar(text: str, origin: Any, arguments: tuple[Any, ...], where: Where | None) -> Any:
    if origin is str:
        return text
    if origin is bool and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if origin is Literal:
        for option in arguments:
            if text == as_text(option):
                return option
    if origin is Annotated:
        with errors_at(where):
            return parse_rate(text, arguments[1])
    if origin in (int, float):
        with suppress(ValueError, OverflowError):
            if math.isfinite(number := origin(text)):
                return number
    raise _Mismatch


def _check(given: Any, where: Where | None) -> Check:
    if isinstance(given, type) and issubclass(given, Check):
        raise SuiteError(f"`{given.__name__}` is a class. Write `{given.__name__}()`.")
    if callable(given) and not isinstance(given, Check):
        from stillgood.checks.builtin.yours.python import Python

        name = getattr(given, "__name__", "")
        return Python(given, name=name if name.isidentifier() else None)
    check = given if isinstance(given, Check) else _written_check(given, where)
    if check.where:
        return check
    check = options.with_plain_options(check)
    return options.with_same_key(check, _struct(check))


def _written_check(written: Any, where: Where | None) -> Check:
    item = split_check(written, where)
    name = f"`{item.key}`"
    given = {field.name: convert(value, field.type, item.where, name) for field, value in item.first}
    return build(item.kind, item.options, item.where, name, negate=item.key != item.kind.key, **given)


def _struct(given: S) -> S:
    """A struct that a Python caller made, with its fields converted. One from a file was, as it was read."""
    if getattr(given, "where", None):
        return given
    changed = {}
    for field, kind, name in _fields_to_validate(type(given)):
        value = getattr(given, field.name)
        if value is not field.default and (new := convert(value, kind, None, name)) is not value:
            changed[field.name] = new
    return structs.replace(given, **changed) if changed else given


@cache
def _fields_to_validate(kind: type[Struct]) -> list[tuple[structs.FieldInfo, Any, str]]:
    """Each with its type and its name in errors. Fields of a user's own types are left as they are."""
    try:
        fields = options_of(kind)
    except NameError:  # Its annotations name what exists only for a type checker.
        fields = options_of(Check) if issubclass(kind, Check) else {}
    found = []
    for key, field in fields.items():
        is_first = kind.__match_args__[:1] == (field.name,)
        name = f"`{getattr(kind, 'key', key) if is_first and issubclass(kind, Check) else key}`"
        if is_rate(field.type):
            # In a struct a number is already a fraction, which may lie above 1.
            found.append((field, field.type | float, name))
        elif is_data(field.type):
            found.append((field, field.type, name))
    return found
