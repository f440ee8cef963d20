"""Marks in a template's text for where a message begins, a conversation goes or a file is attached.

They are put in before it is rendered, so that nothing in a case can begin a message.
"""

import os
import re
from collections.abc import Iterator
from typing import Literal, cast

Kind = Literal["role", "history", "file"]

_SECRET = os.urandom(8).hex()
_OPEN, _CLOSE = f"\0{_SECRET}<", f"\0{_SECRET}>"
ROLE_LINE = (
    r"(?im)^[ \t]*+#?[ \t]*+(system|developer|user|assistant|\{\{[^{}\n]*role[^{}\n]*\}\})[ \t]*:[ \t]*$"
)


def mark(kind: Kind, value: str = "") -> str:
    return f"{_OPEN}{kind} {value}{_CLOSE}"


def with_role_marks(source: str) -> str:
    """Prompty's and Prompt flow's text, with marks for its role lines and its Markdown images."""
    source = re.sub(ROLE_LINE, lambda found: mark("role", found[1]), source)
    source = re.sub(r"(?m)^[ \t]*!\[thread\][ \t]*$", mark("history"), source)
    return re.sub(r"!\[[^\[\]\n]*\]\(([^()\n]*)\)", lambda found: mark("file", found[1]), source)


def attachment_line(address: str) -> str:
    """How a content part's image or file is written in a template, whose text is stored and compared."""
    return f"\n[attach: {address}]"


def with_attachment_marks(source: str) -> str:
    return re.sub(r"(?m)\n\[attach: (.*)\]$", lambda found: mark("file", found[1]), source)


def has_marks(text: str) -> bool:
    return _OPEN in text


def roles_in(text: str) -> list[str]:
    return [value for kind, value in pieces(text) if kind == "role"] if has_marks(text) else []


def pieces(rendered: str) -> Iterator[tuple[Kind | None, str]]:
    """The marks with their values, and the text around them, whose kind is None."""
    first, *rest = rendered.split(_OPEN)
    yield None, first
    for piece in rest:
        inside, _, text = piece.partition(_CLOSE)
        kind, _, value = inside.partition(" ")
        yield cast(Kind, kind), value.strip()
        yield None, text
