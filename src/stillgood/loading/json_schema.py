"""The JSON Schema of a suite file, from the same annotations that validate one."""

from inspect import cleandoc
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

from msgspec import Struct

from stillgood.checks.base import Check
from stillgood.checks.registry import check_class, check_keys
from stillgood.loading.annotations import (
    LISTS,
    Verbatim,
    choices,
    first_option,
    is_fixed_tuple,
    options_of,
    takes_mapping,
)
from stillgood.loading.suite_keys import CaseKeys, SourceKeys, SuiteKeys

Schema = dict[str, Any]

_SCALARS: dict[Any, Schema] = {
    # Unquoted numbers and booleans keep their spelling where text is wanted.
    str: {"type": ["string", "number", "boolean"]},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    NoneType: {"type": "null"},
    Any: {},
    Verbatim: {},
}
_PERCENT: Schema = {"type": "string", "pattern": r"^[\d.]+ ?%$"}


def suite_schema() -> Schema:
    writer = _Writer()
    suite = writer.object(SuiteKeys)
    source = [{"type": "string"}, writer.of(SourceKeys)]
    suite["properties"]["cases"] = {
        "anyOf": [*source, {"type": "array", "items": {"anyOf": [*source, writer.of(CaseKeys)]}}]
    }
    # A file that extends another, or is extended, gives only some of the keys.
    for partial in (suite, *(writer.definitions[name] for name in ("ModelSpec", "Price", "Endpoint"))):
        partial["required"] = []
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **suite, "$defs": writer.definitions}


class _Writer:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}

    def of(self, kind: Any) -> Schema:
        members = [self._member(member) for member in choices(kind)]
        return members[0] if len(members) == 1 else {"anyOf": members}

    def object(self, kind: type[Struct]) -> Schema:
        options = options_of(kind)
        return {
            "type": "object",
            **({"description": cleandoc(kind.__doc__)} if kind.__doc__ else {}),
            "properties": {key: self.of(field.type) for key, field in options.items()},
            "required": [key for key, field in options.items() if field.required],
            "additionalProperties": False,
        }

    def _member(self, kind: Any) -> Schema:
        origin, arguments = get_origin(kind) or kind, get_args(kind)
        if origin in _SCALARS:
            return _SCALARS[origin]
        if origin is Literal:
            return {"enum": list(arguments)}
        if origin is Annotated:
            return {"anyOf": [{"type": "number", "minimum": 0, "maximum": 1}, _PERCENT]}
        if origin is dict:
            return {"type": "object", "additionalProperties": self.of(arguments[1] if arguments else Any)}
        if is_fixed_tuple(kind):
            items = [self.of(argument) for argument in arguments]
            return {"type": "array", "prefixItems": items, "minItems": len(items), "items": False}
        if origin in LISTS:
            return {"type": "array", "items": self.of(arguments[0] if arguments else Any)}
        name = kind.__name__.removesuffix("Keys")
        if name not in self.definitions:
            self.definitions[name] = {}  # A struct may hold its own kind.
            self.definitions[name] = self._any_check() if kind is Check else self.object(kind)
        return {"$ref": f"#/$defs/{name}"}

    def _any_check(self) -> Schema:
        kinds = [kind for key in check_keys() if (kind := check_class(key))]
        bare = [
            prefix + kind.key
            for kind in kinds
            for prefix in ("", "not_")
            if not any(field.required for field in options_of(kind).values())
        ]
        return {"anyOf": [{"enum": bare}, *(form for kind in kinds for form in self._forms(kind))]}

    def _forms(self, kind: type[Check]) -> list[Schema]:
        options: Schema = self.object(kind) | {"required": []}
        first = first_option(kind)
        values = [_SCALARS[NoneType], *([self.of(first.type)] if first else [])]
        if not (first and takes_mapping(first.type)):
            values.append(options)
        self.definitions[f"check.{kind.key}"] = {
            "description": options.get("description", ""),
            "anyOf": values,
        }
        value = {"$ref": f"#/$defs/check.{kind.key}"}
        return [
            {
                "type": "object",
                "properties": {key: value, **options["properties"]},
                "required": [key],
                "additionalProperties": False,
            }
            for key in (kind.key, f"not_{kind.key}")
        ]
