"""A streamed reply in any of the formats, read as it arrives."""

from typing import Any

from stillgood.core.errors import CallError
from stillgood.models.wire.event_stream import EventStream
from stillgood.models.wire.formats import codec_of_event, reader_of
from stillgood.models.wire.reader import SHAPE_ERRORS, ErrorInReply, TurnReader
from stillgood.text.json_text import NotJson, parse_json
from stillgood.text.strings import quoted

_NOT_CONTENT = ("ping", "heartbeat", "keepalive", "start", "end", "done", "close", "metadata")


class ReplyStream:
    """Passes each event to `turn`. If none is given, the first event that shows its format chooses one."""

    def __init__(self, turn: TurnReader | None = None, *, json_lines: bool = False) -> None:
        self.turn = turn
        self._events = EventStream(json_lines=json_lines)
        self._done = False

    def feed(self, chunk: bytes) -> list[tuple[str, Any]]:
        """The text and the JSON, if any, of each event that `chunk` completes. Raises `CallError`."""
        events = []
        for name, text in self._events.feed(chunk):
            self._done |= text == "[DONE]"
            if name == "error" or not (self._done or name in _NOT_CONTENT):
                try:
                    events.append((text, self._read(name, text)))
                except SHAPE_ERRORS:
                    raise CallError(f"the stream has a broken event: {quoted(text, 200)}") from None
        return events

    def close(self, *, needs_end: bool = False) -> TurnReader:
        """The turn, with its reason to end. It is an empty one where the events were in no known format."""
        promised = needs_end or (self.turn and self.turn.promises_end)
        cut = not self._done and (promised or self._events.mid_event)
        turn = self.turn or reader_of("chat")
        turn.reason = turn.reason or ("interrupted" if cut else "stop")
        return turn

    def _read(self, name: str, text: str) -> Any:
        try:
            data = parse_json(text) if text.lstrip().startswith(("{", "[")) else None
        except NotJson:
            if self.turn or text.lstrip().startswith('{"'):
                raise
            data = None
        fields = data if isinstance(data, dict) else {}
        if self.turn is None and (codec := codec_of_event(fields)):
            self.turn = reader_of(codec)
        if name == "error" or fields.get("error") or fields.get("type") == "error":
            error = fields.get("error") or fields.get("errorText") or fields or text
            if self.turn is None:
                raise ErrorInReply(error)
            self.turn.end_with_error(error)
        elif self.turn and fields:
            self.turn.feed(fields)
        return data
