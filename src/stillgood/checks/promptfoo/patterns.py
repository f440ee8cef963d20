"""JavaScript's regular expressions, with no flags, respelt for `regex` so that they keep their meaning."""

import re
from typing import TYPE_CHECKING

from stillgood.core.errors import SuiteError
from stillgood.text.patterns import compiled
from stillgood.text.strings import code_units, shorten

if TYPE_CHECKING:
    from regex import Pattern

_SPACES = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_ESCAPE = r"\\(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|c[A-Za-z]|[0-3][0-7]{0,2}|.)"
_REPEAT = r"(?:[*+?]|\{\d+(?:,\d*)?\})\??"
_TOKEN = re.compile(
    rf"""(?sx) (?P<reference> \\[1-9]\d* | \\k<\w+> )
    | (?P<set> \[ (?:\\.|[^\]\\])* \] )
    | (?P<opening> \( (?: \? (?: [:=!] | <[=!] | <\w+> ) )? )
    | (?P<repeat> {_REPEAT} )
    | {_ESCAPE} | .""",
    re.ASCII,
)
_AS_THEY_ARE = {r"\d", r"\D", r"\w", r"\W"}
_OUTSIDE_A_SET = {".": r"[^\n\r\u2028\u2029]", "$": r"\Z", r"\s": f"[{_SPACES}]", r"\S": f"[^{_SPACES}]"}
_OUTSIDE_A_SET |= {token: token for token in ("^", "|", ")", r"\b", r"\B", *_AS_THEY_ARE)}
_CONTROLS = {"b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13}


def compile_javascript(source: str) -> "Pattern[str]":
    """For searching `code_units`. Raises `SuiteError` where JavaScript would refuse the pattern."""
    import regex

    try:
        return compiled(_respelt(code_units(source)), regex.ASCII)
    except (ValueError, regex.error, RecursionError, OverflowError) as error:
        cause = getattr(error, "msg", error)
        raise SuiteError(f"`{shorten(source)}` is no regular expression in JavaScript: {cause}.") from None


def _respelt(source: str) -> str:
    pieces, opened, may_repeat = list[str](), list[str](), False
    for found in _TOKEN.finditer(source):
        token, kind = found[0], found.lastgroup
        if kind == "repeat" and not may_repeat:
            is_flag = token == "?" and pieces[-1:] == ["("]
            raise ValueError("it has no flags like (?i). Write [Aa]" if is_flag else "nothing to repeat")
        if token in ("[", "\\"):
            raise ValueError(f"`{token}` is not closed")
        may_repeat = kind not in ("repeat", "opening") and token not in ("^", "$", "|", r"\b", r"\B")
        if kind == "opening":
            opened.append(token)
        elif token == ")" and opened:
            may_repeat = opened.pop() not in ("(?<=", "(?<!")
        if kind == "reference":  # One to a group that took no part matches nothing, and succeeds.
            name = token[3:-1] if token[1] == "k" else token[1:]
            pieces.append(rf"(?({name})\g<{name}>)")
        elif kind == "set":
            pieces.append(_set(token[1:-1]))
        else:
            pieces.append(token if kind else _OUTSIDE_A_SET.get(token) or _literal(token))
    return "".join(pieces)


def _set(inside: str) -> str:
    is_negated = inside.startswith("^")
    items = re.findall(rf"(?s)({_ESCAPE}|.)(?:(-)({_ESCAPE}|.))?", inside.removeprefix("^"), re.ASCII)
    members, not_space = [], False
    for item in items:
        tokens = list(filter(None, item))
        classes = [token for token in tokens if token in (*_AS_THEY_ARE, r"\s", r"\S")]
        not_space |= r"\S" in classes
        spelt = [_SPACES if t == r"\s" else t if t in classes else _literal(t) for t in tokens if t != r"\S"]
        members.append(f"{spelt[0]}-{spelt[2]}" if item[1] and not classes else "".join(spelt))
    listed = "".join(members)
    if listed and not not_space:
        return f"[{'^' * is_negated}{listed}]"
    either = "|".join([*([f"[{listed}]"] if listed else []), *([f"[^{_SPACES}]"] if not_space else [])])
    return f"(?:(?!{either or '(?!)'})(?s:.))" if is_negated else f"(?:{either or '(?!)'})"


def _literal(token: str) -> str:
    """An escape that JavaScript does not know stands for its letter."""
    if len(token) == 1:
        code = ord(token)
    elif token[1] in "0123":
        code = int(token[1:], 8)
    elif len(token) == 2:
        code = _CONTROLS.get(token[1], ord(token[1]))
    else:
        code = ord(token[2]) % 32 if token[1] == "c" else int(token[2:], 16)
    return rf"\u{code:04x}"
