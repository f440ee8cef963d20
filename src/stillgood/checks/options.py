"""A check's options as data: rendered for a case, and digested into its key."""

import re
from collections.abc import Iterator, Set, ValuesView
from enum import Enum
from functools import cache
from operator import is_
from typing import Any, get_args

import msgspec
from msgspec import Struct, structs

from stillgood.checks.base import Check
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.text.cells import as_list
from stillgood.text.strings import fingerprint
from stillgood.text.templates import has_template, is_template, render_all

_PRESENTATION = ("name", "critical", "where", "keyed_as")
_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}


@cache
def _text_fields(kind: type[Struct]) -> set[str]:
    return {field.name for field in structs.fields(kind) if field.type in (str, str | None)}


@cache
def _list_fields(kind: type[Struct]) -> set[str]:
    return {field.name for field in structs.fields(kind) if list[str] in (field.type, *get_args(field.type))}


@cache
def _defaults(kind: type[Struct]) -> list[tuple[str, Any]]:
    return [
        (field.name, field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory())
        for field in structs.fields(kind)
        if field.name not in _PRESENTATION
    ]


def chosen(check: Check) -> dict[str, Any]:
    """The options that differ from their defaults and bear on the verdict."""
    return {
        name: value
        for name, default in _defaults(type(check))
        if (value := getattr(check, name)) is not default
        and (type(value) is not type(default) or value != default)
    }


def with_same_key(given: Check, converted: Check) -> Check:
    """`converted`, with the key of `given`: a baseline knows `Contains(7)` by 7, and not by "7"."""
    if converted is given:
        return given
    now = chosen(converted)
    respelt = {
        name: value
        for name, value in chosen(given).items()
        if value is not now.get(name) and _key_data(value) != _key_data(now.get(name))
    }
    return structs.replace(converted, keyed_as=respelt) if respelt else converted


def digest(options: dict[str, Any]) -> str:
    return fingerprint(_key_data(options))


def _key_data(value: Any) -> Any:
    """The same data for the same option, whether it came from YAML or from Python."""
    if isinstance(value, Struct):
        return _key_data(msgspec.to_builtins(value, enc_hook=str))
    if isinstance(value, dict):
        return {str(key): _key_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_key_data(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return getattr(value, "__qualname__", type(value).__qualname__) if callable(value) else value


def templated(check: Check, options: dict[str, Any]) -> list[str]:
    """The options that hold a template."""
    fixed = ("when", *check.verbatim)
    return [name for name, value in options.items() if name not in fixed and _has_template(value)]


def for_case(check: Check, names: list[str], case: Case) -> dict[str, Any]:
    """The options that `case` decides: the templates `names`, and `expected` where no value was given."""
    options = {}
    for name in names:
        text_only = name in _text_fields(type(check))
        value, variables = getattr(check, name), case.template_variables
        options[name] = render_all(value, variables) if text_only else _render(value, variables)
        if name in _list_fields(type(check)):
            options[name] = _with_cells_as_lists(value, options[name])
    if check.wants_expected:
        if case.expected is None:
            raise SuiteError("it has no value, and the case has no `expected`. Give one or the other.")
        options[check.__struct_fields__[0]] = _plain(case.expected, check.key)
    return options


def _with_cells_as_lists(written: Any, rendered: Any) -> Any:
    """Sought as one text, a cell that lists several would let `not_contains` pass every answer."""
    if isinstance(written, list):
        return list(map(_with_cells_as_lists, written, rendered))
    items = as_list(rendered) if isinstance(written, str) and written.startswith("{{") else None
    is_texts = isinstance(items, list) and items and all(isinstance(item, str) for item in items)
    return items if is_texts else rendered


def _has_template(value: Any) -> bool:
    if isinstance(value, Struct):
        return _has_template(structs.astuple(value))
    return any(map(_has_template, value)) if isinstance(value, list | tuple) else has_template(value)


def _render(value: Any, variables: dict[str, Any]) -> Any:
    """Like `render_all`, but a lone `{{ name }}` that stands for a list or a mapping gives that value."""
    if isinstance(value, Struct):
        return structs.replace(value, **_render(structs.asdict(value), variables))
    if isinstance(value, dict):
        return {key: _render(item, variables) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_render(item, variables) for item in value]
    if not (isinstance(value, str) and is_template(value)):
        return value
    text = render_all(value, variables)
    lone = text.startswith(("[", "{")) and re.fullmatch(r"\{\{-?((?:(?!\{\{|\}\}).)+?)-?\}\}\s*", value, re.S)
    if lone and render_all(f"{{% if ({lone[1]}) is string %}}text{{% endif %}}", variables) == "":
        return msgspec.json.decode(text)
    return text


def with_plain_options(check: Check) -> Check:
    """The check, with Python's own kinds of value as the data that a suite file would have given."""
    changed = {
        name: new
        for name, old in zip(check.__struct_fields__, structs.astuple(check), strict=True)
        if old is not None and (new := _plain(old, check.key)) is not old
    }
    return structs.replace(check, **changed) if changed else check


def without_enums_or_sets(value: Any) -> Any:
    """An enum's value, or a list of a set's members. Anything else as it is."""
    if type(value) in (str, bool, int, float, list, dict):
        return value
    if isinstance(value, Set):
        return sorted(map(without_enums_or_sets, value), key=str)
    if isinstance(value, ValuesView | range):
        return list(value)
    return value.value if isinstance(value, Enum) else value


def _plain(value: Any, key: str) -> Any:
    """Left as they are, these values would be searched for as their `repr`, which `not_` always passes."""
    if type(value) in (str, bool):
        return value
    value = without_enums_or_sets(value)
    if isinstance(value, list | tuple):
        items = [_plain(item, key) for item in value]
        return value if all(map(is_, items, value)) else items
    if isinstance(value, re.Pattern) and key == "matches" and isinstance(value.pattern, str):
        flags = "".join(letter for letter, flag in _FLAGS.items() if value.flags & flag)
        return f"(?{flags}){value.pattern}" if flags else value.pattern
    if key == "schema" and isinstance(value, type) and hasattr(value, "model_json_schema"):
        return value.model_json_schema()
    if isinstance(value, bytes | bytearray | re.Pattern | Iterator):
        raise SuiteError(f"`{key}` cannot take a {type(value).__name__}. Give it text or a list.")
    return value
