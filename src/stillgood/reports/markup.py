"""Text set in Markdown so that it stays text: no tags, links, images, mentions or emphasis."""

import re

from stillgood.reports.excerpts import one_line

_HARMLESS_WORD = re.compile(
    r"(?!.*(?:www\.|GH-\d))[(\"]?(?:[-+$]?[^\W_]++(?:[-.,'/^_][^\W_]++)*+%?[)\".,:;?]*+|[→·…])", re.IGNORECASE
)


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _span(line: str) -> str:
    ticks = "`" * (_longest_ticks(line) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"`{line}`"


def code(text: str, most: int = 120) -> str:
    """A name, masked and on one line."""
    return _span(one_line(text, most))


def prose(text: str, most: int = 600) -> str:
    """A sentence, masked and on one line. An escaped mention still notifies, so odd words are set as code."""
    words = re.findall(r"`[^`]++`[.,:;]?(?!\S)|\S+", one_line(text, most))
    return " ".join(
        word if _HARMLESS_WORD.fullmatch(word) or re.fullmatch("`[^`]+`[.,:;]?", word) else _span(word)
        for word in words
    )


def fenced(shown: str, language: str = "text") -> str:
    """A block of text that is already masked."""
    fence = "`" * max(3, _longest_ticks(shown) + 1)
    return f"{fence}{language}\n{shown}\n{fence}"


def folded(title: str, blocks: list[str]) -> str:
    """Blocks that show only once `title` is clicked. That is not escaped, so it must be our own text."""
    return "\n\n".join([f"<details><summary>{title}</summary>", *blocks, "</details>"])


def table(rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
