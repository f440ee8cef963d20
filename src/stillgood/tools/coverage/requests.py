"""An application's instructions: read from the requests that it sent, and removed on their way out."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from stillgood.core.findings import Passage
from stillgood.core.run import CaseResult
from stillgood.store.files import read_bytes, shown
from stillgood.text.strings import as_text
from stillgood.tools.coverage.instructions import cut_out, spans

_SHORTEST_VARIABLE = 4
_BETWEEN_WORDS = r"""(?:\\[nt]|\b[fr](?=["'])|\W)+?"""
"""In source code there may be quotes, escapes and line breaks."""
_PLACEHOLDER = r"\{[^{}]*\}"
_WORDS_TO_FIND = 6
"""Of an instruction that the code builds from pieces, so many words in a row point to its source."""


class SentInstructions:
    """The sentences, bullets and examples that are the application's own, and not a case's or a document's.

    Such a one is sent for most cases, or is written in the application's `sources`.
    """

    def __init__(self, cases: Sequence[CaseResult], sources: Sequence[Path]) -> None:
        sent = [own for case in cases if (own := dict(_sent_for(case))) or case.samples[0].model_calls]
        uses = Counter(text for own in sent for text in own)
        roles = {text: role for own in sent for text, role in own.items()}
        texts = [each for path in sources for each in _texts_in(path)]
        usual = {text for text in roles if uses[text] * 2 > len(sent)}
        places = {text: _places_of(text, texts) for text in roles if text in usual or roles[text] == "system"}
        self._texts = [text for text, found in places.items() if text in usual or found]
        self.count = len(self._texts)
        # Of several files that have a sentence, it most likely comes from the one that has the most.
        weights = Counter(path for found in places.values() for path in dict(found))
        self.passages: list[Passage] = []
        for number, text in enumerate(self._texts):
            path, line = max(places[text], key=lambda place: weights[place[0]], default=(None, 0))
            part = f"{shown(path)}:{line}" if path else f"{roles[text]} message"
            self.passages.append(Passage(part, f"{text}\n", "unsure", instruction=number))

    def text(self, number: int) -> str:
        return self._texts[number]

    def remove(self, number: int, message: str) -> str:
        """`message` without that instruction. The same words within another stay."""
        if (text := self._texts[number]) in message:
            for start, stop in reversed(list(spans(message))):
                if message[start:stop] == text:
                    message = cut_out(message[:start], message[stop:])
        return message


def _sent_for(case: CaseResult) -> Iterator[tuple[str, str]]:
    """Each piece of its first sample's system and user messages that holds no input of the case's."""
    said = [turn.content for turn in case.samples[0].transcript if turn.step]
    given = [
        text
        for value in (*case.vars.values(), *said)
        if len(text := as_text(value).strip()) >= _SHORTEST_VARIABLE
    ]
    for call in (call for call in case.samples[0].model_calls if not call.embeds):
        for message in (each for each in call.messages if each.role in ("system", "user")):
            for start, stop in spans(message.content):
                piece = message.content[start:stop]
                if not any(piece in text or (message.role == "user" and text in piece) for text in given):
                    yield piece, message.role


def _texts_in(path: Path) -> Iterator[tuple[Path, int, str]]:
    """A file's text with the number of its first line. Of Python, just the lines of its strings."""
    source = read_bytes(path).decode(errors="replace")
    if path.suffix != ".py":
        yield path, 1, source
        return
    lines = source.split("\n")
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source.removeprefix("\ufeff"))):
            if isinstance(node, ast.JoinedStr) or (
                isinstance(node, ast.Constant) and isinstance(node.value, str)
            ):
                yield path, node.lineno, "\n".join(lines[node.lineno - 1 : node.end_lineno])


def _places_of(instruction: str, texts: Sequence[tuple[Path, int, str]]) -> list[tuple[Path, int]]:
    """The files and lines that may be its source, by the closest kind of match that there is."""
    words = re.findall(r"\w+", instruction)
    with_a_gap = [[*words[:at], _PLACEHOLDER, *words[at + 1 :]] for at in range(1, len(words) - 1)]
    choices = [[words], [words[:_WORDS_TO_FIND], words[-_WORDS_TO_FIND:]], with_a_gap[:_WORDS_TO_FIND]]
    for choice in filter(None, choices):
        pattern = re.compile("|".join(_BETWEEN_WORDS.join(each) + r"(?!\w)" for each in choice))
        found = ((path, first, text, pattern.search(text)) for path, first, text in texts)
        if places := [
            (path, first + text.count("\n", 0, at.start())) for path, first, text, at in found if at
        ]:
            return places
    return []
