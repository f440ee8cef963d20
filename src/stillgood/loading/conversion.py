"""Turns YAML or JSON data into typed values, by their annotations. Each error has a line and a remedy."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from msgspec import Struct, structs

from stillgood.checks.base import Check
from stillgood.core.errors import SuiteError, Where
from stillgood.core.settings import parse_rate
from stillgood.store.yaml_tree import as_data, as_json, place
from stillgood.text.strings import as_text, quoted, suggest

S = TypeVar("S", bound=Struct)

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_MOST_RATE = {"rate": 1.0, "growth": 100.0}
_SET_BY_US = ("where", "negate")


class Verbatim:
    """The annotation of a value that is handed on as it was read, lines and all."""


class _Mismatch(Exception):
    """The value has another shape than the type."""


@cache
def options_of(kind: type[Struct]) -> dict[str, structs.FieldInfo]:
    """The keys that a user may write."""
    return {field.encode_name: field for field in structs.fields(kind) if field.name not in _SET_BY_US}


@cache
def _required(kind: type[Struct]) -> list[str]:
    return [key for key, field in options_of(kind).items() if field.required]


def choices(kind: Any) -> tuple[Any, ...]:
    """The members of a union that a file can hold; or `kind` alone."""
    members = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    return tuple(member for member in members if Callable not in (member, get_origin(member)))


def takes_mapping(kind: Any) -> bool:
    return any(member is Any or dict in (member, get_origin(member)) for member in choices(kind))


def build(kind: type[S], mapping: Any, where: Where, name: str, **given: Any) -> S:
    """A struct from a mapping that has no unknown key. `given` holds fields that are already converted."""
    if not isinstance(mapping, dict):
        raise SuiteError(
            f"{name} must be a mapping of keys to values, not {quoted(as_json(mapping))}.", where
        )
    options = options_of(kind)
    for key, value in mapping.items():
        here = place(mapping, key, where)
        if key not in options:
            raise SuiteError(f"unknown key `{key}` in {name}. {suggest(key, options)}", here)
        given[options[key].name] = convert(value, options[key].type, here, f"`{key}`")
    for key in _required(kind):
        if options[key].name not in given:
            raise SuiteError(f"{name} needs `{key}`. Add it.", where)
    if "where" in kind.__struct_fields__:
        given.setdefault("where", where)
    try:
        return kind(**given)
    except SuiteError as error:
        raise error.at(where) from None


def convert(value: Any, kind: Any, where: Where, name: str) -> Any:
    if kind is str and type(value) is str:
        return value
    members = _members(kind)
    if value is None:
        if NoneType in members or Any in members or Verbatim in members:
            return None
        raise SuiteError(f"{name} has no value. Give it {in_words(members)}, or remove it.", where)
    for member in members:
        try:
            return _convert(value, member, where, name)
        except _Mismatch:
            pass
    if isinstance(value, str) and all(
        get_origin(member) is Literal or member is NoneType for member in members
    ):
        allowed = [as_text(option) for member in members for option in get_args(member)]
        raise SuiteError(f"{name} cannot be `{value}`. {suggest(value, allowed)}", where)
    hint = " Put quotes around it." if str in members and isinstance(value, dict | list) else ""
    raise SuiteError(f"{name} must be {in_words(members)}, not {quoted(as_json(value))}.{hint}", where)


@cache
def _members(kind: Any) -> tuple[Any, ...]:
    return choices(kind)


@cache
def _parts(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(kind) or kind, get_args(kind)


def _convert(value: Any, kind: Any, where: Where, name: str) -> Any:
    if kind is Any:
        return as_data(value)
    if kind is Verbatim:
        return value
    if kind is Check:
        from stillgood.loading.checks import read_check

        return read_check(value, where)
    origin, arguments = _parts(kind)
    if isinstance(value, dict):
        return _from_mapping(value, origin, arguments, where, name)
    if origin in (list, Sequence, tuple):
        return _from_list(value, origin, arguments, where, name)
    if isinstance(value, list):
        raise _Mismatch
    return _from_scalar(str(value) if isinstance(value, str) else as_text(value), origin, arguments, where)


def _from_mapping(
    value: dict[str, Any], origin: Any, arguments: tuple[Any, ...], where: Where, name: str
) -> Any:
    if origin is dict:
        if not arguments or arguments[1] is Any:
            return as_json(value)
        return {
            key: convert(item, arguments[1], place(value, key, where), f"`{key}`")
            for key, item in value.items()
        }
    if isinstance(origin, type) and issubclass(origin, Struct):
        return build(origin, value, where, name)
    raise _Mismatch


def _from_list(value: Any, origin: Any, arguments: tuple[Any, ...], where: Where, name: str) -> Any:
    fixed = origin is tuple and ... not in arguments
    if not isinstance(value, list) or (fixed and len(value) != len(arguments)):
        raise _Mismatch
    kinds = arguments if fixed else [arguments[0] if arguments else Any] * len(value)
    items = [
        convert(item, kind, place(value, index, where), f"an item of {name}")
        for index, (item, kind) in enumerate(zip(value, kinds, strict=True))
    ]
    return tuple(items) if origin is tuple else items


def _from_scalar(text: str, origin: Any, arguments: tuple[Any, ...], where: Where) -> Any:
    if origin is str:
        return text
    if origin is bool and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if origin is Literal:
        for option in arguments:
            if text == as_text(option):
                return option
    if origin is Annotated:
        try:
            return parse_rate(text, _MOST_RATE[arguments[1]])
        except SuiteError as error:
            raise error.at(where) from None
    if origin in (int, float):
        try:
            if math.isfinite(number := origin(text)):
                return number
        except (ValueError, OverflowError):
            pass
    raise _Mismatch


def in_words(members: tuple[Any, ...]) -> str:
    plain = {
        Any: "any value",
        str: "text",
        int: "a whole number",
        float: "a number",
        bool: "true or false",
        Annotated: "a rate",
    }
    words = []
    for member in members:
        origin = get_origin(member) or member
        if origin is Literal:
            words += [f"`{as_text(option)}`" for option in get_args(member)]
        elif origin is tuple and ... not in get_args(member):
            words.append(f"a list of {len(get_args(member))}")
        elif origin is not NoneType:
            words.append(plain.get(origin, "a list" if origin in (list, Sequence, tuple) else "a mapping"))
    return " or ".join(dict.fromkeys(words))
