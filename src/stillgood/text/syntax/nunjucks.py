"""Nunjucks templates, as promptfoo fills them in, on MiniJinja.

They differ in what promptfoo lets pass: it prints a missing variable as nothing, and a mapping as
`[object Object]`. Here both are errors.
"""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from stillgood.core.errors import SuiteError, Where
from stillgood.text import jinja
from stillgood.text.json_text import NotJson, parse_json
from stillgood.text.strings import quoted
from stillgood.text.templates import Template, is_template, map_texts, texts_in

_AS_JINJA = {"===": "==", "!==": "!=", "null": "none", "elseif": "elif", ".length": "|length"}
_RESPELT = rf"{jinja.STRING}|[=!]==|(?<![\w.])(?:null|elseif)\b|\.length\b"
_LOOP_OVER_PAIRS = r"^(\{%-?\s*for\s+\w+\s*,\s*\w+\s+in\s+)(.+?)(\s*-?%\})$"
_UNCLOSED = r"(?m)\{%[^%\n]*+$|\{\{(?:(?!\{\{)[^}\n])*+$|\{#[^#\n]*+$"


def stringified(value: Any, indent: int | str | None = None) -> str:
    """As `JSON.stringify` writes it, which indents by 10 at most."""
    indent = indent[:10] if isinstance(indent, str) else min(indent or 0, 10)
    separators = (",", ": " if indent else ":")
    return json.dumps(_whole_numbers(value), ensure_ascii=False, indent=indent or None, separators=separators)


def printed(value: Any) -> str:
    """As JavaScript makes text of it."""
    if isinstance(value, dict):
        raise SuiteError(
            f"promptfoo would print {quoted(value)} as [object Object]. Write it like {{{{ name | dump }}}}."
        )
    if isinstance(value, list):
        return ",".join(map(printed, value))
    return value if isinstance(value, str) else "" if value is None else stringified(value)


def _whole_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_whole_numbers, value))
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e21 else value


def _in_pairs(value: Any) -> Any:
    return list(value.items()) if isinstance(value, dict) else value


def _truncated(text: str, length: int = 255, within_a_word: bool = False, end: str = "...") -> str:
    if len(text) <= length:
        return text
    space = -1 if within_a_word else text.rfind(" ", 0, length + 1)
    return text[: length if space < 0 else space] + end


class _EmptyArray(list[Any]):
    def __bool__(self) -> bool:
        return True


class Nunjucks(Template):
    """One template. A missing variable may be tested with `if`, or given a `default`."""

    _undefined = "semi_strict"

    def __init__(self, source: str, where: Where | None = None) -> None:
        filters: dict[str, Any] = {"dump": stringified, "load": json.loads, "_in_pairs": _in_pairs}
        filters |= {"truncate": _truncated, "urlencode": lambda text: quote(printed(text), safe="!'()*")}
        super().__init__(source, where, printed, included={}, filters=filters)

    @staticmethod
    def _as_compiled(source: str) -> str:
        def respelt(tag: re.Match[str]) -> str:
            if tag["raw"] or tag["comment"]:
                return tag[0]
            words = re.sub(_RESPELT, lambda word: _AS_JINJA.get(word[0], word[0]), tag[0])
            return re.sub(_LOOP_OVER_PAIRS, r"\1(\2)|_in_pairs\3", words)

        return re.sub(jinja.TAG, respelt, source)

    def render(self, variables: Mapping[str, Any]) -> str:
        known = {name: _EmptyArray() if value == [] else value for name, value in variables.items()}
        if "env" in self.variables:
            known.setdefault("env", dict(os.environ))
        return super().render(known)

    def _explain(self, error: Any, variables: Mapping[str, Any]) -> SuiteError:
        explained = super()._explain(error, variables)
        if error.kind != "UndefinedError":
            return explained
        return SuiteError(f"{explained.message} promptfoo would leave it blank.", explained.where)


_compiled = lru_cache(maxsize=4096)(Nunjucks)


def filled(value: Any, variables: Mapping[str, Any], where: Where | None = None) -> Any:
    """JSON-like data, with every text in it rendered."""
    return map_texts(value, lambda text: _compiled(text, where).render(variables) if "{" in text else text)


class WholePrompt(Nunjucks):
    """A whole prompt. JSON is filled in text by text. In any other, the variables are templates too."""

    def __init__(self, source: str, where: Where | None = None) -> None:
        self._data = None
        with suppress(NotJson):
            self._data = parse_json(source)
        is_plain = self._data is not None or _is_unclosed(source)
        super().__init__("" if is_plain else source, where)
        self.source = source
        self.variables = self.variables.union(*(_compiled(t, where).variables for t in texts_in(self._data)))

    def render(self, variables: Mapping[str, Any]) -> str:
        named = self.variables & variables.keys() if self._data is None else ()
        return self.render_data(
            {**variables, **{name: _rendered(variables[name], variables) for name in named}}
        )

    def render_data(self, variables: Mapping[str, Any]) -> str:
        """With no variable taken for a template."""
        if self._data is None:
            return super().render(variables)
        return stringified(filled(self._data, variables, self.where), 2)


def _is_unclosed(text: str) -> bool:
    """promptfoo sends a text as it is if a tag in it does not end on its line."""
    return "{" in text and bool(re.search(_UNCLOSED, text)) and not re.search(jinja.RAW_EDGE, text)


def _rendered(value: Any, variables: Mapping[str, Any]) -> Any:
    """A value that is no sound template for these variables is data."""
    if isinstance(value, str) and (is_template(value) or "{#" in value) and not _is_unclosed(value):
        with suppress(SuiteError):
            return filled(value, variables)
    return value
