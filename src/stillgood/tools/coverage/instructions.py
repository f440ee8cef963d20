"""Cuts a prompt into instructions: sentences, bullets and examples."""

import re
from collections.abc import Iterator

from msgspec import structs

from stillgood.core.errors import SuiteError
from stillgood.core.findings import Passage
from stillgood.targets.messages import INCLUDED, MessageTemplate, Prompt
from stillgood.text.prose.sentences import sentences
from stillgood.text.syntax.template import PromptTemplate

_Span = tuple[int, int]

_HIDDEN = "\0"
"""Stands for each character of template syntax. No text file holds it."""
_BULLET = r"[ \t]*(?:[-*+•]|\d{1,3}[.)])[ \t]"
_EXAMPLE = r"(?:examples? ?\d*|for example|input|q|question|user|customer)\**:"
_STRUCTURE = rf"[ \t]*+(?:#{{1,6}} .*|</?[\w-]+>|[-=*_`~\"'{_HIDDEN} \t]*)$"
_BLOCK = re.compile(
    rf"""
    (?P<whole>
        ^[ \t]*(?P<fence>```|~~~).*(?:\n(?![ \t]*(?P=fence)).*)*+(?:\n.*)?
      | ^[ \t]*<example\b.*(?:(?<!</example>)\n.*)*+
      | ^{_BULLET}.*(?:\n(?!{_BULLET}|(?-x:{_STRUCTURE}))[ \t].*)*+
      | ^[ \t*]*(?-x:{_EXAMPLE}).*(?:\n(?!(?-x:{_STRUCTURE})|{_BULLET}|[ \t*]*(?-x:example ?\d*\**:))
            (?:(?<=:\n)|(?![ \t*]*(?-x:{_EXAMPLE}))).*)*+
    )
    | ^(?-x:{_STRUCTURE})
    | (?P<prose>^.+(?:(?<![:{_HIDDEN}])\n(?!(?-x:{_STRUCTURE})|{_BULLET}|[ \t]*(?:```|~~~|<example\b)
            |[ \t*]*(?-x:{_EXAMPLE})).+)*+)
    """,
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)


class Instructions:
    """`passages` make up the whole prompt. Those of one instruction share its number."""

    def __init__(self, prompt: Prompt) -> None:
        self._prompt = prompt
        self.passages: list[Passage] = []
        self.count = 0
        parts = list(prompt.parts)
        while parts:
            if _is_example(parts):
                for part in (parts.pop(0), parts.pop(0)):
                    self._add(part.name, part.template.source, self.count)
                self.count += 1
            else:
                part = parts.pop(0)
                self._cut(part.name, part.template)
        for part in prompt.parts:
            for path, text in part.template.syntax.included.items():
                if not any(one.part == path + INCLUDED for one in self.passages):
                    self._cut(path + INCLUDED, part.template.edited(text))

    def text(self, number: int) -> str:
        return " ".join(passage.text for passage in self.passages if passage.instruction == number)

    def without(self, number: int) -> Prompt:
        kept = [(one.part, _HIDDEN if one.instruction == number else one.text) for one in self.passages]
        names = {one.part for one in self.passages if one.instruction == number}
        texts = {name: _closed_up("".join(text for part, text in kept if part == name)) for name in names}
        edited = self._prompt.edited(texts)
        parts = [part for part in edited.parts if part.name not in texts or texts[part.name].strip()]
        return Prompt(parts or edited.parts, contract=edited.contract)

    def _cut(self, name: str, template: PromptTemplate) -> None:
        source, end = template.source, 0
        for start, stop in spans(template.without_syntax(_HIDDEN)):
            if _survives(template, source[:start] + source[stop:]):
                self._add(name, source[end:start], None)
                self._add(name, source[start:stop], self.count)
                self.count, end = self.count + 1, stop
        self._add(name, source[end:], None)

    def _add(self, name: str, text: str, number: int | None) -> None:
        if text:
            passage = Passage(name, text, "not_tested")
            if number is not None:
                passage = structs.replace(passage, state="unsure", instruction=number)
            self.passages.append(passage)


def _is_example(parts: list[MessageTemplate]) -> bool:
    """Whether they begin with a user's turn and its answer."""
    return [part.role for part in parts[:2]] == ["user", "assistant"] and not any(
        part.template.variables for part in parts[:2]
    )


def spans(text: str) -> Iterator[_Span]:
    """Where each instruction of `text` starts and stops."""
    for block in _BLOCK.finditer(text):
        pieces = [block["whole"]] if block["whole"] else []
        if prose := block["prose"]:
            pieces = sentences(prose.replace("\n", " "))
        start = block.start()
        for piece in pieces:
            bare = piece.strip()
            is_label = bare.rstrip("*").endswith(":") and len(bare.split()) <= 3
            if _HIDDEN not in bare and not is_label and any(map(str.isalnum, bare)):
                first = start + len(piece) - len(piece.lstrip())
                yield first, first + len(bare)
            start += len(piece)


def _survives(template: PromptTemplate, shorter: str) -> bool:
    try:
        return template.edited(shorter).variables == template.variables
    except SuiteError:
        return False


def _closed_up(text: str) -> str:
    before, _, after = text.partition(_HIDDEN)
    return cut_out(before, after)


def cut_out(before: str, after: str) -> str:
    """The text around what was removed, without the space or lines that it would leave."""
    head, tail = before.rstrip(" \t"), after.lstrip(" \t")
    ends_a_line = tail[:1] in ("", "\n")
    if not ends_a_line:
        return before + tail
    if head[-1:] not in ("", "\n"):
        return head + tail
    return head + (tail.lstrip("\n") if head[-2:] in ("", "\n\n") else tail[1:])
