"""Jinja templates: sandboxed, rendered once, and strict about missing variables."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from stillgood.core import limits
from stillgood.core.errors import SuiteError, Where
from stillgood.text import cells, jinja
from stillgood.text.strings import as_text, plain_name, suggest

if TYPE_CHECKING:
    from minijinja import Environment, TemplateError

_BUILT_IN_NAMES = frozenset({"range", "dict", "namespace", "debug", "loop"})


def is_template(text: str) -> bool:
    return "{{" in text or "{%" in text


def as_literal(text: str) -> str:
    """What gives just `text`, where a template is taken."""
    return escaped(text) if is_template(text) else text


def escaped(text: str) -> str:
    """What gives just `text`, as part of a template."""
    return re.sub(r"\{(?=[{%#])", '{{ "{" }}', text)


def printed(value: Any) -> str:
    """A variable as a template prints it. A null is empty, as an empty cell is."""
    return value if isinstance(value, str) else "" if value is None else as_text(value)


def no_variable(name: str, variables: Iterable[str]) -> str:
    names = [each if each.isidentifier() else plain_name(each) for each in variables]
    return f"no variable `{name}`. {suggest(name, names)}"


class Template:
    """One template. `where` is the place of its first line, and `finalizer` prints each value.

    A prompt's has `included`, the templates that it may name, and may have comments as its only syntax.
    """

    def __init__(
        self,
        source: str,
        where: Where | None = None,
        finalizer: Callable[[Any], str] = printed,
        *,
        included: Mapping[str, str] | None = None,
        filters: Mapping[str, Callable[..., Any]] | None = None,
    ) -> None:
        self.source = source
        self.where = where
        self.variables: frozenset[str] = frozenset()
        self._included, self._filters = included or {}, dict(filters or {})
        has_syntax = is_template(source) or (included is not None and jinja.has_comment(source))
        self._environment = self._compile(finalizer) if has_syntax else None

    def render(self, variables: Mapping[str, Any]) -> str:
        if self._environment is None:
            return self.source
        try:
            used = {name: variables[name] for name in self.variables if name in variables}
            text = self._environment.render_template("template", **used)
        except RuntimeError as error:
            raise self._explain(error, variables) from None  # type: ignore[arg-type]
        except (ValueError, TypeError, AssertionError) as error:  # From a filter that is written in Python.
            raise SuiteError(f"the template failed: {error}.", self.where) from None
        if len(text) > limits.TEMPLATE_OUTPUT_CHARS:
            raise SuiteError(
                f"the template gives over {limits.TEMPLATE_OUTPUT_CHARS:,} characters. Shorten its input.",
                self.where,
            )
        return text

    def _compile(self, finalizer: Callable[[Any], str]) -> "Environment":
        from minijinja import Environment, TemplateError

        sources = {**self._included, "template": self.source}
        if any(map(jinja.is_too_deep, sources.values())):
            raise SuiteError(
                f"bad template: it chains over {limits.TEMPLATE_OPERATORS} operators. Split it.", self.where
            )
        whole = "".join(sources.values())
        environment = Environment(
            filters=cells.FILTERS
            | jinja.checked_filters(whole)
            | jinja.lacking_filters(whole)
            | self._filters,
            tests={"_narrow": jinja.is_narrow},
            undefined_behavior="strict",
            keep_trailing_newline=True,
            fuel=limits.TEMPLATE_STEPS,
            finalizer=finalizer,
            auto_escape_callback=lambda _name: False,
        )
        is_metered = any(map(jinja.builds_lists, sources.values()))
        try:
            for name, source in sources.items():
                ready = cells.with_filters(source)
                environment.add_template(name, ready)
                bounded = jinja.with_formats_checked(
                    jinja.with_prints_metered(ready) if is_metered else ready
                )
                if bounded != ready:  # Only now, so that a mistake is told as it was written.
                    environment.add_template(name, bounded)
        except TemplateError as error:
            raise SuiteError(
                f"bad template: {error.detail}. Write a column `Ticket text` as ticket_text, "
                "and literal braces inside {% raw %}…{% endraw %}.",
                self._place(error),
            ) from None
        self.variables = frozenset[str]().union(*map(environment.undeclared_variables_in_template, sources))
        for source in sources.values():
            if (shown := jinja.with_hidden_uses_shown(source)) != source:
                self.variables |= environment.undeclared_variables_in_str(cells.with_filters(shown))
        self.variables -= _BUILT_IN_NAMES
        return environment

    def _explain(self, error: "TemplateError", variables: Mapping[str, Any]) -> SuiteError:
        missing = sorted(name for name in self.variables - variables.keys() if name in (error.detail or ""))
        if error.kind == "OutOfFuel":
            remedy = "Shorten its loops, or lower its widths."
            message = f"the template takes more than {limits.TEMPLATE_STEPS:,} steps. {remedy}"
        elif missing:
            message = no_variable(missing[0], variables)
        else:
            message = f"the template failed: {error.detail or error.message}."
        return SuiteError(message, self._place(error))

    def _place(self, error: "TemplateError") -> Where | None:
        if self.where and error.name and error.name in self._included:
            return Where(posixpath.join(posixpath.dirname(self.where.file), error.name), error.line)
        return self.where and self.where.below((error.line or 1) - 1)


_template = cache(Template)


def leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each text, number or other plain value in JSON-like data, with its path."""
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def texts_in(value: Any) -> Iterator[str]:
    return (leaf for _, leaf in leaves(value) if isinstance(leaf, str))


def map_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """A copy of JSON-like data, with every text but the keys changed."""
    if isinstance(value, dict):
        return {key: map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def has_template(value: Any) -> bool:
    """Whether any text inside `value` is a template."""
    return any(map(is_template, texts_in(value)))


def render_all(value: Any, variables: Mapping[str, Any]) -> Any:
    """`value` with every text inside it rendered."""
    return map_texts(value, lambda text: _template(text).render(variables) if is_template(text) else text)
