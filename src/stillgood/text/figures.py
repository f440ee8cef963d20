"""The numbers and addresses in a text, in a form that does not depend on how they are written."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property, lru_cache

from stillgood.text.numbers import THINGS, Amount, numbers
from stillgood.text.search import plain

_REST = r"""[^\s<>"'`\]|\\\u3000-\u9fff\uac00-\ud7a3]"""
_URL = rf"(?i:https?://|\bwww\.){_REST}++"
_HOST = r"(?<![A-Za-z0-9À-я_.-])(?:[A-Za-z0-9À-я_-]++\.)+"
_ANY_ADDRESS = rf"{_HOST}[A-Za-z]++(?:[/:?#]{_REST}*+)?"
# Endings that files and code have too, such as .py, .md and .id, are left out.
_ENDINGS = (
    "com org net edu gov int io co ai app dev biz xyz shop eu us uk ca au nz ie de at ch fr es it nl be se "
    "dk fi pt br mx ru cn jp kr in tv me ly za sg hk tw cz gr hu tr ua vn il ar"
)
_DOMAIN = rf"{_HOST}(?:{_ENDINGS.replace(' ', '|')}|COM|ORG)(?![A-Za-z0-9_(-]|\.\w)(?:/{_REST}*+)?"
_BOLD = r"\*\*(?:(?<!\d\*\*)|(?!\d))"
_BEFORE_A_WORD = r"[ \n](?<=\d\s) *+(?=(?:[mb]|tr)illion\b)"
_LIST_NUMBER = r"(?m)^[ \t>#*]*+\d{1,2}[.)](?=[ *]++\S)"
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_COUNTING += " sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELT = {word: number for number, word in enumerate(_COUNTING.split())}
_SPELT |= {word: 10 * number for number, word in enumerate(_TENS.split(), 2)}
_SPELT_NUMBER = rf"(?i)\b(?=[efnostz][eihlonw])(?:(?:{_TENS.replace(' ', '|')})[ -])?(?:{'|'.join(_SPELT)})\b"
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name: at for at, month in enumerate(_MONTHS.split(), 1) for name in (month, month[:3])}

_Amounts = defaultdict[Decimal, set[frozenset[int | str]]]
"""The units that each value comes with."""


class Figures:
    """Those of a source text."""

    def __init__(self, source: str) -> None:
        source = _as_read(source)
        self._addresses = set(map(_address, re.findall(f"{_URL}|{_ANY_ADDRESS}", _dotted_words(source))))
        hosts = [re.split("[/:?#]", address)[0].split(".") for address in self._addresses]
        self._domains = {".".join(host[-parts:]) + "/" for host in hosts for parts in (2, 3, 4, len(host))}
        self._source, self._in_digits = source, _amounts(source)

    @cached_property
    def _in_words(self) -> _Amounts:
        """These are slow to find, so they are sought only once a figure is lacking."""
        amounts = _amounts(re.sub(_SPELT_NUMBER, _in_digits, self._source))
        for month in _MONTH_NUMBERS.keys() & re.findall(r"[a-z]+", self._source.lower()):
            amounts[Decimal(_MONTH_NUMBERS[month])].add(frozenset([THINGS]))
        return amounts

    def lacks(self, text: str) -> list[str]:
        """The figures of `text` that the source does not have."""
        return list(dict.fromkeys(self._lacks(_as_read(text))))

    def _lacks(self, text: str) -> Iterator[str]:
        for pattern, known in ((_URL, self._addresses), (_DOMAIN, self._addresses | self._domains)):
            if addresses := re.findall(pattern, _dotted_words(text)):
                yield from (_trimmed(found) for found in addresses if _address(found) not in known)
                text = re.sub(pattern, " ", text)
        text = re.sub(_LIST_NUMBER, "", text)
        if "illion" in text or "thousand" in text:  # A smaller number in words is more often "one of them".
            text = re.sub(rf"{_SPELT_NUMBER}(?= (?:thousand|[mb]illion|trillion)\b)", _in_digits, text)
        for written, in_a_name, readings in numbers(text):
            if not (in_a_name or any(all(map(self._has, amounts)) for amounts in readings)):
                yield written

    def _has(self, amount: Amount) -> bool:
        return _is_among(amount, self._in_digits) or _is_among(amount, self._in_words)


figures_of = lru_cache(maxsize=8)(Figures)
"""The parts of one answer, and the samples of one case, share a source."""


def _amounts(text: str) -> _Amounts:
    amounts: _Amounts = defaultdict(set)
    for amount in (each for number in numbers(text) for one in number.readings for each in one):
        amounts[amount.value].add(amount.units)
    return amounts


def _is_among(amount: Amount, amounts: _Amounts) -> bool:
    """Where either side names no unit, as a column of prices does not, the values alone must agree."""
    wanted = amount.units - {THINGS}
    return any(not wanted or not units or wanted & units for units in amounts.get(amount.value, ()))


def _as_read(text: str) -> str:
    # An em dash is never a sign.
    text = plain(_unescaped(text).replace("—", " -- "))
    # Bold type or a wrapped line does not part a number from its scale.
    return re.sub(_BEFORE_A_WORD, " ", re.sub(_BOLD, "", text))


def _dotted_words(text: str) -> str:
    """The only words that may be addresses, which are few."""
    return " ".join(word for word in text.split() if "." in word[:-1] or "://" in word)


def _in_digits(spelt: re.Match[str]) -> str:
    return str(sum(_SPELT.get(word, 0) for word in re.split("[ -]", spelt[0].lower())))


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
