"""The numbers, prices and URLs in a text, in a form that does not depend on how they are written."""

import re
from collections.abc import Iterator
from functools import lru_cache

_URL = r"""(?i)(?:https?://|\bwww\.)[^\s<>"'`\]|\\]++"""
_ANY_ADDRESS = r"""(?<![\w.-])[\w-]++(?:\.[\w-]++)++[^\s<>"'`\]|\\]*+"""
_FIGURE = (
    r"(?:(?P<before>[$€£¥₹]|USD|EUR|GBP|JPY|INR) ?)?"
    r"(?P<digits>\d++(?:[.,]\d++)*+|(?<![\w.])\.\d++)"
    r"(?: ?(?P<after>[$€£¥₹](?! ?\d)|USD|EUR|GBP|JPY|INR|dollars?|euros?|pounds?|yen|rupees?)"
    r"|[ -]?(?P<unit>%|(?:percent|(?:business |working )?day|hour|minute|second|week|month|year|item)s?\b))?"
)
_LIST_NUMBER = r"(?m)^[ \t>#*]*+\d{1,2}[.)](?=[ *]++\S)"
_CURRENCIES = {"USD": "$", "dollar": "$", "EUR": "€", "euro": "€", "GBP": "£", "pound": "£"}
_CURRENCIES |= {"JPY": "¥", "yen": "¥", "INR": "₹", "rupee": "₹"}
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
_MONTHS = "january february march april may june july august september october november december"
_SPELT = {word: str(number) for number, word in enumerate(_COUNTING.split())}
_SPELT |= {
    name: str(number) for number, month in enumerate(_MONTHS.split(), 1) for name in (month, month[:3])
}


class Figures:
    """Those of a source text."""

    def __init__(self, source: str) -> None:
        source = _unescaped(source)
        self._addresses = {_address(match[0]) for match in re.finditer(f"{_URL}|{_ANY_ADDRESS}", source)}
        self._numbers = {_SPELT[word] for word in _SPELT.keys() & re.findall(r"[a-z]+", source.lower())}
        self._prices: set[tuple[str, str]] = set()
        for match in re.finditer(_FIGURE, source):
            numbers = [number for reading in _readings(match["digits"]) for number in reading]
            self._numbers.update(numbers)
            if not match["unit"]:
                self._prices.update((_currency(match), number) for number in numbers)

    def lacks(self, text: str) -> list[str]:
        """The figures of `text` that the source does not have, as they are written."""
        return list(dict.fromkeys(self._lacks(_unescaped(text))))

    def _lacks(self, text: str) -> Iterator[str]:
        for match in re.finditer(_URL, text):
            if _address(match[0]) not in self._addresses:
                yield _trimmed(match[0])
        text = re.sub(_LIST_NUMBER, "", re.sub(_URL, " ", text))
        for match in re.finditer(_FIGURE, text):
            digits, currency = match["digits"], _currency(match)
            in_a_name = len(digits) < 3 and not currency and text[match.start() - 1 : match.start()].isalpha()
            if in_a_name and text[match.start() - 1].isascii():
                continue
            if not any(all(self._has(number, currency) for number in one) for one in _readings(digits)):
                yield match[0]

    def _has(self, number: str, currency: str) -> bool:
        if currency:
            return (currency, number) in self._prices or ("", number) in self._prices
        return number in self._numbers


figures_of = lru_cache(maxsize=8)(Figures)
"""The parts of one answer, and the samples of one case, share a source."""


def _currency(match: re.Match[str]) -> str:
    written = (match["before"] or match["after"] or "").removesuffix("s")
    return _CURRENCIES.get(written, written)


def _readings(digits: str) -> list[list[str]]:
    """The numbers that a run of digits, points and commas may stand for: `12,50` is one number or two."""
    if digits.isdigit():
        return [[digits.lstrip("0") or "0"]]
    if re.fullmatch(r"(?:\d*+|\d{1,3}(?:,\d\d(?=,))*+(?:,\d{3})++)(?:\.\d++)?", digits):
        return [[_plain(digits.replace(",", ""))]]
    pieces = [_plain(piece) for piece in re.split("," if "," in digits else r"\.", digits)]
    if re.fullmatch(r"(?:\d{1,3}(?:\.\d{3})++|\d++)(?:,\d++)?", digits):
        return [[_plain(digits.replace(".", "").replace(",", "."))], pieces]
    return [pieces]


def _plain(number: str) -> str:
    whole, _, fraction = number.partition(".")
    return f"{whole.lstrip('0') or '0'}.{fraction.rstrip('0')}".rstrip(".")


def _trimmed(url: str) -> str:
    """A URL without the punctuation of the sentence around it."""
    url = url.rstrip(".,;:!?*")
    return url.rstrip(").,;:!?*") if url.count(")") > url.count("(") else url


def _address(url: str) -> str:
    host, _, path = re.sub(r"(?i)^(?:https?://)?(?:www\.)?", "", _trimmed(url)).partition("/")
    return f"{host.lower()}/{path.rstrip('/')}"


def _unescaped(text: str) -> str:
    """JSON's escapes would otherwise read as digits, or glue a letter to a number."""
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), text.replace("\\/", "/"))
    return re.sub(r"\\[nrt]", "\n", text)
