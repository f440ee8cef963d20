"""JavaScript's values and operators, for JSON-like data. What is not covered raises `SuiteError`."""

import json
import math
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

from stillgood.core import limits
from stillgood.core.errors import SuiteError
from stillgood.text.strings import code_units, quoted
from stillgood.text.templates import no_variable

SPACES = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200B))
)
DECIMAL = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_STRING_OR_SMALL_NUMBER = r'"(?:[^"\\]|\\.)*+"|([\d.]+)e-0(\d)'


@dataclass(frozen=True)
class Missing:
    """`undefined`. It may be tested, compared or given a default, and nothing else."""

    name: str
    others: Iterable[str] = ()


@dataclass(frozen=True)
class Safe:
    """Text from `safe`, `escape` or a macro. To Nunjucks it is an object, and no string."""

    text: str


def unsupported(what: str, remedy: str = "Work it out in a script, or put it in a variable.") -> SuiteError:
    return SuiteError(f"{what} is not supported in a Nunjucks template. {remedy}")


def present(value: Any) -> Any:
    if isinstance(value, Missing):
        raise SuiteError(f"{no_variable(value.name, value.others)} promptfoo would leave it blank.")
    return value


def described(value: Any) -> str:
    return "the result of `safe`, `escape` or a macro" if isinstance(value, Safe) else quoted(present(value))


def stringified(value: Any, indent: int | str | None = None) -> str:
    """As `JSON.stringify` writes it, which indents by 10 at most."""
    indent = indent[:10] if isinstance(indent, str) else max(0, min(indent or 0, 10))
    separators = (",", ": " if indent else ":")
    text = json.dumps(_as_held(value), ensure_ascii=False, indent=indent or None, separators=separators)
    return re.sub(_STRING_OR_SMALL_NUMBER, _small_number, text) if "e-0" in text else text


def _small_number(found: re.Match[str]) -> str:
    if not found[1]:
        return found[0]
    return f"{Decimal(found[0]):f}" if int(found[2]) < 7 else f"{found[1]}e-{found[2]}"


def _as_held(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_held(item) for key, item in entries(value)}
    if isinstance(value, list):
        return list(map(_as_held, value))
    return as_double(value) if is_number(value) else value


def as_double(number: float) -> float:
    """With a double's digits, and an `int` where JavaScript prints it as one."""
    double = float(str(number))  # Unlike `float`, gives infinity for an integer that is too large.
    return int(Decimal(repr(double))) if double.is_integer() and abs(double) < 1e21 else double


def entries(mapping: dict[Any, Any]) -> list[tuple[Any, Any]]:
    """An object has its keys that are indexes first, in rising order."""

    def place(entry: tuple[Any, Any]) -> int:
        return (
            min(int(entry[0]), 2**32 - 1) if re.fullmatch(r"0|[1-9][0-9]{0,9}", str(entry[0])) else 2**32 - 1
        )

    return sorted(mapping.items(), key=place)


