"""Nunjucks templates, as promptfoo fills them in.

Nunjucks looks like Jinja but computes as JavaScript does, so no Jinja engine gives its texts. Each
construct here gives the same text or is refused by name. promptfoo prints a missing variable as nothing,
and a mapping as `[object Object]`. Here both are errors.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from stillgood.core.errors import SuiteError, Where
from stillgood.text import jinja
from stillgood.text.json_text import NotJson, parse_json
from stillgood.text.syntax.nunjucks.scope import Scope
from stillgood.text.syntax.nunjucks.statements import Compiler
from stillgood.text.syntax.nunjucks.values import printed, stringified
from stillgood.text.templates import is_template, map_texts, texts_in

__all__ = ["Nunjucks", "WholePrompt", "filled", "printed", "stringified"]

_UNCLOSED = r"(?m)\{%[^%\n]*+$|\{\{(?:(?!\{\{)[^}\n])*+$|\{#[^#\n]*+$"


class Nunjucks:
    """One template. A missing variable may be tested with `if`, or given a `default`."""

    def __init__(self, source: str, where: Where | None = None) -> None:
        self.source, self.where = source, where
        compiler = Compiler(source)
        with self._placing(compiler):
            self._run = compiler.compile() if is_template(source) or jinja.has_comment(source) else None
        self.variables = frozenset(compiler.variables)

    def render(self, variables: Mapping[str, Any]) -> str:
        if self._run is None:
            return self.source
        scope = Scope({"env": dict(os.environ), **variables} if "env" in self.variables else variables)
        with self._placing(scope):
            return self._run(scope)

    @contextmanager
    def _placing(self, work: Compiler | Scope) -> Iterator[None]:
        try:
            yield
        except SuiteError as error:
            message = error.message
        except RecursionError:
            message = "the template nests or chains too deeply. Split it."
        except (ArithmeticError, ValueError) as error:
            message = f"the template failed: {error}."
        else:
            return
        raise SuiteError(message, self.where and self.where.below(work.line)) from None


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
