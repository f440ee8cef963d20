"""The one JSON value in an answer: bare, fenced or within prose. Nothing is ever repaired."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from stillgood.core import limits
from stillgood.text.strings import quoted

_decode = msgspec.json.Decoder().decode

# Patterns stay as text, so that `re` compiles them only for an answer that is not bare JSON.
_FENCE = r"(?ms)^[ \t]*+(`{3,}+|~{3,}+)[ \t]*+([\w+-]*+)[^`\n{\[]*+\n(.*?)(?:^[ \t]*+\1|\Z)"
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_TOKEN = _STRING + r"|[\[{]++|[\]}]"
_MEANT_AS_JSON = r"""[\s\[]*+(?:["']|\{\s*+(?:["'“]|/[/*]|\w++\s*+:|\Z))"""
_PYTHON_LITERAL = r"[\s\[{]*+'"
_GOES_ON = r'\s*+(?:[\]}]|,\s*+(?:"[^"\n]*+"\s*+:|[\[{]|\Z))'
_UNSEEN = {b"\n": ("line break", r"\n"), b"\r": ("line break", r"\r"), b"\t": ("tab", r"\t")}


class NotJson(ValueError):
    """The message completes a sentence about the text: "holds no JSON"."""


def parse_json(text: str) -> Any:
    """The value of a text that is JSON from end to end."""
    try:
        value = _decode(text)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise NotJson(f"is not valid JSON ({_fault(error, text)})") from None
    except RecursionError:
        raise _too_deep() from None
    if len(text) > 2 * limits.NESTING and text.count("[") + text.count("{") > limits.NESTING:
        _refuse_deep(value)
    return value


def unpacked(value: Any) -> Any:
    """The object or array that a text holds as JSON; any other value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(NotJson):
            return parse_json(value)
    return value


def unescaped(text: str) -> str:
    """`text` with the escapes in its JSON strings decoded, and all else as it is."""

    def decoded(string: re.Match[str]) -> str:
        with suppress(msgspec.DecodeError, UnicodeError):
            return f'"{_decode(string[0])}"'
        return string[0]

    return re.sub(_STRING, decoded, text)


def strings_in(value: Any) -> Iterator[str]:
    """The texts in a JSON value, without its keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def find_json(text: str) -> Any:
    """The value that `text` gives as its answer. Raises `NotJson` for none, a broken one or several."""
    try:
        return parse_json(text)
    except NotJson as error:
        fault, text = str(error), text.lstrip("\ufeff").strip()
    values: list[Any] = []
    # A fence inside broken JSON is part of one of its strings.
    if not (text.startswith(("{", "[")) and re.match(_MEANT_AS_JSON, text)):
        values = list(_fenced(text))
        text = re.sub(_FENCE, lambda fence: "" if fence[2] else fence[0], text)
    values = values or _in_prose(text)
    if not values:
        raise NotJson(fault if text.startswith(("{", "[")) else "holds no JSON")
    if not all(same_data(value, values[0]) for value in values[1:]):
        raise NotJson(f"holds {len(values):,} JSON values, not one")
    return values[0]


def same_data(left: Any, right: Any, fold: Callable[[str], str] = str) -> bool:
    """Equality as JSON has it: 1 is 1.0, but `true` is not 1. Texts are compared once folded."""
    if isinstance(left, dict):
        return (
            isinstance(right, dict)
            and left.keys() == right.keys()
            and all(same_data(item, right[key], fold) for key, item in left.items())
        )
    if isinstance(left, list):
        return (
            isinstance(right, list)
            and len(left) == len(right)
            and all(same_data(one, other, fold) for one, other in zip(left, right, strict=True))
        )
    if isinstance(left, str):
        return isinstance(right, str) and fold(left) == fold(right)
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _fenced(text: str) -> Iterator[Any]:
    for fence in re.finditer(_FENCE, text):
        body = fence[3].strip()
        labelled = fence[2].lower() == "json"
        if labelled or body.startswith(("{", "[")):
            try:
                # Some models close the fence on the value's last line.
                yield parse_json(body.removesuffix(fence[1]))
            except NotJson:
                if labelled and fence[0].endswith(f"\n{fence[1]}"):
                    raise
                if labelled or (not fence[2] and re.match(_MEANT_AS_JSON, body)):
                    yield from _in_prose(body)


def _in_prose(text: str) -> list[Any]:
    """The outermost values. One like `[1]` or `{}` is often mere prose, so it is a last resort.

    So is `['a']` within a sentence, which is broken JSON only where there is no other.
    """
    meant_as_json, goes_on = re.compile(_MEANT_AS_JSON).match, re.compile(_GOES_ON).match
    values, slight, quoted_code = [], [], []
    for start, end in _bracketed(text):
        span, before = text[start:end], text[max(0, start - 40) : start].rstrip(" \t*`")
        if before[-1:].isalpha() and re.match(_PYTHON_LITERAL, span) and span.endswith(("]", "}")):
            quoted_code.append(span)
        elif meant_as_json(span):
            values.append(parse_json(span))
            if goes_on(text, end) or re.search(r'(?:^|[,\n])\s*"[^"]*"\s*:\Z', before):
                raise NotJson(f"holds only a piece of some larger, broken JSON: {quoted(span, 40)}")
        elif before.endswith(":") or (before[-1:] in "\n" and text[end : end + 1] in "\r\n"):
            try:
                slight.append(parse_json(span))
            except NotJson:
                continue
            if goes_on(text, end):
                return values
    return values or [parse_json(span) for span in quoted_code] or slight


def _bracketed(text: str) -> Iterator[tuple[int, int]]:
    """Each outermost pair of brackets. One that never closes takes the rest of the text."""
    opening, tokens = re.compile(r"[\[{]").search, re.compile(_TOKEN).finditer
    end = 0
    while first := opening(text, end):
        depth, end = 0, len(text)
        for token in tokens(text, first.start()):
            mark = token[0]
            if mark[0] != '"':
                depth += len(mark) if mark[0] in "[{" else -1
            if depth > limits.NESTING:
                raise _too_deep()
            if depth == 0:
                end = token.end()
                break
        yield first.start(), end


def _refuse_deep(value: Any) -> None:
    level = [value]
    for _ in range(limits.NESTING):
        level = [
            item
            for parent in level
            if isinstance(parent, dict | list)
            for item in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(item, dict | list)
        ]
        if not level:
            return
    raise _too_deep()


def _too_deep() -> NotJson:
    return NotJson(f"nests brackets more than {limits.NESTING} deep")


def _fault(error: Exception, text: str) -> str:
    message = str(error).removeprefix("JSON is malformed: ")
    if "truncated" in message:
        return f"it stops short, after {quoted(text[-30:])}" if text.strip() else "it is empty"
    cause, _, place = message.rpartition(" (byte ")
    if not cause:
        return message
    offset = int(place.rstrip(")"))
    data = text.encode(errors="replace")
    near = data[max(0, offset - 20) : offset + 20].decode(errors="ignore")
    # A reason is shown on one line, where these would look like a harmless space.
    unseen = _UNSEEN.get(data[offset : offset + 1])
    if unseen and re.sub(rb"\\.", b"", data[:offset]).count(b'"') % 2:
        cause = f"a raw {unseen[0]} inside a string, where JSON needs {unseen[1]},"
    return f"{cause} near {quoted(near)}"
