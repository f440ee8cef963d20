"""The parts of a Markdown text, as a CommonMark parser sees them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import pyromark
from msgspec import Struct

from stillgood.text.search import Reading
from stillgood.text.strings import valid

_TYPED_BULLET = re.compile(r"^[ \t]*[•◦▪‣●・･·○■□◆◇▫▸►⁃∙]", re.MULTILINE)
_BOLD_TITLE = re.compile(r"\A(\*\*|__)[^*\n]*[^*\n.!?。！？]\1:?[ \t]*(?:\n(?![a-z])|\Z)")
_LEVELS = {f"H{level}": level for level in range(1, 7)}
_BLOCKS_WITHOUT_PROSE = {"CodeBlock", "HtmlBlock", "Rule", "Table", *_LEVELS}
_BLOCKS = {"BlockQuote", "Item", "List", "Paragraph", *_BLOCKS_WITHOUT_PROSE}
_MARGIN = re.compile(r"\n[ \t>]+")


class Heading(Struct, gc=False):
    level: int
    title: str
    start: int
    """Where its first line starts, in bytes."""
    end: int

    def is_called(self, wanted: str, ignore_case: bool, literal: bool = False) -> bool:
        """`Summary` names it at any level, and `## Summary` at that level alone."""
        marks, _, rest = wanted.strip().partition(" ")
        if rest and not marks.strip("#"):
            if len(marks) != self.level:
                return False
            wanted = rest
        read = Reading.for_wanted(wanted, ignore_case, literal).read
        return read(self.title).rstrip(": ") == read(_title(f"# {wanted}")).rstrip(": ")


class Document:
    def __init__(self, text: str) -> None:
        text = valid(text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self._source = source = text.encode()
        self.headings: list[Heading] = []
        self.bullets = 0
        """List items at any depth, numbered or not."""
        self.paragraphs: list[str] = []
        """The prose: paragraphs, list items and quotes, but no headings, bold titles, tables or code."""
        nested_until, last = 0, len(source.rstrip())
        for kind, start, end in _blocks(text):
            if kind == "Item":
                self.bullets += 1
            elif kind in ("List", "BlockQuote"):
                nested_until = max(nested_until, end)
            elif kind == "Prose":
                prose = self._written(start, end)
                # Bold text with nothing after it is the answer itself.
                if start >= nested_until and (end < last or "\n" in prose):
                    prose = _BOLD_TITLE.sub("", prose)
                pieces = _TYPED_BULLET.split(prose)
                self.bullets += len(pieces) - 1
                self.paragraphs += pieces
            elif kind == "HtmlBlock":
                self.paragraphs.append(re.sub(r"<[^<>]*>", " ", source[start:end].decode()))
            elif kind in _LEVELS:
                title, line_start = _title(self._written(start, end)), source.rfind(b"\n", 0, start) + 1
                self.headings.append(Heading(_LEVELS[kind], title, line_start, end))

    def sections(self, title: str) -> list[str]:
        """The text under each heading of that title, up to the next heading of its level or above."""
        bodies = []
        for index, heading in enumerate(self.headings):
            if heading.is_called(title, ignore_case=True):
                later = (self.headings[place] for place in range(index + 1, len(self.headings)))
                end = next((other.start for other in later if other.level <= heading.level), None)
                bodies.append(self._source[heading.end : end].decode().strip("\n"))
        return bodies

    def _written(self, start: int, end: int) -> str:
        """A stretch of the text, without the margin of the lists and quotes around it."""
        return _MARGIN.sub("\n", self._source[start:end].decode())


def _blocks(text: str) -> Iterator[tuple[str, int, int]]:
    """The kind of each block, and the bytes that it spans. Each run of text is a block of "Prose"."""
    prose_start, read_until = None, 0
    for event, span in pyromark.events_with_range(text, options=pyromark.Options.ENABLE_TABLES):
        start, end = span["start"], span["end"]
        if start < read_until or "End" in event:
            continue
        if (kind := _kind_of(event)) in _BLOCKS:
            if prose_start is not None:
                yield "Prose", prose_start, read_until
            yield kind, start, end
            prose_start = None
            read_until = end if kind in _BLOCKS_WITHOUT_PROSE else read_until
        else:
            prose_start, read_until = start if prose_start is None else prose_start, end
    if prose_start is not None:
        yield "Prose", prose_start, read_until


def _kind_of(event: Any) -> str:
    """A name such as "Item", "H2" or "Text". pyromark gives it alone, or as the only key of its details."""
    tag = event if isinstance(event, str) else event.get("Start", event)
    if isinstance(tag, str):
        return tag
    return str(tag["Heading"]["level"] if "Heading" in tag else next(iter(tag)))


@lru_cache(maxsize=64)
def _title(heading: str) -> str:
    """A heading as it is displayed."""
    events: Iterator[Any] = pyromark.events(heading)
    shown = (" " if isinstance(each, str) else each.get("Text", each.get("Code", "")) for each in events)
    return " ".join("".join(shown).split())
