"""Reads an endpoint's answer from JSON, plain text or an event stream."""

from collections.abc import Mapping
from contextlib import suppress
from email.message import Message as Headers
from typing import Any

from stillgood.checks.answer import Missing
from stillgood.checks.parts import json_path
from stillgood.core.chat import Output
from stillgood.core.errors import CallError
from stillgood.models.wire.formats import codec_of_reply, reader_of
from stillgood.models.wire.reader import SHAPE_ERRORS, ErrorInReply
from stillgood.models.wire.streams import ReplyStream
from stillgood.targets.base import output_of
from stillgood.text.json_text import NotJson, parse_json
from stillgood.text.strings import as_text, quoted


def reader_for(at: str | None, headers: Mapping[str, str]) -> "_Whole | _Events":
    """A reply's reader. `at` finds the answer in its JSON, or in each event's.

    `feed` says whether some of a streamed answer has arrived. `finish` raises `CallError` if there is none.
    """
    parsed = Headers()
    parsed["content-type"] = headers.get("content-type", "text/plain")
    if parsed.get_content_type() == "text/event-stream":
        return _Events(at)
    return _Whole(at, parsed.get_content_subtype(), parsed.get_content_charset("utf-8"))


def _values_at(at: str, data: Any) -> list[Any]:
    try:
        return [value for _, value in json_path(at).find(data) if value is not None]
    except Missing:
        return []


def _raise_error_in(data: Any) -> None:
    if isinstance(data, dict) and data.get("error"):
        raise ErrorInReply(data["error"])


class _Whole:
    """JSON or text. The Vercel AI SDK's text stream is such text, sent in chunks."""

    def __init__(self, at: str | None, subtype: str, charset: str) -> None:
        self._at, self._charset = at, charset
        self._is_json = bool(at) or subtype.endswith("json")
        self._body = bytearray()

    def feed(self, chunk: bytes) -> bool:
        self._body += chunk
        return bool(chunk) and not self._is_json

    def finish(self) -> Output:
        try:
            text = self._body.decode(self._charset)
            data: Any = parse_json(text) if self._is_json else text
        except (LookupError, UnicodeError, NotJson) as error:
            raise CallError(f"the endpoint's reply cannot be read: it {error}") from None
        if not text.strip():
            raise CallError("the endpoint's reply is empty")
        if not self._at:
            if isinstance(data, dict) and data.keys() == {"error"}:
                _raise_error_in(data)
            return output_of(data if isinstance(data, str) else text)
        found = _values_at(self._at, data)
        if not (found and as_text(found[0])):
            _raise_error_in(data)
        if not found:
            raise CallError(f"the endpoint's reply has nothing at {self._at}: {quoted(data, 200)}")
        output = output_of(as_text(found[0] if len(found) == 1 else found))
        # `at` may point into a model's reply, which also says whether that text is whole.
        if output.end == "finished" and (codec := codec_of_reply(data)):
            turn = reader_of(codec)
            with suppress(*SHAPE_ERRORS):
                turn.read(data)
                whole = turn.output()
                output.end, output.end_detail, output.refused = whole.end, whole.end_detail, whole.refused
        return output


class _Events:
    """An event stream in a format that has a codec, of JSON that `at` reads, or of text."""

    def __init__(self, at: str | None) -> None:
        self._at = at
        self._stream = ReplyStream()
        self._text: list[str] = []
        self._first_json = ""
        self._has_started = False

    def feed(self, chunk: bytes) -> bool:
        for text, data in self._stream.feed(chunk):
            if isinstance(data, dict):
                self._first_json = self._first_json or text
                self._has_started |= data.get("type") in ("start", "start-step")
            if self._at and data is not None:
                self._text += filter(None, map(as_text, _values_at(self._at, data)))
            elif not self._at and text and not isinstance(data, dict):
                self._text.append(text)
        return bool(self._pieces())

    def finish(self) -> Output:
        # Events that `at` reads may be the application's own, which need no closing one.
        turn = self._stream.close(needs_end=not self._at and bool(self._has_started or self._stream.turn))
        ended = turn.output()
        output = Output("".join(self._pieces()), ended.reasoning, ended.calls, ended.end, ended.end_detail)
        output.refused = ended.refused
        if turn.text or turn.calls:  # A format that shows calls also shows that there was none.
            output.transcript = (output.as_message(),)
        if not (output.text or output.calls or output.end != "finished"):
            place = f" at {self._at}" if self._at else ""
            hint = f" Say where it is with `at`. One event was {quoted(self._first_json, 200)}"
            raise CallError(f"the endpoint's stream held no text{place}.{hint if self._first_json else ''}")
        return output

    def _pieces(self) -> list[str]:
        turn = self._stream.turn
        return turn.text if turn and turn.text and not self._at else self._text
