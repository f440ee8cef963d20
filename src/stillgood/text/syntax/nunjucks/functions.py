"""The filters, tests and methods that are known to agree with Nunjucks, each with the types that it takes."""

import json
import math
import re
from collections.abc import Callable, Sequence
from decimal import ROUND_HALF_UP, Decimal
from typing import Any
from urllib.parse import quote

from stillgood.core import limits
from stillgood.text.strings import code_units
from stillgood.text.syntax.nunjucks.values import (
    DECIMAL,
    SPACES,
    Missing,
    Safe,
    as_double,
    contains,
    described,
    entries,
    finite,
    from_units,
    is_number,
    is_same,
    is_true,
    joined,
    member,
    number,
    printed,
    stringified,
    unsupported,
)

Function = tuple[Callable[..., Any], tuple[Any, ...]]
"""With the type of each argument. The first is what it is applied to."""

_NUMBER = int | float
_DATA: Any = str | _NUMBER | list | dict | None
_ENTITIES = str.maketrans(
    {"&": "&amp;", '"': "&quot;", "'": "&#39;", "<": "&lt;", ">": "&gt;", "\\": "&#92;"}
)


def call(name: str, function: Function, arguments: Sequence[Any]) -> Any:
    run, kinds = function
    if len(arguments) > len(kinds):
        raise unsupported(f"`{name}` with so many arguments")
    arguments = [as_double(one) if is_number(one) else one for one in arguments]
    for argument, kind in zip(arguments, kinds, strict=False):
        if not isinstance(argument, kind) or (
            isinstance(argument, bool) and kind in (int, _NUMBER, int | str)
        ):
            raise unsupported(f"`{name}` with {described(argument)}")
    try:
        return run(*arguments)
    except (TypeError, ValueError, ArithmeticError):
        raise unsupported(f"`{name}` with {', '.join(map(described, arguments))}") from None


def _capitalized(text: str) -> str:
    return text.lower()[:1].upper() + text.lower()[1:]


def _default(value: Any, other: Any, if_false: bool = False) -> Any:
    return other if isinstance(value, Missing) or (if_false and not is_true(value)) else value


def _escaped(value: Any) -> Safe:
    return value if isinstance(value, Safe) else Safe(printed(value).translate(_ENTITIES))


def _indented(text: str, width: int = 4, first: bool = False) -> str:
    if not 0 <= width <= limits.TEMPLATE_WIDTH:
        raise ValueError(width)
    margin = " " * (width or 4)
    return text and margin * first + joined(text.split("\n"), "\n" + margin)


def _joined(items: list[Any], separator: str = "", key: str = "") -> str:
    return joined([printed(member(item, key) if key else item) for item in items], separator)


def _length(value: Any) -> int:
    return len(code_units(value) if isinstance(value, str) else value or ())


def _leading_number(pattern: str) -> Callable[..., Any]:
    def read(value: Any, default: Any = None) -> Any:
        if found := re.match(pattern, printed(value).lstrip(SPACES)):
            return finite(float(found[0]))
        if default is None:
            raise ValueError(value)
        return default

    return read


def _replaced(text: str, old: str, new: str, most: int = -1) -> str:
    if most < -1:
        raise ValueError(most)
    return joined(text.split(old, most), new)


def _replacing(most: int) -> Callable[[str, str, str], str]:
    def replace(text: str, old: str, new: str) -> str:
        if re.search(r"\$[$&`']", new):  # These stand for parts of the text.
            raise ValueError(new)
        return _replaced(text, old, new, most)

    return replace


def _reversed(value: Any) -> Any:
    return value[::-1] if isinstance(value, list) else from_units(code_units(value)[::-1])


def _rounded(value: Any, digits: int = 0, method: str = "") -> float:
    scaled = number(value) * 10.0**digits
    goes_up = {"ceil": scaled % 1 > 0, "floor": False}.get(method, scaled - math.floor(scaled) >= 0.5)
    return finite((math.floor(scaled) + goes_up) / 10.0**digits)


def _sliced(value: Any, start: int = 0, end: int | None = None) -> Any:
    return value[start:end] if isinstance(value, list) else from_units(code_units(value)[start:end])


def _sorted(items: list[Any], reverse: bool = False) -> list[Any]:
    if all(isinstance(item, str) for item in items):
        return sorted(items, key=lambda item: code_units(item.lower()), reverse=reverse)
    if not all(map(is_number, items)):
        raise TypeError(items)
    return sorted(items, reverse=reverse)


def _substring(text: str, start: int, end: int = 2**53) -> Any:
    return _sliced(text, *sorted([max(start, 0), max(end, 0)]))


def _to_fixed(value: float, digits: int = 0) -> str:
    if digits < 0 or abs(value) >= 1e21:
        raise ValueError(digits)
    return f"{Decimal(float(value)).quantize(Decimal(10) ** -digits, ROUND_HALF_UP):f}"


