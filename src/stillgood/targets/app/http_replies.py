"""Reads an endpoint's answer from JSON, plain text or an event stream."""

from collections.abc import Callable, Mapping
from email.message import Message as Headers
from functools import partial
from typing import Any, Protocol

from stillgood.checks.answer import Missing
from stillgood.checks.parts import JsonPath, json_path
from stillgood.core.chat import End, Output, ToolCall
from stillgood.core.errors import CallError
from stillgood.models.wire.event_stream import EventStream
from stillgood.text.json_text import NotJson, parse_json
from stillgood.text.strings import as_text, quoted

Find = Callable[[Any], list[Any]]

_ENDS: dict[str, End] = {"length": "cut_off", "content-filter": "filtered", "content_filter": "filtered"}
_NOT_TEXT = ("ping", "heartbeat", "keepalive", "start", "end", "done", "close", "metadata")


class Reader(Protocol):
    def feed(self, chunk: bytes) -> bool:
        """Whether some of a streamed answer has arrived."""

    def finish(self) -> Output:
        """Raises `CallError` where there is no answer."""


def reader_for(at: str | None) -> Callable[[Mapping[str, str]], Reader]:
    """Makes a reply's reader from its headers. `at` finds the answer in its JSON, or in each event's."""
    find = partial(_values_at, json_path(at)) if at else None

    def make(headers: Mapping[str, str]) -> Reader:
        parsed = Headers()
        parsed["content-type"] = headers.get("content-type", "text/plain")
        if parsed.get_content_type() == "text/event-stream":
            return _Events(find, at)
        return _Whole(find, at, parsed.get_content_subtype(), parsed.get_content_charset("utf-8"))

    return make


def _values_at(path: JsonPath, data: Any) -> list[Any]:
    try:
        return [value for _, value in path.find(data) if value is not None]
    except Missing:
        return []


def _raise_error_in(data: Any) -> None:
    if isinstance(data, dict) and data.get("error"):
        raise CallError(f"the endpoint answered with an error: {quoted(data['error'], 300)}")


def _ended(output: Output, reason: Any) -> None:
    if reason == "error":
        raise CallError("the endpoint's answer ended in an error")
    if isinstance(reason, str) and reason in _ENDS:
        output.end, output.end_detail = _ENDS[reason], f"ended for the reason `{reason}`"


def _first_choice(data: Any) -> dict[str, Any]:
    """That of a Chat Completions reply, which many applications pass on."""
    choices = data.get("choices") if isinstance(data, dict) else None
    return choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}


class _Whole:
    """JSON or text. The Vercel AI SDK's text stream is such text, sent in chunks."""

    def __init__(self, find: Find | None, at: str | None, subtype: str, charset: str) -> None:
        self._find, self._at, self._charset = find, at, charset
        self._is_json = find is not None or subtype.endswith("json")
        self._body = bytearray()

    def feed(self, chunk: bytes) -> bool:
        self._body += chunk
        return bool(chunk) and not self._is_json

    def finish(self) -> Output:
        try:
            text = self._body.decode(self._charset)
            data = parse_json(text) if self._is_json else text
        except (LookupError, UnicodeError, NotJson) as error:
            raise CallError(f"the endpoint's reply cannot be read: it {error}") from None
        if not text.strip():
            raise CallError("the endpoint's reply is empty")
        if self._find is None:
            if isinstance(data, dict) and data.keys() == {"error"}:
                _raise_error_in(data)
            output = Output(data if isinstance(data, str) else text)
        elif found := self._find(data):
            if not as_text(found[0]):
                _raise_error_in(data)
            output = Output(as_text(found[0] if len(found) == 1 else found))
        else:
            _raise_error_in(data)
            raise CallError(f"the endpoint's reply has nothing at {self._at}: {quoted(data, 200)}")
        _ended(output, _first_choice(data).get("finish_reason"))
        return output


class _Events:
    """The Vercel AI SDK's UI message stream, Chat Completions chunks, JSON events read by `at`, or text."""

    def __init__(self, find: Find | None, at: str | None) -> None:
        self._find, self._at = find, at
        self._stream = EventStream()
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._output = Output()
        self._announces_end = self._over = self._done = False
        self._unread = ""

    def feed(self, chunk: bytes) -> bool:
        for name, data in self._stream.feed(chunk):
            if name == "error":
                raise CallError(f"the endpoint's stream ended in an error: {quoted(data, 300)}")
            if data == "[DONE]":
                self._over = self._done = True
            elif not self._done and name not in _NOT_TEXT:
                self._event(data)
        return bool(self._text)

    def finish(self) -> Output:
        output = self._output
        output.text, output.reasoning = "".join(self._text), "".join(self._reasoning)
        if not self._over and (self._announces_end or self._stream.mid_event):
            output.end, output.end_detail = "cut_off", "cut off: the stream stopped before its end"
        elif not (output.text or output.calls or output.end != "finished"):
            hint = (
                f" Say where it is with `at`. One event was {quoted(self._unread, 200)}"
                if self._unread
                else ""
            )
            raise CallError(
                f"the endpoint's stream held no text{f' at {self._at}' if self._at else ''}.{hint}"
            )
        return output

    def _event(self, text: str) -> None:
        try:
            data = parse_json(text) if text.lstrip().startswith(("{", "[")) else None
        except NotJson:
            if self._find or self._announces_end or text.lstrip().startswith('{"'):
                raise CallError(f"the endpoint's stream has a broken event: {quoted(text, 200)}") from None
            data = None
        if data is None or (self._find is None and not isinstance(data, dict)):
            self._add(text if self._find is None else "")
            return
        _raise_error_in(data)
        choice = _first_choice(data)
        if self._find:
            self._add("".join(map(as_text, self._find(data))))
        elif isinstance(delta := choice.get("delta"), dict):
            self._add(delta.get("content"))
        self._unread = self._unread or text
        if choice:
            self._announces_end = True
            self._over = self._over or bool(choice.get("finish_reason"))
            _ended(self._output, choice.get("finish_reason"))
        elif isinstance(data, dict):
            self._ui_part(data)

    def _ui_part(self, part: dict[str, Any]) -> None:
        match part.get("type"):
            case "start" | "start-step" if self._find is None:
                self._announces_end = True
            case "text-delta" if "delta" in part:
                self._announces_end = True
                self._add(part["delta"] if self._find is None else "")
            case "reasoning-delta":
                self._reasoning.append(as_text(part.get("delta", "")))
            case "tool-input-available":
                call = ToolCall(
                    as_text(part.get("toolName", "")), part.get("input"), as_text(part.get("toolCallId", ""))
                )
                self._output.calls += (call,)
            case "error":
                raise CallError(
                    f"the endpoint's stream ended in an error: {quoted(part.get('errorText', part), 300)}"
                )
            case "abort":
                self._output.end, self._output.end_detail = "cut_off", "aborted"
            case "finish":
                self._over = True
                _ended(self._output, part.get("finishReason"))

    def _add(self, text: Any) -> None:
        if text and isinstance(text, str):
            self._text.append(text)
