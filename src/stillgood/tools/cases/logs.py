"""A case's variables, out of a log's records."""

from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from stillgood.core.errors import SuiteError, Where
from stillgood.loading.cases.records import read_records
from stillgood.models.wire.reader import role_of, text_of
from stillgood.store.files import shown
from stillgood.text.json_text import unpacked
from stillgood.text.privacy import mask, private_values
from stillgood.text.strings import plain_name, suggest

LogRecord = dict[str, tuple[str, Any]]
"""For each name, the field that it came from and its value."""

_USUAL = ("input", "text", "prompt", "question", "query", "message", "user_message", "user_input")
_HOLDERS = ("request", "body", "request_body", "input", "inputs", "vars", "variables")
_CONVERSATIONS = ("messages", "input", "conversation")
_MOST_SUGGESTED = 30
_plain = lru_cache(maxsize=1024)(plain_name)


def read_log(
    path: Path, fields: Mapping[str, str | None], optional: Collection[str]
) -> Iterator[LogRecord | None]:
    """For each record, the named values; or None if it lacks one.

    A name with no field is looked for under its own name. The only such name may also take the last user
    message, or a field such as `text`.
    """
    open_names = [name for name, field in fields.items() if field is None]
    known = {plain_name(field or name) for name, field in fields.items()}
    seen: dict[str, None] = {}
    lacking, any_whole = set(fields), False
    for _, record in read_records(path, {*known, *(_USUAL if len(open_names) == 1 else ()), "messages"}):
        private_values.add_columns(record)
        found: LogRecord = {}
        for name, field in fields.items():
            value = _field(record, field or name)
            if field is None and len(open_names) == 1:
                value = _main_text(record, value)
            if value is not None:
                found[name] = field or name, value
        lacking -= found.keys()
        whole = all(name in found or name in optional for name in fields)
        any_whole |= whole
        if len(seen) < _MOST_SUGGESTED:
            seen |= dict.fromkeys(record)
        has_text = any(_has_text(value) for name, (_, value) in found.items() if name not in optional)
        yield found if whole and has_text else None
    where = Where(shown(path))
    if not seen:
        raise SuiteError("the log holds no records. Check the path.", where)
    if lacking or not any_whole:
        name = min(lacking or fields)
        hint = mask(suggest(fields[name] or name, list(seen)[:_MOST_SUGGESTED]))
        remedy = "" if fields[name] else f" Say where it is with --var {name}=FIELD."
        raise SuiteError(f"no record has `{fields[name] or name}`.{remedy} {hint}", where)


def _has_text(value: Any) -> bool:
    return not isinstance(value, str) or bool(value.strip())


def _field(record: dict[str, Any], field: str) -> Any:
    """By its name in any letter case, by a dotted path, or by its name inside the logged request."""
    if (value := _member(record, field)) is not None:
        return value
    if "." in field:
        value = record
        for step in field.split("."):
            value = _member(unpacked(value), step)
        return value
    inner = (_member(unpacked(record[holder]), field) for holder in _HOLDERS if holder in record)
    return next((value for value in inner if value is not None), None)


def _member(value: Any, name: str) -> Any:
    if isinstance(value, list) and name.lstrip("-").isdecimal():
        return value[int(name)] if -len(value) <= int(name) < len(value) else None
    if not isinstance(value, dict):
        return None
    if name in value:
        return value[name]
    plain = _plain(name)
    return next((item for key, item in value.items() if _plain(key) == plain), None)


def _main_text(record: dict[str, Any], named: Any) -> Any:
    if named is not None and _messages(named) is None:
        return named
    for value in (named, *(_field(record, name) for name in _CONVERSATIONS)):
        if (messages := _messages(value)) is not None:
            contents = (each.get("content") for each in reversed(messages) if role_of(each) == "user")
            texts = (text_of(content, "\n") for content in contents if isinstance(content, str | list))
            return next(filter(None, texts), None)
    usual = (_field(record, name) for name in _USUAL)
    only = next(iter(record.values())) if len(record) == 1 else None
    return next((value for value in (*usual, only) if isinstance(value, str)), None)


def _messages(value: Any) -> list[dict[str, Any]] | None:
    value = unpacked(value)
    value = value.get("messages") if isinstance(value, dict) else value
    if isinstance(value, list) and any(isinstance(each, dict) and "role" in each for each in value):
        return [each for each in value if isinstance(each, dict)]
    return None
