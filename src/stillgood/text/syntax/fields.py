"""Placeholders that hold a name and no logic: Python's `{name}`, and `$name` or `${name}`."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from stillgood.core.errors import SuiteError, Where
from stillgood.text.templates import no_variable, printed

_NAME = r"[^\W\d]\w*+"
_NOT_LATEX = r"(?<!\\boxed)(?<!\\text)(?<!\\fbox)(?<!\\begin)(?<!\\end)(?<!\\frac)(?<!\\sqrt)"
_SPEC = r"![rs]|:[<^>+]?\d{0,3},?(?:\.\d\d?)?[dfs%]?"
_FIELD = rf"{_NOT_LATEX}\{{(?P<name>{_NAME})(?P<path>(?:\.\w+|\[\w+\])*+)(?P<spec>{_SPEC})?\}}"
_DOLLAR = rf"\$(?P<brace>\{{)?(?P<name>{_NAME})(?(brace)\}})"
BRACED = rf"(?<![${{]){_FIELD}"
DOLLAR = rf"(?<![$\\]){_DOLLAR}(?(brace)|(?!\$))"
"""These two are what looks like a placeholder in text whose style is not known."""
_ANY_STYLE = (
    rf"{_NOT_LATEX}\{{\s*[.$]?(?P<braced>[^\W\d][\w -]*+)(?:[.\[!|][^{{}}\n]*+)?\}}"
    rf"|{BRACED.replace('?P<name>', '?P<field>')}|{DOLLAR}|%\((?P<percent>\w+)\)[sdr]|\[\[(?P<square>\w+)\]\]"
)


def names_in(pattern: str, text: str) -> set[str]:
    return {found["name"] for found in re.finditer(pattern, text)}


def lookalikes(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """What has the look of a placeholder in any common style, with the name in it."""
    if re.search(r"\{\s*[\w.]|\$|%\(|\[\[", text):  # Most prompts are spared the compiling of the pattern.
        for found in re.finditer(_ANY_STYLE, text):
            yield next(filter(None, found.group("braced", "field", "name", "percent", "square"))), found


def rare_lookalikes(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """The same for styles that are also used as headings: <<name>>, %name%, <%= name %>, ${name:-default}."""
    if "<<" in text or "%" in text or "${" in text:
        for found in re.finditer(r"<< ?(\w+) ?>>|%(\w+)%|<%[=-]? *(\w+) *%>|\$\{(\w+):[^{}\n]*\}", text):
            yield next(filter(None, found.groups())), found


def is_format_string(text: str) -> bool:
    """Whether `str.format` would take it, with names for all its fields."""
    return {"{", "}"}.isdisjoint(re.sub(rf"\{{\{{|\}}\}}|{_FIELD}", "", text))


class Fields:
    """A text whose placeholders are the matches of `pattern` that have a name. The others are escapes."""

    def __init__(self, text: str, pattern: str, where: Where | None, left: Collection[str] = ()) -> None:
        self.source, self._pattern, self._where = text, re.compile(pattern), where
        self.variables = frozenset(filter(None, names_in(pattern, text))).difference(left)

    @classmethod
    def python(cls, text: str, where: Where | None) -> "Fields":
        """Text with other single braces, as JSON has, is filled by replacement and has no escapes."""
        return cls(text, rf"\{{\{{|\}}\}}|{_FIELD}" if is_format_string(text) else BRACED, where)

    @classmethod
    def dollar(cls, text: str, where: Where | None, left: Collection[str] = ()) -> "Fields":
        """The names in `left` stay, as a shell's variables should. Then `$$` is the shell's too."""
        return cls(text, _DOLLAR if left else rf"\$\$|{_DOLLAR}", where, left)

    def render(self, variables: Mapping[str, Any]) -> str:
        def replacement(found: re.Match[str]) -> str:
            if found["name"] in self.variables:
                return self._value(found, variables)
            return found[0] if found["name"] else found[0][0]

        return self._pattern.sub(replacement, self.source)

    def blanked(self, text: str, filler: str) -> str:
        """`text` with `filler` over each placeholder."""
        return self._pattern.sub(
            lambda found: filler * len(found[0]) if found["name"] in self.variables else found[0], text
        )

    def _value(self, found: re.Match[str], variables: Mapping[str, Any]) -> str:
        if found["name"] not in variables:
            remedy = f"If {found[0]} is meant as text, say `placeholders: jinja` or `none`."
            raise SuiteError(f"{no_variable(found['name'], variables)} {remedy}", self._place(found))
        value, parts = variables[found["name"]], found.groupdict()
        try:
            for key in re.findall(r"\w+", parts.get("path") or ""):
                value = value[int(key)] if isinstance(value, list | tuple) else value[key]
            if spec := parts.get("spec"):
                # A table's numbers are text.
                is_number = isinstance(value, str) and spec[-1] in "df%"
                number = int if spec[-1] == "d" else float
                return f"{{{spec}}}".format(number(value) if is_number else value)
        except (LookupError, TypeError, ValueError, OverflowError):
            message = f"{found[0]} does not fit the value of `{found['name']}`."
            raise SuiteError(message, self._place(found)) from None
        return printed(value)

    def _place(self, found: re.Match[str]) -> Where | None:
        return self._where and self._where.below(self.source.count("\n", 0, found.start()))