def printed(value: Any) -> str:
    """As JavaScript makes text of it, but for a null, which is empty."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        raise SuiteError(
            f"promptfoo would print {quoted(value)} as [object Object]. Write it like {{{{ name | dump }}}}."
        )
    if isinstance(value, list):
        return ",".join(map(printed, value))
    return value.text if isinstance(value, Safe) else "" if value is None else stringified(present(value))


def joined(parts: Sequence[str], separator: str = "") -> str:
    if sum(map(len, parts)) + len(separator) * len(parts) > limits.TEMPLATE_OUTPUT_CHARS:
        raise SuiteError(
            f"the template gives over {limits.TEMPLATE_OUTPUT_CHARS:,} characters. Shorten its input."
        )
    return separator.join(parts)


def from_units(units: str) -> str:
    """The reverse of `code_units`."""
    try:
        return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le")
    except UnicodeDecodeError:
        raise unsupported("cutting an emoji in half") from None


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def is_true(value: Any) -> bool:
    return isinstance(value, list | dict) or (bool(value) and not isinstance(value, Missing))


def number(value: Any) -> float:
    """NaN for what is no number."""
    if isinstance(value, str):
        text = value.strip(SPACES)
        if re.match(r"0[xXbBoO]|[-+]?Infinity", text):
            raise unsupported(f"{described(value)} as a number")
        return float(text) if re.fullmatch(DECIMAL, text) else math.nan if text else 0.0
    if not isinstance(value, int | float | None):
        raise unsupported(f"{described(value)} as a number")
    return float(value or 0)


def finite(result: float) -> float:
    if not math.isfinite(result):
        raise unsupported("arithmetic that gives NaN or Infinity")
    return as_double(result)


def member(owner: Any, key: Any) -> Any:
    """`owner.key`, or `owner[key]`."""
    if isinstance(owner, Missing):
        return owner
    name = _as_string(key)
    if isinstance(owner, dict):
        return owner[name] if name in owner else Missing(name, owner)
    if isinstance(owner, Safe):
        raise unsupported(f"`.{name}` of {described(owner)}")
    if isinstance(owner, str | list):
        items = code_units(owner) if isinstance(owner, str) else owner
        if name == "length":
            return len(items)
        if re.fullmatch(r"0|[1-9][0-9]{0,9}", name) and int(name) < len(items):
            return from_units(items[int(name)]) if isinstance(items, str) else items[int(name)]
    return Missing(name)


def is_same(left: Any, right: Any) -> bool:
    """`===`"""
    if isinstance(left, list | dict | Safe) and type(left) is type(right):
        raise unsupported(f"comparing {described(left)} with {described(right)}")
    if isinstance(left, Missing):
        return isinstance(right, Missing)
    return (type(left) is type(right) or (is_number(left) and is_number(right))) and left == right


def _is_equal(left: Any, right: Any) -> bool:
    """`==`"""
    nothing = [isinstance(side, Missing | None) for side in (left, right)]
    if any(nothing):
        return all(nothing)
    return is_same(left, right) if type(left) is type(right) else number(left) == number(right)


def contains(whole: Any, part: Any) -> bool:
    if isinstance(whole, list):
        return any(is_same(item, part) for item in whole)
    if not isinstance(whole, str | dict):
        raise unsupported(f"`in` with {described(whole)}")
    return _as_string(part) in whole


def _as_string(value: Any) -> str:
    return "null" if value is None else printed(value)


def _concatenated(left: Any, right: Any) -> str:
    return joined([_as_string(left), _as_string(right)])


def _added(left: Any, right: Any) -> Any:
    if any(isinstance(side, str | list | dict | Safe) for side in (left, right)):
        return _concatenated(left, right)
    return _worked_out(operator.add, left, right)


def _worked_out(operation: Callable[[float, float], float], left: Any, right: Any) -> float:
    return finite(operation(number(left), number(right)))


def _is_ordered(operation: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
    if isinstance(left, str) and isinstance(right, str):
        return operation(code_units(left), code_units(right))
    return not any(isinstance(side, Missing) for side in (left, right)) and operation(
        number(left), number(right)
    )


OPERATORS: list[dict[str, Callable[[Any, Any], Any]]] = [
    {
        "==": _is_equal,
        "!=": lambda left, right: not _is_equal(left, right),
        "===": is_same,
        "!==": lambda left, right: not is_same(left, right),
    },
    {
        "<": partial(_is_ordered, operator.lt),
        "<=": partial(_is_ordered, operator.le),
        ">": partial(_is_ordered, operator.gt),
        ">=": partial(_is_ordered, operator.ge),
    },
    {"+": _added, "~": _concatenated, "-": partial(_worked_out, operator.sub)},
    {
        "*": partial(_worked_out, operator.mul),
        "/": partial(_worked_out, operator.truediv),
        "%": partial(_worked_out, math.fmod),
    },
]
"""From the loosest to the tightest."""
