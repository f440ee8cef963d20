"""A JSON Schema as promptfoo's validator, Ajv with its formats, reads it."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import partial
from ipaddress import IPv4Address, IPv4Network
from typing import Any

from stillgood.checks.builtin.schema import Schema
from stillgood.core.errors import SuiteError

_WHOLE_NUMBERS = {
    "int32": {"multipleOf": 1, "minimum": -(2**31), "maximum": 2**31 - 1},
    "int64": {"multipleOf": 1},
}
_PRIVATE = ("0.0.0.0/8", "10.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16")
_ESCAPE = r"%[\da-f]{2}"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]++"
_LABEL = r"[a-z\d]++(?:-++[a-z\d]++)*+"
_LETTERS = "a-z\xa1-\uffff"
_URL_LABEL = rf"[{_LETTERS}\d]++(?:-[{_LETTERS}\d]++)*+"
_VARIABLE = rf"(?:\w|{_ESCAPE})++(?::[1-9]\d{{0,3}}|\*)?"
_PLACEHOLDER = rf"\{{[+#./;?&=,!@|]?{_VARIABLE}(?:,{_VARIABLE})*\}}"
_PATTERNS = {
    "byte": r"(?:[a-z\d+/]{4})*+(?:[a-z\d+/]{2}==|[a-z\d+/]{3}=)?",
    "duration": r"(?-i:P(?=.)(?:\d+W|(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?=.)(?:\d+H)?(?:\d+M)?(?:\d+S)?)?))",
    "email": rf"{_ATOM}(?:\.{_ATOM})*@{_LABEL}(?:\.{_LABEL})+",
    "hostname": rf"(?=.{{1,253}}\.?\Z)(?!.*[^.]{{64}}){_LABEL}(?:\.{_LABEL})*\.?",
    "json-pointer-uri-fragment": rf"#(?:/(?:[\w.!$&'()*+,;:=@-]|{_ESCAPE}|~[01])*+)*+",
    "uri-template": rf"""(?:[^\0- "'<>%\\^`{{|}}]|{_ESCAPE}|{_PLACEHOLDER})*+""",
    "uuid": r"(?:urn:uuid:)?[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}",
}


def _match(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text, re.ASCII | re.IGNORECASE)


def _fits(pattern: str, text: str) -> bool:
    return bool(_match(pattern, text))


def _is_time(text: str, *, needs_zone: bool) -> bool:
    clock, zone = (
        r"([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:\.\d+)?",
        r"z|([-+])([01]\d|2[0-3])(?::?([0-5]\d))?",
    )
    if not (found := _match(f"{clock}(?:{zone}){'' if needs_zone else '?'}", text)):
        return False
    hour, minute, second, sign, zone_hours, zone_minutes = found.groups("0")
    offset = (int(zone_hours) * 60 + int(zone_minutes)) * (-1 if sign == "-" else 1)
    return second != "60" or int(hour) * 60 + int(minute) - offset in (-1, 24 * 60 - 1)  # A leap second.


def _is_date_and_time(text: str, *, needs_zone: bool) -> bool:
    with suppress(ValueError):
        if found := _match(r"(\d{4}-\d\d-\d\d)[t\s](.*)", text):
            return bool(date.fromisoformat(found[1])) and _is_time(found[2], needs_zone=needs_zone)
    return False


def _is_uri(text: str) -> bool:
    """It must have more than a scheme."""
    import jsonschema_rs

    is_bare = _fits(r"[^:]*:(?:[?#].*)?", text)
    return not is_bare and jsonschema_rs.is_valid({"format": "uri"}, text, validate_formats=True)


def _is_url(text: str) -> bool:
    """Its host must be a public one."""
    found = _match(r"(?:https?|ftp)://(?:[^/]+@)?([^/:@]+)(?::\d{2,5})?(?:/.*)?", text)
    if not found or re.search(r"[\s\ufeff]", text):
        return False
    with suppress(ValueError):
        address = IPv4Address(found[1])
        is_of_a_host = address.packed[0] < 224 and address.packed[3] not in (0, 255)
        return is_of_a_host and not any(address in IPv4Network(network) for network in _PRIVATE)
    return _fits(rf"(?:{_URL_LABEL}\.)+[{_LETTERS}]{{2,}}", found[1])


FORMATS: dict[str, Callable[[str], bool]] = {
    **{name: partial(_fits, pattern) for name, pattern in _PATTERNS.items()},
    "time": partial(_is_time, needs_zone=True),
    "iso-time": partial(_is_time, needs_zone=False),
    "date-time": partial(_is_date_and_time, needs_zone=True),
    "iso-date-time": partial(_is_date_and_time, needs_zone=False),
    "uri": _is_uri,
    "url": _is_url,
}
"""Those that the standard lacks, or defines otherwise."""


class AjvSchema(Schema):
    formats = FORMATS


def ajv_schema(written: dict[str, Any]) -> Schema:
    if "draft-07" in str(written.get("$schema", "draft-07")):
        # Like the next draft, Ajv checks the keys beside a `$ref`.
        written = written | {"$schema": "https://json-schema.org/draft/2019-09/schema"}
    return AjvSchema(_as_standard(written))


def _as_standard(schema: Any) -> Any:
    """Ajv knows OpenAPI's `nullable`, and its formats for numbers."""
    if isinstance(schema, list):
        return list(map(_as_standard, schema))
    if not isinstance(schema, dict):
        return schema
    for key, value in schema.items():
        if re.fullmatch(r"format(?:Exclusive)?M(?:in|ax)imum", str(key)) and isinstance(value, str):
            raise SuiteError(f"`{key}` is not supported. Compare the dates in a script.")
    standard = {key: _as_standard(value) for key, value in schema.items()}
    if schema.get("nullable") is True and isinstance(schema.get("type"), str):
        standard["type"] = [schema["type"], "null"]
    if bounds := _WHOLE_NUMBERS.get(str(schema.get("format"))):
        standard["allOf"] = [*standard.get("allOf", ()), bounds]
    return standard
