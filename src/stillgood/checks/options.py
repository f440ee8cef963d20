"""A check's options as data: rendered for a case, and digested into its key."""

import re
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct, structs

from stillgood.checks.arguments import plain
from stillgood.checks.base import Check
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.text.strings import fingerprint
from stillgood.text.templates import has_template, is_template, render_all

_PRESENTATION = ("name", "critical", "where")


@cache
def _fields(kind: type[Struct]) -> dict[str, structs.FieldInfo]:
    return {field.name: field for field in structs.fields(kind)}


@cache
def _defaults(kind: type[Struct]) -> list[tuple[str, Any]]:
    return [
        (name, field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory())
        for name, field in _fields(kind).items()
        if name not in _PRESENTATION
    ]


def chosen(check: Check) -> dict[str, Any]:
    """The options that differ from their defaults and bear on the verdict."""
    return {
        name: value
        for name, default in _defaults(type(check))
        if (value := getattr(check, name)) is not default
        and (type(value) is not type(default) or value != default)
    }


def digest(options: dict[str, Any]) -> str:
    return fingerprint(_plain(options))


def _plain(value: Any) -> Any:
    """The same data for the same option, whether it came from YAML or from Python."""
    if isinstance(value, Struct):
        return _plain(msgspec.to_builtins(value, enc_hook=str))
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return getattr(value, "__qualname__", type(value).__qualname__) if callable(value) else value


def templated(check: Check, options: dict[str, Any]) -> list[str]:
    """The options that hold a template."""
    fixed = ("when", *check.verbatim)
    return [name for name, value in options.items() if name not in fixed and _has_template(value)]


def wants_expected(check: Check) -> bool:
    return check.compares and getattr(check, check.__struct_fields__[0]) is None


def for_case(check: Check, names: list[str], case: Case) -> dict[str, Any]:
    """The options that `case` decides: the templates `names`, and `expected` where no value was given."""
    options = {}
    for name in names:
        text_only = _fields(type(check))[name].type in (str, str | None)
        value, variables = getattr(check, name), case.template_variables
        options[name] = render_all(value, variables) if text_only else _render(value, variables)
    if wants_expected(check):
        if case.expected is None:
            raise SuiteError("it has no value, and the case has no `expected`. Give one or the other.")
        options[check.__struct_fields__[0]] = plain(case.expected, check.key)
    return options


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
