"""What the annotations of a struct say that a user may write."""

from collections.abc import Callable, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from msgspec import Struct, structs

from stillgood.core.settings import RateUpTo
from stillgood.text.strings import as_text

LISTS = (list, Sequence, tuple)

_SET_BY_US = ("where", "negate", "keyed_as")
_IN_WORDS: dict[Any, str] = {
    Any: "any value",
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    Annotated: "a rate",
    **dict.fromkeys(LISTS, "a list"),
}


class Verbatim:
    """The annotation of a value that is handed on as it was read, lines and all."""


@cache
def options_of(kind: type[Struct]) -> dict[str, structs.FieldInfo]:
    """The fields that a user may set, by their keys."""
    return {field.encode_name: field for field in structs.fields(kind) if field.name not in _SET_BY_US}


def first_option(kind: type[Struct]) -> structs.FieldInfo | None:
    """The field of a check that `key: value` sets."""
    return options_of(kind)[kind.__match_args__[0]] if kind.__match_args__ else None


def members_of(kind: Any) -> tuple[Any, ...]:
    """The members of a union, or `kind` alone, without the notes that others attach with `Annotated`."""
    if get_origin(kind) in (Union, UnionType):
        return tuple(member for inner in get_args(kind) for member in members_of(inner))
    if get_origin(kind) is Annotated and not isinstance(get_args(kind)[1], RateUpTo):
        return members_of(get_args(kind)[0])
    return (kind,)


def origin_of(kind: Any) -> Any:
    """`list` for `list[str]`, and for `list`."""
    return get_origin(kind) or kind


def choices(kind: Any) -> tuple[Any, ...]:
    """The members of a union that a file can hold."""
    return tuple(member for member in members_of(kind) if origin_of(member) is not Callable)


def takes_mapping(kind: Any) -> bool:
    return any(origin_of(member) in (Any, dict) for member in choices(kind))


def is_rate(kind: Any) -> bool:
    return any(origin_of(member) is Annotated for member in members_of(kind))


def is_data(kind: Any) -> bool:
    """Whether `kind` is made only of types that can be validated. A user's own check may have others."""
    try:
        hash(kind)
    except TypeError:  # It is annotated with a list, say, and annotations are the keys of caches.
        return False
    return all(map(_is_data_member, members_of(kind)))


def _is_data_member(kind: Any) -> bool:
    origin, arguments = origin_of(kind), get_args(kind)
    if origin in (dict, *LISTS):
        return all(is_data(inner) for inner in arguments if inner is not ...)
    if origin is Literal:
        return all(type(option) in (str, int, bool) for option in arguments)
    return origin in (NoneType, Callable, *_IN_WORDS) or is_struct(origin)


def is_fixed_tuple(kind: Any) -> bool:
    return origin_of(kind) is tuple and bool(get_args(kind)) and ... not in get_args(kind)


def is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Struct)


def in_words(kind: Any) -> str:
    """`text or a list`, for `str | list[str] | None`."""
    words = []
    for member in choices(kind):
        origin = origin_of(member)
        if origin is Literal:
            words += [f"`{as_text(option)}`" for option in get_args(member)]
        elif is_fixed_tuple(member):
            words.append(f"a list of {len(get_args(member))}")
        elif origin is not NoneType:
            words.append(_IN_WORDS.get(origin, "a mapping"))
    return " or ".join(dict.fromkeys(words)) or "a function"
