"""The `context` option: what an answer should rest on."""

import re

from stillgood.checks.answer import Answer
from stillgood.checks.parts import json_path
from stillgood.core.chat import Message, Output, Role
from stillgood.text.strings import as_text

_PATH = r"\$(?:\.[^\d\s]|\[|\Z)"
"""Not a price, such as `$5` or `$.50`."""
_SHORTEST_DRAFT = 10
"""A shorter reply, such as a label, may stand in a document by chance."""


class Context:
    """Text, or a path into the whole answer. Making one raises `SuiteError` for a faulty path."""

    def __init__(self, written: str) -> None:
        self._text = written
        self._path = json_path(written, "context") if re.match(_PATH, written) else None

    def values(self, answer: Answer) -> list[object]:
        """The text, or each document that the path picks. Raises `Missing`."""
        if self._path is None:
            return [self._text]
        whole = answer.text_part("the answer", answer.output.text)
        picked = (value for _, value in self._path.find(whole.json))
        return [item for one in picked for item in (one if isinstance(one, list) else [one])]

    def text(self, answer: Answer) -> str:
        return "\n\n".join(map(as_text, self.values(answer)))


def given_to_model(answer: Answer) -> list[Message]:
    """What the model behind the answer was sent, and what its tools returned."""
    output = answer.output
    turns = sent_by_application(output) or output.transcript[:-1] or answer.sent
    return [turn for turn in turns if turn.role != "assistant"]


def sent_by_application(output: Output) -> list[Message]:
    """Each message once, less the model's own words: a draft that is sent back supports nothing."""
    sent: dict[tuple[Role, str], None] = {}
    drafts: list[str] = []
    for call in (call for call in output.model_calls if not (call.embeds or call.error)):
        for message in (message for message in call.messages if message.role != "assistant"):
            text = message.content
            for draft in drafts:
                text = text.replace(draft, "…")
            sent[message.role, text] = None
        if len(draft := call.output.strip()) >= _SHORTEST_DRAFT:
            drafts.append(draft)
    return [Message(role, text) for role, text in sent]
