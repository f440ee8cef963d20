"""Cuts a prompt into instructions: sentences, bullets and examples."""

import re
from collections.abc import Iterator

from msgspec import structs

from stillgood.core.errors import SuiteError
from stillgood.core.findings import Passage
from stillgood.targets.messages import MessageTemplate, Prompt
from stillgood.text.templates import Template, is_template

_Span = tuple[int, int]

_HIDDEN = "\0"
"""Stands for each character of template syntax. No text file holds it."""
_TAG = r"\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)|\{#.*?(?:#\}|\Z)"
_RAW = r"\{%[-+]?\s*(end)?raw\s*[-+]?%\}"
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
                    self._add(part, part.template.source, self.count)
                self.count += 1
            else:
                self._cut(parts.pop(0))

    def text(self, number: int) -> str:
        return " ".join(passage.text for passage in self.passages if passage.instruction == number)

    def without(self, number: int) -> Prompt:
        kept = [(one.part, _HIDDEN if one.instruction == number else one.text) for one in self.passages]
        names = {one.part for one in self.passages if one.instruction == number}
        texts = {name: _closed_up("".join(text for part, text in kept if part == name)) for name in names}
        edited = self._prompt.edited(texts)
        parts = [part for part in edited.parts if part.name not in texts or texts[part.name].strip()]
        return Prompt(parts or edited.parts, contract=edited.contract)

    def _cut(self, part: MessageTemplate) -> None:
        source, end = part.template.source, 0
        for start, stop in _spans(source):
            if _survives(part.template, source[:start] + source[stop:]):
                self._add(part, source[end:start], None)
                self._add(part, source[start:stop], self.count)
                self.count, end = self.count + 1, stop
        self._add(part, source[end:], None)

    def _add(self, part: MessageTemplate, text: str, number: int | None) -> None:
        if text:
            passage = Passage(part.name, text, "not_tested")
            if number is not None:
                passage = structs.replace(passage, state="unsure", instruction=number)
            self.passages.append(passage)


def _is_example(parts: list[MessageTemplate]) -> bool:
    """Whether they begin with a user's turn and its answer."""
    return [part.role for part in parts[:2]] == ["user", "assistant"] and not any(
        part.template.variables for part in parts[:2]
    )


def _spans(source: str) -> Iterator[_Span]:
    from sentencex import segment

    text = _without_syntax(source)
    for block in _BLOCK.finditer(text):
        pieces = [block["whole"]] if block["whole"] else []
        if prose := block["prose"]:
            pieces = segment("en", prose.replace("\n", " "))
            if sum(map(len, pieces)) != len(prose):
                pieces = [prose]
        start = block.start()
        for piece in pieces:
            bare = piece.strip()
            is_label = bare.rstrip("*").endswith(":") and len(bare.split()) <= 3
            if _HIDDEN not in bare and not is_label and any(map(str.isalnum, bare)):
                first = start + len(piece) - len(piece.lstrip())
                yield first, first + len(bare)
            start += len(piece)


def _without_syntax(source: str) -> str:
    """`source` at the same length, with its placeholders and logic hidden. Raw blocks are plain text."""
    if not is_template(source):
        return source
    pieces, end = [], 0
    tag, raw = re.compile(_TAG, re.DOTALL), re.compile(_RAW)
    found = tag.search(source)
    while found:
        pieces += [source[end : found.start()], _HIDDEN * len(found[0])]
        end, edge = found.end(), raw.fullmatch(found[0])
        found = (raw if edge and not edge[1] else tag).search(source, end)
    return "".join([*pieces, source[end:]])


def _survives(template: Template, shorter: str) -> bool:
    try:
        return Template(shorter).variables == template.variables
    except SuiteError:
        return False


def _closed_up(text: str) -> str:
    """`text` without the mark of what was removed, nor the space or lines that it would leave."""
    before, _, after = text.partition(_HIDDEN)
    head, tail = before.rstrip(" \t"), after.lstrip(" \t")
    ends_a_line = tail[:1] in ("", "\n")
    if not ends_a_line:
        return before + tail
    if head[-1:] not in ("", "\n"):
        return head + tail
    return head + (tail.lstrip("\n") if head[-2:] in ("", "\n\n") else tail[1:])
