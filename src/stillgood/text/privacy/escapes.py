"""Private text in the spellings that JSON, URLs, HTML and Markdown give it."""

import re
from bisect import bisect_right
from collections.abc import Callable
from urllib.parse import quote, quote_plus, unquote

from stillgood.text.privacy.spans import Span, in_order

_ESCAPE = (
    r"%[0-7][0-9A-Fa-f]|(?<!\\)\\++(?:u[0-9A-Fa-f]{4}|[/@_])|&(?:#\d{1,6}|#[xX][0-9A-Fa-f]{1,5}|commat|nbsp);"
)
_QUERY_VALUE = r"(?<=[?&])\w{1,40}+=\+?+(?:(?!\?\w{1,40}+=)[^\s&\"'+])*+\+[^\s&\"']*+"
_MOST_LAYERS = 3


def spellings(value: str) -> set[str]:
    """`value` as it is, in a URL, and in a JSON string."""
    if value.isascii() and value.isalnum():
        return {value}
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return {
        value,
        quote(value),
        quote(value, safe=""),
        quote_plus(value),
        escaped,
        escaped.replace("/", "\\/"),
    }


def decoded(text: str) -> str:
    """`text` with every layer of escapes undone."""
    for _ in range(_MOST_LAYERS if _may_be_escaped(text) else 0):
        text = re.sub(_ESCAPE, _character, text)
    return text


def through_escapes(find: Callable[[str], list[Span]], text: str, layers: int = _MOST_LAYERS) -> list[Span]:
    """What `find` sees in `text` as it is written, and once its escapes are undone."""
    spans = find(text)
    if not (layers and _may_be_escaped(text)):
        return spans
    spaced = re.sub(_QUERY_VALUE, _with_spaces, text) if "+" in text else text
    # For each escape: where it ends in the decoded text, and how much longer the written text is by then.
    ends, surplus = [0], [0]

    def undo(escape: re.Match[str]) -> str:
        surplus.append(surplus[-1] + len(escape[0]) - 1)
        ends.append(escape.end() - surplus[-1])
        return _character(escape)

    def written(place: int) -> int:
        return place + surplus[bisect_right(ends, place) - 1]

    if (plainer := re.sub(_ESCAPE, undo, spaced)) == text:
        return spans
    inner = [
        Span(each.kind, written(each.start), written(each.end), each.title)
        for each in through_escapes(find, plainer, layers - 1)
    ]
    # The digits of an escape may be misread as the start of a value, so the decoded reading has the say.
    taken = {place for each in inner for place in range(each.start, each.end)}
    return in_order([*inner, *(each for each in spans if each.end - 1 not in taken)])


def _may_be_escaped(text: str) -> bool:
    """Most texts are ruled out without a pattern."""
    return (
        ("%" in text and re.search("%[0-7]", text) is not None)
        or ("\\" in text and re.search(r"\\[u/@_]", text) is not None)
        or ("&" in text and ";" in text)
        or ("=" in text and "+" in text)
    )


def _with_spaces(parameter: re.Match[str]) -> str:
    return re.sub(r"(?<!=)\+", " ", parameter[0])


def _character(escape: re.Match[str]) -> str:
    text = escape[0]
    if text[0] == "%":
        return unquote(text)
    if text[0] == "\\":
        return text[-1] if text[-1] in "/@_" else chr(int(text[-4:], 16))
    from html import unescape

    return unescape(text)[:1] or " "
