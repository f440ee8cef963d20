"""What is read from Jinja source without compiling it, and the filters that MiniJinja lacks."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from stillgood.core import limits
from stillgood.text import widths

STRING = r"""(?<!\\)"(?:[^"\\]|\\.)*+"|(?<!\\)'(?:[^'\\]|\\.)*+'"""
TAG = rf"""(?sx)
    (?P<raw> \{{%[-+]?\s*raw\s*[-+]?%\}} .*? (?:\{{%[-+]?\s*endraw\s*[-+]?%\}}|\Z) )
  | (?P<comment> \{{\# .*? (?:\#\}}|\Z) )
  | \{{\{{ (?:{STRING}|\{{[^{{}}]*+\}}|(?!\}}\}}).)*+ (?:\}}\}})?
  | \{{% (?:{STRING}|(?!%\}}).)*+ (?:%\}})?
"""
RAW_EDGE = r"\{%[-+]?\s*(?:end)?raw\s*[-+]?%\}"
_OPERATOR = r"[.|+\-*/~(\[%<>]|[=!]=|\b(?:and|or|not|if|in|is)\b"
_BUILDS_LISTS = r"(?s)\bnamespace\(|[\])]\s*\*|\*\s*[\[(]|\A[-+]?\s*(?:macro|(?:set|with)\b.*?[\[({])"
_PRINT = r"(?s)\{\{([-+]?)(.*?)[-+]?\}\}"
_CALL = r"(?<![\w|])(?<!\| )(?!(?:range|dict)\b)\w+\("
_WALK = (
    "{%MARK for _part in [VALUE] recursive %}"
    "{% if _part is string %}{% set _copy = _part ~ ' ' %}"
    "{% elif _part is mapping %}{{ loop(_part|items) }}"
    "{% elif _part is defined and _part is iterable %}{{ loop(_part) }}{% endif %}"
    "{% endfor %}"
)
_INCLUDE = rf"(?s)\{{%[-+]?\s*(?:include|import|from|extends)\b\s*(?:({STRING})\s*(?=[a-z]|[-+]?%))?"
_LACKING = r"\|\s*(wordcount|center|forceescape|urlize|xmlattr|(?:truncate|wordwrap)(?=\([^=,)]+[,)]))"
"""MiniJinja has the last two, but takes their arguments only by name."""
_UNMETERED = r"\btojson\b(?:['\"]\s*,|\s*\((?!\s*(?:indent\s*=\s*)?\d?\s*\)))|\bwrapstring\b"
"""Uses of MiniJinja's filters whose work may be vast, and does not count as steps."""
_FORMAT = r"\.\s*format\b"
_TOKEN = (
    rf"(?s)(?P<attribute>\.\s*\w+)|\b(?:and|or|not|if|elif|else|in|is)\b"
    rf"|(?P<atom>(?:(?:{STRING})\s*)++|\w+)|(?P<opens>[(\[{{])|(?P<closes>[)\]}}])|\S"
)


def tags(source: str) -> Iterator[re.Match[str]]:
    """Each expression and statement, but for those in comments and raw blocks."""
    return (found for found in re.finditer(TAG, source) if not (found["raw"] or found["comment"]))


def has_comment(source: str) -> bool:
    """`${#list}` is the shell's."""
    start = source.replace("${#", "   ").find("{#")
    return start >= 0 and "#}" in source[start + 2 :]


def is_too_deep(source: str) -> bool:
    """Whether a chain of operators or of `elif` could overflow the compiler's stack."""
    if len(source) <= limits.TEMPLATE_OPERATORS:
        return False
    code = [re.sub(f"(?s){STRING}", "", found[0]) for found in tags(source)]
    chains = [sum("elif" in tag for tag in code), *(len(re.findall(_OPERATOR, tag)) for tag in code)]
    return max(chains) > limits.TEMPLATE_OPERATORS


def builds_lists(source: str) -> bool:
    """Whether it may make a list or mapping that is far larger than its own text."""
    return any(re.search(_BUILDS_LISTS, re.sub(f"(?s){STRING}", "''", tag[0][2:])) for tag in tags(source))


