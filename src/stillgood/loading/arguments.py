"""The friendly forms that Python callers may give, turned into the engine's own."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import Struct

from stillgood.checks.base import Check
from stillgood.checks.plan import _as_check
from stillgood.core.errors import SuiteError, Where
from stillgood.core.model_spec import ModelSpec
from stillgood.core.settings import parse_rate
from stillgood.loading.conversion import convert
from stillgood.text.strings import suggest

S = TypeVar("S", bound=Struct)

ModelLike = str | Mapping[str, Any] | ModelSpec
FailsOn = type[BaseException] | str
"""An exception's type, or its name."""

_MOST_RATE = {"pass_rate": 1.0, "case_rate": 1.0, "false_alarms": 1.0, "token_growth": 100.0}


def as_struct(kind: type[S], given: S | Mapping[str, Any], name: str) -> S:
    """`given`, or a mapping with the keys that a suite file has for it."""
    if isinstance(given, kind):
        return given
    if not isinstance(given, Mapping):
        raise SuiteError(f"`{name}` must be a {kind.__name__} or a mapping, not {given!r}.")
    fields = dict(given)
    for key, value in given.items():
        if key not in kind.__struct_fields__:
            raise SuiteError(f"unknown key `{key}` in `{name}`. {suggest(str(key), kind.__struct_fields__)}")
        if key in _MOST_RATE and value is not None:
            fields[key] = parse_rate(str(value), _MOST_RATE[key])
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise SuiteError(f"`{name}` is faulty: {error}.") from None


def validated(value: Any, kind: Any, name: str) -> Any:
    """A Python caller's `value` as the annotation `kind`. Raises `SuiteError`."""
    if get_origin(kind) is list:
        if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
            raise SuiteError(f"`{name}` must be a list, not {value!r}.")
        return [validated(item, get_args(kind)[0], name) for item in value]
    if kind is Check:
        return _as_check(value)
    if ModelSpec in get_args(kind) and value is not None:
        return value if isinstance(value, str) else as_model(value, name)
    if isinstance(kind, type) and issubclass(kind, Struct):
        return as_struct(kind, value, name)
    return convert(value, kind, Where(name), f"`{name}`")


def as_model(given: ModelLike, name: str) -> ModelSpec:
    return ModelSpec(given) if isinstance(given, str) else as_struct(ModelSpec, given, name)


def exception_list(given: Any) -> list[FailsOn]:
    """`fails_on`, which may be one exception or several."""
    listed = list(given) if isinstance(given, list | tuple | set) else [given]
    for item in listed:
        if not (isinstance(item, str) or (isinstance(item, type) and issubclass(item, BaseException))):
            raise SuiteError(f"`fails_on` takes exception types or their names, not {item!r}.")
    return listed
