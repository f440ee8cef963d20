"""The limit on the widths that templates and expressions ask for. Memory for one is claimed in one step."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from stillgood.core import limits

TAKE_A_WIDTH = frozenset(
    {"batch", "center", "indent", "round", "slice", "tojson", "wordwrap"}
    | {"expandtabs", "ljust", "rjust", "to_bytes", "zfill"}
)
"""Filters and methods whose first argument is a width or a count, and `wordwrap`, which repeats a text."""
_KEYWORDS = ("indent", "length", "linecount", "ndigits", "precision", "slices", "tabsize", "width")
_BRACED_SPEC = r"\{\{|\{[^{}:]*+:((?:.[<>=^])?[^{}]*+)"
_PERCENT_SPEC = r"(?s)%(?:\([^)]*+\))?[-+ #0]*+(\*|\d*+)(?:\.(\*|\d*+))?(.?)"


def check_call(name: str, args: Sequence[Any], options: Mapping[str, Any]) -> None:
    """Raises `ValueError` for too great a width, as the others here do. `args` follow the value itself."""
    widths: list[Any]
    if name == "wordwrap":
        widths = [each for each in (*args, *options.values()) if isinstance(each, str)]
    else:
        widths = [*args[:1], *map(options.get, _KEYWORDS)] if name in TAKE_A_WIDTH else []
    for width in widths:
        _check(len(width) if isinstance(width, str) else width, f"`{name}`")


def check_spec(spec: str) -> None:
    """For a width and a precision as a format writes them, like `>10.2f`."""
    for digits in re.findall(r"\d+", spec):
        _check(float(digits), "a format")


def check_braced(text: str) -> None:
    """For the text of `text.format(…)`."""
    for spec in re.findall(f"(?s){_BRACED_SPEC}", text):
        check_spec(spec)


def check_percent(text: str, values: Any) -> None:
    """For `text % values`, where a `*` takes the next value for its width."""
    unused = iter(values if isinstance(values, tuple) else [values])
    for *widths, kind in re.findall(_PERCENT_SPEC, text):
        for width in filter(None, widths):
            _check(next(unused, 0) if width == "*" else float(width), "a format")
        if kind != "%":
            next(unused, None)


def _check(width: Any, asker: str) -> None:
    if isinstance(width, int | float) and abs(width) > limits.TEMPLATE_WIDTH:
        raise ValueError(f"{asker} is given a width or count of over {limits.TEMPLATE_WIDTH:,}. Lower it")
