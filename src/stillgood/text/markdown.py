"""The parts of a Markdown text, as a CommonMark parser sees them."""

import re

from markdown_it import MarkdownIt
from msgspec import Struct

from stillgood.core import limits
from stillgood.text.search import fold

_parser = MarkdownIt("commonmark", {"maxNesting": limits.NESTING}).enable("table")
# Inline markup is most of the parser's time, and only headings need it.
_blocks = MarkdownIt("commonmark", {"maxNesting": limits.NESTING}).enable("table").disable("inline")
_TYPED_BULLET = re.compile(r"^[ \t]*[•◦▪‣●]", re.MULTILINE)
_LONGEST_TITLE = 300


class Heading(Struct, gc=False):
    level: int
    title: str
    first_line: int
    body_line: int

    def is_called(self, wanted: str, ignore_case: bool) -> bool:
        """`Summary` names it at any level, and `## Summary` at that level alone."""
        marks, _, rest = wanted.strip().partition(" ")
        if rest and not marks.strip("#"):
            if len(marks) != self.level:
                return False
            wanted = rest
        return fold(self.title, ignore_case).rstrip(": ") == fold(_plain(wanted), ignore_case).rstrip(": ")


class Document:
    def __init__(self, text: str) -> None:
        self._lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
        self.headings: list[Heading] = []
        self.bullets = 0
        """List items at any depth, numbered or not."""
        self.paragraphs: list[str] = []
        """The prose: paragraphs, list items and quotes, but no headings, tables or code."""
        tokens = _blocks.parse("\n".join(self._lines))
        for index, token in enumerate(tokens):
            if token.type == "list_item_open":
                self.bullets += 1
            elif token.type == "heading_open" and token.map:
                self.headings.append(
                    Heading(int(token.tag[1]), _plain(tokens[index + 1].content), *token.map)
                )
            elif token.type == "paragraph_open":
                pieces = _TYPED_BULLET.split(tokens[index + 1].content)
                self.bullets += len(pieces) - 1
                self.paragraphs += pieces
            elif token.type == "html_block":
                self.paragraphs.append(re.sub(r"<[^<>]*>", " ", token.content))

    def sections(self, title: str) -> list[str]:
        """The text under each heading of that title, up to the next heading of its level or above."""
        bodies = []
        for index, heading in enumerate(self.headings):
            if heading.is_called(title, ignore_case=True):
                later = (self.headings[place] for place in range(index + 1, len(self.headings)))
                end = next((other.first_line for other in later if other.level <= heading.level), None)
                bodies.append("\n".join(self._lines[heading.body_line : end]).strip("\n"))
        return bodies


def _plain(title: str) -> str:
    """A heading as it is displayed."""
    if len(title) <= _LONGEST_TITLE and re.search(r"[*_`\[<&\\]", title):
        inline = _parser.parseInline(title)[0].children or []
        title = "".join(token.content for token in inline if token.type != "html_inline")
    return " ".join(title.split())
