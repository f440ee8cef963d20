"""Server-sent events, as the HTML standard defines them."""

import re

_LINE_END = re.compile(rb"\r\n|\r|\n")


class EventStream:
    """Fed bytes that are split anywhere, it gives each event's name and data.

    With `json_lines`, a line that is a JSON object is an event too.
    """

    def __init__(self, *, json_lines: bool = False) -> None:
        self._json_lines = json_lines
        self._line = bytearray()
        self._after_return = False
        self._name = ""
        self._data: list[str] = []

    @property
    def mid_event(self) -> bool:
        return bool(self._data or self._line.strip())

    def feed(self, chunk: bytes) -> list[tuple[str, str]]:
        if not chunk:
            return []
        # A line's CR and LF may come in two chunks.
        *whole, rest = _LINE_END.split(chunk.removeprefix(b"\n") if self._after_return else chunk)
        self._after_return = chunk.endswith(b"\r")
        events = []
        for end in whole:
            line = (self._line + end).decode("utf-8-sig", errors="replace")
            self._line.clear()
            field, _, value = line.partition(":")
            if field == "data":
                self._data.append(value.removeprefix(" "))
            elif field == "event":
                self._name = value.removeprefix(" ")
            elif self._json_lines and line.startswith("{"):
                events.append(("", line))
            elif not line:
                if self._data:
                    events.append((self._name, "\n".join(self._data)))
                self._name, self._data = "", []
        self._line += rest
        return events
