"""The records in a log, as programs and tracing tools really write them."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from stillgood.core.errors import SuiteError, Where
from stillgood.loading.cases.records import (
    JSON_SUFFIXES,
    as_record,
    is_one_a_line,
    member,
    read_records,
    rows_in,
)
from stillgood.loading.cases.tables import ErrorCell
from stillgood.loading.json_data import parse_json_file
from stillgood.store.files import read_text, shown
from stillgood.text.json_text import NotJson, parse_json

Record = dict[str, Any]

_STEPS = ("tool", "retriever", "embedding", "parser", "reranker", "evaluator")
_NO_NUMBER = r'("(?:[^"\\]++|\\.)*+"?)|-?\b(?:NaN|Infinity)\b'


def log_records(path: Path, known: Collection[str]) -> Iterator[Record | None]:
    """None stands for a line that cannot be read, such as one that is still being written,
    and for a step of a trace whose input is not a user's.
    """
    if path.suffix.lower() not in JSON_SUFFIXES:
        for _, row in read_records(path, known):
            yield _as_request(
                {column: cell for column, cell in row.items() if not isinstance(cell, ErrorCell)}
            )
        return
    errors, any_read = [], False
    for where, text in _documents(read_text(path, finished=False), path):
        try:
            records = [as_record(each, where) for each in _unwrapped(_parse(text, where))]
        except SuiteError as error:
            errors.append(error)
            yield None
        else:
            any_read = True
            yield from map(_as_request, records)
    if errors and not any_read:
        raise errors[0]


def _documents(text: str, path: Path) -> Iterator[tuple[Where, str]]:
    """One a line; or, where they are indented, each up to a closing brace that begins a line."""
    is_indented = re.match(r"\s*\{\n", text) or not is_one_a_line(text, path)
    file, line = shown(path), 1
    for piece in re.split(r"(?<=\n\})\n(?=\s*\{)", text) if is_indented else text.split("\n"):
        if piece.strip():
            yield Where(file, line), piece
        line += piece.count("\n") + 1


def _parse(text: str, where: Where) -> Any:
    if "NaN" in text or "Infinity" in text:  # Python writes them, though JSON has neither.
        text = re.sub(_NO_NUMBER, lambda found: found[1] or "null", text)
    return parse_json_file(text, where)


def _unwrapped(value: Any) -> list[Any]:
    match value:
        case list():
            return [
                record
                for item in value
                for record in (_unwrapped(item) if isinstance(item, dict) else [item])
            ]
        case {"resourceSpans": list(resources)}:
            scopes = (scope for resource in resources for scope in _list_at(resource, "scopeSpans"))
            return _unwrapped([span for scope in scopes for span in _list_at(scope, "spans")])
        case {"attributes": [{"key": _, "value": _}, *_] as attributes}:
            return [value | {"attributes": _from_otlp({"values": attributes})}]
        case {"trace": dict(trace), "observations": list(observations)}:  # A download from Langfuse.
            return [trace] if trace.get("input") else observations
        case dict() if _is_a_page(value):
            return _unwrapped(rows_in(value))
    return [value]


def _as_request(record: Record) -> Record | None:
    if isinstance(text := record.get("input"), str) and text[:1] == '"' and "projectId" in record:
        with suppress(NotJson):  # Langfuse exports an input as JSON, even one that is JSON text already.
            record["input"] = parse_json(text)
    return None if _is_a_step(record) else record


def _is_a_step(record: Record) -> bool:
    """In LangSmith's, Langfuse's or OpenInference's words."""
    kind = record.get("run_type") or ("traceId" in record and record.get("type"))
    return str(kind or member(record.get("attributes"), "openinference.span.kind")).lower() in _STEPS


def _is_a_page(value: Record) -> bool:
    """A reply of a service's API, and not a record that merely has a list among its fields."""
    return len(value.keys() - {"meta", "cursors", "object", "has_more"}) == 1 and rows_in(value) is not None


def _list_at(value: Any, key: str) -> list[Any]:
    return found if isinstance(value, dict) and isinstance(found := value.get(key), list) else []


def _from_otlp(value: Any) -> Any:
    """OpenTelemetry's protocol wraps each value in the name of its type."""
    match value:
        case {"values": [{"key": _}, *_] as pairs}:
            return {
                str(pair.get("key")): _from_otlp(pair.get("value"))
                for pair in pairs
                if isinstance(pair, dict)
            }
        case {"values": list(items)}:
            return list(map(_from_otlp, items))
        case dict() if len(value) == 1:
            return _from_otlp(*value.values())
    return value
