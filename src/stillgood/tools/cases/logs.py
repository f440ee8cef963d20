"""A case's variables, out of a log's records."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from stillgood.core.errors import SuiteError, Where
from stillgood.loading.cases.records import at_path, member
from stillgood.loading.cases.references import has_reference
from stillgood.store.files import shown
from stillgood.text.json_text import unpacked
from stillgood.text.privacy import mask, private_values
from stillgood.text.strings import plain_name, suggest
from stillgood.tools.cases.chats import Turn, turns_in
from stillgood.tools.cases.traces import Record, log_records

HISTORIES = ("history", "chat_history", "conversation_history")
"""The names of a variable for the earlier turns."""
CONVERSATION = "messages"
"""That of a variable for all of them."""

_USUAL = ["input", "text", "prompt", "question", "query", "message", "user_message", "user_input"]
_USUAL += ["input.value", "gen_ai.prompt", "contents"]
_HOLDERS = ["request", "body", "request_body", "input", "inputs", "vars", "variables"]
_HOLDERS += ["kwargs", "attributes", "input.value", "ai.prompt", "values"]
_CONVERSATIONS = ("input", "conversation", "conversations")
_MOST_SUGGESTED = 30
_DEEPEST = 3


class Logged(Struct, gc=False):
    """One request."""

    values: dict[str, tuple[str, Any]]
    """For each name, the field that it came from and its value."""
    main: str
    """The name that takes the user's last turn, if any does."""
    earlier: list[Turn] = []
    """The turns before that one, once the assistant has spoken."""


def read_log(
    path: Path, fields: Mapping[str, str | None], optional: Collection[str]
) -> Iterator[Logged | None]:
    """For each record, the named values; or None if it lacks one.

    A name with no field is looked for under its own name. The only such name that is not `optional` may
    also take the last user message, or a field such as `text`.
    """
    unplaced = [name for name, field in fields.items() if field is None and name not in HISTORIES]
    unplaced = [name for name in unplaced if name not in optional] or unplaced[:1]
    main = unplaced[0] if len(unplaced) == 1 else None
    known = {plain_name(field or name) for name, field in fields.items()}
    seen: dict[str, None] = {}
    lacking = {name for name, field in fields.items() if field or name not in optional or name == main}
    any_whole = False
    for record in log_records(path, {*known, *(_USUAL if main else ()), CONVERSATION}):
        private_values.add_columns(record or {})
        found = _read_record(record or {}, fields, main)
        lacking -= found.values.keys()
        needed = [found.values.get(name) for name in fields if name not in optional or name == main]
        any_whole |= all(needed)
        if record and len(seen) < _MOST_SUGGESTED:
            seen |= dict.fromkeys(record)
        has_text = any(pair and _has_text(pair[1]) for pair in needed)
        # In a case, a logged `file://…` would stand for a file on this machine.
        is_safe = not any(has_reference(value) for _, value in found.values.values())
        yield found if all(needed) and has_text and is_safe else None
    where = Where(shown(path))
    if not seen:
        raise SuiteError("the log holds no records. Check the path.", where)
    if lacking or not any_whole:
        name = min(lacking or fields)
        hint = mask(suggest(fields[name] or name, list(seen)[:_MOST_SUGGESTED]))
        remedy = "" if fields[name] else f" Say where it is with --var {name}=FIELD."
        raise SuiteError(f"no record has `{fields[name] or name}`.{remedy} {hint}", where)


def _read_record(record: Record, fields: Mapping[str, str | None], main: str | None) -> Logged:
    found, places = Logged({}, main or ""), list(_places(record))
    for name, field in fields.items():
        value = _field(places, field or name)
        if name == main:
            turns = turns_in(value) if value is not None else None
            if turns is None and (value is None or _is_a_call(value, places)):
                turns = _conversation(places)
                # A request in which we find no text is a case's input only if the log is not a trace.
                value = _usual_text(places) or (None if "projectId" in record else value)
            if turns is not None:
                value = (turns if name == CONVERSATION else turns[-1]["content"]) if turns else None
                found.earlier = turns[:-1] if name != CONVERSATION and _is_a_chat(turns) else []
        elif name in HISTORIES and field is None:
            value = unpacked(value) or None
        if value is not None:
            found.values[name] = field or name, value
    return found


def _is_a_chat(turns: list[Turn]) -> bool:
    return any(turn["role"] == "assistant" for turn in turns)


def _has_text(value: Any) -> bool:
    return not isinstance(value, str) or bool(value.strip())


def _places(record: Record, depth: int = 0) -> Iterator[Record]:
    """The record, and each mapping in it that may hold the logged request."""
    yield record
    for holder in _HOLDERS if depth < _DEEPEST else ():
        if holder in record and isinstance(inner := unpacked(record[holder]), dict):
            yield from _places(inner, depth + 1)


def _field(places: list[Record], field: str) -> Any:
    return next((value for place in places if (value := at_path(place, field)) is not None), None)


def _is_a_call(value: Any, places: list[Record]) -> bool:
    """Whether `value` is the logged request itself, as a trace's `input` is."""
    return len(places) > 1 and unpacked(value) in places[1:]


def _conversation(places: list[Record]) -> list[Turn] | None:
    for place in places:
        arguments = place["args"][:1] if isinstance(place.get("args"), list) else []
        for value in (place, *(member(place, name) for name in (CONVERSATION, *_CONVERSATIONS)), *arguments):
            if value and (turns := turns_in(value)) is not None:
                return turns
    return None


def _usual_text(places: list[Record]) -> str | None:
    """A field with a usual name; or else the only value of the request, or its function's only text."""
    usual = (member(place, name) for name in _USUAL for place in places)
    if text := next(
        (value for value in usual if isinstance(value, str) and not _is_a_call(value, places)), None
    ):
        return text
    for place in places:
        if isinstance(arguments := place.get("args"), list):
            texts = [value for value in arguments if isinstance(value, str)]
        else:
            lone = place.items() if len(place) == 1 else ()  # A dotted name is a span's attribute.
            texts = [value for name, value in lone if isinstance(value, str) and "." not in name]
        if len(texts) == 1 and not _is_a_call(texts[0], places):
            return texts[0]
    return None
