"""The parts of a Markdown text, as a CommonMark parser sees them."""

import re

from markdown_it import MarkdownIt
from msgspec import Struct

from stillgood.core import limits
from stillgood.text.search import Reading

_parser = MarkdownIt("commonmark", {"maxNesting": limits.NESTING}).enable("table")
# Inline markup is most of the parser's time, and only headings need it.
_blocks = MarkdownIt("commonmark", {"maxNesting": limits.NESTING}).enable("table").disable("inline")
_TYPED_BULLET = re.compile(r"^[ \t]*[•◦▪‣●・･·○■□◆◇▫▸►⁃∙]", re.MULTILINE)
_BOLD_TITLE = re.compile(r"\A(\*\*|__)[^*\n]*[^*\n.!?。！？]\1:?[ \t]*(?:\n(?![a-z])|\Z)")
_LONGEST_TITLE = 300


class Heading(Struct, gc=False):
    level: int
    title: str
    first_line: int
    body_line: int

    def is_called(self, wanted: str, ignore_case: bool, literal: bool = False) -> bool:
        """`Summary` names it at any level, and `## Summary` at that level alone."""
        marks, _, rest = wanted.strip().partition(" ")
        if rest and not marks.strip("#"):
            if len(marks) != self.level:
                return False
            wanted = rest
        read = Reading.for_wanted(wanted, ignore_case, literal).read
        return read(self.title).rstrip(": ") == read(_plain(wanted)).rstrip(": ")


class Document:
    def __init__(self, text: str) -> None:
        self._lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
        self.headings: list[Heading] = []
        self.bullets = 0
        """List items at any depth, numbered or not."""
        self.paragraphs: list[str] = []
        """The prose: paragraphs, list items and quotes, but no headings, bold titles, tables or code."""
        tokens = _blocks.parse("\n".join(self._lines))
        for index, token in enumerate(tokens):
            if token.type == "list_item_open":
                self.bullets += 1
            elif token.type == "heading_open" and token.map:
                self.headings.append(
                    Heading(int(token.tag[1]), _plain(tokens[index + 1].content), *token.map)
                )
            elif token.type == "paragraph_open":
                prose = tokens[index + 1].content
                # Bold text with nothing after it is the answer itself.
                if token.level == 0 and (index + 3 < len(tokens) or "\n" in prose):
                    prose = _BOLD_TITLE.sub("", prose)
                pieces = _TYPED_BULLET.split(prose)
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
