"""Finding words and phrases in text."""

from collections.abc import Iterator
from unicodedata import category, normalize

from stillgood.text.strings import WORD_CHARS, quoted

# Thai to Myanmar, Khmer, kana and Han: scripts that put no space between words.
UNSPACED = (("\u0e00", "\u109f"), ("\u1780", "\u17ff"), ("\u3040", "\u30ff"), ("\u3400", "\u9fff"))
_LONGEST_WORD = 500


def fold(text: str, ignore_case: bool = False) -> str:
    """`text` without the differences that nobody can see: line endings, and how accents are composed."""
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if ignore_case:
        text = text.casefold()
    return text if text.isascii() else normalize("NFC", text)


def occurrences(phrase: str, text: str, whole_words: bool) -> Iterator[int]:
    start = text.find(phrase)
    while start >= 0:
        if not whole_words or (is_word_edge(text, start) and is_word_edge(text, start + len(phrase))):
            yield start
        start = text.find(phrase, start + 1)


def is_word_edge(text: str, place: int) -> bool:
    """Whether cutting `text` at `place` would leave every word whole."""
    return not (0 < place < len(text) and _joins(text[place - 1]) and _joins(text[place]))


def _joins(char: str) -> bool:
    if char.isascii():
        return char.isalnum() or char == "_"
    return category(char)[0] in "LMN" and not any(first <= char <= last for first, last in UNSPACED)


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