def _trimmed(value: str | Safe) -> str | Safe:
    return Safe(value.text.strip(SPACES)) if isinstance(value, Safe) else value.strip(SPACES)


def _truncated(text: str, length: int = 255, within_a_word: bool = False, end: str = "...") -> str:
    units, length = code_units(text), length or 255
    if length < 0:
        raise ValueError(length)
    if len(units) <= length:
        return text
    space = -1 if within_a_word else units.rfind(" ", 0, length + 1)
    return from_units(units[: length if space < 0 else space]) + end


def _url_encoded(value: Any) -> str:
    if isinstance(value, str):
        return quote(value, safe="!'()*")
    texts = ((key, "null" if item is None else printed(item)) for key, item in entries(value))
    return "&".join(f"{_url_encoded(key)}={_url_encoded(text)}" for key, text in texts)


def _range(*bounds: int) -> list[int]:
    numbers = range(*bounds)
    if len(numbers) > limits.TEMPLATE_STEPS:
        raise ValueError(bounds)
    return list(numbers)


RANGE: Function = (_range, (int, int, int))
FILTERS: dict[str, Function] = {
    "abs": (abs, (_NUMBER,)),
    "capitalize": (_capitalized, (str,)),
    "default": (_default, (object, object, bool)),
    "dump": (stringified, (_DATA, int | str)),
    "escape": (_escaped, (_DATA | Safe,)),
    "first": (lambda items: member(items, 0), (str | list,)),
    "float": (_leading_number(DECIMAL), (str | _NUMBER, _NUMBER)),
    "indent": (_indented, (str, int, bool)),
    "int": (_leading_number(r"[-+]?[0-9]+"), (str | _NUMBER, _NUMBER)),
    "join": (_joined, (list, str, str)),
    "last": (lambda items: member(items, _length(items) - 1), (str | list,)),
    "length": (_length, (str | list | dict | None,)),
    "load": (json.loads, (str,)),
    "lower": (lambda text: (text or "").lower(), (str | None,)),
    "rejectattr": (lambda items, key: [one for one in items if not is_true(member(one, key))], (list, str)),
    "replace": (_replaced, (str, str, str, int)),
    "reverse": (_reversed, (str | list,)),
    "round": (_rounded, (str | _NUMBER, int, str)),
    "safe": (lambda value: Safe(printed(value)), (_DATA | Safe,)),
    "selectattr": (lambda items, key: [one for one in items if is_true(member(one, key))], (list, str)),
    "sort": (_sorted, (list, bool)),
    "string": (printed, (str | _NUMBER | list,)),
    "title": (lambda text: " ".join(map(_capitalized, text.split(" "))), (str,)),
    "trim": (_trimmed, (str | Safe,)),
    "truncate": (_truncated, (str, int, bool, str)),
    "upper": (lambda text: (text or "").upper(), (str | None,)),
    "urlencode": (_url_encoded, (str | dict,)),
    "wordcount": (lambda text: len(re.findall(r"\w+", text, re.ASCII)) or None, (str,)),
}
FILTERS |= {"d": FILTERS["default"], "e": FILTERS["escape"]}
TESTS: dict[str, Function] = {
    "defined": (lambda value: not isinstance(value, Missing), (object,)),
    "divisibleby": (lambda value, by: value % by == 0, (int, int)),
    "equalto": (is_same, (object, object)),
    "even": (lambda value: value % 2 == 0, (int,)),
    "falsy": (lambda value: not is_true(value), (object,)),
    "iterable": (lambda value: isinstance(value, str | list), (str | _NUMBER | list | dict,)),
    "mapping": (lambda value: isinstance(value, dict | Safe), (object,)),
    "none": (lambda value: value is None, (object,)),
    "null": (lambda value: value is None, (object,)),
    "number": (is_number, (object,)),
    "odd": (lambda value: math.fmod(value, 2) == 1, (int,)),
    "string": (lambda value: isinstance(value, str), (object,)),
    "truthy": (is_true, (object,)),
    "undefined": (lambda value: isinstance(value, Missing), (object,)),
}
METHODS: dict[str, Function] = {
    "endsWith": (str.endswith, (str, str)),
    "includes": (contains, (str | list, _DATA)),
    "join": (lambda items, separator=",": _joined(items, separator), (list, str)),
    "replace": (_replacing(1), (str, str, str)),
    "replaceAll": (_replacing(-1), (str, str, str)),
    "slice": (_sliced, (str | list, int, int)),
    "split": (lambda text, separator: text.split(separator), (str, str)),
    "startsWith": (str.startswith, (str, str)),
    "substring": (_substring, (str, int, int)),
    "toFixed": (_to_fixed, (_NUMBER, int)),
    "toLowerCase": (str.lower, (str,)),
    "toString": (printed, (str | _NUMBER | list,)),
    "toUpperCase": (str.upper, (str,)),
    "trim": (_trimmed, (str,)),
}
