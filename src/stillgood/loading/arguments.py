"""The arguments of Python callers, validated as a suite file's values are."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, get_origin

from msgspec import structs

from stillgood.core.case import Case
from stillgood.core.errors import SuiteError, Where, errors_at
from stillgood.core.model_spec import ModelSpec
from stillgood.loading.conversion import convert

ModelLike = str | Mapping[str, Any] | ModelSpec
FailsOn = type[BaseException] | str
"""An exception's type, or its name."""

_DEFAULTS = structs.astuple(Case())


def validated(value: Any, kind: Any, name: str) -> Any:
    """The argument `name` as the annotation `kind`. Raises `SuiteError`."""
    if kind == list[Case]:
        return _cases(value, name)
    if get_origin(kind) is list:
        value = _items(value, name)
    return _case(value) if kind is Case else convert(value, kind, None, f"`{name}`")


def as_model(given: ModelLike, name: str) -> ModelSpec:
    model: str | ModelSpec = validated(given, str | ModelSpec, name)
    return ModelSpec(model) if isinstance(model, str) else model


def exception_list(given: Any) -> list[FailsOn]:
    """`fails_on`, which may be one exception or several."""
    listed = list(given) if isinstance(given, list | tuple | set) else [given]
    for item in listed:
        if not (isinstance(item, str) or (isinstance(item, type) and issubclass(item, BaseException))):
            raise SuiteError(f"`fails_on` takes exception types or their names, not {item!r}.")
    return listed


def _items(given: Any, name: str) -> list[Any]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise SuiteError(f"`{name}` takes a list. Write `{name}=[...]`.")
    return list(given)


def _cases(given: Any, name: str) -> list[Case]:
    if isinstance(given, str | PathLike):
        raise SuiteError(f"`{name}` takes a list of `Case`. For cases in a file, `load` a suite file.")
    cases = _items(given, name)
    for index, case in enumerate(cases):
        with errors_at(Where(f"{name}[{index}]")):
            cases[index] = _case(case)
    return cases


def _case(given: Any) -> Case:
    from stillgood.loading.cases.inline import read_case  # `expect` has no cases, and is spared the import.

    if not isinstance(given, Case):
        return read_case(given, None)
    if given.where:
        return given
    fields = zip(Case.__struct_fields__, structs.astuple(given), _DEFAULTS, strict=True)
    return read_case({key: value for key, value, default in fields if value is not default}, None)
