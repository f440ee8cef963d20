"""The one reading of text that checks share, and finding phrases in it."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple
from unicodedata import category, decimal, normalize

from stillgood.text.prose.words import UNSPACED_LETTERS, dictionary_words
from stillgood.text.strings import WORD_CHARS, quoted

_TYPOGRAPHIC = {
    "'": "‘’‚‛′ʼ´‹›",
    '"': "“”„‟″«»",
    "-": "‐‑‒–—―−﹣",
    " ": "\u00a0\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000",
    "...": "…",
    ".": "٫",
    ",": "٬",
    "%": "٪",
    # Direction marks, the soft hyphen and spaces of no width.
    "": "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\u00ad\u200b\u2060\ufeff",
}
_PLAIN = {char: plain for plain, chars in _TYPOGRAPHIC.items() for char in chars}
_PLAIN |= {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}  # Full-width forms.
_NOT_PLAIN = rf"[{''.join(_PLAIN)}\d](?<![0-9])"
# Korean joins particles and the copula to the word before them.
_KOREAN_ENDING = (
    "(?:[은는이가을를의에께로와과도만나랑들적임인요다]|에서|에게|한테|으로|부터|까지|보다|처럼|라고|예요|이며|이고"
    "|입니[다까]|합니다|하다|해요|[였었]습니다|였)++(?![가-힣])"
)
_LONGEST_WORD = 500


def fold(text: str, ignore_case: bool = False) -> str:
    """`text` without the differences that nobody can see: line endings, and how accents are composed."""
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if text.isascii():
        return text.lower() if ignore_case else text
    # The Turkish İ would otherwise keep its dot as a second character.
    return normalize("NFC", text.casefold().replace("i\u0307", "i") if ignore_case else text)


def plain(text: str) -> str:
    """`text` with typographic quotes, dashes and spaces, and the digits of any script, as ASCII has them."""
    if text.isascii():
        return text
    return re.sub(
        _NOT_PLAIN, lambda char: _PLAIN[char[0]] if char[0] in _PLAIN else str(decimal(char[0])), text
    )


class Reading(NamedTuple):
    """Which differences between two texts do not count."""

    ignore_case: bool = False
    literal: bool = False
    """JSON's escapes are read as they are written."""
    plain: bool = True
    """Typographic characters are read as their plain forms."""
    dotless: tuple[str, str] | None = None
    """A replacement that lets the Turkish ı meet its capital, which is also that of i."""

    @classmethod
    def for_wanted(cls, wanted: str, ignore_case: bool, literal: bool) -> "Reading":
        # One who looks for a lone em dash or curly quote means that very character.
        as_plain = not literal and (wanted.isascii() or any(map(str.isalnum, wanted)))
        if not ignore_case or ("ı" not in wanted and "I" not in wanted):
            return cls(ignore_case, literal, as_plain)
        is_turkish = "ı" in wanted and not {"i", "I"} & {*wanted}
        return cls(ignore_case, literal, as_plain, ("I", "ı") if is_turkish else ("ı", "i"))

    def read(self, text: str) -> str:
        if self.dotless:
            text = text.replace(*self.dotless)
        return fold(plain(text) if self.plain and not text.isascii() else text, self.ignore_case)


class Phrase:
    """A text to look for. Its methods take a text as its `reading` reads it."""

    def __init__(self, typed: str, ignore_case: bool, whole_words: bool, literal: bool) -> None:
        self.typed = typed
        self.reading = Reading.for_wanted(typed, ignore_case, literal)
        self.text = self.reading.read(typed)
        self._whole_words = whole_words

    def is_at(self, text: str, start: int) -> bool:
        if not text.startswith(self.text, start):
            return False
        return not self._whole_words or is_whole(text, start, start + len(self.text))

    def places(self, text: str) -> Iterator[int]:
        """Where each occurrence starts. None overlaps another."""
        start = text.find(self.text)
        while start >= 0:
            if found := self.is_at(text, start):
                yield start
            start = text.find(self.text, start + (len(self.text) if found else 1))


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether this stretch of `text` cuts no word and no number."""
    if not _is_word_edge(text, start):
        return False
    if not (_is_word_edge(text, end) or (text[end] >= "가" and re.compile(_KOREAN_ENDING).match(text, end))):
        return False
    if not any(map(str.isdecimal, text[start:end])):
        return True
    from stillgood.text.numbers import cuts_a_number

    return not cuts_a_number(text, start, end)


def _is_word_edge(text: str, place: int) -> bool:
    if not 0 < place < len(text):
        return True
    pair = text[place - 1 : place + 1]
    if "_" in pair:
        # Underscores join the words of a name, but around words they are emphasis.
        before, after = text[max(0, place - 4) : place].rstrip("_"), text[place : place + 4].lstrip("_")
        return not (before[-1:].isalnum() and after[:1].isalnum())
    if pair.isascii() or not re.search(f"[{UNSPACED_LETTERS}\u3040-\u30ff\u3400-\u9fff]", pair):
        return not all(category(char)[0] in "LMN" for char in pair)
    if not re.fullmatch(f"[{UNSPACED_LETTERS}]+", pair):
        return True  # A Han or kana character is a word.
    start = max(0, place - 50)
    lengths = map(len, dictionary_words(text[start : place + 50]))
    return place - start in accumulate(lengths)


def excerpt(text: str, start: int, end: int) -> str:
    """A stretch of `text` with the words around it, quoted."""
    first, last = max(0, start - 25), min(len(text), end + 25)
    before, after = text[first:start], text[end:last]
    # Words are shown whole or not at all, since half a secret could no longer be masked.
    if first:
        before = "…" + (
            before.lstrip(WORD_CHARS).removeprefix(" ")
            or text[max(0, first - _LONGEST_WORD) : start].split(" ")[-1]
        )
    if last < len(text):
        after = (
            after.rstrip(WORD_CHARS).removesuffix(" ") or text[end : last + _LONGEST_WORD].split(" ")[0]
        ) + "…"
    return quoted(before + text[start:end] + after, 120)