def with_prints_metered(source: str) -> str:
    """`source`, made to walk each value before it prints it.

    A walk counts against the limits on steps and depth. Printing does not, so a list that the template
    has nested or repeated without measure would end the process.
    """

    def metered(tag: re.Match[str]) -> str:
        printed = re.fullmatch(_PRINT, tag[0])
        if not printed or re.search(_CALL, printed[2]):  # A call may not be made twice.
            return tag[0]
        return _WALK.replace("MARK", printed[1]).replace("VALUE", printed[2].replace("\n", " ")) + tag[0]

    return re.sub(TAG, metered, source)


def with_formats_checked(source: str) -> str:
    """`source`, in which what stands before each `.format` must pass the test `_narrow`."""

    def checked(tag: re.Match[str]) -> str:
        code, marks = tag[0], []
        for start, end in () if tag["raw"] or tag["comment"] else _format_owners(code):
            marks += [(start, "(["), (end, "]|select('_narrow')|first)")]
        for place, mark in sorted(marks, reverse=True):
            code = code[:place] + mark + code[place:]
        return code

    return re.sub(TAG, checked, source) if re.search(_FORMAT, source) else source


def _format_owners(code: str) -> Iterator[tuple[int, int]]:
    """The span of each value whose method `format` is named."""
    start, outer_starts = None, []
    for token in re.finditer(_TOKEN, code):
        if token["opens"]:  # After a value it is a call or an index, and so part of that value.
            outer_starts.append(token.start() if start is None else start)
            start = None
        elif token["closes"]:
            start = outer_starts.pop() if outer_starts else None
        elif not token["attribute"]:
            start = token.start() if token["atom"] else None
        elif start is not None and re.match(rf"{_FORMAT}\s*\(", code[token.start() :]):
            yield start, token.start()


def is_narrow(value: Any) -> bool:
    """Raises `ValueError` for a format that is too wide."""
    if isinstance(value, str):
        widths.check_braced(value)
    return True


def includes(source: str) -> Iterator[tuple[str | None, re.Match[str]]]:
    """The file that each tag includes, imports or extends; None where its name is worked out."""
    for tag in tags(source) if "{%" in source else ():
        if found := re.match(_INCLUDE, tag[0]):
            yield found[1] and found[1][1:-1], tag


def with_hidden_uses_shown(source: str) -> str:
    """For finding variables. MiniJinja overlooks one that is sliced, or that is set from itself."""

    def shown(tag: re.Match[str]) -> str:
        if tag["raw"] or tag["comment"] or {":", "="}.isdisjoint(tag[0]):
            return tag[0]
        code = re.sub(STRING, '""', tag[0])
        own = re.match(r"(?s)\{%[-+]?\s*(?:set|with)\s+(\w+)\s*=.*?(?<![\w.|])\1\b(?!\s*=[^=])", code)
        return (f"{{{{ {own[1]} }}}}" if own else "") + re.sub(r"\[[^\[\]{}:]*+:[^\[\]{}]*+\]", "", code)

    return re.sub(TAG, shown, source)


def lacking_filters(source: str) -> dict[str, Callable[..., Any]]:
    """Jinja's own filters, for those uses in `source` that MiniJinja would refuse."""
    names = re.findall(_LACKING, source) if "|" in source else ()
    return {name: partial(_call_filter, name) for name in names}


def checked_filters(source: str) -> dict[str, Callable[..., Any]]:
    """MiniJinja's own filters behind the limit on widths, where `source` may ask them for too much."""
    names = ("tojson", "wordwrap") if re.search(_UNMETERED, source) else ()
    return {name: partial(_call_own_filter, name) for name in names}


def _call_own_filter(name: str, value: Any, *args: Any, **options: Any) -> Any:
    from minijinja import eval_expr

    widths.check_call(name, args, options)
    return eval_expr(f"value|{name}(*args, **options)", value=value, args=list(args), options=options)


def _call_filter(name: str, value: Any, *args: Any, **options: Any) -> Any:
    from jinja2 import Environment

    widths.check_call(name, args, options)
    return Environment().call_filter(name, value, args, options)
