"""Small conversions between values and text."""

import re
import struct
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import Any, TypeVar

import msgspec

A = TypeVar("A")
B = TypeVar("B")

WORD_CHARS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.@+/=-"
"""What keys and addresses are made of."""
FORMULA = r"^(?=\s*+[=+\-@＝＋－＠])(?!-\d++(?:\.\d++)?\Z)|(?<=;)(?=[=+\-@])"
"""Where a spreadsheet would begin a formula. If its list separator is `;`, it begins a cell after one."""

_canonical = msgspec.json.Encoder(order="sorted", enc_hook=str)
_plain = msgspec.json.Encoder(enc_hook=str)


def as_text(value: Any) -> str:
    """Text as it is; anything else as JSON."""
    if isinstance(value, str):
        return value
    return msgspec.json.format(_plain.encode(value), indent=0).decode()


def valid(text: str) -> str:
    """`text` without lone surrogates, which file names and users' code can hold but no file can."""
    return str.encode(text, errors="replace").decode()


def some_of(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def fingerprint(*parts: Any) -> str:
    """A short digest of data, whatever the order of its keys."""
    return blake2b(_canonical.encode(parts), digest_size=6).hexdigest()


def shorten(text: str, width: int = 80) -> str:
    """The start of `text`, on one line. No word is cut, since half a secret could no longer be masked."""
    line = " ".join(text[: width * 4].split())
    if len(line) <= width and len(text) <= width * 4:
        return line
    start = line[: width - 1]
    if line[width - 1 : width] in WORD_CHARS:
        start = start.rstrip(WORD_CHARS) or start[:3]
    return start + "…"


def quoted(value: Any, width: int = 80) -> str:
    """A value as a reason shows it."""
    shown = shorten(as_text(value), width)
    return f'"{shown}"' if isinstance(value, str) else shown


def counted(number: int, noun: str, plural: str = "") -> str:
    """`1 case`, `1,200 cases`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def percent(rate: float) -> str:
    """`95%`, `94.7%`. Only all and none print as 100% and 0%."""
    shown = min(max(rate, 0.001), 0.999) if 0 < rate < 1 else rate
    return f"{shown * 100:.1f}".removesuffix(".0") + "%"


def dollars(usd: float | None) -> str:
    """A cost, with digits enough to tell it from nothing."""
    if usd is None:
        return "unknown"
    return f"${usd:,.2f}" if usd >= 0.1 or usd == 0 else "$" + f"{max(usd, 1e-6):.6f}".rstrip("0")


def public_url(url: str) -> str:
    """A URL without the parts that can hold a secret."""
    scheme, separator, rest = url.partition("?")[0].rpartition("://")
    host, slash, path = rest.partition("/")
    return scheme + separator + host.rpartition("@")[2] + slash + path


def plain_name(name: str) -> str:
    """A column's name without the differences that a person would not mean."""
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def nearest(word: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known name that `word` may be a misspelling of."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, known, 1, likeness)), None)


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence naming the nearest known name, or all of them when none is near."""
    names = sorted(known)
    if near := nearest(word.lower(), names) or nearest(word, names):
        return f"Did you mean `{near}`?"
    return f"Choose from: {', '.join(names)}." if names else "There is none."


def describe(error: BaseException) -> str:
    """An exception from a user's code, on one line."""
    return valid(f"{type(error).__name__}: {error}") if str(error) else type(error).__name__


def likeness(text: str, other: str) -> float:
    """The share of words that the two have in common, in whatever order."""
    from difflib import SequenceMatcher

    return SequenceMatcher(None, re.findall(r"\w+", text), re.findall(r"\w+", other)).quick_ratio()


def code_units(text: str) -> str:
    """JavaScript sees a character such as an emoji as two."""
    if text.isascii() or max(text) <= "\uffff":
        return text
    data = text.encode("utf-16-le", "surrogatepass")
    return "".join(map(chr, struct.unpack(f"<{len(data) // 2}H", data)))


def best_pairs(scores: Mapping[tuple[A, B], Any]) -> dict[A, B]:
    """The highest score is paired first, and then the highest of those that are left."""
    pairs: dict[A, B] = {}
    for one, other in sorted(scores, key=scores.__getitem__, reverse=True):
        if one not in pairs and other not in pairs.values():
            pairs[one] = other
    return pairs
