"""An answer, or one part of it, as a check sees it."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from stillgood.core.case import Case
from stillgood.core.chat import Message, Output
from stillgood.text.json_text import NotJson, find_json, unescaped
from stillgood.text.search import Reading
from stillgood.text.strings import as_text, quoted

if TYPE_CHECKING:
    from stillgood.calls.caller import Caller
    from stillgood.text.markdown import Document

_UNREAD: Any = object()


class Missing(Exception):
    """The answer lacks what a check looks at, so it fails, negated or not. The message is the reason."""


class Answer:
    """What a check looks at. Its JSON and its Markdown are parsed once, when first asked for."""

    def __init__(self, output: Output, sent: Sequence[Message], case: Case, caller: "Caller") -> None:
        self.output = output
        self.sent = sent
        self.case = case
        self.caller = caller
        self.text = output.text
        """The text of this part; JSON text where the part is not a string."""
        self.subject = "the answer"
        """How a reason names this part."""
        self.is_data = False
        """This part was picked by `at`, so `json` is its value."""
        self._json = _UNREAD
        self._read: dict[Reading, str] = {}

    @property
    def json(self) -> Any:
        """The JSON value. Raises `Missing` where there is none."""
        if self._json is _UNREAD:
            try:
                self._json = find_json(self.text)
            except NotJson as error:
                self._json = error.with_traceback(None)
        if isinstance(self._json, NotJson):
            raise Missing(f"{self.subject} {self._json}")
        return self._json

    @property
    def decoded(self) -> str:
        """`text`, with the escapes decoded if it holds JSON."""
        return self._unescaped if "\\" in self.text else self.text

    @cached_property
    def _unescaped(self) -> str:
        try:
            value = self.json
        except Missing:
            # JSON Lines, and JSON that is cut short or faulty, have escapes too.
            return unescaped(self.text) if self.text.lstrip().startswith(("{", "[", "```json")) else self.text
        return self.text if self.is_data and isinstance(value, str) else unescaped(self.text)

    def read(self, reading: Reading) -> str:
        """The text in which to look for a phrase that has this reading."""
        if (text := self._read.get(reading)) is None:
            text = self._read[reading] = reading.read(self.text if reading.literal else self.decoded)
        return text

    @cached_property
    def markdown(self) -> "Document":
        from stillgood.text.markdown import Document

        return Document(self.text)

    @property
    def shown(self) -> str:
        """This part, as a reason quotes it."""
        return quoted(self._json if self.is_data else self.text)

    def text_part(self, subject: str, text: str) -> "Answer":
        part = Answer(self.output, self.sent, self.case, self.caller)
        part.subject, part.text = subject, text
        return part

    def data_part(self, subject: str, value: Any) -> "Answer":
        part = self.text_part(subject, as_text(value))
        part.is_data, part._json = True, value
        return part
