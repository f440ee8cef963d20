"""Where in a text something private lies."""

import re
from typing import Literal

from msgspec import Struct

Kind = Literal["email", "phone", "card", "iban", "ssn", "secret"]


class Span(Struct, frozen=True, gc=False):
    kind: Kind
    start: int
    end: int
    title: str
    """What it is, in words: "an email address"."""


def in_order(spans: list[Span]) -> list[Span]:
    """By position, with spans that overlap joined into the first."""
    if len(spans) < 2:
        return spans
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
        elif span.end > kept[-1].end:
            kept[-1] = Span(kept[-1].kind, kept[-1].start, span.end, kept[-1].title)
    return kept


def plain(text: str) -> str:
    """`text` at the same length, with JSON's escapes and typographic characters made plain."""
    if "\\" in text:
        text = re.sub(r"\\[nr]", " \n", text).replace("\\t", " \t").replace('\\"', ' "')
    if not text.isascii():
        text = re.sub("[\u2010-\u2013\u2212]", "-", re.sub("[\u00a0\u2009\u200b\u202f\u2060]", " ", text))
        text = text.replace("＠", "@")
    return text
